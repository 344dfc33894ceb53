//! The pause after a restore, and its end.

use quarterdeck_protocol::{ShipDid, Time, limits};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::strangers::{self, Stranger};
use crate::{
    base::{Result, store::Sql},
    core::{
        api::{Access, Body, Call, Id, Reply, Routes},
        identity::{self, State, compromises::awaits_catch_up},
        peers,
        post::link::{Cause, Links},
        settings::Setting,
        ship::Ship,
    },
    features::{
        shares::{
            inbox::InboxShare,
            received::{self, Received},
        },
        teams::{self, routes::Workspace},
    },
    ops::{
        crew::{self, CrewMember},
        keys::restored::{Restore, Restored},
    },
};

pub fn routes() -> Routes {
    Routes::default()
        .add(Access::CREW, routes!(get_restore))
        .add(Access::CAPTAIN.anytime(), routes!(resume_ship))
        .add(Access::CAPTAIN.while_paused(), routes!(answer_stranger))
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct PeerAnswer {
    pub did: ShipDid,
    pub name: String,
    pub status: peers::Status,
    pub trust: quarterdeck_protocol::policy::Trust,
    /// Absent until the peer has told us what we missed.
    pub answered_at: Option<Time>,
    /// At least this many entries of our log were lost.
    pub entries_lost: Option<u64>,
    pub decisions: Option<u64>,
    pub transfers: Option<u64>,
    /// Why it has not answered, and what to do about that.
    #[serde(default)]
    #[schema(required)]
    pub advice: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct RestoreReport {
    pub state: State,
    pub restore: Option<Restore>,
    /// Those that the ship trusts again once resumed. Block any that were blocked after the backup.
    pub peers: Vec<PeerAnswer>,
    /// Ships that were paired after the backup, and have shown this ship's own signature. They are not admitted.
    pub strangers: Vec<Stranger>,
    /// Their tokens are void. Remove any who were removed after the backup.
    pub crew: Vec<CrewMember>,
    /// The teams as the backup had them. Take out any agent that was taken out after it, before it gets a new token.
    pub workspaces: Vec<Workspace>,
    /// Withdrawals that peers have sent since the restore, this ship's own lost ones among them.
    pub withdrawals: u64,
    /// Shares that were accepted after the backup, and have come again: the newest 100. No peer knows which of them
    /// this ship had recalled or erased, so repeat that before any agent gets a new token.
    pub came_again: Vec<InboxShare>,
    pub came_again_count: u64,
    /// More of them, which come once the ship is resumed.
    pub still_to_come: u64,
}

/// A peer that we cannot reach has to call us, and knows only the address that we had before.
fn advice(ship: &Ship, peer: &PeerAnswer) -> Option<String> {
    if peer.answered_at.is_some() || peer.status == peers::Status::Blocked {
        return None;
    }
    let Some(ours) = Links::of(ship).own_url() else {
        return Some("No peer can call this ship: it is not running, or its peer listener is off.".into());
    };
    let problem = Links::of(ship).to(&peer.did).problem()?;
    if problem.cause != Cause::Address {
        return Some(problem.message);
    }
    let reach = if peers::address_of(&ours).is_some_and(|ip| ip.is_loopback()) {
        " That works only on this computer, so first open this ship to the network."
    } else {
        ""
    };
    Some(format!(
        "{} If {name} is running, ask its captain to change its address for this ship to {ours}.{reach} \
         Or give this ship an address at which it can reach {name}.",
        problem.message,
        name = peer.name
    ))
}

fn report(ship: &Ship, db: &rusqlite::Connection) -> Result<RestoreReport> {
    let mut peers: Vec<PeerAnswer> = db.all(
        "SELECT did, name, status, trust, answered_at, entries_lost, decisions, transfers
         FROM peers LEFT JOIN catch_ups ON peer = did WHERE status != 'pending' ORDER BY name",
        (),
    )?;
    let restore = Restored::load(db)?.0;
    if awaits_catch_up(db, None)? && identity::state(db)?.may_sign() {
        peers.iter_mut().for_each(|peer| peer.advice = advice(ship, peer));
    }
    let since = restore.as_ref().map_or(Time::MAX, |restore| restore.restored_at);
    let again =
        "inbox.status = 'accepted' AND decided_at >= ?1 AND inbox.hash IN (SELECT share_hash FROM earlier_decisions)";
    let newest = format!("{} WHERE {again} ORDER BY idx DESC LIMIT {}", *received::SELECT, limits::RECORDS_LISTED);
    let counts = format!(
        "SELECT (SELECT count(*) FROM withdrawals WHERE source IS NOT NULL AND time >= ?1), (SELECT count(*) FROM inbox WHERE {again}),
            (SELECT count(*) FROM earlier_decisions WHERE accepted AND share_hash NOT IN (SELECT hash FROM inbox))"
    );
    let (withdrawals, came_again_count, still_to_come) = db.one(&counts, since)?;
    Ok(RestoreReport {
        state: identity::state(db)?,
        restore,
        peers,
        strangers: strangers::list(db)?,
        crew: crew::everyone(db)?,
        workspaces: teams::routes::all(db)?,
        withdrawals,
        came_again: db
            .all::<Received>(&newest, since)?
            .iter()
            .map(|row| row.summary(ship, db))
            .collect::<Result<_>>()?,
        came_again_count,
        still_to_come,
    })
}

/// After a restore or recovery: who has answered, and whom the ship would trust again.
#[utoipa::path(get, path = "/v1/ship/restore", responses((status = OK, body = RestoreReport)))]
async fn get_restore(call: Call) -> Reply<RestoreReport> {
    call.read(|call, db| report(&call.ship, db)).await
}

/// Ends the pause after a restore.
#[utoipa::path(post, path = "/v1/ship/resume", responses((status = OK, body = RestoreReport)))]
async fn resume_ship(call: Call) -> Reply<RestoreReport> {
    call.write(|call, tx| {
        match identity::state(tx)? {
            State::Paused => {
                identity::set_state(tx, State::Active)?;
                Restored(Restored::load(tx)?.0.map(|restore| Restore { resumed_at: Some(tx.now), ..restore }))
                    .save(tx)?;
                let silent: Vec<_> = report(&call.ship, tx)?
                    .peers
                    .into_iter()
                    .filter(|peer| peer.answered_at.is_none())
                    .map(|peer| peer.name)
                    .collect();
                call.act("ship.resume", "resumed the ship after its restore")
                    .change((), json!({"unanswered": silent}))
                    .record(tx)?;
                let ship = call.ship.clone();
                tx.after_commit(move || Links::of(&ship).resend_all());
            }
            other => other.require_active()?,
        }
        report(&call.ship, tx)
    })
    .await
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct StrangerAnswer {
    /// True records the agents that it names as departed. False puts them back on duty.
    pub agents_moved: bool,
}

/// Answers what a ship that was paired after the backup has shown. It stays unadmitted.
#[utoipa::path(post, path = "/v1/ship/restore/strangers/{did}", params(("did" = String, Path)), request_body = StrangerAnswer, responses((status = OK, body = RestoreReport)))]
async fn answer_stranger(call: Call, Id(did): Id, Body(answer): Body<StrangerAnswer>) -> Reply<RestoreReport> {
    call.write(move |call, tx| {
        strangers::answer(call, tx, &did, answer.agents_moved)?;
        report(&call.ship, tx)
    })
    .await
}
