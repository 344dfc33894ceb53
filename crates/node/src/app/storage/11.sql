DROP INDEX inbox_in_order;
CREATE INDEX inbox_by_workspace ON inbox (workspace, idx, status, scope, received_at);
CREATE INDEX inbox_by_scope ON inbox (scope, idx, status, received_at);
CREATE INDEX inbox_in_order ON inbox (idx, status, received_at);
