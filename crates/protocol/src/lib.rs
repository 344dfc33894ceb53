//! Quarterdeck's formats and checks, as pure functions. Time and randomness are arguments.

pub mod check;
pub mod envelope;
pub mod evidence;
mod hash;
mod hidden;
pub mod identity;
mod ids;
pub mod import;
pub mod invite;
pub mod item;
pub mod json;
pub mod limits;
pub mod log;
pub mod open;
pub mod part;
pub mod people;
pub mod pieces;
pub mod policy;
pub mod probos;
pub mod reason;
pub mod receipt;
mod refusal;
pub mod run;
pub mod scan;
pub mod search;
pub mod share;
pub mod signed;
mod time;
pub mod transfer;
pub mod withdrawal;
pub mod wording;
mod words;

pub use hash::Hash;
pub use hidden::mark_hidden;
pub use ids::{AgentDid, ItemId, ShareId, ShipDid};
pub use refusal::{Code, Refusal};
pub use time::Time;
pub use words::counted;

/// A value that passed its checks. Only this crate's verifiers can make one.
#[derive(Debug)]
pub struct Verified<T>(T);

impl<T> Verified<T> {
    pub fn into_inner(self) -> T {
        self.0
    }
}

impl<T> std::ops::Deref for Verified<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}
