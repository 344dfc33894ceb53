-- Shares of our agents, whether or not they left.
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

-- The items whose content each share disclosed.
CREATE TABLE sent_items (share INTEGER NOT NULL, item INTEGER NOT NULL, PRIMARY KEY (share, item)) WITHOUT ROWID;
CREATE INDEX sent_items_by_item ON sent_items (item);

-- What a share that has not left would disclose. They are apart from `sent_items`, which says who got an item.
CREATE TABLE unsent_items (
    share INTEGER NOT NULL,
    item INTEGER NOT NULL,
    chosen INTEGER NOT NULL,
    disclosed INTEGER NOT NULL,
    PRIMARY KEY (share, item)
) WITHOUT ROWID;
CREATE INDEX unsent_items_by_item ON unsent_items (item);

-- Items that were withheld from an agent, or were in a share to it that was refused or called off.
CREATE TABLE kept_items (item INTEGER NOT NULL, recipient TEXT NOT NULL, PRIMARY KEY (item, recipient)) WITHOUT ROWID;

-- Shares that we received. The signed share is in the log, at `idx`.
CREATE TABLE inbox (
    idx INTEGER PRIMARY KEY,
    share_id TEXT NOT NULL UNIQUE,
    hash TEXT NOT NULL,
    peer TEXT NOT NULL,
    sender TEXT NOT NULL,
    recipient TEXT NOT NULL,
    workspace TEXT NOT NULL,
    scope TEXT NOT NULL,
    status TEXT NOT NULL,
    received_at TEXT NOT NULL,
    key_id TEXT NOT NULL,
    log_size INTEGER NOT NULL,
    belief_count INTEGER NOT NULL,
    event_count INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    lead INTEGER NOT NULL,
    -- Set when its sender declares the key that signed it compromised.
    suspect INTEGER NOT NULL DEFAULT 0,
    approved_by TEXT NOT NULL DEFAULT '[]',
    decided_at TEXT,
    facts TEXT NOT NULL,
    checks TEXT NOT NULL,
    trace TEXT NOT NULL,
    -- The positions that those who accepted it left out, as in the signed decision.
    left_out TEXT NOT NULL DEFAULT ''
);
-- Rows are wide and each page that is read is decrypted, so a filter that matches little must not visit them.
CREATE INDEX inbox_by_status ON inbox (status, idx, recipient, workspace, scope);
CREATE INDEX inbox_by_recipient ON inbox (recipient, idx, status);
CREATE INDEX inbox_by_peer ON inbox (peer, status);
CREATE INDEX inbox_by_sender ON inbox (sender, status);
CREATE INDEX inbox_by_workspace ON inbox (workspace, idx, status, scope, received_at);
CREATE INDEX inbox_by_scope ON inbox (scope, idx, status, received_at);
CREATE INDEX inbox_in_order ON inbox (idx, status, received_at);

-- The signed final decision on a row of `inbox` or `sent`. Within that row, it would leave half of each page empty.
CREATE TABLE fates (idx INTEGER PRIMARY KEY, fate TEXT NOT NULL);

-- Content as it came, by position in its share, and the item that it became. `id` and `hash` are its sender's.
CREATE TABLE inbox_items (
    share INTEGER NOT NULL,
    position INTEGER NOT NULL,
    salt TEXT,
    content TEXT,
    item INTEGER,
    id TEXT,
    hash TEXT,
    PRIMARY KEY (share, position)
);
CREATE INDEX inbox_items_by_id ON inbox_items (id);
CREATE INDEX inbox_items_by_item ON inbox_items (item) WHERE item IS NOT NULL;

-- Support in accepted shares that was one of our own items, come back. It made no copy.
CREATE TABLE inbox_echoes (item INTEGER NOT NULL, share INTEGER NOT NULL, position INTEGER NOT NULL, PRIMARY KEY (item, share, position)) WITHOUT ROWID;

-- The kinds of finding in each item on its arrival. Position -1 is the share's own workspace and scope.
CREATE TABLE inbox_findings (share INTEGER NOT NULL, position INTEGER NOT NULL, kind TEXT NOT NULL, PRIMARY KEY (share, position, kind)) WITHOUT ROWID;
CREATE INDEX inbox_findings_by_kind ON inbox_findings (kind);

-- Each pending share that has been scanned, with a hash of what it says unless some of that has been erased.
CREATE TABLE inbox_digests (share INTEGER PRIMARY KEY, digest TEXT);
CREATE INDEX inbox_digests_by_digest ON inbox_digests (digest);

-- The telling words of pending shares' first beliefs. `among` is how many that belief has.
CREATE TABLE inbox_terms (term TEXT NOT NULL, share INTEGER NOT NULL, belief INTEGER NOT NULL, among INTEGER NOT NULL, PRIMARY KEY (term, share, belief)) WITHOUT ROWID;
CREATE INDEX inbox_terms_by_share ON inbox_terms (share);

-- What each peer has waiting for a decision.
CREATE TABLE inbox_load (peer TEXT PRIMARY KEY, shares INTEGER NOT NULL, bytes INTEGER NOT NULL) WITHOUT ROWID;

-- Decisions that a restore lost, as peers showed them back under our own signature.
CREATE TABLE earlier_decisions (share_hash TEXT PRIMARY KEY, accepted INTEGER NOT NULL, reason TEXT, left_out TEXT NOT NULL DEFAULT '') WITHOUT ROWID;

-- What people gave as the reason for a final decision, which signs only its hash. Both ships keep it.
CREATE TABLE decision_reasons (share_id TEXT PRIMARY KEY, salt TEXT NOT NULL, text TEXT NOT NULL) WITHOUT ROWID;

-- Who got an item in a way that `sent_items` cannot say: along with its agent, before a reset, or in a gap that a restore lost.
-- Once what `subject` and `giver` name is withdrawn, `peer` is told of `item`.
CREATE TABLE passed (
    subject TEXT NOT NULL,
    giver TEXT NOT NULL,
    peer TEXT NOT NULL,
    item TEXT NOT NULL,
    -- Under which a share gave it. Empty for an item that went along with its agent.
    hash TEXT NOT NULL,
    agent TEXT NOT NULL,
    -- Where a correction is to be offered, if anywhere.
    holder TEXT,
    -- The transfer that packed it.
    transfer TEXT,
    PRIMARY KEY (subject, giver, peer, item, hash)
) WITHOUT ROWID;

-- What each peer is told of a withdrawal. The signed notice is in the log, at `idx`.
CREATE TABLE notices (
    idx INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    withdrawal INTEGER NOT NULL,
    peer TEXT NOT NULL,
    answered_at TEXT,
    -- Why the peer would not take it, if it would not.
    refusal TEXT,
    -- The peer's signed answer to a request to erase.
    answer TEXT
);
CREATE INDEX notices_by_withdrawal ON notices (withdrawal);
CREATE INDEX notices_waiting ON notices (withdrawal) WHERE answered_at IS NULL;
