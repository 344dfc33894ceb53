//! A Quarterdeck ship, and what both shells need to run one.
//!
//! Each layer uses only those before it: `store`, `log`, `identity`, `peers` and `post`, the
//! features, and last `wiring`, which holds the router and the table from topic to feature.

pub mod a2a;
mod agents;
mod anchors;
mod api;
mod ard;
mod audit;
mod backups;
pub mod client;
mod clock;
pub mod console;
mod crew;
mod error;
mod files;
pub mod folder;
mod health;
mod identity;
mod intents;
mod keys;
mod knowledge;
mod ledgers;
mod log;
pub mod logging;
mod network;
mod objects;
mod oip;
mod outside;
mod overview;
mod peers;
mod policies;
mod post;
pub mod practice;
mod probos;
mod random;
mod receipts;
mod schema;
mod shares;
mod ship;
mod store;
mod transfers;
mod transport;
mod wiring;
mod zone;

pub use api::parse_request;
pub use audit::offline::{Joined, join_evidence, verify_evidence};
pub use clock::{Clock, SystemClock};
pub use error::{Error, Result};
pub use identity::{KeyStore, Keystore, KeystoreKind, MemoryStore, Passphrase, check_keychain};
pub use keys::recovery::{Recovered, Recovery};
pub use network::Listen;
pub use oip::selftest;
pub use random::new_kit;
pub use receipts::wording as receipt_wording;
pub use ship::{Delivery, Options, Ship};
pub use store::{CommitFault, CommitFaults};
pub use wiring::openapi;
pub use zone::{LocalDay, Zone};
