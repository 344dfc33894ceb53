-- `state` is the whole transfer as JSON. The other columns are what queries need.
CREATE TABLE transfers (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    outgoing INTEGER NOT NULL,
    peer TEXT NOT NULL,
    agent TEXT NOT NULL,
    status TEXT NOT NULL,
    awaits_us INTEGER NOT NULL,
    -- The name that an arriving agent was promised.
    reserved_name TEXT COLLATE NOCASE,
    state TEXT NOT NULL
);
CREATE INDEX transfers_open ON transfers (agent) WHERE status = 'pending';
CREATE INDEX transfers_by_name ON transfers (reserved_name) WHERE reserved_name IS NOT NULL;

CREATE TABLE standing_orders (version INTEGER PRIMARY KEY, log_idx INTEGER NOT NULL);
