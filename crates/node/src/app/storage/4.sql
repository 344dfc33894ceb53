-- A share can now be held or refused, and then has no signed bytes.
ALTER TABLE sent RENAME TO sent_before;
DROP INDEX sent_by_sender;
DROP INDEX sent_by_status;
DROP INDEX sent_by_peer;
CREATE TABLE sent (
    -- The log index of its first entry: the signed share, or the receipt that held or refused it.
    idx INTEGER PRIMARY KEY,
    share_id TEXT NOT NULL UNIQUE,
    -- Of the signed bytes. Absent unless they have left, or are about to.
    hash TEXT,
    peer TEXT NOT NULL,
    sender TEXT NOT NULL,
    recipient_id TEXT NOT NULL,
    status TEXT NOT NULL,
    reason TEXT,
    sent_at TEXT NOT NULL,
    decided_at TEXT,
    -- The recipient ship's signed decision.
    fate TEXT,
    belief_count INTEGER NOT NULL,
    event_count INTEGER NOT NULL,
    -- The log index of the item that stands for it in lists.
    lead INTEGER NOT NULL,
    -- The log index of the signed share.
    signed INTEGER,
    -- How many items it discloses, support included.
    item_count INTEGER NOT NULL,
    -- The captain who sent it in the agent's name, if one did.
    captain TEXT,
    -- Its passage through the way out. A share within this ship has none.
    passage TEXT,
    -- Set on a held share by a restore, until its peer has said whether it left in the gap.
    in_doubt INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX sent_by_sender ON sent (sender);
CREATE INDEX sent_by_status ON sent (status);
CREATE INDEX sent_by_peer ON sent (peer);
CREATE INDEX sent_by_signed ON sent (signed);
CREATE INDEX sent_held ON sent (sender) WHERE status = 'held';
INSERT INTO sent SELECT *, idx, (SELECT count(*) FROM sent_items WHERE share = idx), NULL, NULL, 0 FROM sent_before;
DROP TABLE sent_before;

-- What a share that has not left would disclose. They are apart from `sent_items`, which says who got an item.
CREATE TABLE unsent_items (
    share INTEGER NOT NULL,
    item INTEGER NOT NULL,
    chosen INTEGER NOT NULL,
    disclosed INTEGER NOT NULL,
    PRIMARY KEY (share, item)
) WITHOUT ROWID;
CREATE INDEX unsent_items_by_item ON unsent_items (item);

ALTER TABLE outbox ADD COLUMN untried INTEGER NOT NULL DEFAULT 0;

-- Policies and receipts have two directions.
ALTER TABLE policies ADD COLUMN direction TEXT NOT NULL DEFAULT 'in';
ALTER TABLE receipts ADD COLUMN direction TEXT NOT NULL DEFAULT 'in';
DROP INDEX receipts_by_kind;
CREATE INDEX receipts_by_kind ON receipts (sender, decision, policy_id, person, workspace, scope, peer, direction, time);
ALTER TABLE receipt_days RENAME TO receipt_days_before;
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
INSERT INTO receipt_days
SELECT day, peer, sender, decision, policy_id, person, workspace, scope, 'in', count, quarters FROM receipt_days_before;
DROP TABLE receipt_days_before;

-- A captain chooses which agents a peer sees.
ALTER TABLE peer_agents ADD COLUMN hidden INTEGER NOT NULL DEFAULT 0;
CREATE TABLE peer_sight (peer TEXT PRIMARY KEY, agents TEXT NOT NULL) WITHOUT ROWID;
