"""The database as other people's SQLite and SQLCipher see it."""

import sqlite3

import pytest

import database


def test_sqlcipher_opens_the_database_with_its_key_and_stock_sqlite_cannot(aurora):
    aurora.post("/v1/agents", name="agent_alice")
    aurora.post("/v1/beliefs", agent="agent_alice", conclusion="Marmalade corrodes the hull", confidence=1)
    home = aurora.folder / "ship"
    marked = "SELECT count(*) FROM log WHERE content LIKE '%Marmalade%'"

    db = database.connect(home, aurora.env["QUARTERDECK_PASSPHRASE"])
    assert db.execute(marked).fetchall() == [(1,)]
    assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    db.close()
    with pytest.raises(sqlite3.DatabaseError, match="not a database"):
        sqlite3.connect(f"file:{home / 'ship.db'}?immutable=1", uri=True).execute(marked)
    with pytest.raises(database.sqlcipher3.DatabaseError, match="not a database"):
        database.open_with(home, "00" * 32).execute(marked)
    assert aurora.get("/v1/overview")["beliefs"] == 1
