//! The pause after a restore, and its end.

use quarterdeck_protocol::{ShipDid, Time};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{
    base::{Result, store::Sql},
    core::{
        api::{Access, Call, Reply, Routes},
        identity::{self, State},
        peers,
        post::link::Links,
        settings::Setting,
    },
    ops::{
        crew::{self, CrewMember},
        keys::restored::{Restore, Restored},
    },
};

pub fn routes() -> Routes {
    Routes::default().add(Access::CREW, routes!(get_restore)).add(Access::CAPTAIN.anytime(), routes!(resume_ship))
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
}

#[derive(Serialize, ToSchema)]
pub struct RestoreReport {
    pub state: State,
    pub restore: Option<Restore>,
    /// Those that the ship trusts again once resumed. Block any that were blocked after the backup.
    pub peers: Vec<PeerAnswer>,
    /// Their tokens are void. Remove any who were removed after the backup.
    pub crew: Vec<CrewMember>,
}

fn report(db: &rusqlite::Connection) -> Result<RestoreReport> {
    let peers = db.all(
        "SELECT did, name, status, trust, answered_at, entries_lost, decisions, transfers
         FROM peers LEFT JOIN catch_ups ON peer = did WHERE status != 'pending' ORDER BY name",
        (),
    )?;
    Ok(RestoreReport { state: identity::state(db)?, restore: Restored::load(db)?.0, peers, crew: crew::everyone(db)? })
}

/// After a restore or recovery: who has answered, and whom the ship would trust again.
#[utoipa::path(get, path = "/v1/ship/restore", responses((status = OK, body = RestoreReport)))]
async fn get_restore(call: Call) -> Reply<RestoreReport> {
    call.read(|_, db| report(db)).await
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
                let silent: Vec<_> = report(tx)?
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
        report(tx)
    })
    .await
}
