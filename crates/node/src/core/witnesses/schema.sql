-- The key with which this ship cosigns its peers' logs. It belongs to one origin of ours.
CREATE TABLE witness_key (one INTEGER PRIMARY KEY CHECK (one = 1), origin TEXT NOT NULL, seed TEXT NOT NULL);

-- The newest cosignature of our log under each key that a peer has had. `name` is that key's.
CREATE TABLE cosignatures (
    name TEXT PRIMARY KEY,
    peer TEXT NOT NULL,
    head TEXT NOT NULL,
    time TEXT NOT NULL,
    cosignature TEXT NOT NULL
) WITHOUT ROWID;
