-- When each agent was first served each item's text. `agent` is its number, and `time` is in milliseconds.
CREATE TABLE first_reads (item INTEGER NOT NULL, agent INTEGER NOT NULL, time INTEGER NOT NULL, way TEXT NOT NULL, PRIMARY KEY (item, agent)) WITHOUT ROWID;

-- Times whose reads are not on record. Each concerns the items before `log_size`.
CREATE TABLE read_gaps (cause TEXT NOT NULL, since TEXT, until TEXT NOT NULL, log_size INTEGER NOT NULL);
