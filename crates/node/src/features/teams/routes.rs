//! Naming the agents that read a workspace together.

use std::collections::BTreeMap;

use quarterdeck_protocol::{AgentDid, ItemId, counted, item, limits};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{READERS, Reader};
use crate::{
    base::{
        Error, Result,
        store::{Sql, Stored, Tx},
    },
    core::{
        api::{Access, Body, Call, Edition, Id, Page, Reply, Role, Routes, checked_label},
        log,
    },
    features::agents::{self, Agent, feed},
};

/// The standing items of a team's members that came from elsewhere, and that only their own agent reads.
const KEPT_APART: &str = "FROM team_members CROSS JOIN agents ON did = team_members.agent
    CROSS JOIN items INDEXED BY items_by_agent ON items.agent = agents.number
    WHERE team_members.workspace = ?1 AND items.workspace = ?1 AND items.status = 'active'
    AND (origin_ship IS NOT NULL OR brought_from IS NOT NULL AND idx >= since) AND idx NOT IN team_items";

pub fn routes() -> Routes {
    Routes::default()
        .add(Access::EVERYONE, routes!(list_workspaces))
        .add(Access::CREW, routes!(get_workspace))
        .add(Access::CAPTAIN.while_paused(), routes!(set_workspace))
}

#[derive(Serialize, ToSchema)]
pub struct Workspace {
    pub name: String,
    /// They read each other's items in it.
    pub agents: Vec<String>,
    /// They have left the ship or been retired, and read no more. The team still reads what they recorded.
    pub former_agents: Vec<String>,
    pub version: Edition,
}

fn view(db: &Connection, name: &str) -> Result<Workspace> {
    let agents: Vec<String> = db.all(&format!("SELECT name FROM {READERS} WHERE workspace = ? ORDER BY name"), name)?;
    let mut former_agents: Vec<String> =
        db.all("SELECT name FROM team_members JOIN agents ON did = agent WHERE workspace = ? ORDER BY name", name)?;
    former_agents.retain(|member| !agents.contains(member));
    Ok(Workspace { name: name.into(), version: Edition::of(&(&agents, &former_agents)), agents, former_agents })
}

/// Every workspace that has a team.
pub fn all(db: &Connection) -> Result<Vec<Workspace>> {
    let names: Vec<String> = db.all("SELECT DISTINCT workspace FROM team_members ORDER BY workspace", ())?;
    names.iter().map(|name| view(db, name)).collect()
}

#[derive(Serialize, ToSchema)]
pub struct Workspaces {
    pub workspaces: Vec<Workspace>,
    pub next: Option<String>,
}

/// The workspaces that have a team. An agent sees those that it reads.
#[utoipa::path(get, path = "/v1/workspaces", params(Page), responses((status = OK, body = Workspaces)))]
async fn list_workspaces(call: Call, page: Page) -> Reply<Workspaces> {
    call.read(move |call, db| {
        let seen = match call.caller.role {
            Role::Agent => {
                Reader::of(db, &call.caller.holder.as_str().into())?.teams.iter().map(|name| view(db, name)).collect()
            }
            _ => all(db),
        };
        page.slice(seen?).map(|(workspaces, next)| Workspaces { workspaces, next })
    })
    .await
}

#[derive(Serialize, ToSchema)]
pub struct WorkspaceDetail {
    #[serde(flatten)]
    pub workspace: Workspace,
    /// Members' items there that came from elsewhere, and were let in for one agent alone.
    pub kept_apart: u64,
    /// The newest 100 of them.
    pub kept_apart_items: Vec<KeptApart>,
}

#[derive(Serialize, ToSchema)]
pub struct KeptApart {
    pub id: ItemId,
    pub agent: String,
    pub preview: String,
}

fn detail(db: &Connection, name: &str) -> Result<WorkspaceDetail> {
    let newest =
        format!("SELECT idx, id, agents.name {KEPT_APART} ORDER BY +idx DESC LIMIT {}", limits::RECORDS_LISTED);
    let listed = |(index, id, agent): (u64, ItemId, String)| {
        let text = log::entry(db, index)?.opening.map(|(_, text)| text);
        Ok(KeptApart { id, agent, preview: item::preview(text.as_deref()) })
    };
    Ok(WorkspaceDetail {
        workspace: view(db, name)?,
        kept_apart: db.one(&format!("SELECT count(*) {KEPT_APART}"), name)?,
        kept_apart_items: db.all(&newest, name)?.into_iter().map(listed).collect::<Result<_>>()?,
    })
}

/// Who reads a workspace together. It has no team until a captain names one.
#[utoipa::path(get, path = "/v1/workspaces/{name}", params(("name" = String, Path)), responses((status = OK, body = WorkspaceDetail)))]
async fn get_workspace(call: Call, Id(name): Id) -> Reply<WorkspaceDetail> {
    call.read(move |_, db| detail(db, &checked_label("name", &name)?)).await
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WorkspaceChange {
    /// The whole team, by name. An empty list ends it.
    pub agents: Vec<String>,
    /// Those of its former agents whose items the team goes on reading. Default: all.
    pub former_agents: Option<Vec<String>>,
    /// Also lets the team read the items that `kept_apart` counts.
    pub include_received: Option<bool>,
    pub version: Option<Edition>,
}

/// Names the agents that read a workspace together. Each then reads all that the others have recorded there.
#[utoipa::path(put, path = "/v1/workspaces/{name}", params(("name" = String, Path)), request_body = WorkspaceChange, responses((status = OK, body = WorkspaceDetail)))]
async fn set_workspace(call: Call, Id(name): Id, Body(change): Body<WorkspaceChange>) -> Reply<WorkspaceDetail> {
    let name = checked_label("name", &name)?;
    call.write(move |call, tx| {
        let before = view(tx, &name)?;
        before.version.require(change.version.as_ref())?;
        set_members(tx, &before, &change)?;
        let let_in = match change.include_received {
            Some(true) => tx.run(&format!("INSERT INTO team_items SELECT idx {KEPT_APART}"), &name)?,
            _ => 0,
        };
        let after = view(tx, &name)?;
        if after.version != before.version || let_in > 0 {
            tell_agents(tx, &before, &after)?;
            let members = |team: &Workspace| json!({"agents": team.agents, "former_agents": team.former_agents});
            call.act("workspace.team", deed(&after, let_in)).change(members(&before), members(&after)).record(tx)?;
        }
        detail(tx, &name)
    })
    .await
}

fn named(db: &Connection, names: &[String]) -> Result<BTreeMap<AgentDid, Agent>> {
    if names.len() > limits::TEAM_AGENTS {
        return Err(Error::invalid(format!("`agents` holds more than {} names.", limits::TEAM_AGENTS)));
    }
    let unknown = |name| Error::not_found(format!("`agents`: there is no agent {name} on this ship."));
    let find = |name: &String| agents::find(db, name.trim())?.ok_or_else(|| unknown(name.clone()));
    names.iter().map(|name| find(name).map(|agent| (agent.did.clone(), agent))).collect()
}

fn set_members(tx: &Tx, before: &Workspace, change: &WorkspaceChange) -> Result<()> {
    let team = named(tx, &change.agents)?;
    let former = change.former_agents.as_ref().unwrap_or(&before.former_agents);
    if let Some(other) = former.iter().find(|name| !before.former_agents.contains(name)) {
        return Err(Error::invalid(format!("`former_agents`: {other} is not one of this team's former agents.")));
    }
    let stay: Vec<&String> =
        team.values().map(|agent| &agent.name).chain(former.iter().filter(|_| !team.is_empty())).collect();
    let remove = "DELETE FROM team_members WHERE workspace = ?
        AND agent NOT IN (SELECT did FROM agents WHERE name IN (SELECT value FROM json_each(?)))";
    tx.run(remove, (&before.name, Stored(stay)))?;
    for agent in team.values().filter(|agent| !before.agents.contains(&agent.name)) {
        let row = (&before.name, &agent.did, agent.moves, log::size(tx)?);
        tx.run("INSERT OR REPLACE INTO team_members VALUES (?, ?, ?, ?)", row)?;
    }
    Ok(())
}

fn deed(team: &Workspace, let_in: usize) -> String {
    let Workspace { name, agents, .. } = team;
    match (agents.len(), let_in) {
        (0, _) => format!("ended the team of the workspace {name}"),
        (size, 0) => format!("named {} to read the workspace {name} together", counted(size, "agent")),
        (_, items) => format!("let the team of the workspace {name} read {}", counted(items, "received item")),
    }
}

fn tell_agents(tx: &mut Tx, before: &Workspace, after: &Workspace) -> Result<()> {
    let workspace = &after.name;
    let joined = format!("You and your teammates now read each other's items in the workspace {workspace}.");
    let left = format!("You are no longer in the team of the workspace {workspace}. Your own items there stay yours.");
    for (now, then, kind, message) in [(after, before, "team_joined", joined), (before, after, "team_left", left)] {
        for name in now.agents.iter().filter(|name| !then.agents.contains(name)) {
            let did = agents::get(tx, name)?.did;
            feed::tell(tx, &did, kind, &message, json!({"workspace": workspace}))?;
        }
    }
    Ok(())
}
