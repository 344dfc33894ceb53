-- Reviewing at volume.
ALTER TABLE inbox ADD COLUMN left_out TEXT NOT NULL DEFAULT '';
ALTER TABLE earlier_decisions ADD COLUMN left_out TEXT NOT NULL DEFAULT '';
CREATE TABLE inbox_findings (share INTEGER NOT NULL, position INTEGER NOT NULL, kind TEXT NOT NULL, PRIMARY KEY (share, position, kind)) WITHOUT ROWID;
CREATE INDEX inbox_findings_by_kind ON inbox_findings (kind);
CREATE TABLE inbox_digests (share INTEGER PRIMARY KEY, digest TEXT);
CREATE INDEX inbox_digests_by_digest ON inbox_digests (digest);
CREATE TABLE inbox_terms (term TEXT NOT NULL, share INTEGER NOT NULL, belief INTEGER NOT NULL, among INTEGER NOT NULL, PRIMARY KEY (term, share, belief)) WITHOUT ROWID;
CREATE INDEX inbox_terms_by_share ON inbox_terms (share);

-- People's keys and witnesses.

-- Reads, alerts and audit events.
