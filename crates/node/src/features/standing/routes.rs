//! Making, listing, pausing and stopping standing shares.

use quarterdeck_protocol::limits;
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{SELECT, Standing, Status, view::StandingShare};
use crate::{
    base::{
        Error, Result, random,
        store::{Filter, Sql, Tx},
    },
    core::{
        api::{Access, Body, Call, Id, Page, Reply, Role, Routes, checked_label},
        log, peers,
    },
    features::{
        agents::{self, Named, addresses, feed},
        shares::compose::open_peer,
        teams,
    },
};

pub fn routes() -> Routes {
    Routes::default()
        .add(Access::AGENTS, routes!(create_standing_share))
        .add(Access::EVERYONE, routes!(list_standing_shares))
        .add(Access::EVERYONE, routes!(get_standing_share))
        .add(Access::AGENTS.while_paused(), routes!(stop_standing_share))
        .add(Access::CAPTAIN, routes!(pause_standing_share))
        .add(Access::CAPTAIN.while_paused(), routes!(resume_standing_share))
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewStandingShare {
    /// `agent@peer` or a DID. A bare name reaches only this ship and trusted peers.
    pub recipient_id: String,
    pub workspace: String,
    pub scope: String,
    /// For a captain: only this agent's items. Default: those of the workspace's team if it has one, and else every agent's.
    pub agent: Option<String>,
    /// Also sends what is there already.
    pub from_start: Option<bool>,
    /// Lets the recipient's ship pass the items on.
    pub onward: Option<bool>,
}

/// Has all that is recorded in a workspace and scope go to a recipient, in batches that each pass the way out.
/// Asking again for the same gives the same one.
#[utoipa::path(post, path = "/v1/federation/standing-shares", request_body = NewStandingShare, responses((status = OK, body = StandingShare)))]
async fn create_standing_share(call: Call, Body(request): Body<NewStandingShare>) -> Reply<StandingShare> {
    call.write(move |call, tx| {
        let wanted = request.checked(call, tx)?;
        let same = format!("{SELECT} WHERE status != 'stopped' AND agent IS ? AND workspace = ? AND scope = ? AND recipient = ? AND peer = ?");
        let key = (&wanted.agent, &wanted.workspace, &wanted.scope, &wanted.recipient, &wanted.peer);
        match tx.maybe::<Standing>(&same, key)? {
            None => insert(call, tx, wanted),
            Some(known) if known.covers(&wanted) => known.view(&call.ship, tx),
            Some(known) => Err(Error::conflict("exists", format!("That workspace and scope already go to this recipient, on other terms. To change them, stop {} first.", known.id))),
        }
    })
    .await
}

impl Standing {
    /// For one with the same agent, place and recipient.
    fn covers(&self, wanted: &Self) -> bool {
        (self.onward, self.team_only) == (wanted.onward, wanted.team_only) && self.from_start >= wanted.from_start
    }
}

impl NewStandingShare {
    fn checked(self, call: &Call, tx: &Tx) -> Result<Standing> {
        let agent = agents::viewed(tx, &call.caller, self.agent.as_deref())?;
        let recipient = addresses::resolve(&call.ship, tx, &self.recipient_id)?;
        peers::find(tx, &recipient.ship)?.map(|peer| peer.require_open()).transpose()?;
        if let Some(agent) = &agent {
            agents::require_active(&call.ship, tx, &agent.did)?;
            open_peer(tx, &recipient.ship, agent)?;
        }
        if agent.as_ref().is_some_and(|agent| agent.did == recipient.did) {
            return Err(Error::invalid("`recipient_id` is the sending agent itself."));
        }
        let from_start = self.from_start == Some(true);
        let idx = log::size(tx)?;
        let workspace = checked_label("workspace", &self.workspace)?;
        Ok(Standing {
            idx,
            team_only: agent.is_none() && teams::has_team(tx, &workspace)?,
            id: random::id("std_", tx.now),
            agent: agent.map(|Named { did, .. }| did),
            workspace,
            scope: checked_label("scope", &self.scope)?,
            recipient: recipient.did,
            peer: recipient.ship,
            onward: self.onward == Some(true),
            from_start,
            captain: (call.caller.role != Role::Agent).then(|| call.caller.name.clone()),
            created_at: tx.now,
            status: Status::Active,
            why: None,
            next: if from_start { 0 } else { idx },
            item_count: 0,
            skipped_count: 0,
            last_share_id: None,
            last_skipped: None,
        })
    }
}

fn insert(call: &Call, tx: &mut Tx, new: Standing) -> Result<StandingShare> {
    let count = "SELECT count(*), count(*) FILTER (WHERE captain IS NULL AND agent = ?) FROM standing_shares WHERE status != 'stopped'";
    let (all, own): (u64, u64) = tx.one(count, &call.caller.holder)?;
    if all >= limits::STANDING_SHARES || own >= limits::STANDING_SHARES_PER_AGENT {
        let (ship, agent) = (limits::STANDING_SHARES, limits::STANDING_SHARES_PER_AGENT);
        let message =
            format!("A ship has at most {ship} standing shares, and an agent makes at most {agent}. Stop one first.");
        return Err(Error::conflict("too_many", message));
    }
    let Standing { idx, id, agent, workspace, scope, recipient, peer, onward, from_start, captain, next, .. } = &new;
    tx.run(
        "INSERT INTO standing_shares VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 'active', NULL, ?, 0, 0, NULL, NULL, ?)",
        (idx, id, agent, workspace, scope, recipient, peer, onward, from_start, captain, tx.now, next, new.team_only),
    )?;
    announce(call, tx, new.idx, "create", "made")
}

/// Records who did what to it, tells its agent, and gives it as it is now.
fn announce(call: &Call, tx: &mut Tx, index: u64, action: &str, verb: &str) -> Result<StandingShare> {
    let standing = Standing::at(tx, index)?.ok_or_else(|| Error::damaged("a standing share is missing"))?;
    let to_tell = standing.agent.clone().filter(|_| call.caller.role != Role::Agent);
    let view = standing.view(&call.ship, tx)?;
    let StandingShare { standing_share_id: id, workspace, scope, recipient_id, .. } = &view;
    let whose = view.agent.as_deref().unwrap_or(if view.team_only { "the team" } else { "every agent" });
    let deed =
        format!("{verb} the standing share {id} of what {whose} records in {workspace} / {scope}, to {recipient_id}");
    let act = call.act(&format!("standing_share.{action}"), deed);
    if let Some(agent) = to_tell {
        feed::tell(
            tx,
            &agent,
            "standing_share",
            &act.summary,
            json!({"standing_share_id": id, "status": view.status}),
        )?;
    }
    act.change((), json!({"from_start": view.from_start, "onward": view.onward})).record(tx)?;
    Ok(view)
}

/// An agent sees those that would send its items.
fn seen_by(call: &Call) -> Filter {
    let agent = Some(&call.caller.holder).filter(|_| call.caller.role == Role::Agent);
    Filter::default().and("agent IS NULL OR agent = ?", agent)
}

fn get(call: &Call, db: &Connection, id: &str) -> Result<Standing> {
    let found = seen_by(call).and("id = ?", Some(id)).all(db, SELECT, "")?.pop();
    found.ok_or_else(|| Error::not_found(format!("There is no standing share {id}.")))
}

#[derive(Serialize, ToSchema)]
pub struct StandingShares {
    pub standing_shares: Vec<StandingShare>,
    pub next: Option<String>,
}

/// Standing shares, newest first. An agent sees those that would send its items.
#[utoipa::path(get, path = "/v1/federation/standing-shares", params(Page), responses((status = OK, body = StandingShares)))]
async fn list_standing_shares(call: Call, page: Page) -> Reply<StandingShares> {
    call.read(move |call, db| {
        let filter = seen_by(call).and("idx < ?", page.position()?);
        let (rows, next) = page.fetch(db, &filter, SELECT, "idx DESC", |row: &Standing| row.idx)?;
        let standing_shares = rows.into_iter().map(|row| row.view(&call.ship, db)).collect::<Result<_>>()?;
        Ok(StandingShares { standing_shares, next })
    })
    .await
}

/// One standing share: how much it has sent, and what it waits for.
#[utoipa::path(get, path = "/v1/federation/standing-shares/{id}", params(("id" = String, Path)), responses((status = OK, body = StandingShare)))]
async fn get_standing_share(call: Call, Id(id): Id) -> Reply<StandingShare> {
    call.read(move |call, db| get(call, db, &id)?.view(&call.ship, db)).await
}

async fn change_status(call: Call, id: String, status: Status) -> Reply<StandingShare> {
    let (action, verb) = match status {
        Status::Active => ("resume", "resumed"),
        Status::Paused => ("pause", "paused"),
        Status::Stopped => ("stop", "stopped"),
    };
    call.write(move |call, tx| {
        let standing = get(call, tx, &id)?;
        if call.caller.role == Role::Agent && standing.captain.is_some() {
            return Err(Error::forbidden("A captain made this standing share, so only a captain can stop it."));
        }
        if standing.status == status {
            return standing.view(&call.ship, tx);
        }
        if standing.status == Status::Stopped {
            return Err(Error::conflict("stopped", format!("{id} has been stopped for good. Make a new one.")));
        }
        let why = (status != Status::Active).then(|| format!("{} {verb} it.", call.caller.name));
        standing.set_status(tx, status, why.as_deref())?;
        announce(call, tx, standing.idx, action, verb)
    })
    .await
}

/// Stops it for good. The shares that it has made stay as they are.
#[utoipa::path(delete, path = "/v1/federation/standing-shares/{id}", params(("id" = String, Path)), responses((status = OK, body = StandingShare)))]
async fn stop_standing_share(call: Call, Id(id): Id) -> Reply<StandingShare> {
    change_status(call, id, Status::Stopped).await
}

/// Has it make no more batches until it is resumed. Corrections of what it has sent still follow.
#[utoipa::path(post, path = "/v1/federation/standing-shares/{id}/pause", params(("id" = String, Path)), responses((status = OK, body = StandingShare)))]
async fn pause_standing_share(call: Call, Id(id): Id) -> Reply<StandingShare> {
    change_status(call, id, Status::Paused).await
}

/// Lets it go on, with all that was recorded while it was paused.
#[utoipa::path(post, path = "/v1/federation/standing-shares/{id}/resume", params(("id" = String, Path)), responses((status = OK, body = StandingShare)))]
async fn resume_standing_share(call: Call, Id(id): Id) -> Reply<StandingShare> {
    change_status(call, id, Status::Active).await
}
