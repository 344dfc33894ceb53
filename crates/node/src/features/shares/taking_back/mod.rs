//! Taking back what was given. A withdrawal goes wherever the item went, one hand-over at a time.
//!
//! Each ship knows from whom it got an item, to whom it passed it, and what has been withdrawn. Whichever
//! of these it learns last sets off the next step, so the order in which they come does not matter.

pub mod agents_told;
pub mod answers;
pub mod catch_up;
pub mod corrections;
mod heard;
pub mod notices;
pub mod passed;
pub mod routes;
pub mod wave;

use crate::core::feature::Feature;

pub fn feature() -> Feature {
    Feature::default()
        .with(routes::routes())
        .with(corrections::routes())
        .with(notices::WITHDRAWAL)
        .with(heard::RETRACTION)
        .with(answers::ANSWER)
        .with(catch_up::MISSED)
        .with(catch_up::returned::RETURNED)
        .with(catch_up::holdings::GOT)
        .with(catch_up::holdings::BROUGHT)
}
