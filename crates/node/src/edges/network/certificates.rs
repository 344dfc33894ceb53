//! Which certificate the crew listener shows to whom: the pinned key to consoles, and to stock clients the captain's
//! own certificate or else one from the ship's authority.

use std::{
    fmt,
    net::{IpAddr, Ipv4Addr, SocketAddr},
    sync::Arc,
};

use axum::{
    http::header,
    response::{IntoResponse, Response},
};
use parking_lot::RwLock;
use rustls::{
    ServerConfig, SignatureScheme,
    crypto::aws_lc_rs,
    pki_types::ServerName,
    server::{ClientHello, ResolvesServerCert},
    sign::CertifiedKey,
    version::TLS13,
};
use utoipa_axum::routes;
use webpki::EndEntityCert;

use super::{
    Network,
    authority::Authority,
    names,
    off::{Off, Part},
    reachable,
};
use crate::{
    base::{Error, Result},
    core::{
        api::{Access, Call, Routes},
        identity::Identity,
        settings::Setting,
        ship::Ship,
    },
    edges::transport::{listener::Tls, tls},
};

pub fn routes() -> Routes {
    Routes::default().add(Access::CREW, routes!(get_ca_file))
}

/// The settings that each handshake reads, so that a change needs no new listener.
#[derive(Default)]
pub struct Certificates {
    added_names: RwLock<Vec<String>>,
    own: RwLock<Option<Arc<CertifiedKey>>>,
}

impl Certificates {
    pub(super) fn of(ship: &Ship) -> &Self {
        ship.state::<Self>()
    }

    /// Reads the captain's files anew. Without them the listener stays up, so that a captain elsewhere can mend it.
    pub(super) fn follow(ship: &Ship, network: &Network, was_asked: bool) -> Result<()> {
        let own = network.crew_tls.as_ref().map(|(certificate, key)| tls::from_files("crew", certificate, key));
        let own = Off::of(ship).unless(Part::CrewCertificate, was_asked, own.transpose())?;
        *Self::of(ship).own.write() = own.flatten();
        Self::of(ship).added_names.write().clone_from(&network.crew_names);
        Ok(())
    }

    pub(super) fn serves_own(&self) -> bool {
        self.own.read().is_some()
    }

    /// The URLs at which a stock client finds a certificate that fits, the likeliest first.
    pub(super) fn urls(&self, listener: SocketAddr) -> Vec<String> {
        let mut names = self.added_names.read().clone();
        names.extend(reachable(listener).iter().map(IpAddr::to_string));
        names.extend(names::host_name().filter(|_| !listener.ip().is_loopback()));
        if let Some(own) = self.own.read().as_ref()
            && let Some(Ok(own)) = own.cert.first().map(EndEntityCert::try_from)
        {
            names.extend(own.valid_dns_names().map(str::to_owned));
            names.retain(|name| {
                ServerName::try_from(name.as_str())
                    .is_ok_and(|name| own.verify_is_valid_for_subject_name(&name).is_ok())
            });
            names.sort_by_key(|name| name.parse::<IpAddr>().is_ok());
        }
        names.sort_by_key(|name| name.parse::<IpAddr>().is_ok_and(|address| address.is_loopback()));
        names::distinct(names).iter().map(|name| names::url(name, listener.port())).collect()
    }

    /// A certificate names little more than was dialled, since one name that a CA file lacks would void it all.
    fn names_for(&self, dialled: Option<&str>, local: IpAddr) -> Vec<String> {
        let added = self.added_names.read();
        let is_ours = |name: &String| added.contains(name) || names::of_machine().contains(name);
        if let Some(name) = dialled.map(str::to_owned).filter(is_ours) {
            return vec![name];
        }
        // A client does not say which address it dialled, and a router or a tunnel may have changed it.
        let forwarded = added.iter().filter_map(|name| name.parse().ok()).chain([Ipv4Addr::LOCALHOST.into()]);
        names::distinct(forwarded.chain([local]).map(|address: IpAddr| address.to_string()).collect())
    }
}

/// One connection. It looks the key up, so one that a recovery replaced is never served again.
struct Handshake {
    ship: Ship,
    local: IpAddr,
}

impl fmt::Debug for Handshake {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Handshake")
    }
}

impl ResolvesServerCert for Handshake {
    fn resolve(&self, hello: ClientHello) -> Option<Arc<CertifiedKey>> {
        let pinned = Identity::of(&self.ship).keyring.held(tls::KEY)?;
        // Whoever pins the key offers that scheme alone, as no stock client does.
        if hello.signature_schemes() == [SignatureScheme::ED25519] {
            return tls::self_signed(&pinned).map(Arc::new);
        }
        let certificates = Certificates::of(&self.ship);
        let own = certificates.own.read().clone();
        own.or_else(|| {
            let names = certificates.names_for(hello.server_name(), self.local);
            let issued = Authority::of(&pinned).and_then(|authority| authority.certify(names));
            issued.inspect_err(|error| tracing::warn!(%error, "no certificate could be made")).ok().map(Arc::new)
        })
    }
}

pub(super) async fn for_listener(ship: &Ship) -> Result<Tls> {
    Identity::of(ship).keyring.named_key(tls::KEY).await?;
    let builder = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into());
    let builder = builder.with_protocol_versions(&[&TLS13]).map_err(Error::internal)?.with_no_client_auth();
    let ship = ship.clone();
    Ok(Arc::new(move |local| {
        let mut config = builder.clone().with_cert_resolver(Arc::new(Handshake { ship: ship.clone(), local }));
        // No later connection shares this configuration, so none could resume its session.
        config.send_tls13_tickets = 0;
        Arc::new(config).into()
    }))
}

/// The CA file with which stock clients check the crew listener. It holds nothing secret.
#[utoipa::path(get, path = "/v1/ship/ca.pem", responses((status = OK, body = String, content_type = "application/x-pem-file")))]
async fn get_ca_file(call: Call) -> Result<Response> {
    let added = call.ship.read(|_, db| Network::load(db)).await?.crew_names;
    let addresses = names::addresses_of_machine().map(|address| address.to_string());
    let names = added.into_iter().chain(names::of_machine()).chain(addresses).collect();
    let file = Authority::of(&Identity::of(&call.ship).keyring.named_key(tls::KEY).await?)?.file(&names)?;
    Ok(([(header::CONTENT_TYPE, "application/x-pem-file")], file).into_response())
}
