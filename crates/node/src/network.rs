//! Where the ship listens. Both listeners keep their ports, and stay on loopback until a captain chooses otherwise.

use std::{
    net::{IpAddr, Ipv4Addr, SocketAddr},
    time::Duration,
};

use axum::{Extension, Json, Router};
use serde::{Deserialize, Serialize};
use tokio::net::TcpListener;
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{
    Error, Result, Ship,
    api::{Access, Body, Call, Reply, Routes},
    client,
    folder::{self, Running},
    peers,
    store::settings::Setting,
    transport::{
        dial, endpoint,
        listener::{Listener, bind},
    },
    wiring,
};

const ANY_LOOPBACK_PORT: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 0);
const SWEEP_EVERY: Duration = Duration::from_secs(600);

pub fn routes() -> Routes {
    Routes::default().add(Access::CREW, routes!(get_network)).add(Access::CAPTAIN.anytime(), routes!(set_network))
}

/// Addresses that replace the stored ones. Port 0 takes the port of last time, or else a free one.
#[derive(Clone, Default)]
pub struct Listen {
    pub api: Option<SocketAddr>,
    pub peer: Option<SocketAddr>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Network {
    api: Option<SocketAddr>,
    listen: Option<SocketAddr>,
    public_url: Option<String>,
}

impl Setting for Network {
    const NAME: &'static str = "network";
}

#[derive(Default)]
pub struct Listeners {
    api: Option<Listener>,
    peer: Option<Listener>,
}

/// A port that was asked for must be had. One that was only remembered may be gone, and peers then learn the new one.
async fn bind_keeping_port(asked: Option<SocketAddr>, stored: Option<SocketAddr>) -> Result<TcpListener> {
    let address = asked.or(stored).unwrap_or(ANY_LOOPBACK_PORT);
    if asked.is_some_and(|asked| asked.port() != 0) {
        return bind(address).await;
    }
    match bind(SocketAddr::new(address.ip(), stored.map_or(0, |stored| stored.port()))).await {
        Ok(socket) => Ok(socket),
        Err(error) => {
            tracing::warn!(%error, "the address of last time cannot be had");
            let other_port = bind(SocketAddr::new(address.ip(), 0)).await;
            if other_port.is_ok() || asked.is_some() { other_port } else { bind(ANY_LOOPBACK_PORT).await }
        }
    }
}

/// The addresses at which a listener can be reached, the likeliest first.
pub fn reachable_at(address: SocketAddr) -> Vec<SocketAddr> {
    if !address.ip().is_unspecified() {
        return vec![address];
    }
    let interfaces = if_addrs::get_if_addrs().unwrap_or_default();
    let mut ips: Vec<_> =
        interfaces.iter().filter(|interface| !interface.is_link_local()).map(if_addrs::Interface::ip).collect();
    ips.retain(|ip| ip.is_ipv4() || address.is_ipv6());
    ips.sort_by_key(|ip| (ip.is_loopback(), ip.is_ipv6()));
    ips.into_iter().map(|ip| SocketAddr::new(ip, address.port())).collect()
}

fn urls(address: SocketAddr) -> Vec<String> {
    reachable_at(address).into_iter().map(|address| format!("http://{address}")).collect()
}

fn peer_router(ship: &Ship) -> Router {
    endpoint::router().layer(Extension(ship.clone()))
}

impl Ship {
    /// Starts the listeners and the links to peers, and writes `node.json` once all is ready.
    pub async fn serve(&self, listen: Listen) -> Result<Running> {
        if listen.api.is_some_and(|api| !api.ip().is_loopback()) {
            return Err(Error::invalid("The API is served on loopback only."));
        }
        let mut listeners = self.listeners.lock().await;
        let stored = self.read(|_, db| Network::load(db)).await?;
        let (api, peer) =
            (bind_keeping_port(listen.api, stored.api).await?, bind_keeping_port(listen.peer, stored.listen).await?);
        let network = Network { api: Some(api.local_addr()?), listen: Some(peer.local_addr()?), ..stored.clone() };
        if network != stored {
            let network = network.clone();
            self.write(move |_, tx| network.save(tx)).await?;
        }
        listeners.api = Some(Listener::start(self, api, wiring::router().layer(Extension(self.clone())))?);
        listeners.peer = Some(Listener::start(self, peer, peer_router(self))?);
        let running = announce(self, &network)?;
        self.spawn(dial::keep_dialling(self.clone(), client::outward()?));
        self.spawn(crate::backups::keep_schedule(self.clone()));
        let ship = self.clone();
        self.spawn(async move {
            loop {
                tokio::time::sleep(SWEEP_EVERY).await;
                if let Err(error) = ship.write(|_, tx| wiring::sweep(tx)).await {
                    tracing::warn!(%error, "old records were not cleared");
                }
            }
        });
        tracing::info!(api = running.api_url, peers = running.peer_url, "listening");
        Ok(running)
    }
}

fn announce(ship: &Ship, network: &Network) -> Result<Running> {
    let url =
        |address: Option<SocketAddr>| address.and_then(|address| urls(address).into_iter().next()).unwrap_or_default();
    let running = Running {
        api_url: url(network.api),
        peer_url: url(network.listen),
        did: ship.did().into(),
        pid: std::process::id(),
    };
    ship.links.set_own_url(network.public_url.clone().unwrap_or_else(|| running.peer_url.clone()));
    folder::write_private(&ship.home.join(folder::NODE_FILE), &serde_json::to_vec_pretty(&running)?)?;
    Ok(running)
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Reach {
    /// Only programs on this machine.
    Loopback,
    Network,
}

impl Reach {
    pub fn at_port(self, port: u16) -> SocketAddr {
        SocketAddr::from((if self == Self::Loopback { Ipv4Addr::LOCALHOST } else { Ipv4Addr::UNSPECIFIED }, port))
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
}

fn view(ship: &Ship, listeners: &Listeners, network: Network) -> NetworkView {
    let listen = network.listen.unwrap_or(ANY_LOOPBACK_PORT);
    let direct = listeners.peer.iter().flat_map(|listener| urls(listener.address));
    NetworkView {
        listen: listen.to_string(),
        reach: if listen.ip().is_loopback() { Reach::Loopback } else { Reach::Network },
        peer_url: ship.links.own_url(),
        api_url: listeners.api.as_ref().map(|listener| format!("http://{}", listener.address)),
        addresses: network.public_url.iter().cloned().chain(direct).collect(),
        public_url: network.public_url,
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
}

/// Moves the peer listener, at once if the ship is running.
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
    if let Some(wanted) = after.listen
        && let Some(old) = listeners.peer.take_if(|listener| listener.address != wanted)
    {
        let old_address = old.address;
        old.close().await;
        let (socket, outcome) = match bind(wanted).await {
            Ok(socket) => (socket, Ok(())),
            Err(error) => (bind(old_address).await?, Err(error)),
        };
        after.listen = Some(socket.local_addr()?);
        listeners.peer = Some(Listener::start(ship, socket, peer_router(ship))?);
        outcome?;
    }
    if listeners.peer.is_some() {
        announce(ship, &after)?;
    }
    let (act, stored) =
        (call.act("settings.network", "changed where the ship listens").change(before, &after), after.clone());
    ship.write(move |_, tx| stored.save(tx).and_then(|()| act.record(tx))).await?;
    Ok(Json(view(ship, &listeners, after)))
}
