-- Each change of a person's keys. Its record is in the log, at `idx`.
CREATE TABLE person_keys (idx INTEGER PRIMARY KEY, person TEXT NOT NULL COLLATE NOCASE, keys TEXT NOT NULL, change TEXT NOT NULL);
CREATE INDEX person_keys_by_person ON person_keys (person);
