-- The database is encrypted from this format on, so `ship.json` says where its key is.
ALTER TABLE ship DROP COLUMN keystore;
ALTER TABLE ship DROP COLUMN key_slot;

ALTER TABLE tokens ADD COLUMN in_folder INTEGER NOT NULL DEFAULT 0;
CREATE TABLE voided_tokens (holder TEXT PRIMARY KEY) WITHOUT ROWID;

ALTER TABLE compromises ADD COLUMN seen INTEGER NOT NULL DEFAULT 0;

CREATE TABLE fetched_blocks (peer TEXT NOT NULL, idx INTEGER NOT NULL, block TEXT NOT NULL, inclusion TEXT, PRIMARY KEY (peer, idx));
ALTER TABLE peer_ledgers ADD COLUMN asked INTEGER NOT NULL DEFAULT 0;
ALTER TABLE peer_ledgers ADD COLUMN next_checkpoint TEXT;
-- A fetch that has not ended goes on from the blocks that it has.
INSERT INTO fetched_blocks SELECT * FROM peer_blocks WHERE peer IN (SELECT peer FROM peer_ledgers WHERE fetched_at IS NULL);
DELETE FROM peer_blocks WHERE peer IN (SELECT peer FROM fetched_blocks);
UPDATE peer_ledgers SET asked = problem IS NULL, next_checkpoint = checkpoint, checkpoint = NULL WHERE fetched_at IS NULL;

CREATE TABLE strangers (did TEXT PRIMARY KEY, ship_name TEXT NOT NULL, heard_at TEXT NOT NULL, answered INTEGER NOT NULL);
CREATE TABLE stranger_claims (agent TEXT NOT NULL, stranger TEXT NOT NULL, papers TEXT, PRIMARY KEY (agent, stranger));

DROP INDEX inbox_by_status;
CREATE INDEX inbox_by_status ON inbox (status, idx, recipient, workspace, scope);
CREATE INDEX inbox_by_recipient ON inbox (recipient, idx, status);
