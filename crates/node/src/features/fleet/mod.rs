//! Pairing with other ships, and what a captain does with a peer afterwards.

mod ending;
pub mod invites;
pub mod naming;
mod pairing;
pub mod routes;

pub use pairing::PairedAgain;

use crate::core::{feature::Feature, post::Introduction};

pub fn feature() -> Feature {
    Feature::default()
        .with(invites::routes())
        .with(routes::routes())
        .with(pairing::JOIN)
        .with(pairing::WELCOME)
        .with(ending::ENDED)
        .with(naming::NAMED)
        .with(Introduction(naming::introduce))
}
