//! P-256 keys as OIP uses them: ES256 signatures, and bodies sealed with ECDH and AES-256-GCM.

use aws_lc_rs::{
    aead::{AES_256_GCM, Aad, LessSafeKey, Nonce, UnboundKey},
    agreement::{self, ECDH_P256},
    rand::SystemRandom,
    signature::{ECDSA_P256_SHA256_FIXED, ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair, ParsedPublicKey},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use zeroize::Zeroizing;

use super::{from_base64url, to_base64url};
use crate::Hash;

const SEALING: &str = "ECDH-P256-A256GCM";

/// A public key: P-256, or for a catalog's issuer also Ed25519. Other members, such as `key_ops`, are ignored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Jwk {
    pub kty: String,
    pub crv: String,
    pub x: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub y: Option<String>,
}

impl Jwk {
    fn point(&self) -> Option<Vec<u8>> {
        let x = from_base64url(&self.x)?;
        let y = from_base64url(self.y.as_ref()?)?;
        (self.kty == "EC" && self.crv == "P-256" && x.len() == 32 && y.len() == 32).then(|| [vec![4], x, y].concat())
    }

    fn parsed(&self) -> Option<ParsedPublicKey> {
        ParsedPublicKey::new(&ECDSA_P256_SHA256_FIXED, self.point()?).ok()
    }

    /// Whether it is a point on the curve.
    pub fn is_p256(&self) -> bool {
        self.parsed().is_some()
    }

    /// The signature is r and s, and a high s is accepted.
    pub fn verifies(&self, message: &[u8], signature: &[u8]) -> bool {
        self.parsed().is_some_and(|key| key.verify_sig(message, signature).is_ok())
    }
}

#[derive(Serialize, Deserialize)]
pub struct Sealed {
    alg: String,
    epk: Jwk,
    iv: String,
    ciphertext: String,
}

/// One key both signs and opens, as the format demands.
pub struct PrivateKey {
    signing: EcdsaKeyPair,
    agreeing: agreement::PrivateKey,
}

impl PrivateKey {
    pub fn from_scalar(scalar: &[u8]) -> Option<Self> {
        let agreeing = agreement::PrivateKey::from_private_key(&ECDH_P256, scalar).ok()?;
        let public = agreeing.compute_public_key().ok()?;
        let signing =
            EcdsaKeyPair::from_private_key_and_public_key(&ECDSA_P256_SHA256_FIXED_SIGNING, scalar, public.as_ref());
        Some(Self { signing: signing.ok()?, agreeing })
    }

    /// The key that a secret yields for one name.
    pub fn derive(secret: &[u8; 32], name: &str) -> Self {
        let source = hkdf::Hkdf::<sha2::Sha256>::new(Some(b"quarterdeck/oip-key/1"), secret);
        let attempt = |round: u8| {
            let mut scalar = Zeroizing::new([0; 32]);
            source.expand_multi_info(&[&[round], name.as_bytes()], &mut *scalar).ok()?;
            Self::from_scalar(&*scalar)
        };
        (0..=u8::MAX).find_map(attempt).expect("all but one in 2^32 scalars are valid")
    }

    pub fn public(&self) -> Jwk {
        let (x, y) = self.signing.public_key().as_ref()[1..].split_at(32);
        Jwk { kty: "EC".into(), crv: "P-256".into(), x: to_base64url(x), y: Some(to_base64url(y)) }
    }

    pub fn sign(&self, message: &[u8]) -> Vec<u8> {
        self.signing.sign(&SystemRandom::new(), message).expect("a valid key signs").as_ref().into()
    }

    fn cipher(&self, other: &Jwk) -> Option<LessSafeKey> {
        let other = agreement::UnparsedPublicKey::new(&ECDH_P256, other.point()?);
        let key = agreement::agree(&self.agreeing, other, (), |secret| Ok(Zeroizing::new(Hash::of(secret).0))).ok()?;
        UnboundKey::new(&AES_256_GCM, &*key).ok().map(LessSafeKey::new)
    }

    pub fn open(&self, sealed: &Sealed) -> Option<Vec<u8>> {
        let nonce = Nonce::try_assume_unique_for_key(&from_base64url(&sealed.iv)?).ok()?;
        let mut bytes = from_base64url(&sealed.ciphertext).filter(|_| sealed.alg == SEALING)?;
        self.cipher(&sealed.epk)?.open_in_place(nonce, Aad::empty(), &mut bytes).ok().map(|text| text.to_vec())
    }
}

/// Seals under a one-time key made from `random`. `None` if the recipient's key is not on the curve.
pub fn seal(text: &[u8], recipient: &Jwk, random: &[u8; 32], iv: [u8; 12]) -> Option<Sealed> {
    let once = PrivateKey::derive(random, "");
    let mut bytes = text.to_vec();
    once.cipher(recipient)?
        .seal_in_place_append_tag(Nonce::assume_unique_for_key(iv), Aad::empty(), &mut bytes)
        .ok()?;
    Some(Sealed { alg: SEALING.into(), epk: once.public(), iv: to_base64url(iv), ciphertext: to_base64url(bytes) })
}
