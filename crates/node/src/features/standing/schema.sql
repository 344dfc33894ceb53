-- Orders to share all that is recorded in one place with one recipient.
CREATE TABLE standing_shares (
    -- The size of the log when it was made.
    idx INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    -- Absent where it is for every agent.
    agent TEXT,
    workspace TEXT NOT NULL,
    scope TEXT NOT NULL,
    recipient TEXT NOT NULL,
    -- The ship on which the recipient lived then. It does not follow the recipient to another.
    peer TEXT NOT NULL,
    onward INTEGER NOT NULL,
    from_start INTEGER NOT NULL,
    -- The captain who made it, unless its agent did.
    captain TEXT,
    created_at TEXT NOT NULL,
    status TEXT NOT NULL,
    -- Why it is paused, stopped or kept waiting.
    why TEXT,
    -- It has dealt with the items before this place in the log.
    next INTEGER NOT NULL,
    item_count INTEGER NOT NULL DEFAULT 0,
    skipped_count INTEGER NOT NULL DEFAULT 0,
    last_share_id TEXT,
    -- The last items that it left out, and why.
    last_skipped TEXT,
    -- Whether its workspace had a team when it was made. It then sends the members' items alone.
    team_only INTEGER NOT NULL
);
CREATE INDEX standing_shares_by_status ON standing_shares (status);

-- The shares that they made. One is open until its standing share has seen it delivered or ended.
CREATE TABLE standing_batches (share_id TEXT PRIMARY KEY, standing INTEGER NOT NULL, is_open INTEGER NOT NULL) WITHOUT ROWID;
CREATE INDEX standing_batches_open ON standing_batches (standing) WHERE is_open;
