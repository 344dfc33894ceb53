-- The agents that read a workspace together.
CREATE TABLE team_members (
    workspace TEXT NOT NULL,
    agent TEXT NOT NULL,
    -- How many moves the agent had made when a captain named it. After another, it reads no more.
    moves INTEGER NOT NULL,
    -- The size of the log then. What the agent has brought from another ship since stays its own.
    since INTEGER NOT NULL,
    PRIMARY KEY (workspace, agent)
) WITHOUT ROWID;
CREATE INDEX team_members_by_agent ON team_members (agent);

-- The items that came from elsewhere, and that a person or a rule has let a team read.
CREATE TABLE team_items (item INTEGER PRIMARY KEY);
