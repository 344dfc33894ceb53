//! Ships from the gap that a restored ship no longer knows, has blocked or has not admitted.
//!
//! One may show our own signature from the gap. That admits nobody. An agent that we had sent there goes off duty, and
//! the captain decides: whoever took the lost computer may hold the key that signed.

use quarterdeck_protocol::{
    AgentDid, Code, ShipDid, Time,
    identity::{History, credential, key_event::KeyEvent, papers::Papers},
    item, json, limits,
    log::Checkpoint,
};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{
    base::{
        Error, Result,
        store::{Sql, Stored, Tx},
    },
    core::{
        api::Call,
        identity::Identity,
        log::{
            self,
            acts::{Act, THE_SHIP},
        },
        peers,
        post::{
            Arrival,
            gap::{Gap, Hear},
        },
        settings::Setting,
        ship::Ship,
    },
    features::{
        agents::{self, duty, roster},
        transfers::catch_up,
    },
    ops::keys::restored::Restored,
};

pub const GAP: Gap = Gap { was_restored, asks, proofs, check };

const NOT_A_PEER: &str = "did NOT IN (SELECT did FROM peers WHERE status != 'pending')";

#[derive(Serialize, Deserialize)]
struct Proof {
    ship_name: String,
    /// The last of the restored ship's that the sender held.
    checkpoint: String,
    /// The displaced key events that lead to the key which signed it.
    branch: Vec<KeyEvent>,
    /// Of an agent that moved between the two ships.
    papers: Option<Papers>,
}

#[derive(Serialize, ToSchema)]
pub struct Stranger {
    pub did: ShipDid,
    /// What it calls itself.
    pub ship_name: String,
    pub heard_at: Time,
    /// The agents that it says moved there, and that are off duty until a captain answers.
    pub agents: Vec<String>,
    pub awaits_us: bool,
}

fn was_restored(db: &Connection) -> Result<bool> {
    Ok(Restored::load(db)?.0.is_some())
}

/// Neither a pairing that began after the restore, nor a ship that has been heard since.
fn asks(db: &Connection, did: &ShipDid) -> Result<bool> {
    let Restored(Some(restore)) = Restored::load(db)? else { return Ok(false) };
    let select = "SELECT 1 FROM strangers WHERE did = ?1 AND heard_at >= ?2
        UNION ALL SELECT 1 FROM peers WHERE did = ?1 AND paired_at > ?2";
    Ok(!db.exists(select, (did, restore.restored_at))?)
}

/// What a captain answered after an earlier restore says nothing of this one's gap.
pub fn forget_answers(db: &Connection) -> Result<()> {
    db.run("DELETE FROM stranger_claims WHERE papers IS NULL", ())?;
    db.run("DELETE FROM strangers WHERE answered", ()).map(drop)
}

/// The first is small, so that it can open a large batch.
fn proofs(ship: &Ship, db: &Connection, restored: &History) -> Result<Vec<Value>> {
    let held: Option<String> = db.one("SELECT checkpoint_before_recovery FROM peers WHERE did = ?", restored.did())?;
    let Some(checkpoint) = held else { return Ok(Vec::new()) };
    let branch = restored.branch_to(Checkpoint::read(&checkpoint)?.signer(restored)?.id());
    let moved = catch_up::papers_of_moves(ship, db, restored.did())?.into_iter().map(Some);
    let proof =
        |papers| Proof { ship_name: ship.name(), checkpoint: checkpoint.clone(), branch: branch.clone(), papers };
    Ok(std::iter::once(None).chain(moved).map(|papers| json::to_value(&proof(papers))).collect())
}

fn check(arrival: &Arrival) -> Result<Hear> {
    let Proof { ship_name, checkpoint, branch, papers } = arrival.body()?;
    let (ship, db) = (arrival.ship, arrival.db);
    let with = |branch: &[KeyEvent]| -> Result<History> {
        Ok(History::best(ship.did(), Some(History::clone(&*Identity::of(ship).history(db)?)), branch)?)
    };
    let need = |holds, message| Code::Unadmitted.unless(holds, message);
    let stolen = "The signature shown was made with a key since declared compromised.";
    let checkpoint = Checkpoint::read(&checkpoint)?;
    need(checkpoint.signer(&with(&branch)?)?.compromised_after.is_none(), stolen)?;
    let known = peers::find(db, arrival.history.did())?.map(|peer| peer.status);
    let is_from_gap = !log::begins_with(db, &checkpoint)?;
    need(is_from_gap || known.is_some(), "The signature shown is not from a gap in this ship's log.")?;
    let was_paired_in_gap = is_from_gap && known != Some(peers::Status::Blocked);
    Code::Malformed.unless(item::is_label(&ship_name), "The ship's name is not a usable one.")?;

    let sender = arrival.history.clone();
    let claim = papers.map(|mut papers| {
        roster::verify_papers(ship, db, &sender, &papers)?;
        let ours = with(papers.histories.get(ship.did()).map_or(&[], Vec::as_slice))?;
        // A thief chooses the block's place, so a compromised key counts for nothing here.
        for record in papers.moves.iter().filter(|record| record.certificate()["issuer"] == ship.did().as_str()) {
            need(
                credential::verify(record.certificate(), credential::TRANSFER, &ours)?.compromised_after.is_none(),
                stolen,
            )?;
        }
        papers.histories.insert(sender.did().clone(), sender.events());
        Ok::<_, Error>(papers)
    });
    let claim = claim.transpose()?;
    Ok(Box::new(move |ship, tx| {
        let did = sender.did();
        let claimed = claim.map(|papers| take_off_duty(ship, tx, did, &papers)).transpose()?.flatten();
        let has_room = tx.one::<usize>("SELECT count(*) FROM strangers", ())? < limits::STRANGERS_KEPT;
        let deed = match claimed {
            Some(agent) => {
                Some(format!("took {agent} off duty, since {ship_name} ({did}) shows that it moved after the backup"))
            }
            None if !has_room || !asks(tx, did)? => return Ok(()),
            None => was_paired_in_gap.then(|| format!("learnt that {ship_name} ({did}) was paired after the backup")),
        };
        let note = "INSERT INTO strangers VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET heard_at = ?3, answered = answered AND ?4";
        tx.run(note, (did, &ship_name, tx.now, deed.is_none()))?;
        deed.map_or(Ok(()), |deed| Act::new(THE_SHIP, "restore.stranger", deed).record(tx))
    }))
}

/// Returns the agent's name, unless the papers are no news or a captain has answered them before.
fn take_off_duty(ship: &Ship, tx: &mut Tx, stranger: &ShipDid, papers: &Papers) -> Result<Option<String>> {
    let Some((agent, _)) = catch_up::sent_away(ship, tx, papers)? else { return Ok(None) };
    if tx.run("INSERT OR IGNORE INTO stranger_claims VALUES (?, ?, ?)", (&agent.did, stranger, Stored(papers)))? == 0 {
        return Ok(None);
    }
    catch_up::call_off_transfers(ship, tx, &agent.did, None)?;
    duty::change(tx, &agent.did, agents::Status::Active, agents::Status::Departing)?;
    Ok(Some(agent.name))
}

/// One that has been paired again has nothing more to ask, once its agents have left.
pub fn list(db: &Connection) -> Result<Vec<Stranger>> {
    let select =
        format!("SELECT did, ship_name, heard_at, NOT answered, {NOT_A_PEER} FROM strangers ORDER BY heard_at, did");
    let off_duty = "SELECT name FROM stranger_claims CROSS JOIN agents ON did = agent
        WHERE stranger = ? AND stranger_claims.papers IS NOT NULL AND status = 'departing' ORDER BY name";
    let mut strangers = Vec::new();
    for (did, ship_name, heard_at, awaits_us, is_unknown) in db.all::<(ShipDid, _, _, _, bool)>(&select, ())? {
        let agents: Vec<String> = db.all(off_duty, &did)?;
        if is_unknown || !agents.is_empty() {
            strangers.push(Stranger { did, ship_name, heard_at, agents, awaits_us });
        }
    }
    Ok(strangers)
}

/// Records the stranger's agents as departed, or puts them back on duty.
pub fn answer(call: &Call, tx: &mut Tx, named: &str, agents_moved: bool) -> Result<()> {
    let mut found = list(tx)?.into_iter().filter(|stranger| stranger.did == named || stranger.ship_name == named);
    let (Some(stranger), None) = (found.next(), found.next()) else {
        return Err(Error::not_found(format!(
            "{named} does not name one ship that this one has heard since its restore."
        )));
    };
    if !stranger.awaits_us {
        return Err(Error::conflict("answered", format!("A captain has answered {} already.", stranger.ship_name)));
    }
    let claims: Vec<(AgentDid, Stored<Papers>)> =
        tx.all("SELECT agent, papers FROM stranger_claims WHERE stranger = ? AND papers IS NOT NULL", &stranger.did)?;
    tx.run("UPDATE stranger_claims SET papers = NULL WHERE stranger = ?", &stranger.did)?;
    tx.run("UPDATE strangers SET answered = 1 WHERE did = ?", &stranger.did)?;
    for (agent, Stored(papers)) in claims {
        if agents_moved {
            catch_up::follow_papers(&call.ship, tx, &papers)?;
        } else if !tx.exists("SELECT 1 FROM stranger_claims WHERE agent = ? AND papers IS NOT NULL", &agent)? {
            duty::change(tx, &agent, agents::Status::Departing, agents::Status::Active)?;
        }
    }
    let verdict = if agents_moved { "accepted" } else { "rejected" };
    let deed = format!("{verdict} what {} ({}) showed from after the backup", stranger.ship_name, stranger.did);
    call.act("restore.answer", deed).change((), stranger.agents).record(tx)
}
