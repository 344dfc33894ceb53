//! A share: chosen items, what they rest on, and the proofs that the sender logged them.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};

use crate::{
    AgentDid, Code, Hash, ItemId, Refusal, ShareId, ShipDid, Time,
    identity::History,
    item::{self, Content, Kind},
    json, limits,
    log::{self, Checkpoint, Salt, merkle::Revealed},
    signed::{self, Signed, Statement},
};

/// What the sending ship signs. It holds hashes, never content.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Share {
    pub share_id: ShareId,
    pub source: ShipDid,
    pub target: ShipDid,
    pub sender: AgentDid,
    pub recipient: AgentDid,
    pub workspace: String,
    pub scope: String,
    pub timestamp: Time,
    pub checkpoint: String,
    /// In the order of the sender's log, so support comes before what rests on it.
    pub items: Vec<Entry>,
    /// One packed inclusion proof for all items.
    pub proof: Vec<Hash>,
    /// The earliest time stamp that covers them all, if there is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub anchor: Option<log::anchor::Anchor>,
    /// Lets the recipient's ship pass its items on. It is a request to an honest ship, not a lock.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub onward: bool,
}

impl Statement for Share {
    const TYPE: &'static str = "quarterdeck.share.v1";
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub id: ItemId,
    pub kind: Kind,
    pub index: u64,
    pub time: Time,
    pub hash: Hash,
    /// False for an item that travels only as support.
    pub chosen: bool,
}

/// An item's canonical content, and the salt under which it has its hash.
#[derive(Debug, Serialize, Deserialize)]
pub struct Disclosure {
    pub salt: Salt,
    pub content: Box<RawValue>,
}

/// A share with the outcome of each check that needs nothing but the sender's key history. Any may have failed.
pub struct Examined {
    pub signed: Signed<Share>,
    pub checkpoint: Checkpoint,
    /// By entry. Content that does not match its hash is not kept.
    pub contents: Vec<Option<Content>>,
    pub signature: Result<(), Refusal>,
    pub proofs: Result<(), Refusal>,
    /// How many supporting items came as a hash alone, or were withheld on an earlier hop.
    pub reasoning: Result<usize, Refusal>,
}

impl Entry {
    pub fn leaf(&self) -> Hash {
        log::leaf(self.kind.name(), self.time, self.hash)
    }

    fn open(&self, disclosure: &Disclosure, sender: &AgentDid) -> Result<Content, Refusal> {
        let text = disclosure.content.get();
        let wrong = |why: &str| Code::BadProof.because(format!("{}: {why}", self.id));
        // An item that was accepted and passed on has grown by its origin.
        if text.len() > 2 * limits::ITEM_BYTES || disclosure.salt.hash(text) != self.hash {
            return Err(wrong("the content is not what the sender logged."));
        }
        json::screen(text.as_bytes(), limits::DATA_DEPTH + 1)?;
        let content: Content = serde_json::from_str(text)?;
        content.check().map_err(|why| wrong(&why))?;
        if content.id != self.id || content.kind() != self.kind || content.agent != sender {
            return Err(wrong("the content belongs to another item or agent."));
        }
        Ok(content)
    }
}

impl Share {
    pub fn revealed(&self, size: u64) -> Result<Revealed, Refusal> {
        let leaves: Vec<_> = self.items.iter().map(|entry| (entry.index, entry.leaf())).collect();
        Revealed::new(size, &leaves, &self.proof)
    }

    fn check_shape(&self) -> Result<(), Refusal> {
        Code::TooLarge.unless(self.items.len() <= limits::SHARE_ITEMS, "The share holds too many items.")?;
        let mut ids = HashSet::new();
        let sound = item::is_id(&self.share_id, "share_")
            && item::is_label(&self.workspace)
            && item::is_label(&self.scope)
            && self.items.iter().any(|entry| entry.chosen)
            && self.items.iter().all(|entry| item::is_id(&entry.id, entry.kind.id_prefix()) && ids.insert(&entry.id));
        Code::Malformed.unless(sound, "The share has a bad id, workspace or scope, or no chosen item.")
    }

    /// All support must be accounted for, and nothing may ride along that nothing rests on.
    fn check_reasoning(&self, contents: &[Option<Content>]) -> Result<usize, Refusal> {
        let wrong = |id: &str, why: &str| Err(Code::BadProof.because(format!("{id}: {why}")));
        let mut earlier: HashMap<&str, Hash> = HashMap::new();
        let mut cited = HashSet::new();
        for (entry, content) in self.items.iter().zip(contents) {
            if entry.chosen && content.is_none() {
                return wrong(&entry.id, "the item was chosen, but its content is missing.");
            }
            for support in content.iter().flat_map(|content| &content.supported_by) {
                if earlier.get(&*support.id) != Some(&support.hash) {
                    return wrong(&entry.id, "it rests on an item that the share does not account for.");
                }
                cited.insert(&support.id);
            }
            earlier.insert(&entry.id, entry.hash);
        }
        match self.items.iter().find(|entry| !entry.chosen && !cited.contains(&entry.id)) {
            Some(stray) => wrong(&stray.id, "it was not chosen, and nothing rests on it."),
            None => Ok(contents
                .iter()
                .map(|content| content.as_ref().map_or(1, |content| content.support_withheld.into()))
                .sum()),
        }
    }
}

/// Refuses what is no share at all. Anything else gets a verdict for each check.
pub fn examine(document: Value, disclosures: &[Option<Disclosure>], sender: &History) -> Result<Examined, Refusal> {
    let (signed, bytes) = signed::read::<Share>(document)?;
    let share = &signed.statement;
    share.check_shape()?;
    Code::Misaddressed.unless(share.source == sender.did(), "The share names another ship as its source.")?;
    Code::Malformed
        .unless(disclosures.len() == share.items.len(), "The share's contents do not line up with its items.")?;
    let checkpoint = Checkpoint::read(&share.checkpoint)?;

    let mut proofs = checkpoint.signer(sender).and_then(|_| share.revealed(checkpoint.size)).and_then(|revealed| {
        Code::BadProof.unless(revealed.root() == checkpoint.root, "The inclusion proofs do not lead to the checkpoint.")
    });
    let mut contents = Vec::with_capacity(disclosures.len());
    for (entry, disclosure) in share.items.iter().zip(disclosures) {
        let content = disclosure.as_ref().map(|disclosure| entry.open(disclosure, &share.sender)).transpose();
        contents.push(content.unwrap_or_else(|refusal| {
            proofs = proofs.clone().and(Err(refusal));
            None
        }));
    }
    let signature = signed.check(&bytes, sender);
    let reasoning = share.check_reasoning(&contents);
    Ok(Examined { signed, checkpoint, contents, signature, proofs, reasoning })
}
