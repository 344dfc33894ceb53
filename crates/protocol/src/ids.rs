//! The names of ships, agents, shares and items. Each is text on the wire and in storage, and a type of its own in
//! code, so that one cannot be passed for another. Holding one proves nothing: the checks of each format do that.

use std::{borrow::Borrow, fmt, ops::Deref};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

macro_rules! equal_as_text {
    ($one:ty, $other:ty) => {
        impl PartialEq<$other> for $one {
            fn eq(&self, other: &$other) -> bool {
                self[..] == other[..]
            }
        }

        impl PartialEq<$one> for $other {
            fn eq(&self, other: &$one) -> bool {
                self[..] == other[..]
            }
        }
    };
}

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                self.0.fmt(formatter)
            }
        }

        impl From<String> for $name {
            fn from(text: String) -> Self {
                Self(text)
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self(text.into())
            }
        }

        impl From<$name> for String {
            fn from(id: $name) -> Self {
                id.0
            }
        }

        // An id compares with its own kind and with plain text, never with another kind.
        equal_as_text!($name, &$name);
        equal_as_text!($name, &str);
        equal_as_text!($name, String);
        equal_as_text!(&$name, String);
    };
}

id! {
    /// `did:probos:` and the hash of a ship's first key.
    ShipDid
}

id! {
    /// The DID of the ship where an agent was born, and a part of its own. It never changes.
    AgentDid
}

id! {
    /// `share_` and an id that sorts by time.
    ShareId
}

id! {
    /// `bel_` or `evt_` and an id that sorts by time. A copy of an item has an id of its own.
    ItemId
}
