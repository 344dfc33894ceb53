//! Who a ship is: its keys and their history, its certificates, and the ledger that holds them.

pub mod credential;
mod history;
pub mod jws;
pub mod key_event;
pub mod keys;
pub mod kit;
pub mod ledger;
pub mod papers;

pub use history::{History, Key, KeyHead, Merge};
pub use keys::Signer;
