-- Each peer's answer to our last recovery.
CREATE TABLE catch_ups (
    peer TEXT PRIMARY KEY,
    answered_at TEXT NOT NULL,
    entries_lost INTEGER NOT NULL,
    decisions INTEGER NOT NULL,
    transfers INTEGER NOT NULL
);
