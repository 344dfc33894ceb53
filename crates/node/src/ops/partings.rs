//! Parting for good: retiring an agent, and offboarding a peer.

use quarterdeck_protocol::{ShipDid, counted, withdrawal::Cause};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{
    base::{
        Error, Result,
        store::{Filter, Sql, Tx},
    },
    core::{
        api::{Access, Body, Call, Id, Reply, Routes, checked_reason},
        feature::Feature,
        peers::{self, Peer, Status},
    },
    features::{
        agents::{self, Agent, duty, feed},
        fleet,
        knowledge::{
            facts::{self, Key},
            withdrawals,
        },
        objects::{self, capabilities},
        scan::doors,
        shares::{
            decide, decisions, in_doubt,
            taking_back::{
                passed::{self, Edge},
                wave::Wave,
            },
            way_out::stop,
        },
        standing, transfers,
    },
    ops::audit::recall::Recall,
};

pub fn feature() -> Feature {
    let routes = Routes::default()
        .add(Access::CAPTAIN, routes!(retire_agent))
        .add(Access::CREW, routes!(preview_offboarding))
        .add(Access::CAPTAIN.while_paused(), routes!(offboard_peer));
    Feature::default().with(routes)
}

/// Ends an agent's work for good: its token, objects and waiting shares go, and peers no longer list it. Its items stay.
#[utoipa::path(post, path = "/v1/agents/{name}/retire", params(("name" = String, Path)), responses((status = OK, body = Agent)))]
async fn retire_agent(call: Call, Id(name): Id) -> Reply<Agent> {
    call.write(move |call, tx| {
        let ship = &call.ship;
        let agent = agents::get(tx, &name)?;
        if agent.status == agents::Status::Retired {
            return Ok(agent);
        }
        agents::require_active(ship, tx, &agent.did)?;
        let offered = "SELECT id FROM transfers WHERE status = 'pending' AND outgoing AND agent = ? AND NOT state ->> '$.offer.departed'";
        if let Some(transfer) = tx.maybe::<String>(offered, &agent.did)? {
            return Err(Error::conflict("transfer_open", format!("{} is on offer, in {transfer}. Cancel that first.", agent.name)));
        }
        stop::of_agent(ship, tx, &agent.did, "Its sender was retired.")?;
        objects::remove_of_agent(ship, tx, &agent.did)?;
        duty::retire(ship, tx, &agent.did)?;
        in_doubt::reject_for_gone(ship, tx, &agent.did)?;
        feed::tell(tx, &agent.did, "retired", "A captain retired you.", json!({}))?;
        call.act("agent.retire", format!("retired {}", agent.name)).change(agent.status, agents::Status::Retired).record(tx)?;
        agents::get(tx, &agent.did)
    })
    .await
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Offboarding {
    /// Also recalls all that came from it.
    pub recall: Option<bool>,
    /// Also withdraws from it all that we shared with it. Our own items, and other peers' copies, stand.
    pub withdraw: Option<bool>,
    /// For those two. Agents and other ships read it.
    pub reason: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct OffboardingEffect {
    /// Its shares that wait here. They are rejected.
    pub pending_shares: u64,
    /// Ours for it of which nothing has left. They are cancelled, like those of the open transfers that still can be.
    pub unsent_shares: usize,
    pub transfers: usize,
    /// Those that still work. They are revoked.
    pub capabilities: usize,
    /// Those to its agents. They are stopped.
    pub standing_shares: u64,
    /// What `recall` takes, and what `withdraw` does. Afterwards, what each took.
    pub items_recalled: usize,
    pub items_withdrawn: usize,
    /// Afterwards, with `withdraw`. It shows whether the peer has confirmed it.
    pub withdrawal_id: Option<String>,
}

fn recall_of(peer: &Peer, reason: Option<String>) -> Recall {
    Recall { peer: Some(peer.did.to_string()), reason, ..Recall::default() }
}

/// The gifts that have not been taken back from it yet, each once.
fn standing_gifts(db: &Connection, peer: &ShipDid) -> Result<Vec<(Key, Edge)>> {
    let mut gifts = std::collections::BTreeMap::new();
    for edge in passed::gifts_to(db, peer)? {
        let key = Key::TakenFrom(peer.clone(), edge.item.id.clone());
        let is_told = facts::about(db, &Key::Held(edge.item.id.clone()))?.iter().any(|fact| fact.cause.spreads());
        if !is_told && facts::about(db, &key)?.is_empty() {
            gifts.insert(edge.item.clone(), (key, edge));
        }
    }
    Ok(gifts.into_values().collect())
}

fn effect(call: &Call, db: &Connection, peer: &Peer) -> Result<OffboardingEffect> {
    let recall = recall_of(peer, None).preview(call, db)?;
    let now = call.ship.now();
    Ok(OffboardingEffect {
        pending_shares: recall.pending_shares,
        unsent_shares: stop::unsent_to(db, &peer.did)?.len(),
        transfers: transfers::routes::cancellable_with(db, &peer.did)?.len(),
        capabilities: capabilities::of_peer(db, &peer.did)?.iter().filter(|capability| capability.is_live(now)).count(),
        standing_shares: standing::count_to(db, &peer.did)?,
        items_recalled: recall.item_count,
        items_withdrawn: standing_gifts(db, &peer.did)?.len(),
        withdrawal_id: None,
    })
}

/// What offboarding a peer would do.
#[utoipa::path(get, path = "/v1/peers/{did}/offboard", params(("did" = String, Path)), responses((status = OK, body = OffboardingEffect)))]
async fn preview_offboarding(call: Call, Id(did): Id) -> Reply<OffboardingEffect> {
    call.read(move |call, db| effect(call, db, &peers::named(db, &did)?)).await
}

/// Blocks a peer, closes all that is open with it, and revokes its capabilities, in one commit.
#[utoipa::path(post, path = "/v1/peers/{did}/offboard", params(("did" = String, Path)), request_body = Offboarding, responses((status = OK, body = OffboardingEffect)))]
async fn offboard_peer(call: Call, Id(did): Id, Body(request): Body<Offboarding>) -> Reply<OffboardingEffect> {
    let reason = checked_reason(request.reason)?;
    call.write(move |call, tx| {
        let ship = &call.ship;
        let peer = peers::named(tx, &did)?;
        doors::require_clean_text(ship, tx, "reason", reason.as_deref())?;
        let mut effect = OffboardingEffect { items_recalled: 0, items_withdrawn: 0, ..effect(call, tx, &peer)? };
        let why = format!("{} was offboarded.", peer.name);
        standing::stop_all_to(tx, &peer.did, &why)?;
        let unsent = stop::unsent_to(tx, &peer.did)?;
        stop::cancel(ship, tx, unsent, &why)?;
        fleet::routes::set_status(call, tx, &peer, Status::Blocked)?;
        decide::reject_pending(
            ship,
            tx,
            Filter::default().and("peer = ?", Some(&peer.did)),
            "This ship has parted with the sender's.",
        )?;
        decisions::send_as_last_word(ship, tx, &peer.did)?;
        transfers::routes::cancel_all_with(call, tx, &peer.did, "The two ships have parted.")?;
        capabilities::revoke_all_of(tx, &peer.did)?;
        if request.recall == Some(true) {
            effect.items_recalled = recall_of(&peer, reason.clone()).run(call, tx)?.item_count;
        }
        if request.withdraw == Some(true) {
            withdraw_gifts(call, tx, &peer, reason, &mut effect)?;
        }
        let deed =
            format!("offboarded {}, and withdrew {} from it", peer.name, counted(effect.items_withdrawn, "item"));
        call.act("peer.offboard", deed).change((), &effect).record(tx)?;
        Ok(effect)
    })
    .await
}

fn withdraw_gifts(
    call: &Call,
    tx: &mut Tx,
    peer: &Peer,
    reason: Option<String>,
    effect: &mut OffboardingEffect,
) -> Result<()> {
    let (keys, edges): (Vec<_>, Vec<_>) = standing_gifts(tx, &peer.did)?.into_iter().unzip();
    let record = withdrawals::make(tx, Cause::Offboarded, &call.caller.name, reason)?;
    keys.iter().try_for_each(|key| facts::note(tx, key, record.cause, Some(record.idx)).map(drop))?;
    record.count(tx, keys.len(), 0)?;
    let mut wave = Wave::new(&call.ship, &record);
    wave.follow(edges);
    wave.finish(tx)?;
    effect.items_withdrawn = keys.len();
    effect.withdrawal_id = Some(record.id);
    Ok(())
}
