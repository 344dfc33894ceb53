//! Registering, approving and removing objects.

use quarterdeck_protocol::limits;
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{Kind, Object as ShipObject, Status};
use crate::{
    base::{Error, Result, store::Sql},
    core::api::{Access, Body, Call, DONE, Done, Id, Page, Reply, Role, Routes},
    features::{agents, objects::gossip, scan::doors},
};

// utoipa takes a type that is called `Object` for any JSON object.

pub fn routes() -> Routes {
    Routes::default()
        .add(Access::EVERYONE, routes!(list_objects))
        .add(Access::AGENTS, routes!(register_object))
        .add(Access::CAPTAIN, routes!(approve_object))
        .add(Access::AGENTS, routes!(remove_object))
}

fn get(db: &Connection, key: &str) -> Result<ShipObject> {
    db.maybe("SELECT * FROM objects WHERE key = ?", key)?
        .ok_or_else(|| Error::not_found(format!("There is no object {key}.")))
}

fn is_callers(call: &Call, object: &ShipObject) -> bool {
    call.caller.role != Role::Agent || object.agent.as_deref() == Some(&call.caller.holder)
}

#[derive(Serialize, ToSchema)]
pub struct Objects {
    pub objects: Vec<ShipObject>,
    pub next: Option<String>,
}

/// This ship's objects, by key. An agent sees the address of its own alone.
#[utoipa::path(get, path = "/v1/objects", params(Page), responses((status = OK, body = Objects)))]
async fn list_objects(call: Call, page: Page) -> Reply<Objects> {
    call.read(move |call, db| {
        let (mut objects, next) = page.slice(db.all::<ShipObject>("SELECT * FROM objects ORDER BY key", ())?)?;
        objects.iter_mut().filter(|object| !is_callers(call, object)).for_each(|object| object.url = None);
        Ok(Objects { objects, next })
    })
    .await
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewObject {
    pub key: String,
    /// The ship posts each call here as JSON, and the reply is the result.
    pub url: String,
    pub description: Option<String>,
    /// For a captain: the agent whose endpoint it is.
    pub agent: Option<String>,
    /// Needed to give a key another address or agent. All grants and listings of the old object end.
    pub replace: Option<bool>,
}

/// Registers an HTTP endpoint as an object. An agent's waits for a captain's approval, also after a change.
#[utoipa::path(post, path = "/v1/objects", request_body = NewObject, responses((status = OK, body = ShipObject)))]
async fn register_object(call: Call, Body(request): Body<NewObject>) -> Reply<ShipObject> {
    let key = super::checked_key("key", &request.key)?;
    let description = request.description.unwrap_or_default();
    let url = url::Url::parse(&request.url)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https") && url.password().is_none());
    let url = url
        .map(String::from)
        .ok_or_else(|| Error::invalid("`url` must be an http or https URL, with no password in it."))?;
    if description.chars().count().max(url.len()) > limits::REASON_CHARS {
        return Err(Error::invalid(format!(
            "`description` and `url` hold at most {} characters each.",
            limits::REASON_CHARS
        )));
    }
    call.write(move |call, tx| {
        let agent = agents::viewed(tx, &call.caller, request.agent.as_deref())?.map(|agent| agent.did);
        // Peers are told the key, and a catalog shows the description too.
        doors::require_clean_text(&call.ship, tx, "key", Some(&key))?;
        doors::require_clean_text(&call.ship, tx, "description", Some(&description))?;
        let before = get(tx, &key).ok();
        if before.as_ref().is_some_and(|object| object.kind != Kind::Http || !is_callers(call, object)) {
            return Err(Error::conflict("name_taken", format!("`key`: {key} is taken.")));
        }
        if let Some(old) = &before {
            let is_same_endpoint = old.url.as_ref() == Some(&url) && old.agent == agent;
            if is_same_endpoint && old.description == description {
                return Ok(old.clone());
            }
            if !is_same_endpoint && request.replace != Some(true) {
                let why = "is registered already. Replacing it ends all of its grants";
                return Err(Error::conflict("object_exists", format!("`key`: {key} {why}; confirm with `replace`.")));
            }
            if !is_same_endpoint {
                super::end_grants(&call.ship, tx, std::slice::from_ref(&key))?;
            }
        }
        if before.is_none() && tx.one::<usize>("SELECT count(*) FROM objects", ())? >= limits::OBJECTS {
            return Err(Error::conflict("too_many", format!("A ship has at most {} objects.", limits::OBJECTS)));
        }
        let status = if call.caller.role == Role::Agent { Status::Pending } else { Status::Approved };
        tx.run(
            "INSERT OR REPLACE INTO objects VALUES (?, ?, ?, ?, ?, ?, ?)",
            (&key, Kind::Http, url, description, &call.caller.name, agent, status),
        )?;
        let object = get(tx, &key)?;
        let deed = match &before {
            None => format!("registered the object {key}"),
            Some(old) if old.url == object.url && old.agent == object.agent => format!("described the object {key}"),
            Some(_) => format!("replaced the object {key}, which ended its grants"),
        };
        call.act("object.register", deed).change(before, &object).record(tx)?;
        gossip::spread(&call.ship, tx).map(|()| object)
    })
    .await
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ObjectApproval {
    /// The address that the captain saw. The approval is refused if the agent has changed it since.
    pub url: Option<String>,
}

/// Lets an agent's endpoint run. The ship will post to its address.
#[utoipa::path(post, path = "/v1/objects/{key}/approve", params(("key" = String, Path)), request_body = ObjectApproval, responses((status = OK, body = ShipObject)))]
async fn approve_object(call: Call, Id(key): Id, Body(seen): Body<ObjectApproval>) -> Reply<ShipObject> {
    call.write(move |call, tx| {
        let object = get(tx, &key)?;
        if seen.url.is_some() && seen.url != object.url {
            return Err(Error::conflict("stale", "`url`: the object's address has changed. Read it again."));
        }
        if object.status == Status::Pending {
            tx.run("UPDATE objects SET status = 'approved' WHERE key = ?", &key)?;
            call.act("object.approve", format!("approved the object {key}")).change((), &object.url).record(tx)?;
            gossip::spread(&call.ship, tx)?;
        }
        get(tx, &key)
    })
    .await
}

/// Removes an object, and ends its grants. An agent can remove its own.
#[utoipa::path(delete, path = "/v1/objects/{key}", params(("key" = String, Path)), responses((status = OK, body = Done)))]
async fn remove_object(call: Call, Id(key): Id) -> Reply<Done> {
    call.write(move |call, tx| {
        let object = get(tx, &key)?;
        if object.kind == Kind::Builtin || !is_callers(call, &object) {
            return Err(Error::conflict("not_removable", format!("{key} is built in, or is someone else's.")));
        }
        tx.run("DELETE FROM objects WHERE key = ?", &key)?;
        super::end_grants(&call.ship, tx, std::slice::from_ref(&key))?;
        call.act("object.remove", format!("removed the object {key}")).change(object, ()).record(tx)?;
        gossip::spread(&call.ship, tx).map(|()| DONE)
    })
    .await
}
