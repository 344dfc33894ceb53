//! Keeping each peer's log and ours in step: the checkpoint held on each side.

use quarterdeck_protocol::{
    Hash, ShipDid, Time, Verified,
    identity::History,
    limits,
    log::{
        Checkpoint,
        continuity::{Continuity, Extension, Link},
        witness::Ended,
    },
};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Peer;
use crate::{
    base::{
        Result,
        store::{Sql, Stored, Tx},
    },
    core::log::{
        self,
        acts::{Act, THE_SHIP},
    },
};

/// Two signed statements that cannot both be true.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Conflict {
    pub found_at: Time,
    /// The checkpoint that we held.
    pub held: String,
    /// The checkpoint that contradicts it.
    pub offered: String,
    /// The root that `offered` proves for the size of `held`.
    pub implied_root: Hash,
    pub proof: Vec<Hash>,
}

/// Our newest checkpoint, proved from the size that a peer is believed to hold.
pub fn link(db: &Connection, newest: &Checkpoint, believed: Option<u64>) -> Result<Link> {
    let (from, proof) = match believed.filter(|&size| size < newest.size) {
        Some(size) => (log::tree::at(db, size)?, log::tree::consistency(db, size, newest.size)?),
        None => (newest.tree(), Vec::new()),
    };
    Ok(Link { checkpoint: newest.note.clone(), from, proof })
}

pub fn held(db: &Connection, did: &ShipDid) -> Result<Option<Checkpoint>> {
    let note: Option<String> = db.maybe("SELECT checkpoint FROM peers WHERE did = ?", did)?.flatten();
    Ok(note.and_then(|note| Checkpoint::read(&note).ok()))
}

/// What we held of a peer before its last recoveries, newest first: as many as a witness lists, and one more.
pub fn held_earlier(db: &Connection, did: &ShipDid) -> Result<Vec<Ended>> {
    let select = "SELECT note, until FROM earlier_checkpoints WHERE peer = ? ORDER BY id DESC LIMIT ?";
    let rows: Vec<(String, Time)> = db.all(select, (did, limits::EARLIER_LOGS_WITNESSED + 1))?;
    let ended = |(note, until): (String, Time)| Some(Ended { head: (&Checkpoint::read(&note).ok()?).into(), until });
    Ok(rows.into_iter().filter_map(ended).collect())
}

/// Moves the held checkpoint forward, or puts the peer in conflict.
pub fn advance(tx: &mut Tx, peer: &Peer, extension: &Verified<Extension>) -> Result<Continuity> {
    let held = held(tx, &peer.did)?;
    let verdict = extension.continues(held.as_ref());
    match (&verdict, held) {
        (Continuity::Contradicts, Some(held)) => {
            let implied = if extension.to.size == held.size { extension.to.tree() } else { extension.from };
            let offered = extension.to.note.clone();
            let proof = extension.proof.clone();
            let conflict = Conflict { found_at: tx.now, held: held.note, offered, implied_root: implied.root, proof };
            if tx.run(
                "UPDATE peers SET conflict = ? WHERE did = ? AND conflict IS NULL",
                (Stored(&conflict), &peer.did),
            )? > 0
            {
                let deed = format!("found that {} has signed two logs that disagree", peer.name);
                Act::new(THE_SHIP, "peer.conflict", deed).change((), conflict).record(tx)?;
            }
        }
        (Continuity::Continues, held) if held.as_ref() != Some(&extension.to) => {
            tx.run("UPDATE peers SET checkpoint = ? WHERE did = ?", (&extension.to.note, &peer.did))?;
        }
        _ => {}
    }
    Ok(verdict)
}

/// What a peer's copy of our own checkpoint tells us.
pub enum Shown {
    /// How much of our present log it holds, if any.
    Holds(Option<u64>),
    /// We signed it since our last recovery, and it is not in our log.
    Lacking,
}

pub fn judge_shown(db: &Connection, ours: &History, note: Option<&str>) -> Result<Shown> {
    let shown = note.and_then(|note| Checkpoint::read(note).ok());
    let Some(shown) = shown.filter(|shown| shown.origin == ours.current().origin) else {
        return Ok(Shown::Holds(None));
    };
    if log::begins_with(db, &shown)? {
        return Ok(Shown::Holds(Some(shown.size)));
    }
    Ok(if shown.signer(ours).is_ok() { Shown::Lacking } else { Shown::Holds(None) })
}

/// Notes how much of our log a peer holds.
pub fn note_held_size(tx: &Tx, did: &ShipDid, size: Option<u64>) -> Result<()> {
    tx.run("UPDATE peers SET holds_size = ? WHERE did = ?", (size, did)).map(drop)
}

/// After our own recovery, peers start comparing our log afresh.
pub fn forget_held_sizes(tx: &Tx) -> Result<()> {
    tx.run("UPDATE peers SET holds_size = NULL", ()).map(drop)
}

/// After a peer's recovery its log starts afresh, which also ends any conflict.
pub fn start_afresh(tx: &Tx, did: &ShipDid) -> Result<()> {
    let keep = "INSERT INTO earlier_checkpoints (peer, note, until) SELECT did, checkpoint, ? FROM peers WHERE did = ? AND checkpoint IS NOT NULL";
    tx.run(keep, (tx.now, did))?;
    let update = "UPDATE peers SET conflict = NULL, checkpoint = NULL,
        checkpoint_before_recovery = coalesce(checkpoint, checkpoint_before_recovery) WHERE did = ?";
    tx.run(update, did).map(drop)
}
