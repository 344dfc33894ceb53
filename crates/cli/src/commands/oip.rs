//! `qdctl oip`.

use anyhow::{Context, Result, ensure};
use clap::Subcommand;
use quarterdeck_node::selftest;
use serde_json::{Value, json};

use super::replacing;
use crate::{
    call::Call,
    output,
    session::{Paging, Session},
    target::Target,
};

#[derive(Subcommand)]
pub enum Oip {
    /// Check F0 to F10 between two throw-away ships; needs no ship of yours
    Selftest {
        #[arg(long, value_parser = ["markdown", "json"], default_value = "markdown")]
        format: String,
    },
    #[command(flatten)]
    OnShip(OnShip),
}

#[derive(Subcommand)]
pub enum OnShip {
    /// Show what is published
    Show,
    /// Publish agents under a domain, in place of those published before
    Publish {
        #[arg(long)]
        domain: String,
        #[arg(long = "agent", required = true)]
        agents: Vec<String>,
        /// DOMAIN or DOMAIN=URL: a domain that may be looked up although it is not public
        #[arg(long = "list")]
        listed: Vec<String>,
        /// Remove all listed domains
        #[arg(long, conflicts_with = "listed")]
        no_list: bool,
    },
    /// Stop publishing
    Off,
    /// Pin a remote agent's key and inbox, so that no look-up is made
    Pin {
        id: String,
        /// Its public key as a JWK
        #[arg(long, value_parser = json_text)]
        key: Value,
        #[arg(long)]
        inbox: String,
    },
    /// Forget a pinned agent
    Unpin { id: String },
    /// List the pinned agents
    Contacts(Paging),
    /// Send a remote agent some text
    Query {
        #[command(flatten)]
        address: Address,
        text: String,
    },
    /// Run one of a remote agent's objects
    Invoke {
        #[command(flatten)]
        address: Address,
        object: String,
        #[arg(default_value = "")]
        args: String,
        #[arg(long, env = "QUARTERDECK_CAPABILITY", hide_env_values = true)]
        capability: String,
    },
    /// List the exchange ledger, newest first
    Exchanges(Paging),
    /// Compare an exchange with the other side's ledger
    Compare { number: u64 },
}

#[derive(clap::Args)]
pub struct Address {
    /// The remote agent, as name@domain
    to: String,
    /// The published agent that sends
    #[arg(long)]
    agent: Option<String>,
    /// Encrypt the body to the recipient
    #[arg(long)]
    seal: bool,
}

pub fn json_text(text: &str) -> Result<Value> {
    serde_json::from_str(text).context("expected JSON")
}

impl Oip {
    pub async fn run(self, target: &Target) -> Result<()> {
        let format = match self {
            Self::OnShip(command) => return target.with_session(async |session| command.run(session).await).await,
            Self::Selftest { format } => format,
        };
        let report = selftest::run().await?;
        if format == "json" || target.json { output::json(&json!(report)) } else { output::raw(report.markdown()) }?;
        ensure!(report.pass, "Not every clause holds.");
        Ok(())
    }
}

impl OnShip {
    async fn run(self, session: &Session) -> Result<()> {
        let show = |reply: &Value| {
            output::record(reply, &[("On", "/enabled"), ("Domain", "/domain"), ("Document", "/well_known_url")])?;
            output::section("Agents", reply, "/agents", &[("Id", "/id"), ("Key", "/public_key_jwk")])?;
            output::section("Listed domains", reply, "/listed_domains", &[("Domain", "/domain"), ("URL", "/url")])
        };
        match self {
            Self::Show => session.present(Call::get(&["oip"]), show).await.map(drop),
            Self::Publish { domain, agents, listed, no_list } => {
                let entry = |text: &String| {
                    text.split_once('=')
                        .map_or(json!({"domain": text}), |(domain, url)| json!({"domain": domain, "url": url}))
                };
                let listed = replacing(listed, no_list).map(|listed| listed.iter().map(entry).collect::<Vec<_>>());
                let body = json!({"domain": domain, "agents": agents, "listed_domains": listed});
                session.present(Call::put(&["oip"]).body(body), show).await.map(drop)
            }
            Self::Off => session.confirm(Call::put(&["oip"]).body(json!({"agents": []})), "OIP is off.").await,
            Self::Pin { id, key, inbox } => {
                let body = json!({"id": id, "public_key_jwk": key, "inbox": inbox});
                session.confirm(Call::post(&["oip", "contacts"]).body(body), "Pinned.").await
            }
            Self::Unpin { id } => session.confirm(Call::delete(&["oip", "contacts", &id]), "Forgotten.").await,
            Self::Contacts(paging) => {
                session
                    .list(Call::get(&["oip", "contacts"]), "contacts", &[("Id", "/id"), ("Inbox", "/inbox")], paging)
                    .await
            }
            Self::Query { address, text } => address.send(session, "query", json!({"text": text}), None).await,
            Self::Invoke { address, object, args, capability } => {
                address.send(session, "invoke", json!({"key": object, "args": args}), Some(capability)).await
            }
            Self::Exchanges(paging) => {
                let columns = [
                    ("Number", "/number"),
                    ("Time", "/time"),
                    ("Kind", "/kind"),
                    ("From", "/from"),
                    ("To", "/to"),
                    ("Verdict", "/verdict"),
                ];
                session.list(Call::get(&["oip", "exchanges"]), "exchanges", &columns, paging).await
            }
            Self::Compare { number } => {
                let fields = [
                    ("Our hash", "/our_body_sha256"),
                    ("Their hash", "/their_body_sha256"),
                    ("Their verdict", "/their_verdict"),
                ];
                let call = Call::post(&["oip", "exchanges", &number.to_string(), "compare"]);
                let reply = session.present(call, |reply| output::record(reply, &fields)).await?;
                ensure!(reply["matches"] == true, "The other ledger does not hold this message with our hash.");
                Ok(())
            }
        }
    }
}

impl Address {
    async fn send(self, session: &Session, kind: &str, body: Value, capability: Option<String>) -> Result<()> {
        let message = json!({"agent": self.agent, "to": self.to, "kind": kind, "body": body, "capability": capability, "seal": self.seal});
        let fields = [("Exchange", "/number"), ("Answer", "/kind"), ("Body", "/body")];
        let reply = session
            .present(Call::post(&["oip", "messages"]).body(message), |reply| output::record(reply, &fields))
            .await?;
        ensure!(reply["kind"] != "error", "Refused: {}", output::text(&reply["body"]["reason"]));
        ensure!(reply["body"]["ok"] != false, "The object ran and failed.");
        Ok(())
    }
}
