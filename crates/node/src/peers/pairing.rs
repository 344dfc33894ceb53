//! The two messages of pairing: the join, and the welcome that admission sends.

use quarterdeck_protocol::{
    Code, Hash, Time,
    identity::{History, KeyHead, credential},
    invite, item, json,
};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Peer, Status, ending};
use crate::{
    Result, Ship,
    identity::ledger,
    log::acts::{Act, THE_SHIP},
    post::{Answer, Apply, Arrival, Class, Topic, outbox},
    store::{Sql, Tx},
    wiring,
};

pub const JOIN: Topic = Topic::new("join", Class::Pairing, check_join).answered(join_answered);
pub const WELCOME: Topic = Topic::new("welcome", Class::Pairing, check_welcome);

#[derive(Serialize, Deserialize)]
pub struct Join {
    #[serde(with = "hex")]
    pub secret: [u8; 16],
    pub nonce: Hash,
    pub key_head: KeyHead,
    pub certificate: Value,
}

#[derive(Deserialize)]
pub struct OpenInvite {
    hash: Hash,
    secret_hash: Hash,
}

/// An invite is open to anyone until it expires or is used, and then to its joiner alone.
pub fn open_invite(db: &Connection, id: Option<Hash>, joiner: &str, now: Time) -> Result<OpenInvite> {
    let find =
        "SELECT hash, secret_hash FROM invites WHERE id = ? AND (joiner = ? OR (joiner IS NULL AND expires_at > ?))";
    let closed = || {
        Code::BadInvite
            .because("The invite has expired, was withdrawn, or was used by another ship. Ask for a new one.")
    };
    Ok(db.maybe(find, (id, joiner, now))?.ok_or_else(closed)?)
}

/// The name in a ship's commissioning certificate, which its inception commits to.
fn certified_name(certificate: &Value, ship: &History) -> Result<String> {
    credential::verify(certificate, credential::COMMISSIONING, ship)?;
    let committed = ship.keys()[0].event.event.ship_certificate_hash == Hash::of_json(certificate).hex();
    let name = certificate["credentialSubject"]["vesselName"].as_str().filter(|name| committed && item::is_label(name));
    Ok(name.ok_or_else(|| Code::BadCertificate.because("The commissioning certificate is not the ship's own."))?.into())
}

/// The row that a stranger's join starts from. It is undone if the join is refused.
pub fn enrol(tx: &mut Tx, did: &str) -> Result<()> {
    let insert = "INSERT INTO peers (did, ship_name, status, trust, check_words, paired_at, joined) VALUES (?, '', 'pending', 'probation', '', ?, 1)";
    tx.run(insert, (did, tx.now)).map(drop)
}

fn check_join(arrival: &Arrival) -> Result<Apply> {
    let join: Join = arrival.body()?;
    let ship_name = certified_name(&join.certificate, arrival.history)?;
    Code::BadKeyEvents
        .unless(arrival.history.contains(&join.key_head), "The join names a key that is not the joiner's.")?;
    let id = arrival.letter.header.invite;
    Ok(Box::new(move |ship, tx, peer| {
        let invite = open_invite(tx, id, &peer.did, tx.now)?;
        Code::BadInvite
            .unless(invite.secret_hash == Hash::of(join.secret), "The join does not hold the invite's secret.")?;
        tx.run("UPDATE invites SET joiner = ? WHERE id = ?", (&peer.did, id))?;
        if peer.ended_by.is_some() {
            ending::reopen(tx, peer)?;
        }
        let words = invite::check_words(invite.hash, &join.key_head, join.nonce);
        if words != peer.check_words {
            // If each ship pasted the other's invite, this one now waits for our captain.
            let update = "UPDATE peers SET ship_name = ?, check_words = ?, invited_key = iif(status = 'pending', NULL, invited_key), joined = 1 WHERE did = ?";
            tx.run(update, (&ship_name, words, &peer.did))?;
            Act::new(THE_SHIP, "peer.request", format!("was asked for admission by {}", peer.did)).record(tx)?;
        }
        if peer.status != Status::Pending {
            // It has lost us, as after restoring an older backup, and our captain invited it again.
            welcome(ship, tx, &peer.did)?;
        }
        ship.links.peers_changed(tx);
        Ok(Answer::DONE)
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
        Ok(_) => drop(tx.run("UPDATE peers SET joined = 1 WHERE did = ?", &peer.did)?),
        Err(refusal) => ship.links.to(&peer.did).refused(crate::post::link::Via::Http, &refusal),
    }
    ship.links.peers_changed(tx);
    Ok(())
}

/// Tells an admitted joiner so, and sends it what every peer gets.
pub fn welcome(ship: &Ship, tx: &mut Tx, did: &str) -> Result<()> {
    outbox::post(ship, tx, did, &WELCOME, "", &ledger::certificate(tx, 0)?)?;
    wiring::introduce(ship, tx, did)
}

fn check_welcome(arrival: &Arrival) -> Result<Apply> {
    let ship_name = certified_name(&json::parse(arrival.letter.body())?, arrival.history)?;
    Ok(Box::new(move |ship, tx, peer| {
        if peer.status == Status::Pending {
            Code::Unadmitted.unless(peer.invited_us(), "A joiner cannot admit itself.")?;
            Code::Unadmitted.unless(peer.ended_by.is_none(), "The pairing was called off.")?;
            tx.run(
                "UPDATE peers SET status = 'admitted', joined = 1, ship_name = ?, paired_at = ? WHERE did = ?",
                (ship_name, tx.now, &peer.did),
            )?;
            Act::new(THE_SHIP, "peer.admitted", format!("was admitted by {} ({})", peer.name, peer.did)).record(tx)?;
            ship.links.peers_changed(tx);
        }
        wiring::introduce(ship, tx, &peer.did)?;
        Ok(Answer::DONE)
    }))
}

/// Drops a pairing that was never completed, and the invite that it used.
pub fn forget(ship: &Ship, tx: &mut Tx, did: &str) -> Result<()> {
    if tx.run("DELETE FROM peers WHERE did = ? AND status = 'pending'", did)? > 0 {
        tx.run("DELETE FROM invites WHERE joiner = ?", did)?;
        tx.run("DELETE FROM outbox WHERE peer = ?", did)?;
        let link = ship.links.to(did);
        tx.after_commit(move || link.reset());
    }
    ship.links.peers_changed(tx);
    Ok(())
}
