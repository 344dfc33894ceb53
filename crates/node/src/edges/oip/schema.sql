CREATE TABLE oip_contacts (id TEXT PRIMARY KEY, public_key_jwk TEXT NOT NULL, inbox TEXT NOT NULL);
CREATE TABLE oip_seen (
    sender TEXT NOT NULL,
    msg_id TEXT NOT NULL,
    expires_at TEXT NOT NULL,
    PRIMARY KEY (sender, msg_id)
) WITHOUT ROWID;
CREATE INDEX oip_seen_by_expiry ON oip_seen (expires_at);
CREATE TABLE oip_exchanges (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    time TEXT NOT NULL,
    outgoing INTEGER NOT NULL,
    msg_id TEXT NOT NULL,
    kind TEXT NOT NULL,
    sender TEXT NOT NULL,
    recipient TEXT NOT NULL,
    body_sha256 TEXT NOT NULL,
    verified INTEGER NOT NULL,
    verdict TEXT NOT NULL,
    invocation_id TEXT
);
CREATE INDEX oip_exchanges_by_message ON oip_exchanges (msg_id);
-- What anyone can cause. Only the newest are kept.
CREATE INDEX oip_exchanges_capped ON oip_exchanges (number) WHERE NOT outgoing AND invocation_id IS NULL;
