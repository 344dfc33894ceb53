//! Pairing with other ships, and what a captain does with a peer afterwards.

mod ending;
pub mod invites;
mod pairing;
pub mod routes;

use crate::core::feature::Feature;

pub fn feature() -> Feature {
    Feature::default()
        .with(invites::routes())
        .with(routes::routes())
        .with(pairing::JOIN)
        .with(pairing::WELCOME)
        .with(ending::ENDED)
}
