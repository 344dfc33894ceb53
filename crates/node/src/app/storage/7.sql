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
    last_share_id TEXT,
    last_skipped TEXT,
    team_only INTEGER NOT NULL
);
CREATE INDEX standing_shares_by_status ON standing_shares (status);
CREATE TABLE standing_batches (share_id TEXT PRIMARY KEY, standing INTEGER NOT NULL, is_open INTEGER NOT NULL) WITHOUT ROWID;
CREATE INDEX standing_batches_open ON standing_batches (standing) WHERE is_open;

-- The keys of an agent's marks. Its own here has `marked_to`, the size of the log up to which its items are marked.
-- The others came with it from other ships.
CREATE TABLE import_keys (agent TEXT NOT NULL, key TEXT NOT NULL, marked_to INTEGER, PRIMARY KEY (agent, key)) WITHOUT ROWID;

-- Finds an agent's items by their words, so that an import adds only what is new.
CREATE TABLE import_marks (
    mark INTEGER NOT NULL,
    item INTEGER NOT NULL,
    -- Whether any file has held it.
    is_from_file INTEGER NOT NULL,
    PRIMARY KEY (mark, item)
) WITHOUT ROWID;

-- What no import may bring back: what was erased here, which has no scope, and what the agent withdrew on other ships.
CREATE TABLE import_bars (
    agent TEXT NOT NULL,
    key TEXT NOT NULL,
    mark INTEGER NOT NULL,
    scope TEXT,
    PRIMARY KEY (agent, key, mark)
) WITHOUT ROWID;

CREATE TABLE kept_items (item INTEGER NOT NULL, recipient TEXT NOT NULL, PRIMARY KEY (item, recipient)) WITHOUT ROWID;
-- Support that travelled as a hash from its share's own workspace and scope was withheld on purpose, or withdrawn.
INSERT OR IGNORE INTO kept_items
SELECT support.idx, content ->> 'recipient' FROM sent CROSS JOIN log ON log.idx = signed
CROSS JOIN items AS lead ON lead.idx = sent.lead CROSS JOIN json_each(content, '$.items') AS entry
CROSS JOIN items AS support ON support.idx = entry.value ->> 'index'
WHERE (support.workspace, support.scope) = (lead.workspace, lead.scope)
AND NOT EXISTS (SELECT 1 FROM sent_items WHERE share = sent.idx AND item = support.idx);
INSERT OR IGNORE INTO kept_items
SELECT items.idx, passage ->> '$.facts.recipient.agent_did' FROM sent
CROSS JOIN json_each(passage, '$.withheld') AS withheld CROSS JOIN items ON items.id = withheld.value;
INSERT OR IGNORE INTO kept_items
SELECT item, passage ->> '$.facts.recipient.agent_did' FROM unsent_items CROSS JOIN sent ON idx = share
WHERE status = 'refused' AND disclosed;
