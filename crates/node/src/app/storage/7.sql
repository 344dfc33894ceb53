-- The ship fills it when it opens.
DROP TABLE item_search;
CREATE VIRTUAL TABLE item_search USING fts5 (terms, content = '', columnsize = 0, tokenize = "ascii tokenchars '_'");
INSERT INTO item_search (item_search, rank) VALUES ('secure-delete', 1);

CREATE TABLE team_members (
    workspace TEXT NOT NULL,
    agent TEXT NOT NULL,
    moves INTEGER NOT NULL,
    since INTEGER NOT NULL,
    PRIMARY KEY (workspace, agent)
) WITHOUT ROWID;
CREATE INDEX team_members_by_agent ON team_members (agent);
CREATE TABLE team_items (item INTEGER PRIMARY KEY);

CREATE TABLE inbox_echoes (item INTEGER NOT NULL, share INTEGER NOT NULL, position INTEGER NOT NULL, PRIMARY KEY (item, share, position)) WITHOUT ROWID;

CREATE TABLE standing_shares (
    idx INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    agent TEXT,
    workspace TEXT NOT NULL,
    scope TEXT NOT NULL,
    recipient TEXT NOT NULL,
    peer TEXT NOT NULL,
    onward INTEGER NOT NULL,
    from_start INTEGER NOT NULL,
    captain TEXT,
    created_at TEXT NOT NULL,
    status TEXT NOT NULL,
    why TEXT,
    next INTEGER NOT NULL,
    item_count INTEGER NOT NULL DEFAULT 0,
    skipped_count INTEGER NOT NULL DEFAULT 0,
    last_share_id TEXT
);
CREATE INDEX standing_shares_by_status ON standing_shares (status);
CREATE TABLE standing_batches (standing INTEGER NOT NULL, share_id TEXT NOT NULL, PRIMARY KEY (standing, share_id)) WITHOUT ROWID;
