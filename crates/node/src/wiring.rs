//! Where the features meet: the router, the table of topics, and what each new peer is sent.

use std::sync::LazyLock;

use axum::{Json, Router};
use quarterdeck_protocol::{
    Code,
    identity::{
        History,
        papers::{Papers, Residence},
    },
};
use rusqlite::Connection;
use utoipa::openapi::{
    Info, OpenApi,
    security::{Http, HttpAuthScheme, SecurityScheme},
};
use utoipa_axum::routes;

use crate::{
    Result, Ship, a2a, agents, anchors,
    api::{self, Access, Routes},
    ard, audit, backups, crew, files, health, identity, intents, keys, knowledge, ledgers, log, network, objects, oip,
    overview, peers, policies,
    post::{self, Topic},
    probos, receipts, shares,
    store::Tx,
    transfers,
};

const TOPICS: &[Topic] = &[
    peers::pairing::JOIN,
    peers::pairing::WELCOME,
    peers::ending::ENDED,
    agents::roster::AGENT,
    agents::roster::AGENT_LEFT,
    shares::SHARE,
    shares::DECISION,
    shares::retraction::RETRACTION,
    intents::gossip::GOSSIP,
    intents::wire::INTENT,
    intents::wire::OUTCOME,
    keys::ROTATED,
    keys::notice::RECOVERED,
    ledgers::fetch::LEDGER_PAGE,
    files::fetch::CHUNK,
    transfers::source::OFFER,
    transfers::destination::RESPONSE,
];

pub fn topic(name: &str) -> Result<&'static Topic> {
    let unknown = || Code::UnknownTopic.because("The receiving ship does not know this kind of message.");
    Ok(TOPICS.iter().find(|topic| topic.name == name).ok_or_else(unknown)?)
}

/// Queues all that a peer needs from us once it is admitted.
pub fn introduce(ship: &Ship, tx: &mut Tx, peer: &str) -> Result<()> {
    agents::roster::send_all(ship, tx, peer)?;
    intents::gossip::tell(ship, tx, peer)
}

/// Tells the features that a peer has shown an agent's valid papers.
pub fn papers_seen(ship: &Ship, tx: &mut Tx, sender: &History, papers: &Papers, residence: &Residence) -> Result<()> {
    transfers::catch_up::follow_papers(ship, tx, sender, papers, residence).map(drop)
}

/// Voids every way in that a thief or an old backup could know of.
pub fn void_access(db: &Connection) -> Result<()> {
    Ok(db.execute_batch(
        "DELETE FROM tokens; DELETE FROM invites; DELETE FROM crew_invites; DELETE FROM idempotency;
         UPDATE capabilities SET revoked = 1;",
    )?)
}

/// Puts back to their defaults the settings that a reset clears.
pub fn clear_settings(db: &Connection) -> Result<()> {
    Ok(db.execute_batch(
        "DELETE FROM settings WHERE name NOT IN ('network', 'backups', 'restored', 'probos_epoch');
         DELETE FROM objects WHERE kind != 'builtin'; DELETE FROM intents; UPDATE capabilities SET revoked = 1;
         DELETE FROM oip_contacts; DELETE FROM a2a_tasks; DELETE FROM a2a_agents; DELETE FROM a2a_skills;
         DELETE FROM ard_adoptions;",
    )?)
}

/// Has each feature forget its old records.
pub fn sweep(ship: &Ship, tx: &mut Tx) -> Result<()> {
    peers::ending::forget_old(ship, tx)?;
    post::replay::forget_old(tx)?;
    files::forget_unclaimed(tx)?;
    intents::forget_old(tx)?;
    oip::forget_old(tx)?;
    a2a::forget_unreadable(tx)?;
    api::idempotency::forget_old(tx)
}

static API: LazyLock<(Router, OpenApi)> = LazyLock::new(|| {
    let features = [
        a2a::routes::routes(),
        ard::routes::routes(),
        oip::routes::routes(),
        agents::feed::routes(),
        agents::routes::routes(),
        anchors::routes::routes(),
        api::changes::routes(),
        audit::anomalies::routes(),
        audit::erase::routes(),
        audit::export::routes(),
        audit::recall::routes(),
        audit::report::routes(),
        knowledge::import::routes(),
        policies::files::routes(),
        policies::workbench::routes(),
        shares::context::routes(),
        backups::reset::routes(),
        backups::routes::routes(),
        crew::routes(),
        crew::invites::routes(),
        health::routes(),
        intents::routes::routes(),
        objects::capabilities::routes(),
        objects::routes::routes(),
        objects::runs::routes(),
        files::routes::routes(),
        keys::exposure::routes(),
        keys::routes::routes(),
        ledgers::certificates::routes(),
        ledgers::routes::routes(),
        transfers::orders::routes(),
        transfers::routes::routes(),
        identity::routes::routes(),
        knowledge::routes::routes(),
        log::routes::routes(),
        network::routes::routes(),
        overview::routes(),
        probos::routes::routes(),
        peers::invites::routes(),
        peers::routes::routes(),
        policies::routes::routes(),
        post::refusals::routes(),
        receipts::routes::routes(),
        shares::inbox::routes(),
        shares::outbox::routes(),
    ];
    let routes = features.into_iter().fold(Routes::default().add(Access::PUBLIC, routes!(get_openapi)), Routes::merge);
    let (router, mut description) = routes.0.split_for_parts();
    description.info = Info::new("Quarterdeck", env!("CARGO_PKG_VERSION"));
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    description.components.get_or_insert_default().add_security_scheme("token", bearer);
    (api::with_fallbacks(router), api::with_error_replies(description))
});

/// The API of any ship. Each request carries its `Ship` as an extension.
pub fn router() -> Router {
    API.0.clone()
}

/// What the peer listener serves.
pub fn peer_router() -> Router {
    let a2a = a2a::router(std::sync::Arc::new(a2a::ThroughGate));
    crate::transport::endpoint::router().merge(oip::inbox::router()).merge(a2a).merge(ard::router())
}

/// Takes a message from ZeroMQ that is no batch of ours.
pub async fn foreign_message(ship: &Ship, bytes: bytes::Bytes, via: post::link::Via) {
    probos::arrive(ship, bytes, via).await;
}

/// Runs for as long as a broker is connected.
pub async fn on_broker(ship: &Ship, client: &async_nats::Client) {
    probos::listen(ship, client).await;
}

/// Starts the features' own tasks, once the ship listens.
pub fn start_tasks(ship: &Ship) {
    ship.spawn(anchors::keep_schedule(ship.clone()));
    ship.spawn(backups::keep_schedule(ship.clone()));
    ship.spawn(intents::gossip::keep_fresh(ship.clone()));
    ship.spawn(probos::keep_gossiping(ship.clone()));
}

pub fn openapi() -> OpenApi {
    API.1.clone()
}

/// This description. Each operation's `x-roles` lists who may call it.
#[utoipa::path(get, path = "/v1/openapi.json", responses((status = OK, body = Value)))]
async fn get_openapi() -> Json<OpenApi> {
    Json(openapi())
}
