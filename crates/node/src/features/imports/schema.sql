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
