//! What every hello and acknowledgement says besides: both logs' positions, and an address.

use std::net::IpAddr;

use quarterdeck_protocol::{
    Verified,
    identity::History,
    log::continuity::{Extension, Link},
};
use serde::{Deserialize, Serialize};

use super::{Answer, Arrival, link::Addresses};
use crate::{
    Result, Ship,
    peers::{
        self, Peer, address_of,
        continuity::{self, Shown},
    },
    store::{Sql, Tx},
};

#[derive(Serialize, Deserialize)]
pub struct Tidings {
    /// The receiver's checkpoint that the sender holds.
    pub holds: Option<String>,
    pub link: Option<Link>,
    #[serde(flatten)]
    pub addresses: Addresses,
}

#[derive(Serialize, Deserialize)]
pub struct Hello {
    pub tidings: Tidings,
    pub wait: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Ack {
    pub tidings: Tidings,
    /// By ticket.
    pub answers: Vec<(String, Answer)>,
}

pub struct News {
    shown: Shown,
    extension: Option<Verified<Extension>>,
    addresses: Addresses,
}

impl Tidings {
    pub fn check(self, arrival: &Arrival, ours: &History) -> Result<News> {
        let held = self.link.as_ref().map(|_| continuity::held(arrival.db, arrival.history.did())).transpose()?;
        let link = self.link.filter(|link| held.flatten().is_none_or(|held| held.note != link.checkpoint));
        Ok(News {
            shown: continuity::judge_shown(arrival.db, ours, self.holds.as_deref())?,
            extension: link.map(|link| link.verify(arrival.history)).transpose()?,
            addresses: Addresses {
                url: self.addresses.url.and_then(|url| peers::checked_url("url", &url).ok()),
                zmq: self.addresses.zmq.and_then(|address| peers::checked_zmq("zmq", &address).ok()),
                broker: self.addresses.broker,
            },
        })
    }
}

impl News {
    /// `settled` says that nothing of ours can still be on its way, so the peer's word replaces our belief.
    pub fn apply(self, ship: &Ship, tx: &mut Tx, peer: &Peer, settled: bool) -> Result<()> {
        let Shown::Holds(size) = self.shown else {
            let reason = format!("{} holds a checkpoint that this ship signed but does not have", peer.name);
            return ship.identity.halt(tx, &reason, 0);
        };
        if size != peer.holds_size {
            tx.run("UPDATE peers SET holds_size = ? WHERE did = ?", (size, &peer.did))?;
        }
        let (link, stored) = (ship.links.to(&peer.did), peer.holds_size);
        tx.after_commit(move || link.believe(if settled { size } else { size.max(link.believed().or(stored)) }));
        if let Some(extension) = &self.extension {
            continuity::advance(tx, peer, extension)?;
        }
        let Addresses { url, zmq, broker } = self.addresses;
        let near = peer.url.clone().or(peer.zmq.clone()).or_else(|| ship.links.own_url());
        let zmq = zmq.filter(|address| may_dial(address, near.as_deref()));
        // A peer that has once been on a broker may be back there, where its mail can wait for it.
        if (zmq.is_some() && zmq != peer.advertised_zmq) || (broker && !peer.broker) {
            let update = "UPDATE peers SET zmq = iif(?1 IS NOT advertised_zmq AND (advertised_zmq IS NOT NULL OR zmq IS NULL), coalesce(?1, zmq), zmq),
                advertised_zmq = coalesce(?1, advertised_zmq), broker = broker OR ?2 WHERE did = ?3";
            tx.run(update, (zmq, broker, &peer.did))?;
            ship.links.peers_changed(tx);
        }
        // The address in an invite or from our captain stands until the peer really moves.
        if let Some(url) = url.filter(|url| Some(url) != peer.advertised_url.as_ref()) {
            let moved = peer.advertised_url.is_some() || peer.url.is_none();
            let follow = moved && may_dial(&url, near.as_deref());
            tx.run(
                "UPDATE peers SET advertised_url = ?1, url = iif(?2, ?1, url) WHERE did = ?3",
                (url, follow, &peer.did),
            )?;
            ship.links.peers_changed(tx);
        }
        Ok(())
    }
}

/// A distant peer's loopback address is this machine's, and no ship lives at a link-local one.
fn may_dial(url: &str, known: Option<&str>) -> bool {
    match address_of(url) {
        Some(ip) if ip.is_loopback() => known.and_then(address_of).is_some_and(|known| known.is_loopback()),
        Some(IpAddr::V4(ip)) => !ip.is_link_local() && !ip.is_unspecified(),
        Some(IpAddr::V6(ip)) => !ip.is_unicast_link_local() && !ip.is_unspecified(),
        None => true,
    }
}
