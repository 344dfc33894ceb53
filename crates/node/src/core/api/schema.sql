-- `holder` is a crew member's name or an agent's DID. `in_folder` marks the token in `captain.token`.
CREATE TABLE tokens (hash TEXT PRIMARY KEY, role TEXT NOT NULL, name TEXT NOT NULL, holder TEXT NOT NULL, in_folder INTEGER NOT NULL DEFAULT 0) WITHOUT ROWID;
CREATE INDEX tokens_by_holder ON tokens (holder);
-- Those whose tokens a restore or a compromise voided, until they get another.
CREATE TABLE voided_tokens (holder TEXT PRIMARY KEY) WITHOUT ROWID;

-- Replies can hold tokens, so each is sealed under its caller's own.
CREATE TABLE idempotency (slot TEXT PRIMARY KEY, request TEXT NOT NULL, reply TEXT NOT NULL, time TEXT NOT NULL);
CREATE INDEX idempotency_by_time ON idempotency (time);
