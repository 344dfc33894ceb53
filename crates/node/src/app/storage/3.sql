-- The ship that a rule's pattern meant when that ship was renamed.
CREATE TABLE policy_ships (policy_id TEXT NOT NULL, pattern TEXT NOT NULL, did TEXT NOT NULL, PRIMARY KEY (policy_id, pattern)) WITHOUT ROWID;

-- Who called a pending pairing off: `us` or `them`. `paired_at` then says when.
ALTER TABLE peers ADD COLUMN ended_by TEXT;

-- The outside agent whose skill our object of that key was.
ALTER TABLE intents ADD COLUMN outside_agent TEXT;

-- A broker's files are settings of their own, so that they can be saved before its URL.
UPDATE settings SET value = json_remove(json_set(value,
    '$.nats_url', value ->> '$.nats.url',
    '$.nats_credentials_file', value ->> '$.nats.credentials_file',
    '$.nats_ca_file', value ->> '$.nats.ca_file'), '$.nats')
WHERE name = 'network';

-- No recipient rejected the shares that a reset gave up.
UPDATE sent SET status = 'cancelled'
WHERE status = 'rejected' AND fate IS NULL AND reason = 'This ship was reset before the share was acknowledged.';

-- A grant ends with its object, so that it cannot run the next one to take the key.
CREATE TEMP TABLE ended AS
SELECT number, granted.value AS key FROM capabilities, json_each(objects) AS granted
WHERE NOT revoked AND granted.value NOT IN (SELECT key FROM objects) AND EXISTS (
    SELECT 1 FROM log WHERE kind = 'act' AND time >= created_at AND (
        content ->> 'action' = 'object.remove' AND content ->> '$.before.key' = granted.value
        OR content ->> 'action' = 'a2a.remove'
           AND instr(content ->> 'summary', 'outside agent ' || substr(granted.value, 1, instr(granted.value, '.')))
           AND instr(granted.value, '.')));
UPDATE capabilities SET revoked = 1
WHERE number IN (SELECT number FROM ended) AND NOT EXISTS (
    SELECT 1 FROM json_each(objects) AS granted WHERE (capabilities.number, granted.value) NOT IN ended);
UPDATE capabilities SET objects = (
    SELECT json_group_array(granted.value) FROM json_each(objects) AS granted WHERE (capabilities.number, granted.value) NOT IN ended)
WHERE number IN (SELECT number FROM ended) AND NOT revoked;
DROP TABLE ended;

-- A day's count by quarter of an hour, 0 to 95, as {"37": 2}, so that a histogram can count the days of any time zone.
ALTER TABLE receipt_days ADD COLUMN quarters TEXT NOT NULL DEFAULT '{}';
UPDATE receipt_days AS kind SET quarters = (
    SELECT json_group_object(CAST(quarter AS TEXT), total) FROM (
        SELECT unixepoch(substr(time, 1, 19)) % 86400 / 900 AS quarter, count(*) AS total
        FROM receipts INDEXED BY receipts_by_kind
        WHERE (sender, decision, policy_id, person, workspace, scope, peer) =
              (kind.sender, kind.decision, kind.policy_id, kind.person, kind.workspace, kind.scope, kind.peer)
        AND time BETWEEN kind.day AND kind.day || 'T23:59:59.999Z'
        GROUP BY quarter
    )
);
