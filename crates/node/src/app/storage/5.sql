-- A withdrawal is now a lasting fact, with a record.
ALTER TABLE items ADD COLUMN origin_id TEXT;
UPDATE items SET origin_id = (SELECT content ->> '$.origin[0].original_id' FROM log WHERE log.idx = items.idx)
WHERE origin_hash IS NOT NULL;
CREATE INDEX items_withdrawn ON items (kind) WHERE status != 'active';
CREATE INDEX items_by_origin_id ON items (origin_id) WHERE origin_id IS NOT NULL;

-- The hops by which an item came, once its content is erased.
CREATE TABLE erased_origins (item INTEGER PRIMARY KEY, origin TEXT NOT NULL);

CREATE TABLE replacements (old TEXT NOT NULL, new INTEGER NOT NULL, PRIMARY KEY (old, new)) WITHOUT ROWID;

-- Each withdrawal that was made here, or that a ship told us of. Its entry is in the log, at `idx`.
CREATE TABLE withdrawals (
    idx INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    cause TEXT NOT NULL,
    time TEXT NOT NULL,
    -- Who made it here, or else the ship that told us, with the id of its notice and that notice's place in its log.
    actor TEXT,
    source TEXT,
    notice TEXT,
    source_index INTEGER,
    -- The log index of its reason.
    reason INTEGER,
    -- How many items it withdrew here, and how many that it names changed nothing.
    item_count INTEGER NOT NULL DEFAULT 0,
    idle_count INTEGER NOT NULL DEFAULT 0,
    -- For a request to erase: whether our captain has yet to answer, and the signed answer.
    awaits_us INTEGER NOT NULL DEFAULT 0,
    answer TEXT
);
CREATE UNIQUE INDEX withdrawals_by_notice ON withdrawals (source, notice);
CREATE INDEX withdrawals_answered ON withdrawals (idx) WHERE answer IS NOT NULL;
CREATE INDEX withdrawals_awaiting ON withdrawals (idx) WHERE awaits_us;

-- What has been withdrawn, whether or not this ship holds it. `facts.rs` says what the first two columns name.
CREATE TABLE withdrawn (
    subject TEXT NOT NULL,
    giver TEXT NOT NULL,
    cause TEXT NOT NULL,
    -- Absent for one from before storage format 5.
    withdrawal INTEGER,
    PRIMARY KEY (subject, giver, cause)
) WITHOUT ROWID;
CREATE INDEX withdrawn_by_withdrawal ON withdrawn (withdrawal);
CREATE INDEX withdrawn_by_giver ON withdrawn (giver, withdrawal) WHERE giver != '';

ALTER TABLE inbox_items ADD COLUMN id TEXT;
ALTER TABLE inbox_items ADD COLUMN hash TEXT;
UPDATE inbox_items SET id = entry.id, hash = entry.hash
FROM (
    SELECT inbox.idx AS share, listed.key AS position, listed.value ->> 'id' AS id, listed.value ->> 'hash' AS hash
    FROM inbox CROSS JOIN log ON log.idx = inbox.idx CROSS JOIN json_each(log.content, '$.items') AS listed
) AS entry
WHERE (inbox_items.share, inbox_items.position) = (entry.share, entry.position);
DROP INDEX inbox_items_by_salt;
CREATE INDEX inbox_items_by_id ON inbox_items (id);
-- An erased item's content no longer says what it was called, but its share does.
UPDATE items SET origin_id = (SELECT id FROM inbox_items WHERE item = items.idx) WHERE origin_hash IS NOT NULL AND origin_id IS NULL;

INSERT INTO withdrawn SELECT item, peer, 'retracted', NULL FROM retractions;
DROP TABLE retractions;
INSERT INTO withdrawn SELECT id, '', status, NULL FROM items WHERE status != 'active';
INSERT OR IGNORE INTO withdrawn SELECT origin_id, origin_agent, status, NULL FROM items
WHERE status IN ('recalled', 'erased') AND origin_id IS NOT NULL AND brought_from IS NULL;
INSERT OR IGNORE INTO withdrawn SELECT id, did, items.status, NULL FROM items JOIN agents ON agents.number = items.agent
WHERE items.status IN ('recalled', 'erased') OR items.status = 'retracted' AND moves > 0;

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
INSERT OR IGNORE INTO passed
SELECT items.id, transfers.agent, peer, items.id, '', transfers.agent, NULL, transfers.id
FROM transfers CROSS JOIN agents ON did = transfers.agent CROSS JOIN items ON items.agent = agents.number
WHERE outgoing AND transfers.status IN ('pending', 'completed') AND state ->> '$.response.policy' = 'full'
    AND scope NOT IN (SELECT value FROM json_each(state, '$.withheld_scopes'))
    AND (transfers.status = 'pending' OR items.idx < (
        SELECT log_idx FROM agent_blocks CROSS JOIN ledger ON ledger.idx = agent_blocks.block
        WHERE agent_blocks.agent = did AND agent_blocks.number = state ->> '$.offer.certificate.credentialSubject.number'
    ));

-- Agents' moves, as valid papers show them. They say which ship speaks for an agent that has left this one.
CREATE TABLE agent_moves (
    agent TEXT NOT NULL,
    number INTEGER NOT NULL,
    source TEXT NOT NULL,
    destination TEXT NOT NULL,
    -- Where the departure stands in the source's log, if we know.
    log_index INTEGER,
    PRIMARY KEY (agent, number, source)
) WITHOUT ROWID;
INSERT OR IGNORE INTO agent_moves
SELECT did, value ->> '$.block.credential.credentialSubject.number', value ->> '$.block.credential.issuer',
    value ->> '$.block.credential.credentialSubject.destination', value ->> '$.inclusion.log_index'
FROM agents CROSS JOIN json_each(papers, '$.moves');
INSERT OR IGNORE INTO agent_moves SELECT agents.did, moves, ship.did, moved_to, NULL FROM agents, ship WHERE moved_to IS NOT NULL;

ALTER TABLE blobs ADD COLUMN wanted_by TEXT;
