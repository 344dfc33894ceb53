//! Making shares of a standing share's items, so that one awkward item holds up as few others as it can.

use std::collections::{BTreeMap, HashSet};

use quarterdeck_protocol::{ItemId, item::Kind};
use serde_json::json;

use super::{Standing, due};
use crate::{
    base::{
        Error, Result,
        store::{Sql, Tx},
    },
    core::{
        api::{Call, Caller, Role},
        ship::Ship,
    },
    features::{
        agents::{Named, addresses::Listed, feed},
        knowledge::Row,
        shares::{compose::ShareRequest, kept, send, way_out::examine::examine},
    },
};

pub struct Sender<'a> {
    pub ship: &'a Ship,
    pub standing: &'a Standing,
    pub recipient: Listed,
}

impl Sender<'_> {
    /// Policies go by agent, by type and by whether there is a confidence, so no batch mixes those.
    pub fn offer(&self, tx: &mut Tx, rows: Vec<Row>) -> Result<()> {
        let mut groups = BTreeMap::<_, Vec<Row>>::new();
        for row in rows {
            if row.agent_did == self.recipient.did || due::is_settled(tx, &row, &self.recipient)? {
                continue;
            }
            let select = "SELECT content ->> 'type', content ->> 'confidence' IS NULL FROM log WHERE idx = ?";
            let sort: (String, bool) = tx.one(select, row.idx)?;
            groups.entry((row.agent_did.clone(), row.kind, sort)).or_default().push(row);
        }
        let mut groups = Vec::from_iter(groups.into_values());
        // Events go first, as beliefs may rest on them.
        groups.sort_by_key(|rows| (rows[0].kind, rows[0].idx));
        groups.iter().try_for_each(|rows| self.offer_group(tx, rows))
    }

    /// What is left out stays so, since nobody would expect it to leave on some later day.
    fn offer_group(&self, tx: &mut Tx, rows: &[Row]) -> Result<()> {
        if let Some(why) = self.standing.why_not_of(tx, &rows[0].agent_did)? {
            return self.count_skipped(tx, rows.len(), format!("{} {why}.", rows[0].agent));
        }
        match (tx.attempt(|tx| self.share(tx, rows)), rows) {
            (Err(error), [row]) if is_about_items(&error) => self.skip(tx, row, &error),
            (Err(error), _) if is_about_items(&error) => {
                rows.chunks(rows.len().div_ceil(2)).try_for_each(|half| self.offer_group(tx, half))
            }
            (outcome, _) => outcome,
        }
    }

    fn share(&self, tx: &mut Tx, rows: &[Row]) -> Result<()> {
        let Row { agent, agent_did, .. } = &rows[0];
        let caller = Caller { name: agent.clone(), role: Role::Agent, holder: agent_did.to_string() };
        let call = Call::on_behalf(self.ship, caller);
        let awkward = self.awkward(tx, rows)?;
        let (others, plain): (Vec<_>, Vec<_>) = rows.iter().cloned().partition(|row| awkward.contains(&row.id));
        for batch in [plain, others].into_iter().filter(|batch| !batch.is_empty()) {
            let share_id = send::at_once(&call, tx, &self.request(&batch))?.share_id;
            tx.run("INSERT INTO standing_batches VALUES (?, ?, 1)", (&share_id, self.standing.idx))?;
            let count = "UPDATE standing_shares SET item_count = item_count + ?, last_share_id = ? WHERE idx = ?";
            tx.run(count, (batch.len(), &share_id, self.standing.idx))?;
        }
        Ok(())
    }

    fn request(&self, rows: &[Row]) -> ShareRequest {
        let ids = |kind| Some(rows.iter().filter(|row| row.kind == kind).map(|row| row.id.clone()).collect());
        ShareRequest {
            recipient_id: self.standing.address(),
            beliefs: ids(Kind::Belief),
            events: ids(Kind::Event),
            onward: Some(self.standing.onward),
            ..ShareRequest::default()
        }
    }

    /// The items that need a person on one ship or the other: those with findings or withheld support, and all that
    /// rests on those.
    fn awkward(&self, tx: &Tx, rows: &[Row]) -> Result<HashSet<ItemId>> {
        let sender = Named { did: rows[0].agent_did.clone(), name: rows[0].agent.clone() };
        let composition = self.request(rows).compose_for(self.ship, tx, sender)?;
        let leaves = self.recipient.ship != self.ship.did();
        let mut awkward = if leaves { examine(self.ship, tx, &composition)?.flagged } else { HashSet::new() };
        awkward.extend(kept::support_in(tx, &composition)?);
        for part in composition.parts {
            let is_awkward = part.item.content.is_none_or(|content| {
                content.support_withheld > 0 || content.supported_by.iter().any(|support| awkward.contains(&support.id))
            });
            awkward.extend(is_awkward.then_some(part.item.row.id));
        }
        Ok(awkward)
    }

    fn skip(&self, tx: &mut Tx, row: &Row, error: &Error) -> Result<()> {
        let message = format!("A standing share to {} left out one of your items. {error}", self.recipient.address());
        let details = json!({"standing_share_id": self.standing.id, "items": [row.id]});
        feed::tell(tx, &row.agent_did, "not_shared", message, details)?;
        self.count_skipped(tx, 1, format!("{}: {error}", row.id))
    }

    fn count_skipped(&self, tx: &Tx, items: usize, why: String) -> Result<()> {
        let update = "UPDATE standing_shares SET skipped_count = skipped_count + ?, last_skipped = ? WHERE idx = ?";
        tx.run(update, (items, why, self.standing.idx)).map(drop)
    }
}

/// Whether other items would not have met it. Waiting would not mend it.
fn is_about_items(error: &Error) -> bool {
    ["too_large", "withdrawn"].contains(&error.code.as_str())
}
