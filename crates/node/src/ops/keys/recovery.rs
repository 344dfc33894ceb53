//! Recovery with the kit: after a lost key, a stolen one, or a restore.

use std::path::PathBuf;

use quarterdeck_protocol::{
    Time,
    identity::{History, Signer, key_event::KeyEvent, kit::Kit},
};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::notice;
use crate::{
    base::{
        Error, Result, folder, random,
        store::{Sql, Tx},
    },
    core::{
        identity::{
            self, Identity, State,
            compromises::{Compromise, Notice},
            genesis, ledger,
        },
        log::{self, acts::Act},
        settings::Setting,
        ship::Ship,
        tables,
    },
    features::agents,
    ops::{
        backups::{self, Handover},
        crew,
        keys::restored::Restored,
    },
};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = RecoveryReason)]
pub enum Reason {
    Lost,
    /// Voids all tokens, invites and capabilities, and what the key signed after the chosen point.
    Compromised,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Recovery {
    /// The kit.
    pub words: String,
    pub reason: Reason,
    /// A kit to replace it. A backup under it is written first.
    pub new_words: Option<String>,
    /// Where that backup goes. Default: the folder for scheduled backups, or else `backups` in the ship's.
    #[schema(value_type = Option<String>)]
    pub backup_folder: Option<PathBuf>,
    /// The last time at which a compromised key was surely safe. Default: never.
    pub after: Option<Time>,
    /// The same point, as the last ledger block that is surely ours.
    pub after_index: Option<u64>,
    /// Whether to issue voided certificates again at once. Default: yes.
    pub reissue: Option<bool>,
}

#[derive(Serialize, ToSchema)]
pub struct Recovered {
    pub key_id: String,
    pub state: State,
    /// The backup that the new kit opens.
    pub backup: Option<String>,
    pub certificates_reissued: usize,
    /// After a compromise, the caller's new token; every other is void.
    pub token: Option<String>,
}

struct Plan {
    events: Vec<KeyEvent>,
    compromise: Option<Compromise>,
}

pub fn parse_kit(member: &str, words: &str) -> Result<Kit> {
    words
        .parse()
        .map_err(|error| Error::new(axum::http::StatusCode::BAD_REQUEST, "bad_kit", format!("`{member}`: {error}")))
}

/// Why these words cannot recover the ship, if they cannot.
pub fn kit_fault(history: &History, kit: &Kit) -> Option<&'static str> {
    if history.recovery_key() == Some(kit.recovery_key().verifying_key()) {
        None
    } else if history.has_had(kit) {
        Some("This kit has been replaced by a newer one, and can do nothing.")
    } else {
        Some("These words are a valid kit, but not this ship's.")
    }
}

impl Recovery {
    pub(crate) fn after_restore(kit: &Kit) -> Self {
        let words = kit.words().join(" ");
        Self {
            words,
            reason: Reason::Lost,
            new_words: None,
            backup_folder: None,
            after: None,
            after_index: None,
            reissue: None,
        }
    }

    /// The last point that the outgoing key still vouches for, in the ledger and in the log.
    fn compromise(&self, db: &Connection, history: &History) -> Result<Option<Compromise>> {
        if self.reason == Reason::Lost {
            let named = self.after.is_some() || self.after_index.is_some();
            return if named {
                Err(Error::invalid("`after` and `after_index` go with the reason `compromised`."))
            } else {
                Ok(None)
            };
        }
        let first = history.current().event.index;
        let size_at = |block: u64| db.maybe::<u64>("SELECT log_idx + 1 FROM ledger WHERE idx = ?", block);
        let size = match (self.after, self.after_index) {
            (Some(_), Some(_)) => return Err(Error::invalid("Give `after` or `after_index`, not both.")),
            (Some(time), None) => {
                db.maybe("SELECT idx + 1 FROM log WHERE time <= ? ORDER BY idx DESC LIMIT 1", time)?
            }
            (None, Some(block)) => Some(
                size_at(block.min(1 << 53))?
                    .ok_or_else(|| Error::invalid("`after_index` is past the ledger's end."))?,
            ),
            (None, None) => None,
        };
        let after_size = size.max(size_at(first)?).unwrap_or(1);
        let after_index = db.one("SELECT idx FROM ledger WHERE log_idx < ? ORDER BY idx DESC LIMIT 1", after_size)?;
        let after_time = self.after.unwrap_or(log::entry(db, after_size - 1)?.time);
        Ok(Some(Compromise { key_id: history.current().id().into(), after_index, after_size, after_time }))
    }

    /// Signs as many recoveries as it takes to outrank a history that has beaten ours.
    fn plan(&self, ship: &Ship, db: &Connection, (kit, next_kit): (&Kit, &Kit), last: &Signer) -> Result<Plan> {
        let mut history = History::clone(&*Identity::of(ship).history(db)?);
        let mut events = Handover::load(db)?.events;
        events.iter().try_for_each(|event| history.push(event.clone()))?;
        if let Some(fault) = kit_fault(&history, kit) {
            return Err(Error::conflict("wrong_kit", format!("`words`: {fault}")));
        }
        let compromise = self.compromise(db, &history)?;
        let mut point = compromise.as_ref().map(|compromise| compromise.after_index);
        let rival: usize = db.one("SELECT rival_recoveries FROM ship", ())?;
        let recovery = Signer::recovery(ship.did(), kit.recovery_key());
        for still_to_come in (0..=rival.saturating_sub(history.recoveries())).rev() {
            let passing = Signer::new(ship.did(), random::signing_key());
            let (new, next) = if still_to_come == 0 { (last, next_kit) } else { (&passing, kit) };
            let index = ledger::tip(db)?.length + events.len() as u64;
            let event = KeyEvent::recovery(
                &history,
                index,
                (&recovery, new),
                &next.recovery_key().verifying_key(),
                point.take(),
            );
            history.push(event.clone())?;
            events.push(event);
        }
        Ok(Plan { events, compromise })
    }

    /// `holder` is the crew member who asked over the API, and who must not be locked out by it.
    pub(crate) async fn run(
        self,
        ship: Ship,
        holder: Option<String>,
        moved_keys: Option<folder::Description>,
    ) -> Result<Recovered> {
        let kit = parse_kit("words", &self.words)?;
        let new_kit = self.new_words.as_deref().map(|words| parse_kit("new_words", words)).transpose()?;
        let new = Signer::new(ship.did(), random::signing_key());
        let next_kit = new_kit.clone().unwrap_or_else(|| kit.clone());
        let request = self.clone();
        let kits = (kit, next_kit.clone());
        let last = new.clone();
        let plan = ship.read(move |ship, db| {
            if request.new_words.is_some() && Identity::of(ship).history(db)?.has_had(&kits.1) {
                return Err(Error::invalid("`new_words` must be a kit that this ship has never had."));
            }
            request.plan(ship, db, (&kits.0, &kits.1), &last)
        });
        let plan = plan.await?;
        let recipient = genesis::backup_recipient(&next_kit);
        let backup = match new_kit {
            Some(_) => Some(
                backups::write_for_new_kit(
                    &ship,
                    self.backup_folder.clone(),
                    &recipient,
                    Handover { events: plan.events.clone() },
                )
                .await?,
            ),
            None => None,
        };
        Identity::of(&ship).keyring.add(new.key()).await?;
        if plan.compromise.is_some() {
            Identity::of(&ship).keyring.replace_named().await?;
        }
        let committed = ship.write(move |ship, tx| {
            identity::set_backup_recipient(tx, &recipient)?;
            if let Some(moved) = moved_keys {
                identity::move_keys(tx, &moved)?;
            }
            self.commit(ship, tx, plan, holder)
        });
        let recovered = committed.await?;

        crew::keep_token_file(&ship).await?;
        Ok(Recovered { backup: backup.map(|path| path.display().to_string()), ..recovered })
    }

    fn commit(&self, ship: &Ship, tx: &mut Tx, plan: Plan, holder: Option<String>) -> Result<Recovered> {
        if plan.events[0].index != ledger::tip(tx)?.length {
            return Err(Error::conflict(
                "busy",
                "The ledger grew while the recovery was being prepared, so nothing was changed. Try again.",
            ));
        }
        let restored = Restored::load(tx)?.0.filter(|restore| restore.resumed_at.is_none());
        let size = log::size(tx)?;
        let (log_size, since) = restored.as_ref().map_or(Ok((size, log::entry(tx, size - 1)?.time)), |restore| {
            Ok::<_, Error>((restore.log_size, restore.backup_time))
        })?;
        let state = if restored.is_some() { State::Paused } else { State::Active };
        identity::set_state(tx, state)?;
        identity::forget_halt(tx)?;
        Handover::default().save(tx)?;
        let before = Identity::of(ship).history(tx)?.current().id().to_owned();
        let key_id = super::append(ship, tx, plan.events)?.current().id().to_owned();

        let mut token = None;
        let mut certificates_reissued = 0;
        if let Some(compromise) = &plan.compromise {
            compromise.store(tx, ship.did())?;
            tables::void_access(ship.features, tx)?;
            token = holder.as_deref().map(|name| crew::new_token(tx, name)).transpose()?;
            if self.reissue != Some(false) {
                certificates_reissued = agents::certificates::reissue_void(ship, tx, None)?;
            }
        }
        let notice = Notice {
            key_id: key_id.clone(),
            compromise: plan.compromise,
            restored: restored.is_some(),
            log_size,
            since,
        };
        let deed = match (self.reason, notice.restored) {
            (Reason::Compromised, _) => "recovered the ship from a compromised key".into(),
            (Reason::Lost, true) => format!("restored the ship from a backup that ends at {since}"),
            (Reason::Lost, false) => "recovered the ship from a lost key".into(),
        };
        let after = json!({"notice": notice, "kit_replaced": self.new_words.is_some()});
        Act::new(holder.as_deref().unwrap_or("The holder of the kit"), "keys.recover", deed)
            .change(before, after)
            .record(tx)?;
        notice::send(ship, tx, &notice)?;
        Ok(Recovered { key_id, state, backup: None, certificates_reissued, token })
    }
}
