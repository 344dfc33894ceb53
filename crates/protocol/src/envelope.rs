//! The one envelope of every transport: a clear, signed header and a body sealed to its target.

use std::borrow::Cow;

use base64::prelude::*;
use chacha20poly1305::{
    KeyInit, XChaCha20Poly1305,
    aead::{Aead, Payload},
};
use hkdf::Hkdf;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use sha2::Sha256;
use zeroize::Zeroizing;

use crate::{
    Code, Hash, Refusal, ShipDid, Time, Verified,
    identity::{
        History, KeyHead, Signer,
        key_event::KeyEvent,
        keys::{self, SigningKey, VerifyingKey},
    },
    json, limits,
};

const TYPE: &str = "quarterdeck.envelope.v1";
const NONCE_BYTES: usize = 24;
const SALT_BYTES: usize = 16;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Header {
    pub id: String,
    pub source: ShipDid,
    pub target: ShipDid,
    pub topic: String,
    pub created_at: Time,
    pub expires_at: Time,
    pub source_key: KeyHead,
    /// The target's newest key as the source knows it, which also acknowledges its key events.
    pub target_key: KeyHead,
    /// The source's key events that the target has not acknowledged.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub key_events: Vec<KeyEvent>,
    /// The target's own key events as the source holds them, when the two disagree.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shown: Vec<KeyEvent>,
    /// Names the invite that a join answers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub invite: Option<Hash>,
    /// Files that the body refers to, which the target may fetch.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Hash>,
    /// The hash of the salted plaintext; absent from a bodiless envelope.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub body_hash: Option<Hash>,
}

#[derive(Serialize)]
struct Typed<'a> {
    r#type: &'static str,
    #[serde(flatten)]
    header: &'a Header,
}

#[derive(Deserialize)]
struct TypeOnly {
    r#type: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Frame<'a> {
    #[serde(borrow)]
    header: &'a RawValue,
    #[serde(borrow)]
    signature: Cow<'a, str>,
    #[serde(borrow, default)]
    body: Cow<'a, str>,
}

/// An authenticated symmetric key.
#[derive(Clone)]
pub struct Cipher(XChaCha20Poly1305);

impl Cipher {
    /// The key of two ships, from X25519 over their current signing keys.
    pub fn between(ours: &SigningKey, theirs: &VerifyingKey) -> Self {
        let secret = Zeroizing::new(theirs.to_montgomery().mul_clamped(ours.to_scalar_bytes()).0);
        let mut pair = [ours.verifying_key().to_bytes(), theirs.to_bytes()];
        pair.sort_unstable();
        Self::derived(&*secret, &[TYPE.as_bytes(), &pair[0], &pair[1]])
    }

    pub fn derived(secret: &[u8], purpose: &[&[u8]]) -> Self {
        let mut key = Zeroizing::new([0; 32]);
        Hkdf::<Sha256>::new(None, secret).expand_multi_info(purpose, &mut *key).expect("32 bytes is a valid length");
        Self(XChaCha20Poly1305::new((&*key).into()))
    }

    /// Base64 of the nonce, the ciphertext and the tag.
    pub fn seal(&self, nonce: [u8; NONCE_BYTES], msg: &[u8], aad: &[u8]) -> String {
        let sealed = self
            .0
            .encrypt((&nonce).into(), Payload { msg, aad })
            .expect("our messages are far below the cipher's limit");
        BASE64_STANDARD.encode([&nonce[..], &sealed].concat())
    }

    pub fn open(&self, sealed: &str, aad: &[u8]) -> Option<Vec<u8>> {
        let bytes = BASE64_STANDARD.decode(sealed).ok()?;
        let (nonce, msg) = bytes.split_first_chunk::<NONCE_BYTES>()?;
        self.0.decrypt(nonce.into(), Payload { msg, aad }).ok()
    }
}

/// A body with its key and fresh randomness for its nonce and salt.
pub struct Sealing<'a> {
    pub json: &'a [u8],
    pub cipher: &'a Cipher,
    pub random: [u8; NONCE_BYTES + SALT_BYTES],
}

/// Makes one frame: a line of JSON, without its newline.
pub fn seal(mut header: Header, body: Option<Sealing>, signer: &Signer) -> String {
    // The salt keeps the hash in the clear header from confirming a guessed body.
    let plain = body.as_ref().map(|body| [&body.random[NONCE_BYTES..], body.json].concat());
    header.body_hash = plain.as_ref().map(Hash::of);
    let header = json::canonical(&Typed { r#type: TYPE, header: &header });
    let signature = BASE64_STANDARD.encode(signer.sign(header.as_bytes()));
    let sealed = body
        .zip(plain)
        .map(|(body, plain)| body.cipher.seal(std::array::from_fn(|at| body.random[at]), &plain, header.as_bytes()));
    format!(r#"{{"header":{header},"signature":"{signature}","body":"{}"}}"#, sealed.unwrap_or_default())
}

/// An envelope of the right size and shape, about which nothing else is known.
pub struct Envelope<'a> {
    pub header: Header,
    frame: Frame<'a>,
}

/// An envelope's verified header and decrypted body.
pub struct Letter {
    pub header: Header,
    plain: Vec<u8>,
}

impl<'a> Envelope<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Refusal> {
        Code::TooLarge.unless(bytes.len() <= limits::BATCH_BYTES, "The envelope is too large.")?;
        let frame: Frame = serde_json::from_slice(bytes)?;
        let text = frame.header.get();
        Code::TooLarge.unless(text.len() <= limits::HEADER_BYTES, "The envelope's header is too large.")?;
        let header: Header = json::parse(text.as_bytes())?;
        let known = serde_json::from_str::<TypeOnly>(text)?.r#type == TYPE;
        let named =
            (1..=64).contains(&header.id.len()) && header.topic.len() <= 64 && keys::is_ship_did(&header.source);
        Code::Malformed.unless(known && named, "The envelope has an unknown type, or a bad id or source.")?;
        Ok(Self { header, frame })
    }

    /// Checks the target, and expiry by our own clock.
    pub fn check_address(&self, us: &ShipDid, now: Time) -> Result<(), Refusal> {
        let Header { target, source, created_at, expires_at, .. } = &self.header;
        Code::Misaddressed.unless(target == us && source != us, "The envelope is addressed to another ship.")?;
        if *expires_at <= now {
            return Err(Code::Expired
                .because(format!("The envelope expired at {expires_at}. One of the two clocks may be off.")));
        }
        if *created_at > now + limits::CLOCK_LEAD {
            return Err(Code::NotYetValid
                .because(format!("The envelope is dated {created_at}, in the future. One of the two clocks is off.")));
        }
        Code::Malformed
            .unless(*expires_at <= *created_at + limits::WORK_LIFETIME, "The envelope claims too long a life.")
    }

    /// Verifies the header, as received, under the source's current key and no other.
    pub fn verify(self, source: &History) -> Result<Verified<Self>, Refusal> {
        let claimed = &self.header.source_key;
        if *claimed != source.head() {
            let known = source.every_key().any(|key| key.digest == claimed.digest);
            return Err(if known {
                Code::RetiredKey.because("The envelope names a key that its ship has retired.")
            } else {
                Code::KeyGap.because("The envelope names a key that we have not been shown.")
            });
        }
        let signature = BASE64_STANDARD.decode(&*self.frame.signature).unwrap_or_default();
        keys::verify(&source.current().public, self.frame.header.get().as_bytes(), &signature)?;
        Ok(Verified(self))
    }
}

impl Verified<Envelope<'_>> {
    pub fn open(self, cipher: &Cipher) -> Result<Verified<Letter>, Refusal> {
        let Envelope { header, frame } = self.0;
        let plain = cipher.open(&frame.body, frame.header.get().as_bytes());
        let plain = plain.filter(|plain| plain.len() >= SALT_BYTES && header.body_hash == Some(Hash::of(plain)));
        let plain = plain.ok_or_else(|| Code::Undecryptable.because("The envelope's body was altered."))?;
        Ok(Verified(Letter { header, plain }))
    }
}

impl Letter {
    pub fn body(&self) -> &[u8] {
        &self.plain[SALT_BYTES..]
    }
}
