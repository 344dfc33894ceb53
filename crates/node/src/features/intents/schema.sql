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
    outcome TEXT,
    -- The outside agent whose skill our object of that key was.
    outside_agent TEXT
);
CREATE INDEX intents_by_time ON intents (started_at);
