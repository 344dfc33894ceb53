//! An agent's memory in transit. It is packed, checked and unpacked one piece to a commit, so memory
//! use stays flat and a restart carries on where it stopped.

use std::time::Duration;

use quarterdeck_protocol::{
    AgentDid, Code, ItemId, Refusal, counted,
    item::{Attachment, Content, Support},
    json, limits,
    transfer::{Manifest, MemoryPolicy},
    withdrawal::Cause,
};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use super::{Status, Transfer, arrival, destination};
use crate::{
    base::{
        Result,
        store::{Sql, Tx},
    },
    core::{
        identity,
        log::{self, acts::THE_SHIP},
        ship::Ship,
    },
    features::{
        agents::feed,
        files,
        knowledge::{
            self, Row,
            facts::{self, Fact, Key},
        },
        scan::items::Search,
        shares::taking_back::{agents_told::Latecomers, passed},
    },
};

const ROWS_AT_ONCE: usize = 200;
/// How soon a step whose commit failed is tried again.
const RETRY: Duration = Duration::from_millis(500);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Work {
    None,
    /// `after` is the log index of the last item packed.
    Packing {
        after: u64,
        so_far: Manifest,
    },
    Checking {
        piece: usize,
    },
    Unpacking {
        piece: usize,
        missing: usize,
    },
}

/// A line of a piece.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Line {
    Item(Box<Content>),
    /// Only memory that was packed before storage format 5 has these. The offer now says what was retracted.
    Withdrawn(ItemId),
}

impl Work {
    pub fn packing() -> Self {
        Self::Packing { after: 0, so_far: Manifest::default() }
    }
}

/// Wakes the task that packs and unpacks.
#[derive(Default)]
pub struct Wakes(tokio::sync::Notify);

pub fn wake(ship: &Ship, tx: &mut Tx) {
    let ship = ship.clone();
    tx.then_wake(move || ship.state::<Wakes>().0.notify_one());
}

pub async fn keep_working(ship: Ship) {
    loop {
        match work_once(&ship).await {
            Ok(true) => {}
            Ok(false) => ship.state::<Wakes>().0.notified().await,
            Err(error) => {
                tracing::warn!(%error, "a step of a transfer failed");
                tokio::time::sleep(RETRY).await;
            }
        }
    }
}

/// Takes one step of each transfer that can. Returns whether any could.
async fn work_once(ship: &Ship) -> Result<bool> {
    let due = ship.read(|_, db| {
        let mut due = Vec::new();
        for transfer in super::open(db)?.into_iter().filter(|transfer| transfer.work != Work::None) {
            let files =
                transfer.offer.manifest.as_ref().filter(|_| !transfer.outgoing).map(Manifest::all).unwrap_or_default();
            if identity::state(db)?.may_sign() && files::fetch::progress(db, &transfer.peer, &files)?.waiting == 0 {
                due.push(transfer.id);
            }
        }
        Ok(due)
    });
    let due = due.await?;
    for id in due.clone() {
        ship.write(move |ship, tx| step(ship, tx, super::get(tx, &id)?)).await?;
    }
    Ok(!due.is_empty())
}

fn step(ship: &Ship, tx: &mut Tx, mut transfer: Transfer) -> Result<()> {
    let manifest = transfer.offer.manifest.clone().unwrap_or_default();
    if !transfer.outgoing && files::fetch::progress(tx, &transfer.peer, &manifest.all())?.waiting > 0 {
        return Ok(());
    }
    match transfer.work.clone() {
        Work::None => return Ok(()),
        Work::Packing { after, so_far } => return pack(ship, tx, transfer, after, so_far),
        Work::Checking { piece } => match check(tx, &transfer, &manifest, piece) {
            Ok(()) if piece >= manifest.pieces.len() => return destination::promise(ship, tx, &mut transfer),
            Ok(()) => transfer.work = Work::Checking { piece: piece + 1 },
            Err(error) => return give_up(ship, tx, transfer, Status::Rejected, error.into_refusal()?.message),
        },
        Work::Unpacking { piece, missing } => {
            let Some(file) = manifest.pieces.get(piece) else {
                return arrival::finish(ship, tx, &mut transfer, missing);
            };
            let lines = read(tx, &transfer, file).map(Some).or_else(|error| error.into_refusal().map(|_| None))?;
            transfer.work = Work::Unpacking { piece: piece + 1, missing: missing + usize::from(lines.is_none()) };
            unpack(ship, tx, &transfer, lines.unwrap_or_default())?;
        }
    }
    transfer.save(ship, tx)
}

fn give_up(ship: &Ship, tx: &mut Tx, mut transfer: Transfer, status: Status, reason: String) -> Result<()> {
    transfer.note(tx, THE_SHIP, "end", format!("ended the transfer: {}", reason.trim_end_matches('.')))?;
    transfer.abandon(tx, status, Some(reason))?;
    transfer.tell(ship, tx)
}

/// The next of an agent's items in the order of the log.
pub fn rows_after(db: &Connection, agent: &AgentDid, after: u64) -> Result<Vec<Row>> {
    // A bare `items.agent` would pick an index that needs a sort for each batch.
    let select = format!(
        "{} WHERE +items.agent = (SELECT rowid FROM agents WHERE did = ?) AND idx > ? ORDER BY idx LIMIT {ROWS_AT_ONCE}",
        knowledge::SELECT
    );
    db.all(&select, (agent, after))
}

fn pack(ship: &Ship, tx: &mut Tx, mut transfer: Transfer, mut after: u64, mut so_far: Manifest) -> Result<()> {
    let destination = transfer.peer.clone();
    let mut search = Search::new(ship, tx, &destination)?;
    let mut piece = Vec::new();
    let mut more = transfer.policy() == Some(MemoryPolicy::Full);
    while more && piece.len() < limits::PIECE_BYTES {
        let rows = rows_after(tx, &transfer.agent, after)?;
        more = !rows.is_empty();
        for row in rows {
            if piece.len() >= limits::PIECE_BYTES {
                break;
            }
            after = row.idx;
            let Some(content) = travelling(tx, &transfer, row)? else { continue };
            if transfer.keeps_back(after, &search.item(after, &content)?) {
                transfer.count_as_staying(content.kind());
                continue;
            }
            add_files(tx, &content, &mut so_far.files)?;
            passed::note_packed(tx, &transfer.agent, &content.id, &destination, &transfer.id)?;
            serde_json::to_writer(&mut piece, &Line::Item(Box::new(content)))?;
            piece.push(b'\n');
        }
    }
    if !piece.is_empty() {
        so_far.pieces.push(Attachment {
            name: "memory.jsonl".into(),
            hash: files::put(tx, &transfer.id, &piece)?,
            size: piece.len() as u64,
        });
    }
    if so_far.all().len() > limits::ATTACHMENTS && !transfer.offer.departed {
        let reason =
            format!("The agent's memory needs more than {} files. Hold back some scopes.", limits::ATTACHMENTS);
        return give_up(ship, tx, transfer, Status::Cancelled, reason);
    }
    if more {
        transfer.work = Work::Packing { after, so_far };
        return transfer.save(ship, tx);
    }
    files::pass_on(tx, &transfer.agent, &transfer.id, &so_far.files)?;
    transfer.work = Work::None;
    transfer.offer.manifest = Some(so_far);
    transfer.note(tx, THE_SHIP, "packed", "packed all that travels")?;
    transfer.tell(ship, tx)
}

fn travelling(tx: &Tx, transfer: &Transfer, row: Row) -> Result<Option<Content>> {
    let goes = |row: &Row| {
        row.agent_did == transfer.agent && row.status == knowledge::Status::Active && transfer.takes(&row.scope)
    };
    let Some(mut content) = Some(row).filter(goes).map(|row| row.load(tx)).transpose()?.and_then(|item| item.content)
    else {
        return Ok(None);
    };
    // Not even the id of what stays behind leaves.
    let travels = |id: &ItemId| knowledge::find(tx, id).map(|row| row.as_ref().is_some_and(goes));
    content.map_support(|support| travels(&support.id).map(|travels| travels.then_some(support)))?;
    Ok(Some(content))
}

fn add_files(tx: &Tx, content: &Content, packed: &mut Vec<Attachment>) -> Result<()> {
    for file in &content.attachments {
        if packed.iter().all(|packed| packed.hash != file.hash) && files::held(tx, &content.agent, file.hash)?.is_some()
        {
            packed.push(file.clone());
        }
    }
    Ok(())
}

fn read(tx: &Tx, transfer: &Transfer, piece: &Attachment) -> Result<Vec<Line>> {
    let (blob, _) = files::held(tx, &transfer.id, piece.hash)?.ok_or_else(unfetched)?;
    let mut bytes = Vec::new();
    files::each_chunk(tx, blob, |chunk| bytes.extend_from_slice(chunk))?;
    let parse = |text: &[u8]| -> Result<Line, Refusal> {
        json::screen(text, limits::DATA_DEPTH + 2)?;
        let line = serde_json::from_slice(text)?;
        if let Line::Item(content) = &line {
            content.check().map_err(|why| Code::Malformed.because(format!("A memory is malformed: {why}")))?;
            Code::Malformed.unless(
                content.agent == transfer.agent && text.len() < 2 * limits::ITEM_BYTES,
                "A memory is another agent's, or too large.",
            )?;
        }
        Ok(line)
    };
    Ok(bytes.split(|&byte| byte == b'\n').filter(|text| !text.is_empty()).map(parse).collect::<Result<_, _>>()?)
}

fn unfetched() -> Refusal {
    Code::BadProof.because("Part of the memory could not be fetched, or is not what its hash says.")
}

fn check(tx: &Tx, transfer: &Transfer, manifest: &Manifest, piece: usize) -> Result<()> {
    let Some(file) = manifest.pieces.get(piece) else {
        return if files::fetch::progress(tx, &transfer.peer, &manifest.all())?.failed > 0 {
            Err(unfetched().into())
        } else {
            Ok(())
        };
    };
    for line in read(tx, transfer, file)? {
        if let Line::Item(content) = line {
            let is_free = knowledge::find(tx, &content.id)?.is_none_or(|row| row.agent_did == transfer.agent);
            Code::IdTaken.unless(is_free, "A memory has the id of another agent's item.")?;
        }
    }
    Ok(())
}

fn unpack(ship: &Ship, tx: &mut Tx, transfer: &Transfer, lines: Vec<Line>) -> Result<()> {
    let mut latecomers = Latecomers::default();
    let mut retracted = Vec::new();
    let mut erased = Vec::new();
    for line in lines {
        match line {
            Line::Withdrawn(id) => retracted.push((id, Cause::Retracted)),
            // Items keep their ids. One that is here from an earlier stay is left as it is.
            Line::Item(content) if knowledge::find(tx, &content.id)?.is_some() => {}
            Line::Item(content) => match fact_against(tx, transfer, &content)? {
                Some(fact) if fact.status() == knowledge::Status::Erased => erased.push(content.id),
                Some(fact) => {
                    let mut row = store(tx, transfer, *content).and_then(|index| knowledge::at(tx, index))?;
                    latecomers.withdraw(tx, &mut row, fact)?;
                }
                None => drop(store(tx, transfer, *content)?),
            },
        }
    }
    if !erased.is_empty() {
        let message =
            format!("{} of your memory had been erased on this ship, and stayed out.", counted(erased.len(), "item"));
        erased.truncate(limits::IDS_IN_FEED_ENTRY);
        feed::tell(tx, &transfer.agent, "erased", message, serde_json::json!({"items": erased}))?;
    }
    latecomers.tell(tx)?;
    arrival::hear_retractions(ship, tx, transfer, &retracted)
}

/// The origin that an item claims can only count against it.
fn fact_against(db: &Connection, transfer: &Transfer, content: &Content) -> Result<Option<Fact>> {
    let id = &content.id;
    let mut keys = vec![
        Key::Held(id.clone()),
        Key::Moved(transfer.peer.clone(), id.clone()),
        Key::Authored(transfer.agent.clone(), id.clone()),
    ];
    if let Some(hop) = content.origin.first() {
        keys.extend([Key::Gift(hop.source_ship.clone(), hop.original_hash), Key::of_hop(hop)]);
    }
    facts::against(db, &keys, &content.origin)
}

fn store(tx: &mut Tx, transfer: &Transfer, mut content: Content) -> Result<u64> {
    let local = |row: Row| log::entry(tx, row.idx).map(|entry| Support { id: row.id, hash: entry.hash });
    content.map_support(|support| {
        knowledge::find(tx, &support.id)?.filter(|row| row.agent_did == transfer.agent).map(local).transpose()
    })?;
    files::pass_on(tx, &transfer.id, &transfer.agent, &content.attachments)?;
    let (index, _) = knowledge::insert(tx, &content, &json::canonical(&content))?;
    knowledge::note_brought(tx, index, &transfer.peer).map(|()| index)
}
