CREATE TABLE probos_peers (
    node_id TEXT PRIMARY KEY,
    -- Its ZeroMQ address. Without one it is reached over NATS alone.
    address TEXT,
    added_at TEXT NOT NULL,
    -- Its pin, key events and replay windows.
    held TEXT NOT NULL,
    gossip TEXT,
    ledger TEXT,
    ledger_at TEXT
);
