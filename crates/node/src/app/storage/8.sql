-- Reviewing at volume.
ALTER TABLE inbox ADD COLUMN left_out TEXT NOT NULL DEFAULT '';
ALTER TABLE earlier_decisions ADD COLUMN left_out TEXT NOT NULL DEFAULT '';

-- People's keys and witnesses.
CREATE TABLE person_keys (idx INTEGER PRIMARY KEY, person TEXT NOT NULL COLLATE NOCASE, keys TEXT NOT NULL, change TEXT NOT NULL);
CREATE INDEX person_keys_by_person ON person_keys (person);
CREATE TABLE witness_key (one INTEGER PRIMARY KEY CHECK (one = 1), origin TEXT NOT NULL, seed TEXT NOT NULL);
CREATE TABLE cosignatures (
    name TEXT PRIMARY KEY,
    peer TEXT NOT NULL,
    head TEXT NOT NULL,
    time TEXT NOT NULL,
    cosignature TEXT NOT NULL
) WITHOUT ROWID;
CREATE TABLE earlier_checkpoints (id INTEGER PRIMARY KEY, peer TEXT NOT NULL, note TEXT NOT NULL);
INSERT INTO earlier_checkpoints (peer, note) SELECT did, checkpoint_before_recovery FROM peers WHERE checkpoint_before_recovery IS NOT NULL;

-- Reads, alerts and audit events.
