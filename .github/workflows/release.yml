# Builds the three installers for a tag and attaches them to a draft release.
# Untested: this workflow has never run, and the macOS and Windows installers are unsigned.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  package:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-22.04, macos-14, windows-2022]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    env:
      AWS_LC_SYS_PREBUILT_NASM: "1"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: scripts/install-missing compiler window
      - run: scripts/package
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          if-no-files-found: error
          path: |
            target/release/bundle/deb/*.deb
            target/release/bundle/dmg/*.dmg
            target/release/bundle/nsis/*.exe

  release:
    needs: package
    runs-on: ubuntu-22.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: installers
          merge-multiple: true
      - run: >-
          gh release create "$GITHUB_REF_NAME" installers/*/* --draft --repo "$GITHUB_REPOSITORY"
          --notes "See CHANGELOG.md. The macOS and Windows installers are untested and unsigned."
        env:
          GH_TOKEN: ${{ github.token }}
