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
