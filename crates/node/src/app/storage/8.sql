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
CREATE TABLE earlier_checkpoints (id INTEGER PRIMARY KEY, peer TEXT NOT NULL, note TEXT NOT NULL, until TEXT NOT NULL);
INSERT INTO earlier_checkpoints (peer, note, until)
    SELECT did, checkpoint_before_recovery, (SELECT time FROM log ORDER BY idx DESC LIMIT 1) FROM peers WHERE checkpoint_before_recovery IS NOT NULL;

-- Reads, alerts and audit events.
CREATE INDEX log_audited ON log (idx) WHERE kind NOT IN ('belief', 'event', 'reason', 'share_sent', 'share_received');
CREATE TABLE former_tokens (hash TEXT NOT NULL UNIQUE, role TEXT NOT NULL, name TEXT NOT NULL, holder TEXT NOT NULL, in_folder INTEGER NOT NULL);
CREATE INDEX former_tokens_by_holder ON former_tokens (holder, in_folder);
CREATE TABLE refused_sign_ins (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL,
    time TEXT NOT NULL,
    log_size INTEGER NOT NULL,
    holder TEXT NOT NULL,
    attempts TEXT NOT NULL
);
CREATE INDEX refused_sign_ins_by_holder ON refused_sign_ins (holder);
CREATE INDEX refused_sign_ins_by_log_size ON refused_sign_ins (log_size);
CREATE TABLE first_reads (item INTEGER NOT NULL, agent INTEGER NOT NULL, time INTEGER NOT NULL, way TEXT NOT NULL, PRIMARY KEY (item, agent)) WITHOUT ROWID;
CREATE TABLE read_gaps (cause TEXT NOT NULL, since TEXT, until TEXT NOT NULL, log_size INTEGER NOT NULL);
INSERT INTO read_gaps SELECT 'upgrade', NULL, strftime('%Y-%m-%dT%H:%M:%fZ'), coalesce(max(idx) + 1, 0) FROM tree;
CREATE TABLE alerts (
    one INTEGER PRIMARY KEY CHECK (one = 1),
    url TEXT NOT NULL,
    secret TEXT NOT NULL,
    set_at TEXT NOT NULL,
    quiet_minutes INTEGER NOT NULL,
    exposed INTEGER NOT NULL DEFAULT 0,
    progress TEXT NOT NULL DEFAULT '{}',
    last_delivery TEXT
);
