-- An item's content is in the log, at `idx`. These columns are what queries need.
CREATE TABLE items (
    idx INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    -- The rowid of its agent, which keeps the indexes small.
    agent INTEGER NOT NULL,
    workspace TEXT NOT NULL,
    scope TEXT NOT NULL,
    status TEXT NOT NULL,
    origin_ship TEXT,
    origin_agent TEXT,
    origin_share TEXT,
    origin_hash TEXT,
    -- The ship from which its agent brought it in a transfer.
    brought_from TEXT
);
CREATE INDEX items_by_agent ON items (agent, kind);
CREATE INDEX items_by_origin_hash ON items (origin_hash) WHERE origin_hash IS NOT NULL;

CREATE TABLE item_files (item INTEGER NOT NULL, hash TEXT NOT NULL, PRIMARY KEY (item, hash)) WITHOUT ROWID;
CREATE INDEX item_files_by_hash ON item_files (hash);

CREATE TABLE supports (support INTEGER NOT NULL, belief INTEGER NOT NULL, PRIMARY KEY (support, belief)) WITHOUT ROWID;

-- Items that stand, kept here so that nothing has to count them.
CREATE TABLE item_counts (kind TEXT PRIMARY KEY, count INTEGER NOT NULL) WITHOUT ROWID;
INSERT INTO item_counts VALUES ('belief', 0), ('event', 0);

-- Holds no text, only its words; secure-delete takes those out of the index when an item is erased.
CREATE VIRTUAL TABLE item_search USING fts5 (text, tags, content = '', columnsize = 0, tokenize = 'porter unicode61 remove_diacritics 2');
INSERT INTO item_search (item_search, rank) VALUES ('secure-delete', 1);
