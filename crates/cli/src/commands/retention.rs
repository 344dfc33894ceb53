//! `qdctl retention`.

use anyhow::{Result, ensure};
use clap::{ArgGroup, Args, Subcommand};
use quarterdeck_node::api;
use serde::Deserialize;
use serde_json::Value;

use super::knowledge;
use crate::{
    call::Call,
    member::{columns, member},
    output,
    session::Session,
};

const PATH: &[&str] = &["settings", "retention"];

#[derive(Subcommand)]
pub enum Retention {
    /// Show the rules
    Show,
    /// Erase items of a workspace or scope once they have been on this ship for so many days
    Set {
        #[command(flatten)]
        place: RulePlace,
        #[arg(long)]
        days: u32,
        /// Save the rule, and erase what is due; without this, only show what that would be
        #[arg(long)]
        confirm: bool,
    },
    /// Remove the rule for a workspace or scope
    Remove(RulePlace),
}

#[derive(Args)]
#[command(group(ArgGroup::new("place").required(true).multiple(true)))]
pub struct RulePlace {
    #[arg(long, group = "place")]
    workspace: Option<String>,
    #[arg(long, group = "place")]
    scope: Option<String>,
}

impl RulePlace {
    /// Today's rules without this place's, and whether it had one.
    async fn others(&self, session: &Session) -> Result<(api::RetentionChange, bool)> {
        let mut change = api::RetentionChange::deserialize(session.fetch(&Call::get(PATH)).await?)?;
        let count = change.rules.len();
        change.rules.retain(|rule| (&rule.workspace, &rule.scope) != (&self.workspace, &self.scope));
        let had_one = change.rules.len() < count;
        Ok((change, had_one))
    }
}

impl Retention {
    pub async fn run(self, session: &Session) -> Result<()> {
        let call = match self {
            Self::Show => Call::get(PATH),
            Self::Remove(place) => {
                let (change, had_one) = place.others(session).await?;
                ensure!(had_one, "No rule names exactly that place. `qdctl retention show` lists them.");
                Call::put(PATH).body(change)
            }
            Self::Set { place, days, confirm } => {
                let (mut change, _) = place.others(session).await?;
                change.rules.push(api::RetentionRule { workspace: place.workspace, scope: place.scope, days });
                if !confirm {
                    return preview(session, change).await;
                }
                Call::put(PATH).body(change)
            }
        };
        let rule = columns!(api::RetentionRule, [("Workspace", workspace), ("Scope", scope), ("Days", days)]);
        let none = "There are no rules, so nothing is erased by age.";
        let print = |reply: &Value| output::section_or(none, "Rules", reply, member!(api::Retention, rules), rule);
        session.present(call, print).await.map(drop)
    }
}

async fn preview(session: &Session, change: api::RetentionChange) -> Result<()> {
    let print = |effect: &Value| {
        let counts =
            columns!(api::RetentionEffect, [("Items due now", item_count), ("Rejected shares", rejected_shares)]);
        output::record(effect, counts)?;
        output::section("Items, the newest 100", effect, member!(api::RetentionEffect, items), knowledge::SUMMARY)
    };
    session.present(Call::post(&["settings", "retention", "preview"]).body(change), print).await?;
    output::note("Nothing was changed. To save the rule and erase these for good, add --confirm.");
    Ok(())
}
