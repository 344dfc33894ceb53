//! A share's parts as the API shows them, on either side.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use quarterdeck_protocol::{
    Hash, ItemId, ShareId, Time,
    item::{Content, Hop, Kind},
    log::{Checkpoint, merkle::Proof},
    part::Positions,
    scan,
    share::{Disclosure, Entry, Share},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use crate::{
    base::Result,
    features::knowledge::{view::Said, withdrawals::Withdrawn},
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Extent {
    /// Shows at most this many items and proofs, those with findings and the chosen ones first. Default: all.
    pub limit: Option<usize>,
}

#[derive(Serialize, ToSchema)]
pub struct SharedItem {
    pub id: ItemId,
    pub kind: Kind,
    /// False for an item that travels only as support.
    pub chosen: bool,
    /// It travels as a hash alone, or has been erased here.
    pub withheld: bool,
    /// The receiving ship has accepted the share without it, or the first of two approvers there has.
    pub left_out: bool,
    /// In a received share: what the scan found in it on arrival.
    pub finding_kinds: BTreeSet<scan::Kind>,
    pub hash: Hash,
    pub time: Time,
    #[serde(flatten)]
    pub said: Said,
    /// Its id on this ship, once accepted.
    pub local_id: Option<ItemId>,
    /// Its newest withdrawal, by its sender or on this ship.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub withdrawal: Option<Withdrawn>,
    /// Where the sender says that it got this, newest hop first. Nothing here was checked.
    pub claimed_origin: Vec<Hop>,
}

impl SharedItem {
    pub fn new(entry: &Entry, mut content: Option<Content>) -> Self {
        Self {
            id: entry.id.clone(),
            kind: entry.kind,
            chosen: entry.chosen,
            withheld: content.is_none(),
            left_out: false,
            finding_kinds: BTreeSet::new(),
            hash: entry.hash,
            time: entry.time,
            claimed_origin: content.as_mut().map(|content| std::mem::take(&mut content.origin)).unwrap_or_default(),
            said: content.map(Said::from).unwrap_or_default(),
            local_id: None,
            withdrawal: None,
        }
    }

    pub fn disclosed(entry: &Entry, disclosure: Option<&Disclosure>) -> Result<Self> {
        Ok(Self::new(entry, disclosure.map(|disclosure| serde_json::from_str(disclosure.content.get())).transpose()?))
    }
}

/// The position of the item that stands for a share: its first chosen belief, or else event.
pub fn lead(items: &[Entry]) -> usize {
    lead_without(items, &Positions::default())
}

pub fn lead_without(items: &[Entry], left_out: &Positions) -> usize {
    let first =
        |kind| (0..items.len()).find(|&at| items[at].chosen && items[at].kind == kind && !left_out.contains(at));
    first(Kind::Belief).or(first(Kind::Event)).unwrap_or(0)
}

impl Extent {
    /// The positions to show, in order.
    pub fn positions(&self, items: &[Entry]) -> Vec<usize> {
        self.positions_with(items, &HashSet::new())
    }

    /// The same, where a reviewer must see the flagged items before all others.
    pub fn positions_with(&self, items: &[Entry], flagged: &HashSet<ItemId>) -> Vec<usize> {
        let mut positions: Vec<usize> = (0..items.len()).collect();
        positions.sort_by_key(|&position| (!flagged.contains(&items[position].id), !items[position].chosen));
        positions.truncate(self.limit.unwrap_or(usize::MAX));
        positions.sort_unstable();
        positions
    }
}

#[derive(Serialize, ToSchema)]
pub struct Payload {
    pub beliefs: Vec<ItemId>,
    pub events: Vec<ItemId>,
}

/// A share in XMDB's shape.
#[derive(Serialize, ToSchema)]
#[schema(as = Share)]
pub struct ShareView {
    pub share_id: ShareId,
    pub sender_id: String,
    pub recipient_id: String,
    /// The chosen items.
    pub payload: Payload,
    /// By item id, support included.
    pub proofs: BTreeMap<ItemId, Proof>,
    pub timestamp: Time,
    pub signature: String,
    pub key_id: String,
    pub checkpoint: String,
    /// The hash of the signed bytes, which is the same on both ships.
    pub hash: Hash,
}

impl ShareView {
    pub fn new(
        document: &Value,
        share: &Share,
        hash: Hash,
        (sender_id, recipient_id): (String, String),
        positions: &[usize],
    ) -> Self {
        let shown = || positions.iter().map(|&position| &share.items[position]);
        let chosen =
            |kind| shown().filter(|entry| entry.chosen && entry.kind == kind).map(|entry| entry.id.clone()).collect();
        let revealed = Checkpoint::read(&share.checkpoint).and_then(|checkpoint| share.revealed(checkpoint.size)).ok();
        let member = |name: &str| document[name].as_str().unwrap_or_default().to_owned();
        Self {
            share_id: share.share_id.clone(),
            sender_id,
            recipient_id,
            payload: Payload { beliefs: chosen(Kind::Belief), events: chosen(Kind::Event) },
            proofs: shown()
                .filter_map(|entry| Some((entry.id.clone(), revealed.as_ref()?.proof(entry.index)?)))
                .collect(),
            timestamp: share.timestamp,
            signature: member("signature"),
            key_id: member("key_id"),
            checkpoint: share.checkpoint.clone(),
            hash,
        }
    }
}
