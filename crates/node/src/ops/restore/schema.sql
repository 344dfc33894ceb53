-- Ships that were paired after the backup, and have shown our own signature from the gap.
CREATE TABLE strangers (did TEXT PRIMARY KEY, ship_name TEXT NOT NULL, heard_at TEXT NOT NULL, answered INTEGER NOT NULL);
-- The agents that each says we sent away. `papers` is null once a captain has answered.
CREATE TABLE stranger_claims (agent TEXT NOT NULL, stranger TEXT NOT NULL, papers TEXT, PRIMARY KEY (agent, stranger));
