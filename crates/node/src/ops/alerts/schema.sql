-- Where alerts go, and how far they have come. There is no row while they are off.
CREATE TABLE alerts (
    one INTEGER PRIMARY KEY CHECK (one = 1),
    url TEXT NOT NULL,
    secret TEXT NOT NULL,
    set_at TEXT NOT NULL,
    quiet_minutes INTEGER NOT NULL,
    -- Set by a restore or a compromise, after which others may know the two secrets.
    exposed INTEGER NOT NULL DEFAULT 0,
    progress TEXT NOT NULL DEFAULT '{}',
    last_delivery TEXT
);
