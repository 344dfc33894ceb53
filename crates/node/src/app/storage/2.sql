-- The search index now answers every filter on items, in any combination.
DROP INDEX items_by_kind;
DROP INDEX items_by_workspace;
DROP INDEX items_by_scope;
DROP INDEX items_foreign;
DROP INDEX items_by_origin_ship;
DROP INDEX items_by_origin_agent;
DROP INDEX items_by_origin_share;

-- `receipt_days` says which kinds of receipt pass a filter, and this finds the receipts of one kind.
DROP INDEX receipts_by_peer;
DROP INDEX receipts_by_sender;
DROP INDEX receipts_by_decision;
DROP INDEX receipts_by_policy;
DROP INDEX receipts_by_person;
CREATE INDEX receipts_by_kind ON receipts (sender, decision, policy_id, person, workspace, scope, peer, time);
