//! Building a share from chosen items and all that they rest on.

use std::collections::{BTreeMap, HashSet};

use quarterdeck_protocol::{
    Hash, ItemId, ShareId, ShipDid,
    item::{Attachment, Kind},
    json, limits,
    log::Checkpoint,
    share::{Disclosure, Entry, Share},
    signed,
};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};
use utoipa::ToSchema;

use super::{Logged, Message, sent};
use crate::{
    base::{Error, Result, store::Sql},
    core::{
        api::{Call, Role, checked_label},
        identity::Identity,
        log,
        peers::{self, Peer},
        post::{outbox::Work, send::Sending},
        ship::Ship,
    },
    features::{
        agents::{self, Named, addresses::Listed},
        files,
        knowledge::{
            self, Item,
            facts::{self, Key},
        },
    },
};

#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ShareRequest {
    /// `agent@peer` or a DID. A bare name reaches only this ship and trusted peers.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub recipient_id: String,
    /// In place of one. Each gets a share of its own, and is not told of the others.
    pub recipient_ids: Option<Vec<String>>,
    pub beliefs: Option<Vec<ItemId>>,
    pub events: Option<Vec<ItemId>>,
    /// For a captain. Default: the owner of the items.
    pub agent: Option<String>,
    /// Where it lands. Default: the items' own.
    pub workspace: Option<String>,
    pub scope: Option<String>,
    /// Supporting items to send as a hash alone. No rule accepts such a share.
    pub withhold: Option<Vec<ItemId>>,
    /// Lets the recipient's ship pass these items on. It never covers an item that came here without it.
    pub onward: Option<bool>,
    /// For a captain who has seen the preview's findings: counts as their release of the share.
    pub release: Option<bool>,
}

pub struct Part {
    pub item: Item,
    pub chosen: bool,
    pub disclosed: bool,
}

/// Everything that would leave, in the order of the log.
pub struct Composition {
    pub sender: Named,
    pub recipient: Listed,
    pub workspace: String,
    pub scope: String,
    pub onward: bool,
    pub parts: Vec<Part>,
    /// Those of the parts that were withheld by name.
    pub withheld: Vec<ItemId>,
    pub files: Vec<Attachment>,
}

fn too_large(what: &str) -> Error {
    let items = limits::SHARE_ITEMS;
    let bytes = limits::SHARE_BYTES;
    Error::too_large(format!(
        "{what} A share holds at most {items} items and {bytes} bytes, support included. Split it."
    ))
}

impl ShareRequest {
    /// The same request, once for each of its recipients.
    pub fn for_each_recipient(mut self) -> Result<Vec<Self>> {
        let most = limits::SHARE_RECIPIENTS;
        match self.recipient_ids.take() {
            None if self.recipient_id.is_empty() => Err(Error::invalid("`recipient_id` is missing.")),
            None => Ok(vec![self]),
            Some(_) if !self.recipient_id.is_empty() => {
                Err(Error::invalid("`recipient_ids` stands in place of `recipient_id`. Give one of the two."))
            }
            Some(all) if all.is_empty() || all.len() > most => {
                Err(Error::invalid(format!("`recipient_ids` must hold 1 to {most} addresses.")))
            }
            Some(all) => Ok(all.into_iter().map(|recipient_id| Self { recipient_id, ..self.clone() }).collect()),
        }
    }

    fn chosen(&self) -> impl Iterator<Item = (&'static str, Kind, &ItemId)> {
        let beliefs = self.beliefs.iter().flatten().map(|id| ("beliefs", Kind::Belief, id));
        beliefs.chain(self.events.iter().flatten().map(|id| ("events", Kind::Event, id)))
    }

    fn sender(&self, call: &Call, db: &Connection) -> Result<Named> {
        let (member, _, first) =
            self.chosen().next().ok_or_else(|| Error::invalid("`beliefs` and `events` are both empty."))?;
        let mut agent = self.agent.clone();
        if agent.is_none() && call.caller.role != Role::Agent {
            let owner = knowledge::find(db, first)?
                .ok_or_else(|| Error::not_found(format!("`{member}`: there is no item {first}.")))?;
            agent = Some(owner.agent_did.into());
        }
        agents::acting(&call.ship, db, &call.caller, agent.as_deref())
    }

    pub fn compose(&self, call: &Call, db: &Connection) -> Result<Composition> {
        if self.chosen().count() > limits::SHARE_ITEMS {
            return Err(too_large("`beliefs` and `events` name too many items."));
        }
        if self.release == Some(true) && call.caller.role == Role::Agent {
            return Err(Error::forbidden("`release`: only a person releases a share."));
        }
        self.compose_for(&call.ship, db, self.sender(call, db)?)
    }

    pub fn compose_for(&self, ship: &Ship, db: &Connection, sender: Named) -> Result<Composition> {
        let mut rows = Vec::new();
        for (member, kind, id) in self.chosen() {
            let row = knowledge::own(db, &sender.did, member, id)?;
            if row.kind != kind {
                return Err(Error::invalid(format!("`{member}`: {id} is not of that kind.")));
            }
            rows.push(row);
        }
        let recipient = agents::addresses::resolve(ship, db, &self.recipient_id)?;
        if recipient.did == sender.did {
            return Err(Error::invalid("`recipient_id` is the sending agent itself."));
        }
        open_peer(db, &recipient.ship, &sender)?;
        require_not_taken_back(db, &recipient, &rows)?;
        let places: HashSet<(String, String)> =
            rows.iter().map(|row| (row.workspace.clone(), row.scope.clone())).collect();
        let workspace = landing("workspace", &self.workspace, places.iter().map(|place| &place.0).collect())?;
        let scope = landing("scope", &self.scope, places.iter().map(|place| &place.1).collect())?;
        let withheld: HashSet<&ItemId> = self.withhold.iter().flatten().collect();
        if let Some(row) = rows.iter().find(|row| withheld.contains(&row.id)) {
            return Err(Error::invalid(format!("`withhold`: {} is also chosen.", row.id)));
        }
        let may_leave = |row: &knowledge::Row| {
            let in_place = places.contains(&(row.workspace.clone(), row.scope.clone()));
            // A ship vouches in a share for its sender's own items alone, so a teammate's travels as a hash.
            let is_own = row.agent_did == sender.did;
            is_own && in_place && row.status == knowledge::Status::Active && !withheld.contains(&row.id)
        };
        let parts = gather(db, rows, may_leave)?;
        let files = files::distinct(parts.iter().filter_map(|part| part.item.content.as_ref()));
        if files.len() > limits::ATTACHMENTS
            || files.iter().map(|file| file.size).sum::<u64>() > limits::SHARE_ATTACHMENT_BYTES
        {
            return Err(Error::too_large(format!(
                "A share's attachments are at most {} bytes in all. Split it.",
                limits::SHARE_ATTACHMENT_BYTES
            )));
        }
        let withheld = parts.iter().map(|part| &part.item.row.id).filter(|id| withheld.contains(id)).cloned().collect();
        Ok(Composition {
            parts,
            withheld,
            files,
            sender,
            recipient,
            workspace,
            scope,
            onward: self.onward == Some(true),
        })
    }
}

/// The peer of that DID, if it is one, provided that this agent can share with it now.
pub fn open_peer(db: &Connection, did: &ShipDid, sender: &Named) -> Result<Option<Peer>> {
    let Some(peer) = peers::find(db, did)? else { return Ok(None) };
    peer.require_open()?;
    agents::sight::require_seen(db, &peer, sender)?;
    Ok(Some(peer))
}

/// What was withdrawn from an offboarded peer would only arrive withdrawn.
fn require_not_taken_back(db: &Connection, recipient: &Listed, rows: &[knowledge::Row]) -> Result<()> {
    for row in rows {
        if !facts::about(db, &Key::TakenFrom(recipient.ship.clone(), row.id.clone()))?.is_empty() {
            let message = format!("{} was withdrawn from {} for good. Record it anew.", row.id, recipient.ship_name);
            return Err(Error::conflict("withdrawn", message));
        }
    }
    Ok(())
}

fn landing(member: &str, named: &Option<String>, own: HashSet<&String>) -> Result<String> {
    match (named, Vec::from_iter(own).as_slice()) {
        (Some(named), _) => checked_label(member, named),
        (None, [only]) => Ok((*only).clone()),
        (None, _) => {
            Err(Error::invalid(format!("`{member}` is needed, because the items do not all have the same one.")))
        }
    }
}

/// Follows support from the chosen items. What rests beneath an undisclosed item stays behind whole.
fn gather(
    db: &Connection,
    chosen: Vec<knowledge::Row>,
    may_leave: impl Fn(&knowledge::Row) -> bool,
) -> Result<Vec<Part>> {
    let mut seen = HashSet::new();
    let mut waiting: Vec<_> =
        chosen.into_iter().filter(|row| seen.insert(row.id.clone())).map(|row| (row, true)).collect();
    let mut parts = BTreeMap::new();
    let mut bytes = 0;
    while let Some((row, chosen)) = waiting.pop() {
        let disclosed = may_leave(&row);
        let mut item = row.load(db)?;
        if !disclosed {
            item.opening = None;
            item.content = None;
        }
        for support in item
            .content
            .iter()
            .flat_map(|content| &content.supported_by)
            .filter(|support| seen.insert(support.id.clone()))
        {
            waiting.push((
                knowledge::find(db, &support.id)?.ok_or_else(|| Error::damaged("a supporting item is missing"))?,
                false,
            ));
        }
        bytes += item.opening.as_ref().map_or(0, |(_, text)| text.len());
        if bytes > limits::SHARE_BYTES || seen.len() > limits::SHARE_ITEMS {
            return Err(too_large("These items and what they rest on are too much for one share."));
        }
        parts.insert(item.row.idx, Part { item, chosen, disclosed });
    }
    Ok(parts.into_values().collect())
}

impl Part {
    pub fn entry(&self) -> Entry {
        let Item { row, time, hash, .. } = &self.item;
        Entry { id: row.id.clone(), kind: row.kind, index: row.idx, time: *time, hash: *hash, chosen: self.chosen }
    }
}

/// A share that is signed and not yet stored.
pub struct Sealed {
    pub document: Value,
    pub text: String,
    pub hash: Hash,
}

impl Composition {
    /// Signs under the newest checkpoint, which covers every item that a caller can name.
    pub fn seal(&self, ship: &Ship, db: &Connection, share_id: &ShareId) -> Result<Sealed> {
        let checkpoint = log::checkpoint(db)?;
        let indexes: Vec<u64> = self.parts.iter().map(|part| part.item.row.idx).collect();
        let share = Share {
            share_id: share_id.clone(),
            source: ship.did().clone(),
            target: self.recipient.ship.clone(),
            sender: self.sender.did.clone(),
            recipient: self.recipient.did.clone(),
            workspace: self.workspace.clone(),
            scope: self.scope.clone(),
            timestamp: ship.now(),
            proof: log::tree::packed_proof(db, checkpoint.size, &indexes)?,
            anchor: crate::features::anchors::covering(db, self.newest(), checkpoint.size)?.map(|(_, anchor)| anchor),
            checkpoint: checkpoint.note,
            onward: self.onward,
            items: self.entries(),
        };
        let (document, hash) = signed::sign(&share, &Identity::of(ship).signer(db)?);
        let text = json::canonical(&document);
        if text.len() > limits::SHARE_BYTES {
            return Err(too_large("The proofs of these items are too long for one share."));
        }
        Ok(Sealed { document, text, hash })
    }

    pub fn entries(&self) -> Vec<Entry> {
        self.parts.iter().map(Part::entry).collect()
    }

    pub fn disclosed(&self) -> impl Iterator<Item = &Part> {
        self.parts.iter().filter(|part| part.disclosed)
    }

    pub fn bytes(&self) -> usize {
        self.parts.iter().filter_map(|part| part.item.opening.as_ref()).map(|(_, text)| text.len()).sum()
    }

    /// The log index of the last item, which a time stamp must cover.
    pub fn newest(&self) -> u64 {
        self.parts.last().map_or(0, |part| part.item.row.idx)
    }

    pub fn disclosures(&self) -> Result<Vec<Option<Disclosure>>> {
        self.parts.iter().map(|part| disclose(part.item.opening.clone())).collect()
    }
}

pub fn disclose(opening: Option<(quarterdeck_protocol::log::Salt, String)>) -> Result<Option<Disclosure>> {
    opening.map(|(salt, text)| Ok(Disclosure { salt, content: RawValue::from_string(text)? })).transpose()
}

pub fn load(sending: &mut Sending, work: &Work) -> Result<String> {
    let db = sending.db;
    let row = sent::get(db, &work.key_as())?;
    let (document, share, contents) =
        row.signed_share(db)?.ok_or_else(|| Error::damaged("a queued share is missing"))?;
    sending.attachments = db.all(sent::FILES, row.idx)?;
    let proof = log::tree::consistency(db, Checkpoint::read(&share.checkpoint)?.size, sending.checkpoint.size)?;
    let logged = logged(db, &row, sending.checkpoint.size)?;
    Ok(serde_json::to_string(&Message { share: document, contents, link: sending.log_link()?, proof, logged })?)
}

/// Only for a share whose sender has left.
fn logged(db: &Connection, row: &sent::Sent, log_size: u64) -> Result<Option<Logged>> {
    let moves = db.maybe("SELECT moves FROM agents WHERE did = ? AND status = 'departed'", &row.sender)?;
    let Some((moves, index)) = moves.zip(row.signed) else { return Ok(None) };
    let log::Entry { time, opening, .. } = log::entry(db, index)?;
    let path = log::tree::inclusion(db, log_size, index)?.path.iter().map(|step| step.hash).collect();
    Ok(opening.map(|(salt, _)| Logged { index, time, salt, path, moves }))
}
