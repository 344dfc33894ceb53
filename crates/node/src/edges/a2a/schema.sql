CREATE TABLE a2a_tasks (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    -- The fingerprint of the capability that made it, and that alone can see it.
    caller TEXT NOT NULL,
    message_id TEXT NOT NULL,
    context_id TEXT NOT NULL,
    state TEXT NOT NULL,
    updated_at TEXT NOT NULL,
    task TEXT NOT NULL,
    UNIQUE (caller, message_id)
);
CREATE TABLE a2a_agents (name TEXT PRIMARY KEY, title TEXT NOT NULL, endpoint TEXT NOT NULL, token TEXT, adoption INTEGER);
CREATE TABLE a2a_skills (key TEXT PRIMARY KEY, agent TEXT NOT NULL, skill TEXT NOT NULL);
