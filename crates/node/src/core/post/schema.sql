-- Work waits here until the peer acknowledges its ticket. Posting a key again replaces the row.
CREATE TABLE outbox (
    id INTEGER PRIMARY KEY,
    ticket TEXT NOT NULL UNIQUE,
    peer TEXT NOT NULL,
    topic TEXT NOT NULL,
    key TEXT NOT NULL,
    -- Its lane: -1 for withdrawals, 1 for bulk work, and 0 for the rest.
    bulk INTEGER NOT NULL,
    body TEXT NOT NULL,
    -- Set while it surely has not left, so that it can still be taken back unseen.
    untried INTEGER NOT NULL DEFAULT 0,
    UNIQUE (peer, topic, key)
);
CREATE INDEX outbox_queue ON outbox (peer, bulk, id);

-- An envelope's expiry is signed, so it can lead the key: old marks then go in one sweep.
CREATE TABLE replay_marks (expires_at INTEGER NOT NULL, mark BLOB NOT NULL, PRIMARY KEY (expires_at, mark)) WITHOUT ROWID;

CREATE TABLE refusals (
    source TEXT NOT NULL,
    code TEXT NOT NULL,
    message TEXT NOT NULL,
    count INTEGER NOT NULL,
    last_at TEXT NOT NULL,
    PRIMARY KEY (source, code)
);
