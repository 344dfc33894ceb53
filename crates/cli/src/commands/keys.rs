//! `qdctl keys`.

use std::{fs, path::PathBuf};

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use quarterdeck_node::{Error, OpenShip, Options, api, folder};
use quarterdeck_protocol::{Time, identity::kit::Kit};
use serde_json::{Value, json};

use super::one_of;
use crate::{
    call::Call,
    files,
    member::{columns, list, member, pick},
    output::{self, Column},
    session::Paging,
    target::{KeystoreChoice, Target, opening, usage},
    times,
};

const KEY: &[Column] = columns!(
    api::Key,
    [
        ("Number", number),
        ("By", introduced_by),
        ("Since", created_at),
        ("Current", current),
        ("Displaced", displaced),
        ("Compromised after block", compromised_after_index),
        ("Key", key_id)
    ]
);

const RECOVERED: &[Column] = columns!(
    api::Recovered,
    [
        ("New key", key_id),
        ("State", state),
        ("Backup under the new kit", backup),
        ("Certificates issued again", certificates_reissued),
        ("Agents that need new tokens", agents_needing_tokens),
        ("Your new token", token)
    ]
);

#[derive(Subcommand)]
pub enum Keys {
    /// Show the key history, and which key each peer has seen
    List {
        /// A peer's history instead
        #[arg(long)]
        peer: Option<String>,
    },
    /// Replace the signing key; peers follow by themselves
    Rotate,
    /// Replace a lost or compromised key on the kit's authority
    Recover(Recover),
    /// Check that a kit would recover this ship; exit status 1 if not
    Test {
        #[arg(long, value_name = "FILE")]
        kit: PathBuf,
    },
    /// List the keys, ours or a peer's, that were declared compromised
    Compromises(Paging),
    /// Take note of a peer's compromise, which ends the warning
    Seen { key_id: String },
    /// List what a key, ours or a peer's, signed after a point
    Exposure {
        key_id: String,
        /// [default: the point of compromise]
        #[arg(long, value_name = "TIME", value_parser = times::start)]
        after: Option<Time>,
        #[command(flatten)]
        paging: Paging,
    },
}

#[derive(Args)]
pub struct Recover {
    #[arg(long, value_name = "FILE")]
    kit: PathBuf,
    /// Replace the kit too, and write the new one to this new file
    #[arg(long, value_name = "FILE")]
    new_kit: Option<PathBuf>,
    /// A compromise also voids every token and invite, and what the key signed after the point
    #[arg(long, value_parser = one_of::<api::RecoveryReason>(&["lost", "compromised"]))]
    reason: api::RecoveryReason,
    /// The last time at which the keys were surely safe; each in service since is distrusted [default: the current key never was]
    #[arg(long, value_name = "TIME", conflicts_with = "after_index", value_parser = times::start)]
    after: Option<Time>,
    /// The same point, as a ledger block
    #[arg(long, value_name = "N")]
    after_index: Option<u64>,
    /// Leave voided certificates to `agents reissue`
    #[arg(long)]
    no_reissue: bool,
    /// Where the backup under the new kit goes, as a full path on the ship's machine
    #[arg(long, value_name = "DIR", requires = "new_kit")]
    backup_folder: Option<String>,
    /// Recover an old copy, although that halts the ship where it was restored or moved to
    #[arg(long)]
    take_over: bool,
    /// Give up on the ship's key store, as when its passphrase is forgotten, and start this one
    #[arg(long, value_enum)]
    keystore: Option<KeystoreChoice>,
}

impl Keys {
    pub async fn run(self, target: &Target) -> Result<()> {
        match self {
            Self::Recover(recover) => recover.run(target).await,
            Self::List { peer } => {
                let call = Call::get(&["keys"]).query(api::OfPeer { peer });
                target.with_session(async |session| session.present(call, print_history).await.map(drop)).await
            }
            Self::Rotate => {
                target
                    .with_session(async |session| {
                        session.value(Call::post(&["keys", "rotate"]), member!(api::NewKey, key_id)).await
                    })
                    .await
            }
            Self::Test { kit } => {
                let words = files::read_kit(&kit)?.words().join(" ");
                test(target, words).await
            }
            Self::Compromises(paging) => {
                let columns = columns!(
                    api::Compromise,
                    [("Declared", declared_at), ("Peer", peer_name), ("Sound until", after_time), ("Key", key_id)]
                );
                let call = Call::get(&["keys", "compromises"]);
                target
                    .with_session(async |session| {
                        session.list(call, list!(api::Compromises, compromises), columns, paging).await
                    })
                    .await
            }
            Self::Seen { key_id } => {
                let call = Call::post(&["keys", "compromises", "seen"]).body(api::SeenCompromise { key_id });
                target.with_session(async |session| session.confirm(call, "Noted.").await).await
            }
            Self::Exposure { key_id, after, paging } => {
                let columns = columns!(api::Exposed, [("Time", time), ("Kind", kind), ("Id", id), ("Status", status)]);
                let call = Call::get(&["keys", "exposure"]).query(api::ExposureQuery { key_id, after });
                target
                    .with_session(async |session| {
                        session.list(call, list!(api::Exposure, entries), columns, paging).await
                    })
                    .await
            }
        }
    }
}

fn print_history(history: &Value) -> Result<()> {
    output::section("Keys", history, member!(api::Keys, keys), KEY)?;
    output::section(
        "Peers",
        history,
        member!(api::Keys, peers),
        columns!(api::PeerKnowledge, [("Name", name), ("Has seen key", seen_number), ("Up to date", up_to_date)]),
    )?;
    if pick!(history as api::Keys, rotation_due) == true {
        output::note("The current key is more than 180 days old.");
    }
    Ok(())
}

async fn test(target: &Target, words: String) -> Result<()> {
    let call = Call::post(&["keys", "test"]).body(api::KitWords { words: words.clone() });
    let verdict = match target.connect().await {
        Ok(session) => {
            let verdict = session.fetch(&call).await;
            session.close().await;
            verdict?
        }
        // A kit is needed most when its ship does not open.
        Err(error) if target.url.is_none() => {
            json!(quarterdeck_node::test_kit(&target.home()?, &words).or(Err(error))?)
        }
        Err(error) => return Err(error),
    };
    let message = output::text(pick!(verdict as api::KitVerdict, message));
    let is_valid = pick!(verdict as api::KitVerdict, valid) == true;
    if target.json {
        output::json(&verdict)?;
    } else if is_valid {
        output::line(&message)?;
    }
    ensure!(is_valid, message);
    Ok(())
}

impl Recover {
    async fn run(self, target: &Target) -> Result<()> {
        let kit = files::read_kit(&self.kit)?;
        // A ship that has lost its key cannot be opened, so one that is not running is recovered in its folder.
        let is_running = target.url.is_some() || folder::running(&target.home()?).is_some();
        let recovered = if is_running {
            ensure!(self.keystore.is_none(), usage("--keystore needs the ship to be stopped"));
            let session = target.connect().await?;
            let ship = session.fetch(&Call::get(&["ship"])).await?;
            let name = output::text(pick!(ship as api::Ship, name));
            let did = output::text(pick!(ship as api::Ship, did));
            self.with_request(&kit, (&name, &did), async |body| {
                session.fetch(&Call::post(&["keys", "recover"]).body(body)).await
            })
            .await?
        } else {
            let home = target.home()?;
            let (passphrase, new_store) = match self.keystore {
                Some(choice) => (None, Some(choice.prepare().await?)),
                None => (target.passphrase()?, None),
            };
            let in_folder = async |request| {
                let recovering = OpenShip::recover(&home, passphrase, new_store, request, Options::default());
                let (ship, recovered) = opening(&home, recovering).await?;
                ship.stop().await;
                Ok(json!(recovered))
            };
            let described = folder::describe(&home)?;
            self.with_request(&kit, (&described.name, &described.did), in_folder).await?
        };
        if target.json { output::json(&recovered) } else { output::record(&recovered, RECOVERED) }?;
        if let Some(path) = &self.new_kit {
            files::remind_of_kit(path);
            if pick!(recovered as api::Recovered, backup_is_elsewhere) != true {
                output::note(
                    "The only backup that the new kit opens is in the ship's own folder. Run `qdctl backup FILE` now, and keep the file elsewhere.",
                );
            }
        }
        let pinned = target.url.as_deref().and_then(|url| url.split_once('#'));
        if let Some(((address, _), pin)) = pinned.zip(pick!(recovered as api::Recovered, pin).as_str()) {
            output::note(&format!(
                "Your old token and URL no longer work. Use the new token with the URL {address}#{pin}"
            ));
        }
        Ok(())
    }

    /// A new kit is on disk before the ship hears of it, and is removed only if the ship surely refused.
    async fn with_request(
        &self,
        kit: &Kit,
        (ship_name, did): (&str, &str),
        send: impl AsyncFnOnce(api::Recovery) -> Result<Value>,
    ) -> Result<Value> {
        let new_kit =
            self.new_kit.as_deref().map(|path| files::write_new_kit(path, ship_name, Some(did))).transpose()?;
        let body = api::Recovery {
            words: kit.words().join(" "),
            new_words: new_kit.map(|kit| kit.words().join(" ")),
            reason: self.reason,
            after: self.after,
            after_index: self.after_index,
            reissue: Some(!self.no_reissue),
            take_over: self.take_over.then_some(true),
            backup_folder: self.backup_folder.as_ref().map(PathBuf::from),
        };
        output::waiting("Recovering", send(body)).await.inspect_err(|error| {
            match (&self.new_kit, error.downcast_ref::<Error>()) {
                (Some(path), Some(error)) if error.status.is_client_error() => drop(fs::remove_file(path)),
                (Some(_), _) => output::note("Keep both kits until `qdctl keys test` has shown which one counts."),
                (None, _) => {}
            }
        })
    }
}
