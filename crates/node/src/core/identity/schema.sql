CREATE TABLE ship (
    one INTEGER PRIMARY KEY CHECK (one = 1),
    did TEXT NOT NULL,
    name TEXT NOT NULL,
    commissioned_at TEXT NOT NULL,
    -- The public half of the kit's backup key, as an age recipient.
    backup_recipient TEXT NOT NULL,
    state TEXT NOT NULL,
    -- Why the ship is halted, and how many recoveries the history that beat ours holds.
    halt_reason TEXT,
    rival_recoveries INTEGER NOT NULL DEFAULT 0
);

-- Our own key history and each peer's. `version` changes with any of a ship's key events.
CREATE TABLE histories (did TEXT PRIMARY KEY, version TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE key_events (
    did TEXT NOT NULL,
    digest TEXT NOT NULL,
    seq INTEGER NOT NULL,
    event TEXT NOT NULL,
    displaced INTEGER NOT NULL,
    origin TEXT NOT NULL,
    compromised_after INTEGER,
    seen_at TEXT NOT NULL,
    PRIMARY KEY (did, digest)
);

CREATE TABLE ledger (idx INTEGER PRIMARY KEY, block TEXT NOT NULL, hash TEXT NOT NULL, log_idx INTEGER NOT NULL);

-- Keys, ours or a peer's, that a recovery declared compromised, and the last point at which each was sound.
CREATE TABLE compromises (
    key_id TEXT PRIMARY KEY,
    ship TEXT NOT NULL,
    after_index INTEGER NOT NULL,
    after_size INTEGER NOT NULL,
    after_time TEXT NOT NULL,
    declared_at TEXT NOT NULL,
    -- Whether someone here has taken note of it.
    seen INTEGER NOT NULL DEFAULT 0
);
