-- A receipt's signed text is in the log, at `idx`. These columns are what filters need.
CREATE TABLE receipts (
    idx INTEGER PRIMARY KEY,
    receipt_id TEXT NOT NULL UNIQUE,
    share_id TEXT NOT NULL,
    time TEXT NOT NULL,
    peer TEXT NOT NULL,
    -- The agent at the other end, which on the way out is the recipient.
    sender TEXT NOT NULL,
    decision TEXT NOT NULL,
    -- Empty where no policy or person took part.
    policy_id TEXT NOT NULL,
    person TEXT NOT NULL COLLATE NOCASE,
    workspace TEXT NOT NULL,
    scope TEXT NOT NULL,
    direction TEXT NOT NULL DEFAULT 'in'
);
CREATE INDEX receipts_by_share ON receipts (share_id);
CREATE INDEX receipts_by_time ON receipts (time);
-- `receipt_days` says which kinds of receipt pass a filter, and this finds the receipts of one kind.
CREATE INDEX receipts_by_kind ON receipts (sender, decision, policy_id, person, workspace, scope, peer, direction, time);

-- Counts for each UTC day, so that a histogram reads days and not receipts.
CREATE TABLE receipt_days (
    day TEXT NOT NULL,
    peer TEXT NOT NULL,
    sender TEXT NOT NULL,
    decision TEXT NOT NULL,
    policy_id TEXT NOT NULL,
    person TEXT NOT NULL COLLATE NOCASE,
    workspace TEXT NOT NULL,
    scope TEXT NOT NULL,
    direction TEXT NOT NULL,
    count INTEGER NOT NULL,
    -- The count by quarter of an hour, 0 to 95, as {"37": 2}, so that a histogram can count the days of any time zone.
    quarters TEXT NOT NULL DEFAULT '{}',
    PRIMARY KEY (day, peer, sender, decision, policy_id, person, workspace, scope, direction)
) WITHOUT ROWID;
