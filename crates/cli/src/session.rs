//! Sends calls to one ship and prints the replies, for people or as JSON.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result, ensure};
use clap::Args;
use indicatif::{ProgressBar, ProgressFinish};
use quarterdeck_node::{
    OpenShip, api,
    client::Client,
    signing::{KeyPlace, Signatory},
};
use serde_json::Value;

use crate::{
    call::Call,
    member::{List, Member},
    output::{self, Column},
};

const PAGE: u32 = 1000;
const LOOK_EVERY: Duration = Duration::from_millis(250);

pub struct Session {
    pub client: Client,
    /// Present when no node was running and this command opened the ship itself.
    opened: Option<OpenShip>,
    pub json: bool,
    signatory: Option<Arc<Signatory>>,
}

#[derive(Args, Default)]
pub struct Paging {
    /// Stop after this many rows [default: all]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    pub limit: Option<u32>,
    /// Carry on from the `next` of an earlier reply
    #[arg(long)]
    pub cursor: Option<String>,
}

impl Session {
    pub fn new(client: Client, opened: Option<OpenShip>, json: bool) -> Self {
        Self { client, opened, json, signatory: None }
    }

    pub fn signing_with(self, place: Option<KeyPlace>) -> Self {
        let Some(signatory) = place.map(Signatory::new).map(Arc::new) else { return self };
        Self { client: self.client.signed_by(signatory.clone()), signatory: Some(signatory), ..self }
    }

    pub fn signatory(&self) -> Result<&Signatory> {
        self.signatory.as_deref().context("This user has no folder in which to keep a key. Give --signing-key.")
    }

    pub async fn close(self) {
        if let Some(ship) = self.opened {
            ship.stop().await;
        }
    }

    /// For work that would hold the folder's lock for long, or that needs the ship's listeners.
    pub fn require_running(&self, what: &str) -> Result<()> {
        ensure!(self.opened.is_none(), "{what} needs a running ship. Open the console, or start `qdctl serve`.");
        Ok(())
    }

    pub async fn fetch(&self, call: &Call) -> Result<Value> {
        Ok(self.client.json(call.method, &call.target()?, call.body.as_ref()).await?)
    }

    /// Prints the reply as JSON or through `for_people`, and hands it back.
    pub async fn present(&self, call: Call, for_people: impl FnOnce(&Value) -> Result<()>) -> Result<Value> {
        let reply = output::waiting("Waiting for the ship", self.fetch(&call)).await?;
        if self.json { output::json(&reply) } else { for_people(&reply) }?;
        Ok(reply)
    }

    pub async fn show(&self, call: Call, fields: &[Column]) -> Result<()> {
        self.present(call, |reply| output::record(reply, fields)).await.map(drop)
    }

    pub async fn confirm(&self, call: Call, sentence: &str) -> Result<()> {
        self.present(call, |_| output::line(sentence)).await.map(drop)
    }

    /// Prints one member alone, so that a shell can capture it.
    pub async fn value(&self, call: Call, member: Member) -> Result<()> {
        self.present(call, |reply| output::line(&output::text(member.of(reply)))).await.map(drop)
    }

    /// Prints one of a series that has no end, on one line.
    pub fn print_line(&self, reply: &Value, for_people: &[String]) -> Result<()> {
        if self.json {
            output::raw(output::harmless_json(&format!("{reply}\n")))
        } else {
            output::line(&for_people.join("  "))
        }
    }

    /// Repeats a call until its reply shows the end, with a bar on a terminal for two of its members.
    pub async fn watch(
        &self,
        call: &Call,
        done: Member,
        total: Member,
        has_ended: fn(&Value) -> bool,
    ) -> Result<Value> {
        let bar = ProgressBar::no_length().with_finish(ProgressFinish::AndClear);
        loop {
            tokio::time::sleep(LOOK_EVERY).await;
            let reply = self.fetch(call).await?;
            if has_ended(&reply) {
                return Ok(reply);
            }
            if let [Some(done), Some(total)] = [done, total].map(|member| member.of(&reply).as_u64()) {
                bar.set_length(total);
                bar.set_position(done);
            }
        }
    }

    /// Prints every page of a list as one. JSON leaves row by row, so its length costs no memory.
    pub async fn list(&self, call: Call, list: List, columns: &[Column], paging: Paging) -> Result<()> {
        self.list_as(call, list, columns, paging, |row| Ok(output::cells(row, columns))).await
    }

    /// Says what a list leaves out when no direction was asked for.
    pub fn note_direction(&self, asked: Option<api::Directions>) {
        if asked.is_none() && !self.json {
            output::note("This is the way in. For what leaves the ship, add --direction out.");
        }
    }

    /// As `list`, for a table whose cells take more than picking members.
    pub async fn list_as(
        &self,
        call: Call,
        list: List,
        columns: &[Column],
        paging: Paging,
        cells: impl Fn(&Value) -> Result<Vec<String>>,
    ) -> Result<()> {
        let plural = list.rows.name();
        let opening = format!("{{\"{plural}\": [");
        let mut rows = Vec::new();
        let mut count = 0;
        let next = self
            .each_row(call, list, paging, |row| {
                count += 1;
                if !self.json {
                    rows.push(cells(row)?);
                    return Ok(());
                }
                let before = if count == 1 { &opening } else { "," };
                output::raw(output::harmless_json(&format!("{before}\n  {row}")))
            })
            .await?;
        if self.json {
            let before = if count == 0 { &opening } else { "\n" };
            return output::raw(output::harmless_json(&format!("{before}], \"next\": {}}}\n", Value::from(next))));
        }
        if rows.is_empty() {
            return output::line(&format!("No {}.", plural.replace('_', " ")));
        }
        output::table(columns, rows)?;
        if let Some(next) = next {
            output::note(&format!("To carry on from here, add --cursor {next}"));
        }
        Ok(())
    }

    /// Follows `next` to the end or the limit, and returns where it stopped.
    pub async fn each_row(
        &self,
        call: Call,
        list: List,
        Paging { limit, mut cursor }: Paging,
        mut visit: impl FnMut(&Value) -> Result<()>,
    ) -> Result<Option<String>> {
        let mut wanted = limit.unwrap_or(u32::MAX);
        loop {
            let page = call.clone().query(api::Page { limit: Some(wanted.min(PAGE)), cursor });
            let page = self.fetch(&page).await?;
            for row in list.rows.rows(&page).take(wanted as usize) {
                visit(row)?;
                wanted -= 1;
            }
            cursor = Some(output::text(list.next.of(&page))).filter(|next| !next.is_empty());
            if cursor.is_none() || wanted == 0 {
                return Ok(cursor);
            }
        }
    }
}
