-- `holder` is a crew member's name or an agent's DID.
CREATE TABLE tokens (hash TEXT PRIMARY KEY, role TEXT NOT NULL, name TEXT NOT NULL, holder TEXT NOT NULL) WITHOUT ROWID;
CREATE INDEX tokens_by_holder ON tokens (holder);

-- Replies can hold tokens, so each is sealed under its caller's own.
CREATE TABLE idempotency (slot TEXT PRIMARY KEY, request TEXT NOT NULL, reply TEXT NOT NULL, time TEXT NOT NULL);
CREATE INDEX idempotency_by_time ON idempotency (time);
