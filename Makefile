# Every cargo call names the whole workspace, so that all of them share one build of the dependencies.
CARGO ?= cargo
TARGET := $(or $(CARGO_TARGET_DIR),target)
SCREEN := $(DISPLAY)$(WAYLAND_DISPLAY)$(filter Darwin,$(shell uname -s))

.NOTPARALLEL:
.PHONY: run console demo test test-tools lint test-rust

run: $(if $(SCREEN),console,demo)

console:
	@scripts/install-missing compiler window
	$(CARGO) build --locked --workspace --bins
	$(TARGET)/debug/quarterdeck

demo:
	@scripts/install-missing compiler
	$(CARGO) build --locked --workspace --bin qdctl
	$(TARGET)/debug/qdctl demo

test: lint test-rust

test-tools:
	@scripts/install-missing compiler window tests

lint: test-tools
	$(CARGO) fmt --all --check
	$(CARGO) clippy --locked --workspace --all-targets -- -D warnings
	shellcheck scripts/* .ci/run

test-rust: test-tools
	$(CARGO) test --locked --workspace --no-fail-fast
