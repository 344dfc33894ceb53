//! Recording, searching and reading items.

use quarterdeck_protocol::{
    AgentDid, Hash, ItemId, ShipDid,
    item::{Attachment, Content, Kind, Support},
    limits,
    log::merkle::Proof,
};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{
    Row,
    search::ItemQuery,
    view::{ItemView, note_served, views},
};
use crate::{
    base::{
        Error, Result,
        store::{Sql, Tx},
    },
    core::{
        api::{Access, Body, Call, Id, Page, Params, Reply, Routes},
        log, peers,
    },
    features::{
        agents::{self, feed},
        reads::Way,
        teams,
    },
};

pub fn routes() -> Routes {
    Routes::default()
        .add(Access::AGENTS, routes!(record_event))
        .add(Access::EVERYONE, routes!(list_events))
        .add(Access::EVERYONE, routes!(list_beliefs))
        .add(Access::EVERYONE, routes!(get_item))
}

/// A captain may name the agent here instead of in the body.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ForAgent {
    pub agent: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewEvent {
    pub r#type: String,
    pub data: Value,
    /// Files that the agent has uploaded or been given, as `POST /v1/attachments` describes them.
    pub attachments: Option<Vec<Attachment>>,
    pub agent: Option<String>,
    pub workspace: Option<String>,
    pub scope: Option<String>,
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewBelief {
    pub conclusion: String,
    /// Needed, except to correct imported beliefs that have none.
    #[schema(minimum = 0, maximum = 1)]
    pub confidence: Option<f64>,
    /// Default: `belief`.
    pub r#type: Option<String>,
    /// Ids of events and beliefs that the agent can read.
    pub supported_by: Option<Vec<ItemId>>,
    /// Beliefs of the agent's own that this one corrects. Each is withdrawn wherever it went, and this one is offered
    /// to the same recipients. It takes the first one's type, workspace and scope, unless it is given others.
    pub replaces: Option<Vec<ItemId>>,
    /// With `replaces`: why. Those who hold the old beliefs read it.
    pub reason: Option<String>,
    pub agent: Option<String>,
    pub workspace: Option<String>,
    pub scope: Option<String>,
}

fn placed(content: Content, workspace: Option<String>, scope: Option<String>) -> Content {
    Content { workspace: workspace.unwrap_or(content.workspace), scope: scope.unwrap_or(content.scope), ..content }
}

impl NewEvent {
    pub fn into_content(self, tx: &Tx, agent: &AgentDid) -> Result<Content> {
        let attachments = self.attachments.unwrap_or_default();
        crate::features::files::require_held(tx, agent, &attachments)?;
        let data = Some(self.data).filter(|data| !data.is_null()).map(Into::into);
        let event = Content { r#type: self.r#type, data, attachments, ..super::blank(Kind::Event, agent, tx.now) };
        Ok(placed(event, self.workspace, self.scope))
    }
}

impl NewBelief {
    pub fn into_content(self, tx: &Tx, agent: &AgentDid) -> Result<Content> {
        let mut belief = super::blank(Kind::Belief, agent, tx.now);
        let ids = self.supported_by.unwrap_or_default();
        if ids.len() > limits::ITEM_SUPPORTS {
            return Err(Error::invalid(format!("`supported_by` holds more than {} ids.", limits::ITEM_SUPPORTS)));
        }
        for id in ids {
            if belief.supported_by.iter().all(|support| support.id != id) {
                let hash = log::entry(tx, super::citable(tx, agent, "supported_by", &id)?.idx)?.hash;
                belief.supported_by.push(Support { id, hash });
            }
        }
        belief.conclusion = Some(self.conclusion);
        belief.confidence = self.confidence;
        Ok(placed(Content { r#type: self.r#type.unwrap_or(belief.r#type), ..belief }, self.workspace, self.scope))
    }
}

pub fn record(tx: &mut Tx, content: Content) -> Result<(ItemId, Hash)> {
    let (_, hash) = super::insert(tx, &content, &super::checked(&content)?)?;
    let kind = content.kind().name();
    let details = json!({format!("{kind}_id"): content.id});
    let message = if content.kind() == Kind::Belief { "You recorded a belief." } else { "You recorded an event." };
    feed::tell(tx, &content.agent, &format!("{kind}_recorded"), message, details)?;
    Ok((content.id, hash))
}

#[derive(Serialize, ToSchema)]
pub struct RecordedEvent {
    pub event_id: ItemId,
    pub hash: Hash,
}

/// Records something that happened.
#[utoipa::path(post, path = "/v1/events", params(ForAgent), request_body = NewEvent, responses((status = OK, body = RecordedEvent)))]
async fn record_event(
    call: Call,
    Params(query): Params<ForAgent>,
    Body(event): Body<NewEvent>,
) -> Reply<RecordedEvent> {
    call.write(move |call, tx| {
        let agent = agents::acting(&call.ship, tx, &call.caller, event.agent.as_deref().or(query.agent.as_deref()))?;
        let content = event.into_content(tx, &agent.did)?;
        record(tx, content).map(|(event_id, hash)| RecordedEvent { event_id, hash })
    })
    .await
}

#[derive(Serialize, ToSchema)]
pub struct Events {
    pub events: Vec<ItemView>,
    pub next: Option<String>,
}

/// Events, newest first, or best first with `ask`. An agent sees its own, those accepted for it, and its teams'.
#[utoipa::path(get, path = "/v1/events", params(ItemQuery, Page), responses((status = OK, body = Events)))]
async fn list_events(call: Call, Params(query): Params<ItemQuery>, page: Page) -> Reply<Events> {
    call.read(move |call, db| {
        let (events, next) = query.run(&call.ship, db, &call.caller, Kind::Event, &page)?;
        note_served(call, Way::Search, &events);
        Ok(Events { events, next })
    })
    .await
}

#[derive(Serialize, ToSchema)]
pub struct Beliefs {
    pub beliefs: Vec<ItemView>,
    pub next: Option<String>,
}

/// Beliefs, newest first, or best first with `ask`. An agent sees its own, those accepted for it, and its teams'.
#[utoipa::path(get, path = "/v1/beliefs", params(ItemQuery, Page), responses((status = OK, body = Beliefs)))]
async fn list_beliefs(call: Call, Params(query): Params<ItemQuery>, page: Page) -> Reply<Beliefs> {
    call.read(move |call, db| {
        let (beliefs, next) = query.run(&call.ship, db, &call.caller, Kind::Belief, &page)?;
        note_served(call, Way::Search, &beliefs);
        Ok(Beliefs { beliefs, next })
    })
    .await
}

fn find_readable(call: &Call, db: &Connection, id: &ItemId) -> Result<Option<Row>> {
    match agents::viewed(db, &call.caller, None)? {
        Some(agent) => super::find_for(db, &agent.did, id),
        None => super::find(db, id),
    }
}

/// An item that the caller may read.
pub fn readable(call: &Call, db: &Connection, id: &ItemId) -> Result<Row> {
    find_readable(call, db, id)?.ok_or_else(|| Error::not_found(format!("There is no item {id}.")))
}

#[derive(Serialize, ToSchema)]
pub struct ItemDetail {
    #[serde(flatten)]
    pub item: ItemView,
    /// What it rests on directly, as far as this ship holds it and the caller may read it.
    pub support: Vec<ItemView>,
    /// The beliefs that it corrects, as far as this ship holds them.
    pub replaced: Vec<ItemView>,
    /// The belief that corrects it.
    pub replacement: Option<ItemView>,
    /// Absent while a halted ship signs no checkpoints.
    pub proof: Option<Proof>,
    /// Our name for the ship from which it came as a share. Erasure leaves it.
    pub received_from: Option<String>,
    /// Our name for the ship from which its agent brought it in a transfer.
    pub brought_from: Option<String>,
    /// The teammates of its agent who read it too.
    pub team_readers: Vec<String>,
}

/// One event or belief, with its support and its inclusion proof.
#[utoipa::path(get, path = "/v1/items/{id}", params(("id" = String, Path)), responses((status = OK, body = ItemDetail)))]
async fn get_item(call: Call, Id(id): Id<ItemId>) -> Reply<ItemDetail> {
    call.read(move |call, db| {
        let item = readable(call, db, &id)?.load(db)?;
        let held = |ids: Vec<&ItemId>| {
            let rows = ids.into_iter().filter_map(|id| find_readable(call, db, id).transpose());
            views(&call.ship, db, rows.collect::<Result<_>>()?)
        };
        let support =
            held(item.content.iter().flat_map(|content| &content.supported_by).map(|cited| &cited.id).collect())?;
        let mut replaced = held(item.content.iter().flat_map(|content| &content.replaces).collect())?;
        // An arriving agent's memory may name any id.
        replaced.retain(|old| old.agent_did == item.row.agent_did);
        let replacement = super::replacement(db, &item.row.agent_did, &id)?;
        let replacement = held(replacement.iter().map(|row| &row.id).collect())?.pop();
        let proof = log::tree::inclusion(db, log::checkpoint(db)?.size, item.row.idx).ok();
        let (received_from, brought_from) =
            db.one("SELECT origin_ship, brought_from FROM items WHERE idx = ?", item.row.idx)?;
        let name = |did: Option<ShipDid>| did.map(|did| peers::name_of(&call.ship, db, &did)).transpose();
        let received_from = name(received_from)?;
        let brought_from = name(brought_from)?;
        let team_readers = teams::readers_of(db, item.row.idx)?;
        let item = item.view(&call.ship, db)?;
        note_served(call, Way::Item, [&item].into_iter().chain(&support).chain(&replaced).chain(&replacement));
        Ok(ItemDetail { item, support, replaced, replacement, proof, received_from, brought_from, team_readers })
    })
    .await
}
