CREATE TABLE ard_adoptions (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    catalog TEXT NOT NULL,
    identifier TEXT NOT NULL,
    display_name TEXT NOT NULL,
    type TEXT NOT NULL,
    -- Of the entry as the captain approved it.
    digest TEXT NOT NULL,
    verdict TEXT NOT NULL,
    status TEXT NOT NULL,
    adopted_by TEXT NOT NULL,
    adopted_at TEXT NOT NULL,
    checked_at TEXT NOT NULL,
    UNIQUE (catalog, identifier)
);
