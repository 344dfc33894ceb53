//! Fetching files from a peer chunk by chunk, so that a broken link costs one chunk.

use base64::prelude::*;
use quarterdeck_protocol::{Code, Hash, Refusal, ShareId, ShipDid, item::Attachment, limits};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::State;
use crate::{
    base::{
        Result,
        store::{Sql, Tx},
    },
    core::{
        feature::Part,
        peers::Peer,
        post::{Answer, Apply, Arrival, Class, Topic, outbox},
        ship::Ship,
    },
};

pub const CHUNK: Topic = Topic::new("file.chunk", Class::Work, serve).answered(answered);
/// Files fetched from one peer at a time.
const AT_ONCE: usize = 8;

#[derive(Serialize, Deserialize)]
struct Request {
    hash: Hash,
    start: u64,
}

#[derive(Deserialize)]
struct Fetched {
    id: i64,
    size: u64,
    received: u64,
    state: State,
}

/// Hears that a file has come whole, or never will.
pub struct FetchEnded(pub fn(&Ship, &mut Tx));

impl Part for FetchEnded {}

/// How far the fetching of some files has come.
#[derive(Default)]
pub struct Progress {
    pub bytes: u64,
    pub waiting: usize,
    /// Files that the peer would not send, or that did not match their hash.
    pub failed: usize,
}

fn find(db: &rusqlite::Connection, peer: &ShipDid, hash: Hash) -> Result<Option<Fetched>> {
    db.maybe("SELECT id, size, received, state FROM blobs WHERE hash = ? AND source = ?", (hash, peer))
}

pub fn progress(db: &rusqlite::Connection, peer: &ShipDid, files: &[Attachment]) -> Result<Progress> {
    let mut progress = Progress::default();
    for file in files {
        match find(db, peer, file.hash)? {
            Some(blob) if blob.state == State::Failed || blob.size != file.size => progress.failed += 1,
            Some(blob) => {
                (progress.bytes, progress.waiting) =
                    (progress.bytes + blob.received, progress.waiting + usize::from(blob.state != State::Whole))
            }
            None => progress.waiting += 1,
        }
    }
    Ok(progress)
}

/// A file that could not be had for one share or transfer may well be there for the next.
fn forget_others_failures(tx: &Tx, peer: &ShipDid, asker: &str, files: &[Attachment]) -> Result<()> {
    let again = "UPDATE blobs SET state = 'wanted', received = 0, size = ?4, wanted_by = ?1
        WHERE hash = ?2 AND source = ?3 AND state = 'failed' AND wanted_by IS NOT ?1";
    for file in files {
        if tx.run(again, (asker, file.hash, peer, file.size))? > 0 {
            find(tx, peer, file.hash)?.map(|blob| drop_chunks(tx, blob.id)).transpose()?;
        }
    }
    Ok(())
}

fn drop_chunks(tx: &Tx, blob: i64) -> Result<()> {
    tx.run("DELETE FROM blob_chunks WHERE blob = ?", blob).map(drop)
}

/// Starts on those of the files that this peer has not sent before. Returns the id of each.
fn start(ship: &Ship, tx: &mut Tx, peer: &ShipDid, asker: &str, files: &[Attachment]) -> Result<Vec<i64>> {
    let mut blobs = Vec::new();
    for file in files {
        blobs.push(match find(tx, peer, file.hash)? {
            Some(blob) => blob.id,
            None => {
                let blob = super::begin(tx, peer, file.hash, file.size, State::Wanted)?;
                tx.run("UPDATE blobs SET wanted_by = ? WHERE id = ?", (asker, blob)).map(|_| blob)?
            }
        });
    }
    ask(ship, tx, peer).map(|()| blobs)
}

/// Fetches what is missing of the files, and gives the holder a claim on all.
pub fn want(ship: &Ship, tx: &mut Tx, peer: &ShipDid, holder: &str, files: &[Attachment]) -> Result<()> {
    forget_others_failures(tx, peer, holder, files)?;
    let blobs = start(ship, tx, peer, holder, files)?;
    files.iter().zip(blobs).try_for_each(|(file, blob)| super::grant(tx, holder, file.hash, blob))
}

/// Whether a share's files are all here. If they are, the share gets its claim on them.
pub fn for_share(ship: &Ship, tx: &mut Tx, peer: &ShipDid, share_id: &ShareId, files: &[Attachment]) -> Result<bool> {
    if files.is_empty() {
        return Ok(true);
    }
    forget_others_failures(tx, peer, share_id, files)?;
    let progress = progress(tx, peer, files)?;
    Code::BadProof.unless(progress.failed == 0, "An attachment could not be fetched, or is not what its hash says.")?;
    let unclaimed = "SELECT coalesce(sum(size), 0) FROM blobs WHERE source = ? AND NOT EXISTS (SELECT 1 FROM blob_access WHERE blob = id)";
    if progress.waiting == 0 {
        want(ship, tx, peer, share_id, files)?;
    } else if tx.one::<u64>(unclaimed, peer)? < limits::PENDING_BYTES_PER_PEER {
        start(ship, tx, peer, share_id, files)?;
    }
    Ok(progress.waiting == 0)
}

fn ask(ship: &Ship, tx: &mut Tx, peer: &ShipDid) -> Result<()> {
    let next: Vec<(Hash, u64)> = tx.all(
        "SELECT hash, received FROM blobs WHERE source = ? AND state = 'wanted' ORDER BY id LIMIT ?",
        (peer, AT_ONCE),
    )?;
    for (hash, start) in next {
        if !tx.exists("SELECT 1 FROM outbox WHERE peer = ? AND topic = ? AND key = ?", (peer, CHUNK.name, hash))? {
            outbox::post(ship, tx, peer, &CHUNK, &hash.to_string(), &Request { hash, start })?;
        }
    }
    Ok(())
}

fn serve(arrival: &Arrival) -> Result<Apply> {
    let Request { hash, start } = arrival.body()?;
    let db = arrival.db;
    let peer = arrival.history.did();
    let through_transfer =
        "SELECT blob FROM transfers JOIN blob_access ON holder = id WHERE peer = ? AND outgoing AND hash = ?";
    let blob = super::held(db, peer, hash)?
        .map_or_else(|| db.maybe(through_transfer, (peer, hash)), |(blob, _)| Ok(Some(blob)))?;
    let blob = blob.ok_or_else(|| Code::NotAllowed.because("That file was not offered to this ship, or is gone."))?;
    let answer = Answer::done(&BASE64_STANDARD.encode(super::chunk(db, blob, start)?.unwrap_or_default()));
    Ok(Box::new(move |_, _, _| Ok(answer)))
}

fn answered(ship: &Ship, tx: &mut Tx, peer: &Peer, work: &outbox::Work, answer: Result<Value, Refusal>) -> Result<()> {
    let Request { hash, start } = work.parsed()?;
    if let Some(blob) = find(tx, &peer.did, hash)?.filter(|blob| blob.state == State::Wanted && blob.received == start)
    {
        let expected = (blob.size - start).min(limits::CHUNK_BYTES as u64);
        let data = answer
            .ok()
            .and_then(|text| BASE64_STANDARD.decode(text.as_str()?).ok())
            .filter(|data| data.len() as u64 == expected);
        data.as_deref().filter(|data| !data.is_empty()).map(|data| super::append(tx, blob.id, data)).transpose()?;
        if data.is_none() || start + expected == blob.size {
            let mut hasher = Sha256::new();
            super::each_chunk(tx, blob.id, |chunk| hasher.update(chunk))?;
            let is_whole = data.is_some() && Hash(hasher.finalize().into()) == hash;
            tx.run("UPDATE blobs SET state = iif(?, 'whole', 'failed') WHERE id = ?", (is_whole, blob.id))?;
            if !is_whole {
                drop_chunks(tx, blob.id)?;
            }
            ship.features.all::<FetchEnded>().for_each(|ended| ended.0(ship, tx));
        }
    }
    ask(ship, tx, &peer.did)
}
