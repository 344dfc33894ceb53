//! The top layer: the list of features, and a ship that is put together from them.

pub mod api;
pub mod client;
pub mod console;
pub mod mcp;
mod new_ship;
pub mod notes;
mod open_ship;
pub mod practice;
pub mod router;
pub mod selftest;
pub mod signing;
mod storage;

use std::sync::LazyLock;

pub use new_ship::drill;
pub use open_ship::{Delivery, OpenShip, Options, test_kit};

use crate::{
    core::{self, feature::Features},
    edges, features, ops,
};

/// Every feature, lowest first. A new peer is introduced in this order, and operations on tables go through it backwards.
static FEATURES: LazyLock<Features> = LazyLock::new(|| {
    Features::new([
        core::settings::feature(),
        core::log::feature(),
        core::identity::feature(),
        core::peers::feature(),
        core::witnesses::feature(),
        core::api::feature(),
        core::post::feature(),
        features::reads::feature(),
        features::agents::feature(),
        features::teams::feature(),
        features::files::feature(),
        features::knowledge::feature(),
        features::anchors::feature(),
        features::scan::feature(),
        features::policies::feature(),
        features::witnesses::feature(),
        features::people::feature(),
        features::receipts::feature(),
        features::shares::feature(),
        features::shares::taking_back::feature(),
        features::standing::feature(),
        features::imports::feature(),
        features::transfers::feature(),
        features::objects::feature(),
        features::intents::feature(),
        features::ledgers::feature(),
        features::fleet::feature(),
        edges::transport::feature(),
        edges::outside::feature(),
        edges::probos::feature(),
        edges::oip::feature(),
        edges::a2a::feature(),
        edges::ard::feature(),
        edges::network::feature(),
        edges::mcp::feature(),
        ops::crew::feature(),
        ops::backups::feature(),
        ops::keys::feature(),
        ops::restore::feature(),
        ops::moving::feature(),
        ops::reset::feature(),
        ops::erasure::feature(),
        ops::partings::feature(),
        ops::audit::feature(),
        ops::events::feature(),
        ops::trail::feature(),
        ops::alerts::feature(),
        ops::overview::feature(),
        ops::health::feature(),
        ops::sweep::feature(),
        selftest::feature(),
    ])
});
