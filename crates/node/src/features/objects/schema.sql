CREATE TABLE objects (
    key TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    url TEXT,
    description TEXT NOT NULL,
    registered_by TEXT NOT NULL,
    -- The DID of the agent whose endpoint it is.
    agent TEXT,
    status TEXT NOT NULL
);
INSERT INTO objects VALUES
    ('NOW', 'builtin', NULL, 'Tells this ship''s time.', 'The ship', NULL, 'approved'),
    ('UPPER', 'builtin', NULL, 'Returns its parameters with all text in upper case.', 'The ship', NULL, 'approved');

CREATE TABLE capabilities (
    number INTEGER PRIMARY KEY,
    fingerprint TEXT NOT NULL UNIQUE,
    token_hash TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    audience TEXT NOT NULL,
    objects TEXT NOT NULL,
    relay INTEGER NOT NULL,
    created_at TEXT NOT NULL,
    expires_at TEXT NOT NULL,
    max_uses INTEGER,
    uses INTEGER NOT NULL DEFAULT 0,
    revoked INTEGER NOT NULL DEFAULT 0,
    last_used_at TEXT
);
CREATE INDEX capabilities_by_audience ON capabilities (audience);

-- Where the log holds each run's receipt.
CREATE TABLE runs (idx INTEGER PRIMARY KEY, object TEXT NOT NULL, message_id TEXT NOT NULL, invocation_id TEXT, capability TEXT);
CREATE INDEX runs_by_object ON runs (object);
CREATE INDEX runs_by_message ON runs (message_id);
CREATE INDEX runs_by_invocation ON runs (invocation_id);
CREATE INDEX runs_by_capability ON runs (capability);

-- Each peer's last word on what it offers. It counts only while the peer is heard from.
CREATE TABLE gossip (peer TEXT PRIMARY KEY, said_at TEXT NOT NULL, body TEXT NOT NULL) WITHOUT ROWID;
