-- A file is kept for each source, so nobody gets at one by merely knowing its hash.
CREATE TABLE blobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    source TEXT NOT NULL,
    hash TEXT NOT NULL,
    size INTEGER NOT NULL,
    received INTEGER NOT NULL DEFAULT 0,
    -- `wanted`, `uploading`, `whole` or `failed`.
    state TEXT NOT NULL,
    created_at TEXT NOT NULL,
    -- The share or transfer for which it was fetched. A failure counts against that one alone.
    wanted_by TEXT
);
CREATE INDEX blobs_by_hash ON blobs (hash, source);
CREATE INDEX blobs_wanted ON blobs (source) WHERE state = 'wanted';

CREATE TABLE blob_chunks (blob INTEGER NOT NULL, start INTEGER NOT NULL, data BLOB NOT NULL, PRIMARY KEY (blob, start));

-- Who may read a file: an agent or peer by DID, or a pending share or transfer by id.
CREATE TABLE blob_access (holder TEXT NOT NULL, hash TEXT NOT NULL, blob INTEGER NOT NULL, PRIMARY KEY (holder, hash)) WITHOUT ROWID;
CREATE INDEX blob_access_by_blob ON blob_access (blob);
