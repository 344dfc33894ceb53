//! C2SP signed notes with Ed25519 signatures.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, PoisonError},
};

use base64::prelude::*;

use crate::{
    Code, Hash, Refusal,
    identity::{
        Signer,
        keys::{self, VerifyingKey},
    },
    limits,
};

pub struct Note<'a> {
    /// The signed text, with its last newline.
    pub text: &'a str,
    /// Each signer's name, with its key id and signature.
    signatures: Vec<(&'a str, Vec<u8>)>,
}

/// The hashes of the last notes that one key was found to have signed. A run of shares brings the same two
/// checkpoints again and again.
#[derive(Clone, Debug, Default)]
pub(crate) struct SignedNotes(Arc<Mutex<VecDeque<Hash>>>);

impl SignedNotes {
    const KEPT: usize = 16;

    pub(crate) fn holds_or(&self, note: &str, verify: impl FnOnce() -> bool) -> bool {
        let hash = Hash::of(note);
        let held = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if held().contains(&hash) {
            return true;
        }
        let is_signed = verify();
        if is_signed {
            let mut held = held();
            held.push_front(hash);
            held.truncate(Self::KEPT);
        }
        is_signed
    }
}

/// The signature type of a log's own key.
pub(super) const ED25519: u8 = 0x01;

pub(super) fn key_id(name: &str, kind: u8, key: &VerifyingKey) -> Vec<u8> {
    Hash::of_parts(&[name.as_bytes(), &[b'\n', kind], key.as_bytes()]).0[..4].to_vec()
}

/// A public key as `name+id+key`.
pub(super) fn verifier_key(name: &str, kind: u8, key: &VerifyingKey) -> String {
    let typed = BASE64_STANDARD.encode([&[kind][..], key.as_bytes()].concat());
    format!("{name}+{}+{typed}", hex::encode(key_id(name, kind, key)))
}

pub(super) fn signature_line(name: &str, bytes: &[u8]) -> String {
    format!("\u{2014} {name} {}\n", BASE64_STANDARD.encode(bytes))
}

pub fn sign(text: &str, name: &str, signer: &Signer) -> String {
    let id = key_id(name, ED25519, &signer.key().verifying_key());
    format!("{text}\n{}", signature_line(name, &[id, signer.sign(text.as_bytes()).to_vec()].concat()))
}

impl<'a> Note<'a> {
    pub fn parse(note: &'a str) -> Result<Self, Refusal> {
        let parsed = || {
            (note.len() <= limits::NOTE_BYTES && !note.contains(|c| c < ' ' && c != '\n')).then_some(())?;
            let blank = note.rfind("\n\n")?;
            let lines = note[blank + 2..].strip_suffix('\n')?.split('\n');
            let signatures = lines.map(|line| {
                let (name, signature) = line.strip_prefix("\u{2014} ")?.split_once(' ')?;
                Some((name, BASE64_STANDARD.decode(signature).ok()?))
            });
            Some(Self { text: &note[..=blank], signatures: signatures.collect::<Option<_>>()? })
        };
        parsed().ok_or_else(|| Code::Malformed.because("This is not a signed note."))
    }

    /// Signatures by anyone else are ignored.
    pub fn is_signed_by(&self, name: &str, key: &VerifyingKey) -> bool {
        let signature = self.signature(name, &key_id(name, ED25519, key));
        signature.is_some_and(|signature| keys::verify(key, self.text.as_bytes(), signature).is_ok())
    }

    /// What follows the key id in one signer's line.
    pub(super) fn signature(&self, name: &str, key_id: &[u8]) -> Option<&[u8]> {
        let mut theirs = self.signatures.iter().filter(|(signer, _)| *signer == name);
        theirs.find_map(|(_, bytes)| bytes.strip_prefix(key_id))
    }
}
