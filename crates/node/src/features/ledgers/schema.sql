-- Each block as its ship sent it, with the proof that came with it.
CREATE TABLE peer_blocks (peer TEXT NOT NULL, idx INTEGER NOT NULL, block TEXT NOT NULL, inclusion TEXT, PRIMARY KEY (peer, idx));
-- `checkpoint` is the one that came with the last page.
CREATE TABLE peer_ledgers (peer TEXT PRIMARY KEY, checkpoint TEXT, fetched_at TEXT, problem TEXT) WITHOUT ROWID;
