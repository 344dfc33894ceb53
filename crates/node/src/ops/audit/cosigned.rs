//! What an evidence file holds of the peers that the captain has chosen to show as witnesses.

use quarterdeck_protocol::{
    Hash,
    evidence::{Cosigned, Record},
    log::{Checkpoint, note, witness::Head},
};
use rusqlite::Connection;

use crate::{
    base::Result,
    core::{
        identity::Identity,
        log,
        peers::{self, continuity},
        settings::Setting,
        ship::Ship,
        witnesses::{self, Witnessed},
    },
    features::witnesses::Shown,
};

/// That the log of `size` entries begins with this head, if it does.
fn proof(db: &Connection, head: &Head, size: u64) -> Result<Option<Vec<Hash>>> {
    let is_kept = (1..=size).contains(&head.size) && log::tree::at(db, head.size)? == head.tree();
    is_kept.then(|| log::tree::consistency(db, head.size, size)).transpose()
}

fn cosigned(ship: &Ship, db: &Connection, witnessed: Witnessed, size: u64) -> Result<Record> {
    let Witnessed { peer, head, cosignature, .. } = witnessed;
    let earlier = cosignature.earlier.iter().flat_map(|earlier| &earlier.heads);
    Ok(Record::Cosigned(Box::new(Cosigned {
        name: peers::name_of(ship, db, &peer)?,
        note: note::sign(&head.text(), &head.origin, &Identity::of(ship).signer(db)?) + &cosignature.line,
        proof: proof(db, &head, size)?.unwrap_or_default(),
        earlier_proofs: earlier.map(|ended| proof(db, &ended.head, size)).collect::<Result<_>>()?,
        key: cosignature.key,
        earlier: cosignature.earlier,
    })))
}

/// Their cosignatures of our log, then the checkpoints that we hold of theirs.
pub fn records(ship: &Ship, db: &Connection, newest: &Checkpoint) -> Result<Vec<Record>> {
    let Shown(shown) = Shown::load(db)?;
    let mut records = Vec::new();
    for witnessed in witnesses::of_our_log(ship, db)?.into_iter().filter(|word| shown.contains(&word.peer)) {
        records.push(cosigned(ship, db, witnessed, newest.size)?);
    }
    for peer in &shown {
        records.extend(continuity::held(db, peer)?.map(|held| Record::Held(held.note)));
    }
    Ok(records)
}
