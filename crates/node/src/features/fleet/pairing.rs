//! The two messages of pairing: the join, and the welcome that admission sends.

use quarterdeck_protocol::{
    Code, Hash, ShipDid,
    identity::{History, KeyHead, credential},
    invite, item, json,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::ending;
use crate::{
    base::{Result, store::Tx},
    core::{
        feature::Part,
        identity::ledger,
        log::acts::{Act, THE_SHIP},
        peers::{Peer, Status, pairings},
        post::{self, Answer, Apply, Arrival, Class, Topic, link::Links, outbox},
        ship::Ship,
    },
};

pub const JOIN: Topic = Topic::new(post::JOIN, Class::Pairing, check_join).answered(join_answered);
pub const WELCOME: Topic = Topic::new("welcome", Class::Pairing, check_welcome);

#[derive(Serialize, Deserialize)]
pub struct Join {
    #[serde(with = "hex")]
    pub secret: [u8; 16],
    pub nonce: Hash,
    pub key_head: KeyHead,
    pub certificate: Value,
    /// What the ship calls itself today. Default: the name in its certificate.
    pub name: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Joined {
    /// Whether the inviter had admitted the joiner before.
    known: bool,
}

/// Hears of a pairing that a restore may have undone before: the other ship may hold what we lost.
pub struct PairedAgain(pub fn(&Ship, &mut Tx, &ShipDid) -> Result<()>);

impl Part for PairedAgain {}

pub fn paired_again(ship: &Ship, tx: &mut Tx, peer: &ShipDid) -> Result<()> {
    ship.features.all::<PairedAgain>().try_for_each(|hook| hook.0(ship, tx, peer))
}

/// The name in a ship's commissioning certificate, which its inception commits to.
fn certified_name(certificate: &Value, ship: &History) -> Result<String> {
    credential::verify(certificate, credential::COMMISSIONING, ship)?;
    let committed = ship.keys()[0].event.event.ship_certificate_hash == Hash::of_json(certificate).hex();
    let name = certificate["credentialSubject"]["vesselName"].as_str().filter(|name| committed && item::is_label(name));
    Ok(name.ok_or_else(|| Code::BadCertificate.because("The commissioning certificate is not the ship's own."))?.into())
}

fn check_join(arrival: &Arrival) -> Result<Apply> {
    let join: Join = arrival.body()?;
    let certified = certified_name(&join.certificate, arrival.history)?;
    let ship_name = join.name.clone().filter(|name| item::is_label(name)).unwrap_or(certified);
    Code::BadKeyEvents
        .unless(arrival.history.contains(&join.key_head), "The join names a key that is not the joiner's.")?;
    let id = arrival.letter.header.invite;
    Ok(Box::new(move |ship, tx, peer| {
        let invite = pairings::open_invite(tx, id, &peer.did, tx.now)?;
        Code::BadInvite
            .unless(invite.secret_hash == Hash::of(join.secret), "The join does not hold the invite's secret.")?;
        pairings::bind_invite(tx, id, &peer.did)?;
        if peer.ended_by.is_some() {
            ending::reopen(tx, peer)?;
        }
        let words = invite::check_words(invite.hash, &join.key_head, join.nonce);
        if words != peer.check_words {
            pairings::hear_join(tx, &peer.did, &ship_name, &words)?;
            Act::new(THE_SHIP, "peer.request", format!("was asked for admission by {}", peer.did)).record(tx)?;
        }
        let known = peer.status != Status::Pending;
        if known {
            // It has lost us, as after restoring an older backup, and our captain invited it again.
            welcome(ship, tx, &peer.did)?;
        }
        Links::of(ship).peers_changed(tx);
        Ok(Answer::done(&Joined { known }))
    }))
}

fn join_answered(
    ship: &Ship,
    tx: &mut Tx,
    peer: &Peer,
    _: &outbox::Work,
    answer: Result<Value, quarterdeck_protocol::Refusal>,
) -> Result<()> {
    match answer {
        Ok(answer) => {
            pairings::hear_join_answered(tx, &peer.did)?;
            if serde_json::from_value::<Joined>(answer).is_ok_and(|joined| joined.known) {
                paired_again(ship, tx, &peer.did)?;
            }
        }
        Err(refusal) => Links::of(ship).to(&peer.did).refused(crate::core::post::link::Via::Http, &refusal),
    }
    Links::of(ship).peers_changed(tx);
    Ok(())
}

/// Tells an admitted joiner so, and sends it what every peer gets.
pub fn welcome(ship: &Ship, tx: &mut Tx, did: &ShipDid) -> Result<()> {
    outbox::post(ship, tx, did, &WELCOME, "", &ledger::certificate(tx, 0)?)?;
    post::introduce(ship, tx, did)
}

fn check_welcome(arrival: &Arrival) -> Result<Apply> {
    let ship_name = certified_name(&json::parse(arrival.letter.body())?, arrival.history)?;
    Ok(Box::new(move |ship, tx, peer| {
        if peer.status == Status::Pending {
            Code::Unadmitted.unless(peer.invited_us(), "A joiner cannot admit itself.")?;
            Code::Unadmitted.unless(peer.ended_by.is_none(), "The pairing was called off.")?;
            pairings::hear_welcome(tx, &peer.did, &ship_name)?;
            Act::new(THE_SHIP, "peer.admitted", format!("was admitted by {} ({})", peer.name, peer.did)).record(tx)?;
            Links::of(ship).peers_changed(tx);
        }
        post::introduce(ship, tx, &peer.did)?;
        Ok(Answer::DONE)
    }))
}

/// Drops a pairing that was never completed, and the invite that it used.
pub fn forget(ship: &Ship, tx: &mut Tx, did: &ShipDid) -> Result<()> {
    if pairings::forget(tx, did)? {
        post::forget_peer(ship, tx, did)?;
    }
    Links::of(ship).peers_changed(tx);
    Ok(())
}
