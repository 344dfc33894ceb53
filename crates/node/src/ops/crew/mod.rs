//! The people who run a ship, each with a name and a role.

pub mod invites;
pub mod keys;
mod tables;

use quarterdeck_protocol::{Hash, Time, people::names::look_alike};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{
    base::{
        Error, Result, folder,
        store::{Sql, Tx},
    },
    core::{
        api::{Access, Body, Call, DONE, Done, Id, Page, Reply, Role, Routes, checked_label, tokens},
        feature::Feature,
        log::acts::THE_SHIP,
        ship::Ship,
    },
};

pub const FIRST_CAPTAIN: &str = "Captain";

pub fn feature() -> Feature {
    Feature::default().with(tables::TABLES).with(routes()).with(invites::routes()).with(keys::routes())
}

fn routes() -> Routes {
    Routes::default()
        .add(Access::CREW, routes!(list_crew))
        .add(Access::CAPTAIN, routes!(add_crew))
        .add(Access::CAPTAIN, routes!(replace_crew_token))
        .add(Access::CAPTAIN.anytime(), routes!(remove_crew))
}

pub fn enlist(tx: &mut Tx, name: &str, role: Role) -> Result<()> {
    if role == Role::Agent {
        return Err(Error::invalid("`role` must be captain, reviewer or auditor."));
    }
    // Tokens name their holder by name or DID, and acts name the ship itself.
    if name.starts_with("did:") || name.eq_ignore_ascii_case(THE_SHIP) {
        return Err(Error::invalid("`name` is reserved."));
    }
    // Those who have left keep their keys, and their name on receipts.
    let known: Vec<String> =
        tx.all("SELECT name FROM crew WHERE name != ?1 UNION SELECT person FROM person_keys WHERE person != ?1", name)?;
    if let Some(other) = known.iter().find(|other| look_alike(name, other)) {
        return Err(Error::conflict(
            "name_taken",
            format!("`name` could be mistaken for that of {other}. Choose another."),
        ));
    }
    match tx.run("INSERT OR IGNORE INTO crew VALUES (?, ?, ?)", (name, role, tx.now))? {
        0 => Err(Error::conflict("name_taken", format!("`name`: {name} is in the crew already."))),
        _ => Ok(()),
    }
}

fn first_captain(tx: &Tx) -> Result<String> {
    tx.one("SELECT name FROM crew WHERE role = 'captain' ORDER BY rowid", ())
}

fn in_token_file(ship: &Ship) -> Hash {
    Hash::of(std::fs::read_to_string(ship.home().join(folder::TOKEN_FILE)).unwrap_or_default().trim())
}

/// Whoever can read the folder acts as the first captain. Each start does this, so a copy of the folder holds no way in.
pub async fn renew_token_file(ship: &Ship) -> Result<()> {
    let old = in_token_file(ship);
    let token = ship.write(move |_, tx| tokens::mint_for_folder(tx, &first_captain(tx)?, old)).await?;
    folder::write_private(&ship.home().join(folder::TOKEN_FILE), token.as_bytes())
}

/// Renews the folder's token if it has been revoked.
pub async fn keep_token_file(ship: &Ship) -> Result<()> {
    let held = in_token_file(ship);
    if ship.read(move |_, db| tokens::is_in_folder(db, held)).await? { Ok(()) } else { renew_token_file(ship).await }
}

/// Those whose tokens a restore or a compromise voided, and who have no new one.
pub fn needing_tokens(db: &rusqlite::Connection) -> Result<Vec<String>> {
    db.all("SELECT name FROM crew WHERE name IN (SELECT holder FROM voided_tokens) ORDER BY rowid", ())
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct CrewMember {
    pub name: String,
    pub role: Role,
    pub added_at: Time,
    pub has_token: bool,
    /// Their own keys, with which they sign decisions.
    #[serde(default)]
    #[schema(required)]
    pub signing: keys::PersonKeys,
}

const SELECT: &str =
    "SELECT name, role, added_at, EXISTS (SELECT 1 FROM tokens WHERE holder = crew.name) AS has_token FROM crew";

pub fn everyone(db: &rusqlite::Connection) -> Result<Vec<CrewMember>> {
    db.all(&format!("{SELECT} ORDER BY rowid"), ())
}

pub fn new_token(tx: &Tx, name: &str) -> Result<String> {
    let CrewMember { name, role, .. } = member(tx, name)?;
    tokens::mint(tx, role, &name, &name)
}

fn member(tx: &Tx, name: &str) -> Result<CrewMember> {
    tx.maybe(&format!("{SELECT} WHERE name = ?"), name)?
        .ok_or_else(|| Error::not_found(format!("{name} is not in the crew.")))
}

#[derive(Serialize, ToSchema)]
pub struct Crew {
    pub crew: Vec<CrewMember>,
    pub next: Option<String>,
}

/// The crew, in the order in which they were added.
#[utoipa::path(get, path = "/v1/crew", params(Page), responses((status = OK, body = Crew)))]
async fn list_crew(call: Call, page: Page) -> Reply<Crew> {
    call.read(move |_, db| {
        let (mut crew, next) = page.slice(everyone(db)?)?;
        for member in &mut crew {
            member.signing = keys::of(db, &member.name)?;
        }
        Ok(Crew { crew, next })
    })
    .await
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewCrewMember {
    pub name: String,
    pub role: Role,
}

#[derive(Serialize, ToSchema)]
pub struct CrewToken {
    pub name: String,
    pub role: Role,
    /// Shown once.
    pub token: String,
}

/// Adds a named captain, reviewer or auditor.
#[utoipa::path(post, path = "/v1/crew", request_body = NewCrewMember, responses((status = OK, body = CrewToken)))]
async fn add_crew(call: Call, Body(request): Body<NewCrewMember>) -> Reply<CrewToken> {
    let name = checked_label("name", &request.name)?;
    let role = request.role;
    call.write(move |call, tx| {
        enlist(tx, &name, role)?;
        call.act("crew.add", format!("added {name} to the crew as {}", role.name())).change((), role).record(tx)?;
        Ok(CrewToken { token: tokens::mint(tx, role, &name, &name)?, name, role })
    })
    .await
}

/// Gives a crew member a new token. Their old ones stop working.
#[utoipa::path(post, path = "/v1/crew/{name}/token", params(("name" = String, Path)), responses((status = OK, body = CrewToken)))]
async fn replace_crew_token(call: Call, Id(name): Id) -> Reply<CrewToken> {
    let replaced = call.write(move |call, tx| {
        let CrewMember { name, role, .. } = member(tx, &name)?;
        tokens::revoke_all(tx, &name)?;
        call.act("crew.token", format!("replaced the token of {name}")).record(tx)?;
        Ok(CrewToken { token: tokens::mint(tx, role, &name, &name)?, name, role })
    });
    let replaced = replaced.await?;
    keep_token_file(&call.ship).await.map(|()| replaced)
}

/// Removes a crew member at once. The last captain stays.
#[utoipa::path(delete, path = "/v1/crew/{name}", params(("name" = String, Path)), responses((status = OK, body = Done)))]
async fn remove_crew(call: Call, Id(name): Id) -> Reply<Done> {
    let removed = call.write(move |call, tx| {
        let CrewMember { name, role, .. } = member(tx, &name)?;
        let held_the_folder = first_captain(tx)? == name;
        tx.run("DELETE FROM crew WHERE name = ?", &name)?;
        tx.run("DELETE FROM crew_invites WHERE name = ?", &name)?;
        if !tx.exists("SELECT 1 FROM crew WHERE role = 'captain'", ())? {
            return Err(Error::conflict("last_captain", format!("{name} is the last captain. Add another first.")));
        }
        tokens::revoke_all(tx, &name)?;
        let mut deed = format!("removed {name} from the crew");
        if held_the_folder {
            deed += &format!(", so whoever has the ship's folder now acts as {}", first_captain(tx)?);
        }
        call.act("crew.remove", deed).change(role, ()).record(tx)?;
        Ok(DONE)
    });
    let removed = removed.await?;
    keep_token_file(&call.ship).await.map(|()| removed)
}
