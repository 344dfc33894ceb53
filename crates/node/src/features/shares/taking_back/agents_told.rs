//! Telling agents which of their items have fallen, and what rests on those.

use std::collections::{BTreeMap, BTreeSet};

use quarterdeck_protocol::{counted, limits, withdrawal::Cause};
use serde_json::json;

use crate::{
    base::{Result, store::Tx},
    features::{
        agents::feed,
        knowledge::{
            self, Row, Status,
            facts::{self, Fact, Key},
            withdrawals::{self, Record},
        },
    },
};

/// The feed's kind, and how the items fell in words.
fn wording(status: Status, cause: Cause) -> (&'static str, &'static str) {
    match (status, cause) {
        (Status::Erased, Cause::Expired) => ("erased", "erased by a retention rule"),
        (Status::Erased, _) => ("erased", "erased by a captain"),
        (Status::Recalled, _) => ("recalled", "recalled by a captain or a reviewer"),
        (_, Cause::Replaced) => ("retracted", "replaced by a correction"),
        (_, Cause::SubjectErased) => ("retracted", "withdrawn, on a request to erase"),
        _ => ("retracted", "retracted"),
    }
}

/// Each row has its new status.
pub fn tell(tx: &mut Tx, rows: &[Row], cause: Cause, record: Option<&Record>) -> Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    let resting = knowledge::resting_on(tx, rows)?;
    let reason = record.map(|record| record.reason(tx)).transpose()?.flatten();
    let listed = |ids: &[_]| json!(ids[..ids.len().min(limits::IDS_IN_FEED_ENTRY)]);
    for (agent, (kind, how)) in BTreeSet::from_iter(rows.iter().map(|row| (&row.agent_did, wording(row.status, cause))))
    {
        let is_meant = |row: &&Row| row.agent_did == agent && wording(row.status, cause).0 == kind;
        let own: Vec<_> = rows.iter().filter(is_meant).map(|row| &row.id).collect();
        let resting: Vec<_> = resting.iter().filter(|row| row.agent_did == agent).map(|row| &row.id).collect();
        let were = if own.len() == 1 { "was" } else { "were" };
        let rest = match resting.len() {
            0 => String::new(),
            1 => " 1 of your beliefs rests on what was withdrawn, and still stands.".into(),
            count => format!(" {count} of your beliefs rest on what was withdrawn, and still stand."),
        };
        let details = json!({
            "items": listed(&own), "resting_beliefs": listed(&resting), "reason": reason,
            "cause": cause, "withdrawal_id": record.map(|record| &record.id),
        });
        feed::tell(tx, agent, kind, format!("{} of your items {were} {how}.{rest}", own.len()), details)?;
    }
    let told = BTreeSet::from_iter(rows.iter().map(|row| &row.agent_did));
    tell_teammates(tx, resting.iter().filter(|belief| !told.contains(&belief.agent_did)), cause)
}

/// They may have left the team since, so they learn only which of their own beliefs are shaken.
fn tell_teammates<'a>(tx: &mut Tx, resting: impl Iterator<Item = &'a Row>, cause: Cause) -> Result<()> {
    let mut by_agent = BTreeMap::<_, Vec<_>>::new();
    resting.for_each(|belief| by_agent.entry(&belief.agent_did).or_default().push(&belief.id));
    for (agent, mut beliefs) in by_agent {
        let message =
            format!("A teammate's item was withdrawn from under {} of yours.", counted(beliefs.len(), "belief"));
        beliefs.truncate(limits::IDS_IN_FEED_ENTRY);
        feed::tell(tx, agent, "support_withdrawn", message, json!({"resting_beliefs": beliefs, "cause": cause}))?;
    }
    Ok(())
}

/// Items that arrive after their withdrawal, by that withdrawal's place in the log.
#[derive(Default)]
pub struct Latecomers(BTreeMap<Option<u64>, (Cause, Vec<Row>)>);

impl Latecomers {
    pub fn withdraw(&mut self, tx: &mut Tx, row: &mut Row, fact: Fact) -> Result<()> {
        row.status = fact.status();
        knowledge::withdraw(tx, row, row.status)?;
        facts::note(tx, &Key::Held(row.id.clone()), fact.cause, fact.withdrawal)?;
        self.0.entry(fact.withdrawal).or_insert((fact.cause, Vec::new())).1.push(row.clone());
        Ok(())
    }

    pub fn tell(self, tx: &mut Tx) -> Result<()> {
        for (index, (cause, rows)) in self.0 {
            let record = index.map(|index| withdrawals::at(tx, index)).transpose()?;
            record.as_ref().map(|record| record.count(tx, rows.len(), 0)).transpose()?;
            tell(tx, &rows, cause, record.as_ref())?;
        }
        Ok(())
    }
}
