-- Reviewing at volume.
ALTER TABLE inbox ADD COLUMN left_out TEXT NOT NULL DEFAULT '';
ALTER TABLE earlier_decisions ADD COLUMN left_out TEXT NOT NULL DEFAULT '';

-- People's keys and witnesses.

-- Reads, alerts and audit events.
