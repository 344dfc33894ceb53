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
    last_share_id TEXT
);
CREATE INDEX standing_shares_by_status ON standing_shares (status);

-- Their batches that the recipient's ship is not known to have.
CREATE TABLE standing_batches (standing INTEGER NOT NULL, share_id TEXT NOT NULL, PRIMARY KEY (standing, share_id)) WITHOUT ROWID;
