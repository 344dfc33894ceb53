//! A person's SSH key, and SSH signatures.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use ssh_key::{Algorithm, EcdsaCurve, HashAlg, LineEnding, PrivateKey, PublicKey, SshSig, private::Ed25519Keypair};
use utoipa::ToSchema;

use crate::{
    Code, Refusal,
    identity::keys::{self, SigningKey},
};

/// Keeps a signature for Quarterdeck from passing as one for Git or a login.
pub const NAMESPACE: &str = "quarterdeck";

/// A public key, written as in a `.pub` file without its comment.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String", into = "String")]
#[schema(value_type = String)]
pub struct PersonKey(PublicKey);

impl PersonKey {
    pub fn of(key: &SigningKey) -> Self {
        Self(private(key).public_key().clone())
    }

    /// As `ssh-keygen -l` shows it.
    pub fn fingerprint(&self) -> String {
        self.0.fingerprint(HashAlg::Sha256).to_string()
    }

    fn checked(key: &PublicKey) -> Result<Self, Refusal> {
        let data = key.key_data();
        let is_known = matches!(
            key.algorithm(),
            Algorithm::Ed25519
                | Algorithm::SkEd25519
                | Algorithm::Ecdsa { curve: EcdsaCurve::NistP256 }
                | Algorithm::SkEcdsaSha2NistP256
        );
        Code::Malformed.unless(is_known, "A person's key must be Ed25519 or ECDSA P-256.")?;
        // Anyone can sign under a weak key.
        if let Some(point) = data.ed25519().or(data.sk_ed25519().map(|key| key.public_key())) {
            keys::from_bytes(point.as_ref())?;
        }
        Ok(Self(data.clone().into()))
    }
}

impl FromStr for PersonKey {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let unreadable =
            |_| Code::Malformed.because("This is not a whole public key, such as ssh-ed25519 AAAA\u{2026}");
        Self::checked(&PublicKey::from_openssh(text.trim()).map_err(unreadable)?)
    }
}

impl fmt::Display for PersonKey {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.to_openssh().map_err(|_| fmt::Error)?)
    }
}

impl TryFrom<String> for PersonKey {
    type Error = Refusal;

    fn try_from(text: String) -> Result<Self, Refusal> {
        text.parse()
    }
}

impl From<PersonKey> for String {
    fn from(key: PersonKey) -> Self {
        key.to_string()
    }
}

fn private(key: &SigningKey) -> PrivateKey {
    Ed25519Keypair::from(key).into()
}

/// An armoured signature, as `ssh-keygen -Y sign` writes it.
pub fn sign(statement: &str, key: &SigningKey) -> String {
    let signature = private(key).sign(NAMESPACE, HashAlg::Sha512, statement.as_bytes());
    signature.and_then(|signature| signature.to_pem(LineEnding::LF)).expect("an Ed25519 key signs any text")
}

pub(super) fn verify(statement: &str, signature: &str) -> Result<PersonKey, Refusal> {
    let invalid = |_| Code::BadSignature.because("The person's signature does not verify.");
    let signature = SshSig::from_pem(signature).map_err(invalid)?;
    let key = PersonKey::checked(&signature.public_key().clone().into())?;
    key.0.verify(NAMESPACE, statement.as_bytes(), &signature).map_err(invalid)?;
    Ok(key)
}
