//! The version of a record that keeps no history, so that an editor cannot undo a change that it has not seen.

use quarterdeck_protocol::Hash;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::base::{Error, Result};

/// Changes whenever the record's settings do. Sent with a change, it has that refused as `stale` if they have.
#[derive(Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Edition(String);

impl Edition {
    /// Whoever reads the edition must be allowed to read all of `settings`, or could test guesses at them.
    pub fn of(settings: &impl Serialize) -> Self {
        Self(Hash::of_json(settings).hex()[..16].into())
    }

    pub fn require(&self, read: Option<&Self>) -> Result<()> {
        if read.is_some_and(|read| read != self) {
            return Err(Error::conflict("stale", "`version`: this has changed since you read it. Read it again."));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_is_stale_only_if_it_quotes_another_edition() {
        let edition = Edition::of(&"these settings");
        assert!(edition.require(None).is_ok());
        assert!(edition.require(Some(&Edition::of(&"these settings"))).is_ok());
        assert_eq!(edition.require(Some(&Edition::of(&"earlier ones"))).unwrap_err().code, "stale");
    }
}
