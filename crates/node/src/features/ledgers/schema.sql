-- Each block as its ship sent it, with the proof that came with it.
CREATE TABLE peer_blocks (peer TEXT NOT NULL, idx INTEGER NOT NULL, block TEXT NOT NULL, inclusion TEXT, PRIMARY KEY (peer, idx));
-- The blocks of a fetch that has not ended. They replace the copy only once they are all there.
CREATE TABLE fetched_blocks (peer TEXT NOT NULL, idx INTEGER NOT NULL, block TEXT NOT NULL, inclusion TEXT, PRIMARY KEY (peer, idx));
-- `checkpoint` came with the copy's last page. While a fetch is `asked` for, `next_checkpoint` came with its latest.
CREATE TABLE peer_ledgers (
    peer TEXT PRIMARY KEY,
    checkpoint TEXT,
    fetched_at TEXT,
    problem TEXT,
    asked INTEGER NOT NULL DEFAULT 0,
    next_checkpoint TEXT
) WITHOUT ROWID;
