//! A ship's signed statement of how far its log and its ledger reach.

use base64::prelude::*;

use super::{
    merkle::Tree,
    note::{self, Note},
};
use crate::{
    Code, Hash, Refusal, Verified,
    identity::{History, Key, Signer, ledger::Tip},
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkpoint {
    pub origin: String,
    pub size: u64,
    pub root: Hash,
    pub ledger: Tip,
    /// The signed note, as received.
    pub note: String,
}

impl Checkpoint {
    /// Signs a C2SP checkpoint whose one extension line gives the ledger's tip.
    pub fn sign(origin: &str, tree: Tree, ledger: Tip, signer: &Signer) -> Self {
        let root = BASE64_STANDARD.encode(tree.root.0);
        let tip = BASE64_STANDARD.encode(ledger.hash.0);
        let text = format!("{origin}\n{}\n{root}\nledger {} {tip}\n", tree.size, ledger.length);
        Self {
            origin: origin.into(),
            size: tree.size,
            root: tree.root,
            ledger,
            note: note::sign(&text, origin, signer),
        }
    }

    /// Reads a note without checking its signature.
    pub fn read(note: &str) -> Result<Self, Refusal> {
        let hash = |text: &str| Some(Hash(BASE64_STANDARD.decode(text).ok()?.try_into().ok()?));
        let count = |text: &str| text.parse().ok().filter(|count| (1..1 << 53).contains(count));
        let mut lines = Note::parse(note)?.text.lines();
        let mut parsed = || {
            let origin = lines.next()?.into();
            let size = count(lines.next()?)?;
            let root = hash(lines.next()?)?;
            let (length, tip) = lines.next()?.strip_prefix("ledger ")?.split_once(' ')?;
            Some(Self {
                origin,
                size,
                root,
                ledger: Tip { length: count(length)?, hash: hash(tip)? },
                note: note.into(),
            })
        };
        parsed().ok_or_else(|| Code::Malformed.because("This is not a checkpoint."))
    }

    pub fn verify(note: &str, ship: &History) -> Result<Verified<Self>, Refusal> {
        let checkpoint = Self::read(note)?;
        checkpoint.signer(ship)?;
        Ok(Verified(checkpoint))
    }

    /// The key whose signature the note bears. A key signs only under its own origin line.
    pub fn signer<'h>(&self, ship: &'h History) -> Result<&'h Key, Refusal> {
        let note = Note::parse(&self.note)?;
        let signed = |key: &Key| key.notes.holds_or(&self.note, || note.is_signed_by(&self.origin, &key.public));
        let key = ship.every_key().find(|key| key.origin == self.origin && signed(key));
        key.ok_or_else(|| Code::BadSignature.because("The checkpoint is not signed by this ship."))
    }

    pub fn tree(&self) -> Tree {
        Tree { size: self.size, root: self.root }
    }
}
