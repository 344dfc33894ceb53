-- Keys, ours or a peer's, that a recovery declared compromised, and the last point at which each was sound.
CREATE TABLE compromises (
    key_id TEXT PRIMARY KEY,
    ship TEXT NOT NULL,
    after_index INTEGER NOT NULL,
    after_size INTEGER NOT NULL,
    after_time TEXT NOT NULL,
    declared_at TEXT NOT NULL
);

-- Each peer's answer to our last recovery.
CREATE TABLE catch_ups (
    peer TEXT PRIMARY KEY,
    answered_at TEXT NOT NULL,
    entries_lost INTEGER NOT NULL,
    decisions INTEGER NOT NULL,
    transfers INTEGER NOT NULL
);
