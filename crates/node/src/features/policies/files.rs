//! Moving policies between ships, as files.

use quarterdeck_protocol::policy::Policy;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{
    Draft,
    ships::{Meant, Names},
};
use crate::{
    base::{Error, Result},
    core::api::{Access, Body, Call, Reply, Routes, parse_request},
};

pub fn routes() -> Routes {
    Routes::default().add(Access::CREW, routes!(export_policies)).add(Access::CAPTAIN, routes!(import_policies))
}

#[derive(Serialize, ToSchema)]
#[schema(as = FiledPolicy)]
pub struct Filed {
    #[serde(flatten)]
    pub policy: Policy,
    /// The patterns whose ship has been renamed since they were written.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ships: Vec<Meant>,
}

impl Filed {
    fn new(policy: Policy, names: &Names) -> Self {
        Self { ships: names.renamed(&policy), policy }
    }
}

#[derive(Serialize, ToSchema)]
pub struct PolicyFile {
    pub policies: Vec<Filed>,
}

/// All policies in force, of both directions and in running order, as a file that import takes.
#[utoipa::path(get, path = "/v1/federation/policies/export", responses((status = OK, body = PolicyFile)))]
async fn export_policies(call: Call) -> Reply<PolicyFile> {
    call.read(|_, db| {
        let names = Names::load(db)?;
        let policies = super::in_force(db, None)?.into_iter().map(|version| Filed::new(version.policy, &names));
        Ok(PolicyFile { policies: policies.collect() })
    })
    .await
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PolicyImport {
    /// A file's text: one policy, a list of them, or an export.
    pub text: String,
}

#[derive(Deserialize)]
struct Drafts {
    policies: Vec<Draft>,
}

fn drafts(text: &str) -> Result<Vec<Draft>> {
    let text = text.trim_start_matches('\u{feff}').trim();
    let listed = if text.starts_with('[') { format!("{{\"policies\":{text}}}") } else { text.to_owned() };
    if parse_request::<Value>(listed.as_bytes())?.get("policies").is_some() {
        return Ok(parse_request::<Drafts>(listed.as_bytes())?.policies);
    }
    Ok(vec![parse_request(text.as_bytes())?])
}

/// Imports all of a file's policies or none. One whose id is in force becomes its next version, if it differs.
#[utoipa::path(post, path = "/v1/federation/policies/import", request_body = PolicyImport, responses((status = OK, body = PolicyFile)))]
async fn import_policies(call: Call, Body(import): Body<PolicyImport>) -> Reply<PolicyFile> {
    let drafts = drafts(&import.text)?;
    call.write(move |call, tx| {
        let mut policies = Vec::<Filed>::new();
        let mut names = Names::load(tx)?;
        // Ties go to the newest, so saving from the end keeps the file's order.
        for (position, mut draft) in drafts.into_iter().enumerate().rev() {
            let wrong = |why: String| Error::invalid(format!("Policy {} of the file: {why}", position + 1));
            let ships = draft.ships.take();
            let policy = draft.over(None, tx.now).map_err(|error| wrong(error.message))?;
            if policies.iter().any(|later| later.policy.policy_id == policy.policy_id) {
                return Err(wrong(format!("`policy_id` {} appears twice.", policy.policy_id)));
            }
            let held = super::find(tx, &policy.policy_id)?.map(|held| held.policy);
            let meant_before = held.clone().map(|held| names.today(held).rules);
            names.repin(&policy.policy_id, ships);
            names.keep(tx, &policy)?;
            let same = held
                .filter(|held| *held == Policy { version: held.version, ..policy.clone() })
                .filter(|held| meant_before == Some(names.today(held.clone()).rules));
            let saved = same.map_or_else(|| super::save(call, tx, policy).map(|saved| saved.policy), Ok)?;
            policies.insert(0, Filed::new(saved, &names));
        }
        Ok(PolicyFile { policies })
    })
    .await
}
