-- Reviewing at volume.

-- People's keys and witnesses.

-- Reads, alerts and audit events.
