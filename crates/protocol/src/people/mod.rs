//! People's own keys, and what they sign with them. The signatures are OpenSSH's, so `ssh-keygen -Y verify` checks them.

pub mod decision;
mod key;
pub mod names;
pub mod roll;
pub mod signers;

pub use key::{NAMESPACE, PersonKey, sign};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{Code, Refusal, json, signed::Statement};

/// A statement exactly as a person signed it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PersonSignature {
    /// Canonical JSON.
    pub statement: String,
    /// An armoured SSH signature over it, in the namespace `quarterdeck`.
    pub signature: String,
}

/// The text that a person signs.
pub fn statement_text<T: Statement>(statement: &T) -> String {
    let mut document = json::to_value(statement);
    document["type"] = T::TYPE.into();
    json::canonical(&document)
}

impl PersonSignature {
    /// The statement and the key that signed it. Whose key that is, is for the caller to judge.
    pub fn open<T: Statement + DeserializeOwned>(&self) -> Result<(T, PersonKey), Refusal> {
        let key = key::verify(&self.statement, &self.signature)?;
        let document: Value = json::parse(self.statement.as_bytes())?;
        Code::Malformed.unless(document["type"] == T::TYPE, &format!("The signed statement is no {}.", T::TYPE))?;
        Ok((serde_json::from_value(document)?, key))
    }
}
