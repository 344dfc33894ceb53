//! Running a draft policy over past shares.

use std::collections::BTreeSet;

use quarterdeck_protocol::{
    limits,
    policy::{self, Direction, Facts, Policy, Subject},
    receipt::Decision,
};
use rusqlite::Connection;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{
    checks::Checks,
    decide::decision_of,
    inbox::InboxShare,
    outbox::SentShare,
    received, screening,
    sent::{self, Sent},
};
use crate::{
    base::{
        Result,
        store::{Sql, Stored},
    },
    core::api::{Access, Body, Call, Reply, Routes},
    features::policies::{
        self,
        workbench::{Trial, with_draft},
    },
};

const SHARES_AT_ONCE: usize = 1_000;

pub fn routes() -> Routes {
    Routes::default().add(Access::CREW.anytime(), routes!(replay_draft))
}

#[derive(Serialize, ToSchema)]
#[schema(as = ReplayChange)]
pub struct Change {
    /// `status` is what really became of it.
    #[serde(flatten)]
    pub share: InboxShare,
    /// The verdict of the policies in force.
    pub before: Decision,
    pub after: Decision,
}

#[derive(Default, Serialize, ToSchema)]
#[schema(as = ReplayTally)]
pub struct Tally {
    pub accepted: u64,
    pub rejected: u64,
    pub review: u64,
}

#[derive(Serialize, ToSchema)]
#[schema(as = ReplayOutboxChange)]
pub struct OutboxChange {
    /// `status` is what really became of it.
    #[serde(flatten)]
    pub share: SentShare,
    /// `accepted` is sent, `review` is held, and `rejected` is refused.
    pub before: Decision,
    pub after: Decision,
}

#[derive(Default, Serialize, ToSchema)]
pub struct Replay {
    /// Past shares of the draft's direction. On the way in, those that passed their checks.
    pub examined: u64,
    /// The draft's verdicts on them.
    pub verdicts: Tally,
    pub changed_count: u64,
    /// The newest 500, for a draft of the way in.
    pub changes: Vec<Change>,
    /// The same for a draft of the way out.
    pub outbox_changes: Vec<OutboxChange>,
}

/// The policies in force, and those after the draft.
type Contest = [Vec<Policy>; 2];

/// A past share's facts, with what these policies ask about and only its text can tell.
fn completed(call: &Call, db: &Connection, policies: &[Policy], index: u64, mut facts: Facts) -> Result<Facts> {
    if facts.findings.is_none() {
        let is_asked = policy::any_rule(policies, |rule| rule.r#match.findings.is_some());
        let scan = || screening::of_stored(&call.ship, db, &received::at(db, index)?).map(|found| found.kinds());
        facts.findings = Some(if is_asked { scan()? } else { BTreeSet::new() });
    }
    if policy::any_rule(policies, |rule| rule.r#match.text.is_some()) {
        facts.words = Some(screening::words(db, &received::at(db, index)?)?);
    }
    Ok(facts)
}

impl Replay {
    /// Counts one share. Returns its verdicts before and after, if they differ and there is room to list them.
    fn try_on(&mut self, contest: &Contest, share: &impl Subject) -> Option<[Decision; 2]> {
        let [before, after] = contest.each_ref().map(|policies| decision_of(policy::evaluate(policies, share).action));
        self.examined += 1;
        *match after {
            Decision::Accepted => &mut self.verdicts.accepted,
            Decision::Rejected => &mut self.verdicts.rejected,
            Decision::Review => &mut self.verdicts.review,
        } += 1;
        self.changed_count += u64::from(before != after);
        (before != after && self.changed_count <= limits::REPLAY_CHANGES_LISTED as u64).then_some([before, after])
    }

    fn of_inbox(call: &Call, db: &Connection, contest: &Contest) -> Result<Self> {
        let mut replay = Self::default();
        let mut below = i64::MAX as u64;
        let all = contest.concat();
        let select = format!(
            "SELECT idx, {}, checks FROM inbox WHERE idx < ? AND NOT suspect ORDER BY idx DESC LIMIT {SHARES_AT_ONCE}",
            received::FACTS
        );
        loop {
            let rows: Vec<(u64, Stored<Facts>, Stored<Checks>)> = db.all(&select, below)?;
            let Some(last) = rows.last() else { return Ok(replay) };
            below = last.0;
            for (index, Stored(facts), _) in rows.into_iter().filter(|(_, _, checks)| checks.0.failure().is_none()) {
                if let Some([before, after]) = replay.try_on(contest, &completed(call, db, &all, index, facts)?) {
                    replay.changes.push(Change {
                        share: received::at(db, index)?.summary(&call.ship, db)?,
                        before,
                        after,
                    });
                }
            }
        }
    }

    fn of_outbox(call: &Call, db: &Connection, contest: &Contest) -> Result<Self> {
        let mut replay = Self::default();
        let mut below = i64::MAX as u64;
        let select = format!("{} WHERE sent.idx < ? ORDER BY sent.idx DESC LIMIT {SHARES_AT_ONCE}", sent::SELECT);
        loop {
            let rows: Vec<Sent> = db.all(&select, below)?;
            let Some(last) = rows.last() else { return Ok(replay) };
            below = last.idx;
            for row in rows {
                if let Some([before, after]) =
                    row.passage.as_ref().and_then(|passage| replay.try_on(contest, &passage.facts))
                {
                    replay.outbox_changes.push(OutboxChange { share: row.view(call, db, &contest[0])?, before, after });
                }
            }
        }
    }
}

/// Runs a draft over every past share of its direction, and lists the verdicts that would change. Saves nothing.
#[utoipa::path(post, path = "/v1/federation/policies/replay", request_body = Trial, responses((status = OK, body = Replay)))]
async fn replay_draft(call: Call, Body(trial): Body<Trial>) -> Reply<Replay> {
    screening::catch_up(&call.ship).await?;
    call.read(move |call, db| {
        let direction = trial.direction(db)?;
        let contest = [policies::running(db, direction)?, with_draft(call, db, trial)?.0];
        match direction {
            Direction::In => Replay::of_inbox(call, db, &contest),
            Direction::Out => Replay::of_outbox(call, db, &contest),
        }
    })
    .await
}
