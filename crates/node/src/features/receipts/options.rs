//! What receipts can be filtered by. Receipts outlive the policies and the people that they name.

use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::base::{Result, store::Sql};

#[derive(Serialize, ToSchema)]
#[schema(as = ReceiptFilters)]
pub struct Options {
    /// Those in force, then deleted ones that have receipts.
    policies: Vec<PolicyOption>,
    /// The crew, then removed members who have receipts.
    people: Vec<PersonOption>,
}

#[derive(Serialize, Deserialize, ToSchema)]
struct PolicyOption {
    policy_id: String,
    /// As its last version has it.
    name: String,
    deleted: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
struct PersonOption {
    name: String,
    removed: bool,
}

const POLICIES: &str = "SELECT policy_id, content ->> 'name' AS name, content ->> 'deleted' AS deleted
    FROM (SELECT policy_id, max(log_idx) AS idx FROM policy_versions GROUP BY policy_id) JOIN log USING (idx)";
const IN_USE: &str = "WHERE NOT deleted OR policy_id IN (SELECT policy_id FROM receipt_days)
    ORDER BY deleted, name COLLATE NOCASE, policy_id";
const PEOPLE: &str = "SELECT name, 0 AS removed FROM crew UNION ALL
    SELECT DISTINCT person, 1 FROM receipt_days WHERE person != '' AND person NOT IN (SELECT name FROM crew)
    ORDER BY removed, name";

pub fn all(db: &Connection) -> Result<Options> {
    Ok(Options { policies: db.all(&format!("{POLICIES} {IN_USE}"), ())?, people: db.all(PEOPLE, ())? })
}

/// A policy's last name, or its id if there never was such a policy.
pub fn policy_name(db: &Connection, id: &str) -> Result<String> {
    let policy: Option<PolicyOption> = db.maybe(&format!("{POLICIES} WHERE policy_id = ?"), id)?;
    Ok(policy.map_or_else(|| id.into(), |policy| policy.name))
}
