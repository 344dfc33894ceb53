//! Withdrawals after a restore. Each peer sends again those that it exchanged with the ship in the gap,
//! and names what it got from it, so that later ones reach it too.

use std::collections::BTreeMap;

use quarterdeck_protocol::{
    AgentDid, Code, ItemId, ShareId, ShipDid, Time,
    identity::{History, key_event::KeyEvent},
    item::{Content, Hop},
    limits,
    reason::Reason,
    share::Share,
    signed::{self, Statement},
    withdrawal::{self, Cause, Handed, Notice},
};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    answers, notices,
    passed::{self, Edge, Holder},
    wave::Wave,
};
use crate::{
    base::{
        Result, random,
        store::{Sql, Stored, Tx},
    },
    core::{
        identity::{
            Identity,
            compromises::{self, CLOCK_MARGIN},
        },
        log,
        post::{
            Answer, Apply, Arrival, Class, Topic,
            outbox::{self, Work},
            send::Sending,
        },
        ship::Ship,
    },
    features::{
        agents::moves,
        knowledge::{
            self, Status,
            facts::{self, Key},
            withdrawals::{self, Author},
        },
        shares::{
            news::{self, News},
            received,
        },
    },
};

pub const MISSED: Topic = Topic::new("withdrawal.missed", Class::Withdrawal, check_missed);
pub const RETURNED: Topic = Topic::new("withdrawal.returned", Class::Withdrawal, check_returned).loaded(load_returned);
pub const GOT: Topic = Topic::new("withdrawal.got", Class::Withdrawal, check_got).loaded(load_got);
pub const BROUGHT: Topic = Topic::new("withdrawal.brought", Class::Withdrawal, check_brought);

/// How far a restored ship's log reached, and the time of its last entry.
#[derive(Serialize, Deserialize)]
struct Gap {
    log_size: u64,
    since: Time,
}

/// A statement shown back to the ship that signed it, with any displaced key events that lead to its key.
#[derive(Serialize, Deserialize)]
struct ShownBack {
    document: Value,
    branch: Vec<KeyEvent>,
}

#[derive(Serialize, Deserialize)]
struct Returned {
    notice: ShownBack,
    reason: Option<Reason>,
}

#[derive(Serialize, Deserialize)]
struct Got {
    share: ShownBack,
    /// By position, each item that came with its content, and how its sender had come by it.
    trails: BTreeMap<usize, Vec<Hop>>,
    is_rejected: bool,
}

pub fn ask(ship: &Ship, tx: &mut Tx, peer: &ShipDid, notice: &compromises::Notice) -> Result<()> {
    outbox::post(ship, tx, peer, &MISSED, &notice.key_id, &Gap { log_size: notice.log_size, since: notice.since })
}

fn check_missed(arrival: &Arrival) -> Result<Apply> {
    let Gap { log_size, since } = arrival.body()?;
    let is_sound = log_size < 1 << 53 && arrival.history.recoveries() > 0;
    Code::Malformed.unless(is_sound, "The sender's key history shows no restore.")?;
    let since = since - CLOCK_MARGIN;
    Ok(Box::new(move |ship, tx, peer| {
        let unpacking = "SELECT 1 FROM transfers WHERE status = 'pending' AND peer = ? AND NOT outgoing AND state ->> '$.offer.departed'
            AND state ->> '$.cargo.unpacking' IS NOT NULL";
        if tx.exists(unpacking, &peer.did)? {
            return Ok(Answer::Wait("An agent from the restored ship is still arriving.".into()));
        }
        notices::send_again(ship, tx, &peer.did, since)?;
        answers::give_again(ship, tx, &peer.did)?;
        let lists = [
            (&RETURNED, "SELECT id FROM withdrawals WHERE source = ? AND source_index >= ?"),
            (&GOT, "SELECT share_id FROM inbox WHERE peer = ? AND log_size >= ? AND NOT suspect"),
        ];
        for (topic, select) in lists {
            let keys: Vec<String> = tx.all(select, (&peer.did, log_size))?;
            keys.iter().try_for_each(|key| outbox::post(ship, tx, &peer.did, topic, key, &()))?;
        }
        name_brought(ship, tx, &peer.did, since).map(|()| Answer::DONE)
    }))
}

fn name_brought(ship: &Ship, tx: &mut Tx, peer: &ShipDid, since: Time) -> Result<()> {
    let select = "SELECT did, id FROM items CROSS JOIN agents ON number = agent CROSS JOIN log USING (idx)
        WHERE brought_from = ? AND time >= ?";
    let brought: Vec<(AgentDid, ItemId)> = tx.all(select, (peer, since))?;
    for (part, items) in brought.chunks(limits::SHARE_ITEMS).enumerate() {
        let mut trails = Vec::new();
        for (agent, id) in items {
            let item = knowledge::find(tx, id)?.map(|row| row.load(tx)).transpose()?;
            let trail = item.map(|item| item.origin(tx)).transpose()?.unwrap_or_default();
            trails.push((agent, id, within(peer, trail)));
        }
        outbox::post(ship, tx, peer, &BROUGHT, &format!("{part} {}", random::hex::<4>()), &trails)?;
    }
    Ok(())
}

/// The hops that a ship can act on: those between its own agents, and the one that led to it.
fn within(ship: &ShipDid, mut trail: Vec<Hop>) -> Vec<Hop> {
    trail.truncate(trail.iter().position(|hop| hop.source_ship != ship).map_or(limits::ORIGIN_HOPS, |first| first + 1));
    trail
}

fn shown_back(sending: &Sending, document: Value) -> Result<ShownBack> {
    let theirs = Identity::of(sending.ship).histories.get(sending.db, &sending.peer.did)?;
    let branch = theirs.map(|theirs| theirs.branch_to(document["key_id"].as_str().unwrap_or_default()));
    Ok(ShownBack { document, branch: branch.unwrap_or_default() })
}

impl ShownBack {
    /// The statement, if this ship signed it with a key that was sound when its log had the size that `size` reads.
    fn verify<T: Statement>(&self, arrival: &Arrival, size: impl Fn(&T) -> u64) -> Result<T> {
        let held = History::clone(&*Identity::of(arrival.ship).history(arrival.db)?);
        let ours = History::best(arrival.ship.did(), Some(held), &self.branch)?;
        let signed = signed::verify::<T>(self.document.clone(), &ours)?.into_inner();
        let is_sound = compromises::is_void(arrival.db, &ours, &signed.key_id, size(&signed.statement))? == Some(false);
        Code::CompromisedKey.unless(is_sound, "It was signed with a key that has been declared compromised.")?;
        Ok(signed.statement)
    }
}

fn load_returned(sending: &mut Sending, work: &Work) -> Result<String> {
    let record = withdrawals::get(sending.db, &work.key)?;
    let notice = shown_back(sending, record.signed_notice(sending.db)?.unwrap_or_default())?;
    let reason = notices::reason_of(sending.db, record.reason)?;
    Ok(serde_json::to_string(&Returned { notice, reason })?)
}

/// Makes again a withdrawal of our own that the restore lost.
fn check_returned(arrival: &Arrival) -> Result<Apply> {
    let Returned { notice: shown, reason } = arrival.body()?;
    let notice = shown.verify(arrival, |notice: &Notice| notice.log_index + 1)?;
    notice.check(arrival.ship.did(), arrival.history.did())?;
    let reason = reason.and_then(|reason| reason.signed_as(notice.reason_hash));
    Ok(Box::new(move |ship, tx, peer| {
        let known =
            "SELECT 1 FROM notices WHERE id = ?1 UNION ALL SELECT 1 FROM withdrawals WHERE source = ?2 AND notice = ?1";
        if tx.exists(known, (&notice.notice_id, ship.did()))? {
            return Ok(Answer::DONE);
        }
        let record = withdrawals::open(tx, notice.cause, Author::Notice(&shown.document, &notice), reason)?;
        let mut wave = Wave::new(ship, &record);
        for item in &notice.items {
            repeat(tx, &mut wave, &record, &peer.did, notice.agent.as_ref(), item)?;
        }
        wave.finish(tx).map(|_| Answer::DONE)
    }))
}

fn repeat(
    tx: &mut Tx,
    wave: &mut Wave,
    record: &withdrawals::Record,
    peer: &ShipDid,
    agent: Option<&AgentDid>,
    item: &Handed,
) -> Result<()> {
    let note = |tx: &Tx, key| facts::note(tx, &key, record.cause, Some(record.idx)).map(drop);
    let row = knowledge::find(tx, &item.id)?;
    let is_own_work = tx.exists("SELECT 1 FROM items WHERE id = ? AND origin_ship IS NULL", &item.id)?;
    let author = row.as_ref().filter(|_| is_own_work && record.cause.is_an_agents()).map(|row| row.agent_did.clone());
    match (agent.cloned().or(author), row) {
        _ if record.cause == Cause::Offboarded => {
            item.hash.map_or(Ok(()), |hash| note(tx, Key::TakenFrom(peer.clone(), hash)))
        }
        (Some(agent), _) => wave.hear_agent(tx, &agent, &item.id),
        (None, Some(row)) if record.cause == Cause::Recalled => wave.withdraw(tx, row, Status::Recalled),
        (None, Some(row)) => wave.withdraw(tx, row, Status::Retracted),
        (None, None) => {
            wave.follow(passed::of_id(tx, &item.id)?);
            note(tx, Key::Held(item.id.clone()))
        }
    }
}

fn load_got(sending: &mut Sending, work: &Work) -> Result<String> {
    let db = sending.db;
    let row = received::get(db, &work.key_as::<ShareId>())?;
    let mut trails = BTreeMap::new();
    let select = "SELECT position, content, item FROM inbox_items WHERE share = ?";
    for (position, content, item) in db.all::<(usize, Option<Stored<Content>>, Option<u64>)>(select, row.idx)? {
        trails.insert(position, within(&row.peer, trail(db, content.map(|content| content.0), item)?));
    }
    let is_rejected = row.status == crate::features::shares::Status::Rejected;
    let share = shown_back(sending, log::content(db, row.idx)?)?;
    Ok(serde_json::to_string(&Got { share, trails, is_rejected })?)
}

/// The origin that an item claimed when it came. Once its content is erased, our copy still has that behind its own hop.
fn trail(db: &Connection, content: Option<Content>, copy: Option<u64>) -> Result<Vec<Hop>> {
    Ok(match (content, copy) {
        (Some(content), _) => content.origin,
        (None, Some(copy)) => knowledge::at(db, copy)?.load(db)?.origin(db)?.into_iter().skip(1).collect(),
        (None, None) => Vec::new(),
    })
}

fn check_got(arrival: &Arrival) -> Result<Apply> {
    let Got { share, trails, is_rejected } = arrival.body()?;
    let share = share.verify(arrival, |share: &Share| share.items.last().map_or(0, |entry| entry.index + 1))?;
    Code::Misaddressed.unless(share.target == arrival.history.did(), "The share was for another ship.")?;
    Ok(Box::new(move |ship, tx, peer| {
        let gifts = trails.into_iter().filter_map(|(position, trail)| {
            let entry = share.items.get(position)?;
            // Only a chosen item is sure to have been disclosed, so only it earns a correction.
            let holder = (entry.chosen && trail.is_empty() && !is_rejected).then(|| Holder::from(&share));
            let item = Handed { id: entry.id.clone(), hash: Some(entry.hash) };
            Some((Edge { peer: peer.did.clone(), item, agent: share.sender.clone(), holder }, trail))
        });
        learn(ship, tx, gifts).map(|()| Answer::DONE)
    }))
}

fn check_brought(arrival: &Arrival) -> Result<Apply> {
    let items: Vec<(AgentDid, ItemId, Vec<Hop>)> = arrival.body()?;
    let is_sound = items.len() <= limits::SHARE_ITEMS && items.iter().all(|(_, id, _)| withdrawal::is_item_id(id));
    Code::Malformed.unless(is_sound, "The list has a bad id, or too many.")?;
    Ok(Box::new(move |ship, tx, peer| {
        if compromises::awaits_catch_up(tx, Some(&peer.did))? {
            return Ok(Answer::Wait("The receiving ship has yet to hear what its recovery made it miss.".into()));
        }
        let mut moved = Vec::new();
        for (agent, id, trail) in items {
            let left_for_it = "SELECT 1 FROM agent_moves WHERE agent = ? AND source = ? AND destination = ?";
            if tx.exists(left_for_it, (&agent, ship.did(), &peer.did))? {
                moved.push((
                    Edge { peer: peer.did.clone(), item: Handed { id, hash: None }, agent, holder: None },
                    trail,
                ));
            }
        }
        learn(ship, tx, moved).map(|()| Answer::DONE)
    }))
}

/// Takes in hand-overs that the restore lost. A peer's word for them can only ever cause notices to that peer.
fn learn(ship: &Ship, tx: &mut Tx, edges: impl IntoIterator<Item = (Edge, Vec<Hop>)>) -> Result<()> {
    let mut overdue = BTreeMap::<u64, Vec<Edge>>::new();
    for (edge, trail) in edges {
        for (trigger, withdrawn_under) in triggers(ship, tx, &edge, trail)? {
            if !passed::note(tx, &trigger, &edge, None)? {
                continue;
            }
            for key in &withdrawn_under {
                let is_bar = |cause: Cause| matches!(key, Key::Authored(..)) && !cause.is_an_agents();
                let facts =
                    facts::about(tx, key)?.into_iter().filter(|fact| fact.cause.spreads() && !is_bar(fact.cause));
                facts
                    .filter_map(|fact| fact.withdrawal)
                    .for_each(|index| overdue.entry(index).or_default().push(edge.clone()));
            }
        }
    }
    for (index, mut edges) in overdue {
        let record = withdrawals::at(tx, index)?;
        for edge in edges.iter_mut().filter(|_| record.cause == Cause::Replaced) {
            if let Some(holder) = edge.holder.take() {
                news::deliver(ship, tx, &edge.agent, News::Held { belief_id: edge.item.id.clone(), holder })?;
            }
        }
        let mut wave = Wave::new(ship, &record);
        wave.follow(edges);
        wave.finish(tx)?;
    }
    Ok(())
}

/// Each thing with which a hand-over falls, and the keys under which that may have been withdrawn already.
fn triggers(ship: &Ship, db: &Connection, edge: &Edge, trail: Vec<Hop>) -> Result<Vec<(Key, Vec<Key>)>> {
    let mut triggers = Vec::new();
    let mut item = (edge.agent.clone(), edge.item.id.clone());
    let mut hops = within(ship.did(), trail).into_iter();
    loop {
        let (agent, id) = item;
        let own = Key::Authored(agent.clone(), id.clone());
        let mut keys = vec![Key::Held(id.clone())];
        if knowledge::find(db, &id)?.is_some() {
            triggers.push((own, keys));
            return Ok(triggers);
        }
        keys.push(own.clone());
        keys.extend(moves::sources(db, ship.did(), &agent)?.into_iter().map(|source| Key::Moved(source, id.clone())));
        triggers.push((own, keys));
        let Some(hop) = hops.next() else { return Ok(triggers) };
        let gift = Key::Gift(hop.source_ship.clone(), hop.original_hash);
        triggers.push((gift.clone(), vec![gift]));
        if hop.source_ship != ship.did() {
            return Ok(triggers);
        }
        item = (hop.source_agent_did, hop.original_id);
    }
}
