//! Running a draft policy over past shares.

use quarterdeck_protocol::{
    limits,
    policy::{self, Facts},
    receipt::Decision,
};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{checks::Checks, decide::decision_of, inbox::InboxShare, received};
use crate::{
    base::store::{Sql, Stored},
    core::api::{Access, Body, Call, Reply, Routes},
    features::policies::{
        self,
        workbench::{Trial, with_draft},
    },
};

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

#[derive(Default, Serialize, ToSchema)]
pub struct Replay {
    /// Past shares that passed their checks.
    pub examined: u64,
    /// The draft's verdicts on them.
    pub verdicts: Tally,
    pub changed_count: u64,
    /// The newest 500.
    pub changes: Vec<Change>,
}

/// Runs a draft over every past share, and lists the verdicts that would change. Saves nothing.
#[utoipa::path(post, path = "/v1/federation/policies/replay", request_body = Trial, responses((status = OK, body = Replay)))]
async fn replay_draft(call: Call, Body(trial): Body<Trial>) -> Reply<Replay> {
    call.read(move |call, db| {
        let now = policies::running(db)?;
        let (then, _) = with_draft(call, db, trial)?;
        let mut replay = Replay::default();
        let mut below = i64::MAX as u64;
        let select = format!(
            "SELECT idx, {}, checks FROM inbox WHERE idx < ? AND NOT suspect ORDER BY idx DESC LIMIT 1000",
            received::FACTS
        );
        loop {
            let rows: Vec<(u64, Stored<Facts>, Stored<Checks>)> = db.all(&select, below)?;
            let Some(last) = rows.last() else { return Ok(replay) };
            below = last.0;
            for (index, Stored(facts), _) in rows.iter().filter(|(_, _, checks)| checks.0.failure().is_none()) {
                let [before, after] =
                    [&now, &then].map(|policies| decision_of(policy::evaluate(policies, facts).action));
                replay.examined += 1;
                *match after {
                    Decision::Accepted => &mut replay.verdicts.accepted,
                    Decision::Rejected => &mut replay.verdicts.rejected,
                    Decision::Review => &mut replay.verdicts.review,
                } += 1;
                replay.changed_count += u64::from(before != after);
                if before != after && replay.changes.len() < limits::REPLAY_CHANGES_LISTED {
                    replay.changes.push(Change { share: received::at(db, *index)?.summary(db)?, before, after });
                }
            }
        }
    })
    .await
}
