"""Opens a ship's database with Python's own SQLCipher, as docs/format-storage.md describes.

As a script: `database.py HOME [PARAMETER...]` runs the statement on standard input, and prints how many rows it changed.
"""

import os
import sys
from pathlib import Path

import pyrage
import sqlcipher3


def database_key(entry):
    return dict(pair.split("=") for pair in entry.split())["database"]


def open_with(home, key):
    db = sqlcipher3.connect(str(Path(home) / "ship.db"), timeout=60)
    db.execute(f"PRAGMA key = \"x'{key}'\"")
    return db


def connect(home, passphrase):
    entry = pyrage.passphrase.decrypt((Path(home) / "keys.age").read_bytes(), passphrase)
    return open_with(home, database_key(entry.decode()))


if __name__ == "__main__":
    with connect(sys.argv[1], os.environ["QUARTERDECK_PASSPHRASE"]) as db:
        print(db.execute(sys.stdin.read(), sys.argv[2:]).rowcount)
