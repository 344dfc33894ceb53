-- A receipt's signed text is in the log, at `idx`. These columns are what filters need.
CREATE TABLE receipts (
    idx INTEGER PRIMARY KEY,
    receipt_id TEXT NOT NULL UNIQUE,
    share_id TEXT NOT NULL,
    time TEXT NOT NULL,
    peer TEXT NOT NULL,
    sender TEXT NOT NULL,
    decision TEXT NOT NULL,
    -- Empty where no policy or person took part.
    policy_id TEXT NOT NULL,
    person TEXT NOT NULL COLLATE NOCASE,
    workspace TEXT NOT NULL,
    scope TEXT NOT NULL
);
CREATE INDEX receipts_by_share ON receipts (share_id);
CREATE INDEX receipts_by_time ON receipts (time);
CREATE INDEX receipts_by_peer ON receipts (peer, time);
CREATE INDEX receipts_by_sender ON receipts (sender, time);
CREATE INDEX receipts_by_decision ON receipts (decision, time);
CREATE INDEX receipts_by_policy ON receipts (policy_id, time) WHERE policy_id != '';
CREATE INDEX receipts_by_person ON receipts (person, time) WHERE person != '';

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
    count INTEGER NOT NULL,
    PRIMARY KEY (day, peer, sender, decision, policy_id, person, workspace, scope)
) WITHOUT ROWID;
