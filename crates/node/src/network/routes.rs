//! Reading and changing the network settings.

use std::net::{Ipv4Addr, SocketAddr};

use axum::Json;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{ANY_LOOPBACK_PORT, Listeners, Network, Purpose, announce, urls};
use crate::{
    Ship,
    api::{Access, Body, Call, Reply, Routes},
    peers,
    store::settings::Setting,
};

pub fn routes() -> Routes {
    Routes::default().add(Access::CREW, routes!(get_network)).add(Access::CAPTAIN.anytime(), routes!(set_network))
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Reach {
    /// Only programs on this machine.
    Loopback,
    Network,
}

/// The reach of a listener that a ship can do without.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum OptionalReach {
    Off,
    Loopback,
    Network,
}

impl Reach {
    pub fn at_port(self, port: u16) -> SocketAddr {
        SocketAddr::from((if self == Self::Loopback { Ipv4Addr::LOCALHOST } else { Ipv4Addr::UNSPECIFIED }, port))
    }
}

impl OptionalReach {
    fn of(address: Option<SocketAddr>) -> Self {
        address.map_or(Self::Off, |address| if address.ip().is_loopback() { Self::Loopback } else { Self::Network })
    }

    /// The address with this reach and the same port.
    fn applied_to(self, address: Option<SocketAddr>) -> Option<SocketAddr> {
        let reach = if self == Self::Network { Reach::Network } else { Reach::Loopback };
        (self != Self::Off).then(|| reach.at_port(address.map_or(0, |address| address.port())))
    }
}

#[derive(Serialize, ToSchema)]
#[schema(as = Network)]
struct NetworkView {
    /// The peer listener's address.
    listen: String,
    reach: Reach,
    /// What invites name, while the ship runs.
    peer_url: Option<String>,
    public_url: Option<String>,
    api_url: Option<String>,
    /// Every URL that an invite could name.
    addresses: Vec<String>,
    /// The address of the API over TLS, for crew.
    crew_listen: Option<String>,
    crew_reach: OptionalReach,
    crew_addresses: Vec<String>,
}

fn view(ship: &Ship, listeners: &Listeners, network: Network) -> NetworkView {
    let (listen, is_running) = (network.listen.unwrap_or(ANY_LOOPBACK_PORT), listeners.api.is_some());
    NetworkView {
        listen: listen.to_string(),
        reach: if listen.ip().is_loopback() { Reach::Loopback } else { Reach::Network },
        peer_url: ship.links.own_url(),
        api_url: urls("http", network.api.filter(|_| is_running)).pop(),
        addresses: network
            .public_url
            .iter()
            .cloned()
            .chain(urls("http", network.listen.filter(|_| is_running)))
            .collect(),
        public_url: network.public_url,
        crew_listen: network.crew.map(|crew| crew.to_string()),
        crew_reach: OptionalReach::of(network.crew),
        crew_addresses: urls("https", network.crew.filter(|_| is_running)),
    }
}

/// Where the ship listens.
#[utoipa::path(get, path = "/v1/settings/network", responses((status = OK, body = NetworkView)))]
async fn get_network(call: Call) -> Reply<NetworkView> {
    let listeners = call.ship.listeners.lock().await;
    Ok(Json(view(&call.ship, &listeners, call.ship.read(|_, db| Network::load(db)).await?)))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NetworkChange {
    /// An address and port, such as `0.0.0.0:7420`.
    #[schema(value_type = Option<String>)]
    listen: Option<SocketAddr>,
    /// Changes the address and keeps the port.
    reach: Option<Reach>,
    /// What peers should dial, as behind a proxy. Empty text clears it.
    public_url: Option<String>,
    #[schema(value_type = Option<String>)]
    crew_listen: Option<SocketAddr>,
    crew_reach: Option<OptionalReach>,
}

/// Moves the listeners, at once if the ship is running.
#[utoipa::path(put, path = "/v1/settings/network", request_body = NetworkChange, responses((status = OK, body = NetworkView)))]
async fn set_network(call: Call, Body(change): Body<NetworkChange>) -> Reply<NetworkView> {
    // A caller that hangs up must not leave the ship between two listeners.
    tokio::spawn(change_network(call, change)).await?
}

async fn change_network(call: Call, change: NetworkChange) -> Reply<NetworkView> {
    let ship = &call.ship;
    let mut listeners = ship.listeners.lock().await;
    let before = ship.read(|_, db| Network::load(db)).await?;
    let mut after = before.clone();
    if let Some(url) = change.public_url {
        after.public_url = Some(url)
            .filter(|url| !url.trim().is_empty())
            .map(|url| peers::checked_url("public_url", &url))
            .transpose()?;
    }
    let port = before.listen.map_or(0, |listen| listen.port());
    after.listen = change.listen.or(change.reach.map(|reach| reach.at_port(port))).or(before.listen);
    after.crew = change.crew_listen.or(change.crew_reach.map_or(before.crew, |reach| reach.applied_to(before.crew)));
    if listeners.api.is_some() {
        after.listen = Purpose::Peer.rebind(ship, &mut listeners.peer, after.listen).await?;
        match Purpose::Crew.rebind(ship, &mut listeners.crew, after.crew).await {
            Ok(crew) => after.crew = crew,
            Err(error) => return Purpose::Peer.rebind(ship, &mut listeners.peer, before.listen).await.and(Err(error)),
        }
        announce(ship, &after)?;
    }
    let (act, stored) =
        (call.act("settings.network", "changed where the ship listens").change(before, &after), after.clone());
    ship.write(move |_, tx| stored.save(tx).and_then(|()| act.record(tx))).await?;
    Ok(Json(view(ship, &listeners, after)))
}
