-- Every intent that this ship has seen, so that a repeat runs nothing. `outcome` is absent while it is under way.
CREATE TABLE intents (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    -- The peer that sent it, or our own caller.
    asked_by TEXT NOT NULL,
    object TEXT NOT NULL,
    input_hash TEXT NOT NULL,
    started_at TEXT NOT NULL,
    -- The peer whose answer we wait for, and that answer.
    sent_to TEXT,
    heard TEXT,
    outcome TEXT
);
CREATE INDEX intents_by_time ON intents (started_at);

-- Each peer's last word on what it offers. It counts only while the peer is heard from.
CREATE TABLE gossip (peer TEXT PRIMARY KEY, said_at TEXT NOT NULL, body TEXT NOT NULL) WITHOUT ROWID;
