-- Erasing an entry clears its salt and content; its hash keeps the log verifiable.
CREATE TABLE log (
    idx INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,
    time TEXT NOT NULL,
    hash BLOB NOT NULL,
    salt BLOB,
    content TEXT
);
CREATE INDEX log_acts ON log (idx) WHERE kind = 'act';
CREATE INDEX log_audited ON log (idx) WHERE kind NOT IN ('belief', 'event', 'reason', 'share_sent', 'share_received');

-- For each leaf: its hash, then the hash of each subtree that it completes, smallest first.
CREATE TABLE tree (idx INTEGER PRIMARY KEY, hashes BLOB NOT NULL);

CREATE TABLE checkpoint (one INTEGER PRIMARY KEY CHECK (one = 1), size INTEGER NOT NULL, note TEXT NOT NULL);
