//! Reading and changing the network settings.

use std::{
    net::{Ipv4Addr, SocketAddr},
    path::PathBuf,
};

use axum::Json;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{
    ANY_LOOPBACK_PORT, Listeners, Network, Purpose, SharedListeners, announce,
    off::{self, Off, Part, PartOff},
    urls,
};
use crate::{
    base::{Error, Result},
    core::{
        api::{Access, Body, Call, Edition, Reply, Routes},
        peers,
        post::link::Links,
        settings::Setting,
        ship::Ship,
    },
    edges::transport::mesh::Mesh,
};

pub fn routes() -> Routes {
    Routes::default()
        .add(Access::CREW, routes!(get_network))
        .add(Access::CAPTAIN.anytime(), routes!(set_network))
        .add(Access::CAPTAIN.anytime(), routes!(retry_network))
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
pub enum OptionalReach {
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

    /// The address with this reach and the same port. One that has it already stays as it is.
    fn applied_to(self, address: Option<SocketAddr>) -> Option<SocketAddr> {
        if self == Self::of(address) {
            return address;
        }
        let reach = if self == Self::Network { Reach::Network } else { Reach::Loopback };
        (self != Self::Off).then(|| reach.at_port(address.map_or(0, |address| address.port())))
    }
}

impl From<Reach> for OptionalReach {
    fn from(reach: Reach) -> Self {
        if reach == Reach::Network { Self::Network } else { Self::Loopback }
    }
}

/// Where a listener goes. A form sends both its address and its reach, and either or both may have been changed.
fn moved(
    member: &str,
    before: Option<SocketAddr>,
    address: Option<SocketAddr>,
    reach: Option<OptionalReach>,
) -> Result<Option<SocketAddr>> {
    let Some(reach) = reach.filter(|reach| *reach != OptionalReach::of(before)) else { return Ok(address.or(before)) };
    let has_new_host = address.is_some_and(|address| before.is_none_or(|before| before.ip() != address.ip()));
    if has_new_host && reach != OptionalReach::Off && reach != OptionalReach::of(address) {
        return Err(Error::invalid(format!("`{member}` does not have the reach that was chosen with it.")));
    }
    Ok(reach.applied_to(address.or(before)))
}

#[derive(Serialize, ToSchema)]
#[schema(as = Network)]
pub struct NetworkView {
    pub version: Edition,
    /// The peer listener's address.
    pub listen: String,
    pub reach: Reach,
    /// What invites name, while the ship runs.
    pub peer_url: Option<String>,
    pub public_url: Option<String>,
    pub api_url: Option<String>,
    /// Every URL that an invite could name.
    pub addresses: Vec<String>,
    /// The address of the API over TLS, for crew.
    pub crew_listen: Option<String>,
    pub crew_reach: OptionalReach,
    pub crew_addresses: Vec<String>,
    pub zmq_listen: Option<String>,
    pub zmq_reach: OptionalReach,
    pub zmq_addresses: Vec<String>,
    /// Without its user, password or token.
    pub nats_url: Option<String>,
    pub nats_credentials_file: Option<String>,
    pub nats_ca_file: Option<String>,
    pub nats_connected: bool,
    /// Whether the broker keeps mail for ships that are not running.
    pub nats_jetstream: bool,
    pub nats_problem: Option<String>,
    pub tls_certificate_file: Option<String>,
    pub tls_key_file: Option<String>,
    /// Remembered addresses that could not be had at the start. The next start tries them again, unless a change is saved.
    pub unavailable: Vec<String>,
    /// Parts whose settings no longer fit this machine. Any change tries them again.
    pub off: Vec<PartOff>,
}

fn view(ship: &Ship, listeners: &Listeners, stored: Network) -> NetworkView {
    let network = listeners.in_use(stored.clone()).public();
    let listening = Off::of(ship).without(network.clone());
    let listen = network.listen.unwrap_or(ANY_LOOPBACK_PORT);
    let is_running = listeners.api.is_some();
    let broker = Mesh::of(ship).broker();
    let path = |path: &PathBuf| path.display().to_string();
    let (tls_certificate_file, tls_key_file) =
        network.tls.as_ref().map(|(certificate, key)| (path(certificate), path(key))).unzip();
    NetworkView {
        version: Edition::of(&network),
        listen: listen.to_string(),
        unavailable: stored.stand_ins(&network).map(|(_, address, _)| address.to_string()).collect(),
        off: off::parts(ship),
        tls_certificate_file,
        tls_key_file,
        zmq_listen: network.zmq.map(|zmq| zmq.to_string()),
        zmq_reach: OptionalReach::of(network.zmq),
        zmq_addresses: urls("tcp", listening.zmq.filter(|_| is_running)),
        nats_url: network.nats_url.clone(),
        nats_credentials_file: network.nats_credentials_file.as_ref().map(path),
        nats_ca_file: network.nats_ca_file.as_ref().map(path),
        nats_connected: broker.is_ok(),
        nats_jetstream: broker.as_ref().is_ok_and(|broker| broker.keeps_mail),
        nats_problem: broker.err().flatten().filter(|_| network.nats_url.is_some()),
        reach: if listen.ip().is_loopback() { Reach::Loopback } else { Reach::Network },
        peer_url: Links::of(ship).own_url(),
        api_url: urls("http", network.api.filter(|_| is_running)).pop(),
        addresses: network
            .public_url
            .iter()
            .cloned()
            .chain(urls(network.peer_scheme(), listening.listen.filter(|_| is_running)))
            .collect(),
        public_url: network.public_url,
        crew_listen: network.crew.map(|crew| crew.to_string()),
        crew_reach: OptionalReach::of(network.crew),
        crew_addresses: urls("https", listening.crew.filter(|_| is_running)),
    }
}

/// Where the ship listens.
#[utoipa::path(get, path = "/v1/settings/network", responses((status = OK, body = NetworkView)))]
async fn get_network(call: Call) -> Reply<NetworkView> {
    let listeners = call.ship.state::<SharedListeners>().lock().await;
    Ok(Json(view(&call.ship, &listeners, call.ship.read(|_, db| Network::load(db)).await?)))
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NetworkChange {
    /// An address and port, such as `0.0.0.0:7420`.
    #[schema(value_type = Option<String>)]
    pub listen: Option<SocketAddr>,
    /// Changes the address and keeps the port, or takes the one in `listen`.
    pub reach: Option<Reach>,
    /// What peers should dial, as behind a proxy. Empty text clears it.
    pub public_url: Option<String>,
    #[schema(value_type = Option<String>)]
    pub crew_listen: Option<SocketAddr>,
    pub crew_reach: Option<OptionalReach>,
    #[schema(value_type = Option<String>)]
    pub zmq_listen: Option<SocketAddr>,
    pub zmq_reach: Option<OptionalReach>,
    /// `nats://` or `tls://`, perhaps with `user:password@` or `token@`. Empty text clears it, as it does the files below.
    pub nats_url: Option<String>,
    /// Files are on the ship's machine.
    pub nats_credentials_file: Option<String>,
    pub nats_ca_file: Option<String>,
    /// With both of these the peer listener serves TLS.
    pub tls_certificate_file: Option<String>,
    pub tls_key_file: Option<String>,
    pub version: Option<Edition>,
}

/// A member that is left out keeps its value, and empty text clears it.
fn changed<T: From<String>>(given: Option<String>, before: Option<T>) -> Option<T> {
    given.map_or(before, |text| Some(text.trim().to_owned()).filter(|text| !text.is_empty()).map(T::from))
}

/// The ship may be started from another folder next time.
fn changed_file(given: Option<String>, before: Option<PathBuf>) -> Result<Option<PathBuf>> {
    let is_given = given.is_some();
    Ok(changed(given, before).map(|file| if is_given { std::path::absolute(file) } else { Ok(file) }).transpose()?)
}

impl NetworkChange {
    fn applied_to(self, before: &Network) -> Result<Network> {
        Edition::of(&before.public()).require(self.version.as_ref())?;
        // A form sends back the URL as it was shown, without its secret.
        let nats_url = self.nats_url.filter(|given| Some(given) != before.public().nats_url.as_ref());
        let (certificate, key) = before.tls.clone().unzip();
        let certificate = changed_file(self.tls_certificate_file, certificate)?;
        let key = changed_file(self.tls_key_file, key)?;
        if certificate.is_some() != key.is_some() {
            let missing = if key.is_none() { "tls_key_file" } else { "tls_certificate_file" };
            return Err(Error::invalid(format!("`{missing}` is needed: a certificate and its key go together.")));
        }
        let listen = before.listen.or(self.reach.map(|_| ANY_LOOPBACK_PORT));
        let after = Network {
            api: before.api,
            listen: moved("listen", listen, self.listen, self.reach.map(Into::into))?,
            crew: moved("crew_listen", before.crew, self.crew_listen, self.crew_reach)?,
            public_url: changed(self.public_url, before.public_url.clone())
                .map(|url| peers::checked_url("public_url", &url))
                .transpose()?,
            zmq: moved("zmq_listen", before.zmq, self.zmq_listen, self.zmq_reach)?,
            nats_url: changed(nats_url, before.nats_url.clone()),
            nats_credentials_file: changed_file(self.nats_credentials_file, before.nats_credentials_file.clone())?,
            nats_ca_file: changed_file(self.nats_ca_file, before.nats_ca_file.clone())?,
            tls: certificate.zip(key),
        };
        after.broker().filter(|_| after.nats_url != before.nats_url).map(|broker| broker.parsed()).transpose()?;
        Ok(after)
    }
}

/// Moves a running ship's listeners from one setting to another, and fills in the ports that they got.
/// A part that is off and was not changed may stay off. So may any part while a change is being undone.
async fn apply(
    ship: &Ship,
    listeners: &mut Listeners,
    before: &Network,
    after: &mut Network,
    is_undo: bool,
) -> Result<()> {
    let off = Off::of(ship);
    let has_new_files = after.tls != before.tls;
    let is_moved = after.listen != before.listen;
    if has_new_files || is_moved || listeners.peer.is_none() {
        let purpose = Purpose::peer(after);
        if has_new_files && (purpose.is_ok() || is_undo) {
            Purpose::Peer(None).rebind(ship, &mut listeners.peer, None).await?;
        }
        let wanted = after.listen.or(Some(ANY_LOOPBACK_PORT));
        let bound = async { purpose?.rebind(ship, &mut listeners.peer, wanted).await }.await;
        after.listen = off.unless(Part::Peers, !is_undo && (has_new_files || is_moved), bound)?.unwrap_or(after.listen);
    }
    let bound = Purpose::Crew.rebind(ship, &mut listeners.crew, after.crew).await;
    after.crew = off.unless(Part::Crew, !is_undo && after.crew != before.crew, bound)?.unwrap_or(after.crew);
    let bound = Mesh::of(ship).use_zmq(ship, after.zmq).await;
    after.zmq = off.unless(Part::Zeromq, !is_undo && after.zmq != before.zmq, bound)?.unwrap_or(after.zmq);
    if after.broker() != before.broker() {
        off.clear(Part::Nats);
        Mesh::of(ship).use_broker(ship, after.broker()).await;
    }
    announce(ship, after).map(drop)
}

/// Moves the listeners, at once if the ship is running.
#[utoipa::path(put, path = "/v1/settings/network", request_body = NetworkChange, responses((status = OK, body = NetworkView)))]
async fn set_network(call: Call, Body(change): Body<NetworkChange>) -> Reply<NetworkView> {
    // A caller that hangs up must not leave the ship between two listeners.
    tokio::spawn(change_network(call, change)).await?
}

async fn change_network(call: Call, change: NetworkChange) -> Reply<NetworkView> {
    let ship = &call.ship;
    let mut listeners = ship.state::<SharedListeners>().lock().await;
    let before = listeners.in_use(ship.read(|_, db| Network::load(db)).await?);
    let mut after = change.applied_to(&before)?;
    if listeners.api.is_some()
        && let Err(error) = apply(ship, &mut listeners, &before, &mut after, false).await
    {
        return apply(ship, &mut listeners, &after, &mut before.clone(), true).await.and(Err(error));
    }
    let act = call.act("settings.network", "changed the network settings").change(before.public(), after.public());
    let stored = after.clone();
    ship.write(move |_, tx| stored.save(tx).and_then(|()| act.record(tx))).await?;
    Off::of(ship).clear(Part::Address);
    Ok(Json(view(ship, &listeners, after)))
}

/// Tries again to start the parts that are off. It changes no setting.
#[utoipa::path(post, path = "/v1/settings/network/retry", responses((status = OK, body = NetworkView)))]
async fn retry_network(call: Call) -> Reply<NetworkView> {
    tokio::spawn(retry(call.ship)).await?
}

async fn retry(ship: Ship) -> Reply<NetworkView> {
    let mut listeners = ship.state::<SharedListeners>().lock().await;
    let stored = ship.read(|_, db| Network::load(db)).await?;
    if listeners.api.is_some() {
        let in_use = listeners.in_use(stored.clone());
        apply(&ship, &mut listeners, &in_use, &mut in_use.clone(), false).await?;
    }
    Ok(Json(view(&ship, &listeners, stored)))
}
