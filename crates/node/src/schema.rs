//! The storage format's numbered migrations. A released one never changes; a later format adds one.

use crate::{
    a2a, agents, anchors, api, ard, crew, files, identity, intents, keys, knowledge, ledgers, log, objects, oip, peers,
    policies, post, probos, receipts, shares, store::settings, transfers,
};

pub const MIGRATIONS: &[&[&str]] = &[&[
    settings::SCHEMA,
    log::SCHEMA,
    identity::SCHEMA,
    api::SCHEMA,
    peers::SCHEMA,
    post::SCHEMA,
    crew::SCHEMA,
    agents::SCHEMA,
    knowledge::SCHEMA,
    policies::SCHEMA,
    receipts::SCHEMA,
    shares::SCHEMA,
    anchors::SCHEMA,
    files::SCHEMA,
    probos::SCHEMA,
    intents::SCHEMA,
    objects::SCHEMA,
    keys::SCHEMA,
    ledgers::SCHEMA,
    transfers::SCHEMA,
    oip::SCHEMA,
    a2a::SCHEMA,
    ard::SCHEMA,
]];
