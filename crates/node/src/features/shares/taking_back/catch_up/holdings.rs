//! What a peer got from a ship in the gap that its restore lost, in shares and with agents.

use std::collections::BTreeMap;

use quarterdeck_protocol::{
    AgentDid, Code, ItemId, ShareId, ShipDid, Time,
    item::{Content, Hop},
    limits,
    part::Positions,
    share::Share,
    withdrawal::{self, Cause, Handed},
};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use super::{ShownBack, shown_back};
use crate::{
    base::{
        Result,
        store::{Sql, Stored, Tx},
    },
    core::{
        identity::{Identity, compromises},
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
            self,
            facts::{self, Key},
            withdrawals,
        },
        shares::{
            Status,
            news::{self, News},
            received,
            taking_back::{
                passed::{self, Edge, Holder},
                wave::Wave,
            },
        },
    },
};

pub const GOT: Topic = Topic::new("withdrawal.got", Class::Withdrawal, check_got).loaded(load_got);
pub const BROUGHT: Topic = Topic::new("withdrawal.brought", Class::Withdrawal, check_brought);

#[derive(Serialize, Deserialize)]
struct Got {
    share: ShownBack,
    /// By position, each item that came with its content, and how its sender had come by it.
    trails: BTreeMap<usize, Vec<Hop>>,
    is_rejected: bool,
    #[serde(default, skip_serializing_if = "Positions::is_empty")]
    left_out: Positions,
}

pub(super) fn name_brought(ship: &Ship, tx: &mut Tx, peer: &ShipDid, since: Time) -> Result<()> {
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
        outbox::post(ship, tx, peer, &BROUGHT, &part.to_string(), &trails)?;
    }
    Ok(())
}

/// The hops that a ship can act on: those between its own agents, and the one that led to it.
fn within(ship: &ShipDid, mut trail: Vec<Hop>) -> Vec<Hop> {
    trail.truncate(trail.iter().position(|hop| hop.source_ship != ship).map_or(limits::ORIGIN_HOPS, |first| first + 1));
    trail
}

fn load_got(sending: &mut Sending, work: &Work) -> Result<String> {
    let db = sending.db;
    let row = received::get(db, &work.key_as::<ShareId>())?;
    let mut trails = BTreeMap::new();
    let select = "SELECT position, content, item FROM inbox_items WHERE share = ?";
    for (position, content, item) in db.all::<(usize, Option<Stored<Content>>, Option<u64>)>(select, row.idx)? {
        trails.insert(position, within(&row.peer, trail(db, content.map(|content| content.0), item)?));
    }
    let is_rejected = row.status == Status::Rejected;
    let left_out = if row.status == Status::Accepted { row.left_out } else { Positions::default() };
    let share = shown_back(sending, log::content(db, row.idx)?)?;
    Ok(serde_json::to_string(&Got { share, trails, is_rejected, left_out })?)
}

/// The origin that an item claimed when it came. Once its content is erased, our copy still has that behind its own hop.
fn trail(db: &Connection, content: Option<Content>, copy: Option<u64>) -> Result<Vec<Hop>> {
    Ok(match (content, copy) {
        (Some(content), _) => content.origin,
        (None, Some(copy)) => knowledge::at(db, copy)?.load(db)?.origin(db)?.into_iter().skip(1).collect(),
        (None, None) => Vec::new(),
    })
}

/// A ship that has never lost anything takes no peer's word for what it gave.
fn require_recovered(arrival: &Arrival) -> Result<()> {
    let recoveries = Identity::of(arrival.ship).history(arrival.db)?.recoveries();
    Ok(Code::NotAllowed.unless(recoveries > 0, "The receiving ship has never been restored.")?)
}

fn check_got(arrival: &Arrival) -> Result<Apply> {
    require_recovered(arrival)?;
    let Got { share, trails, is_rejected, left_out } = arrival.body()?;
    let share = share.verify(arrival, |share: &Share| share.items.last().map_or(0, |entry| entry.index + 1))?;
    Code::Misaddressed.unless(share.target == arrival.history.did(), "The share was for another ship.")?;
    Ok(Box::new(move |ship, tx, peer| {
        let gifts = trails.into_iter().filter_map(|(position, trail)| {
            let entry = share.items.get(position)?;
            // Only a chosen item is sure to have been disclosed, so only it earns a correction.
            let is_turned_down = is_rejected || left_out.contains(position);
            let holder = (entry.chosen && trail.is_empty() && !is_turned_down).then(|| Holder::from(&share));
            let item = Handed { id: entry.id.clone(), hash: Some(entry.hash) };
            Some((Edge { peer: peer.did.clone(), item, agent: share.sender.clone(), holder }, trail))
        });
        learn(ship, tx, gifts).map(|()| Answer::DONE)
    }))
}

fn check_brought(arrival: &Arrival) -> Result<Apply> {
    require_recovered(arrival)?;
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
