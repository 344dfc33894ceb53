//! Who reads a received share: its recipient, and the team of its workspace only if whoever accepts it means that.

use quarterdeck_protocol::{policy::Policy, receipt::DeciderKind};
use rusqlite::Connection;

use super::{Status, received::Received};
use crate::{
    base::{Error, Result, store::Sql},
    features::{receipts, teams},
};

fn teammates(db: &Connection, row: &Received) -> Result<Vec<String>> {
    teams::others(db, &row.facts.workspace, &row.recipient)
}

/// The teammates who would read a pending share if a person accepted it now. A second approver cannot add to those
/// whom the first agreed to.
fn on_offer(db: &Connection, row: &Received) -> Result<Vec<String>> {
    let mut team = teammates(db, row)?;
    if team.is_empty() || row.approved_by.is_empty() {
        return Ok(team);
    }
    for signed in receipts::of_share(db, &row.share_id)? {
        let agreed = &signed.receipt.team_readers;
        if signed.receipt.decided_by.kind == DeciderKind::Person && !team.iter().all(|name| agreed.contains(name)) {
            team.clear();
        }
    }
    Ok(team)
}

/// The recipient, then its teammates. For a pending share, those who would read it.
pub fn shown(db: &Connection, row: &Received) -> Result<Vec<String>> {
    let team = match row.status {
        Status::Pending => on_offer(db, row)?,
        Status::Accepted => {
            let lead = "SELECT item FROM inbox_items WHERE share = ? AND position = ? AND item IS NOT NULL";
            db.maybe(lead, (row.idx, row.lead))?.map_or(Ok(Vec::new()), |item| teams::readers_of(db, item))?
        }
        _ => return Ok(Vec::new()),
    };
    Ok([row.recipient_name.clone()].into_iter().chain(team).collect())
}

/// The teammates for whom a person accepts it, who may have said whom they mean.
pub fn by_person(db: &Connection, row: &Received, meant: Option<&[String]>) -> Result<Vec<String>> {
    let team = on_offer(db, row)?;
    let Some(meant) = meant else { return Ok(team) };
    let is_meant = |name: &String| meant.iter().any(|meant| meant.eq_ignore_ascii_case(name));
    let recipient = &row.recipient_name;
    match meant {
        [_] if is_meant(recipient) => Ok(Vec::new()),
        _ if is_meant(recipient) && team.iter().all(is_meant) => Ok(team),
        _ => {
            let all = shown(db, row)?.join(", ");
            let message = format!(
                "The readers have changed: it is now for {all}. Accept it for them all, or for {recipient} alone."
            );
            Err(Error::conflict("readers_changed", message))
        }
    }
}

/// The teammates for whom a rule accepts it. Its sender chose the workspace, so the rule's policy must name that too.
pub fn by_rule(db: &Connection, row: &Received, policies: &[Policy]) -> Result<Vec<String>> {
    let policy = row.rule().and_then(|rule| policies.iter().find(|policy| policy.policy_id == rule.policy_id));
    if policy.is_some_and(|policy| policy.workspace.is_some()) { teammates(db, row) } else { Ok(Vec::new()) }
}

/// A rule does not widen who reads what the recipient had before, since a person may have chosen that.
pub fn let_team_read(db: &Connection, row: &Received, decider: DeciderKind) -> Result<()> {
    let select =
        "SELECT item FROM inbox_items CROSS JOIN items ON idx = item WHERE share = ? AND (? OR origin_share = ?)";
    let items = db.all(select, (row.idx, decider == DeciderKind::Person, &row.share_id))?;
    items.into_iter().try_for_each(|item| teams::let_in(db, item))
}
