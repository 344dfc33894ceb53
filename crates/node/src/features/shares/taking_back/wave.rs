//! One withdrawal on its way through this ship: the items that fall, and the ships that must be told.

use std::collections::{BTreeMap, BTreeSet};

use quarterdeck_protocol::{
    AgentDid, ItemId, ShipDid,
    withdrawal::{Cause, Handed},
};

use super::{
    agents_told, notices,
    passed::{self, Edge},
};
use crate::{
    base::{
        Result,
        store::{Sql, Tx},
    },
    core::ship::Ship,
    features::{
        agents::moves,
        knowledge::{
            self, Row, Status,
            facts::{self, Key},
            withdrawals::Record,
        },
        shares::{
            news::{self, News},
            way_out::stop,
        },
    },
};

pub struct Wave<'a> {
    ship: &'a Ship,
    record: &'a Record,
    /// The items that stood until now, with their new status.
    fallen: Vec<Row>,
    /// How many items, and keys that it was told, were news.
    reached: usize,
    idle: usize,
    /// What each ship is to be told, with the agent in whose name, if it goes back along that agent's moves.
    owed: BTreeMap<(ShipDid, Option<AgentDid>), BTreeSet<Handed>>,
    /// Gifts between this ship's own agents, which are heard at once.
    local: Vec<Key>,
    for_leavers: Vec<(AgentDid, News)>,
}

impl<'a> Wave<'a> {
    pub fn new(ship: &'a Ship, record: &'a Record) -> Self {
        Self {
            ship,
            record,
            fallen: Vec::new(),
            reached: 0,
            idle: 0,
            owed: BTreeMap::new(),
            local: Vec::new(),
            for_leavers: Vec::new(),
        }
    }

    fn note(&self, tx: &Tx, key: &Key) -> Result<bool> {
        facts::note(tx, key, self.record.cause, Some(self.record.idx))
    }

    /// Withdraws one of our items, here and wherever it went from here. It may have fallen or been erased before.
    pub fn withdraw(&mut self, tx: &mut Tx, row: Row, status: Status) -> Result<()> {
        if knowledge::withdraw(tx, &row, status)? {
            // First, so that no ship is told of a share that now never leaves.
            stop::with_item(self.ship, tx, row.idx, &format!("{} was withdrawn.", row.id))?;
            self.fallen.push(Row { status, ..row.clone() });
        }
        if self.note(tx, &Key::Held(row.id.clone()))? {
            self.reached += 1;
            match self.record.cause {
                Cause::Replaced => self.follow(passed::with_holders(tx, &row)?),
                cause if cause.spreads() => self.follow(passed::of_item(tx, &row)?),
                _ => {}
            }
        }
        Ok(())
    }

    /// Keeps out every later copy of an item, whoever's ship it comes from.
    pub fn bar(&self, tx: &Tx, agent: AgentDid, id: ItemId) -> Result<()> {
        self.note(tx, &Key::Authored(agent, id)).map(drop)
    }

    /// Takes in that what the key names is withdrawn. The caller has seen that its teller has the say over it.
    pub fn hear(&mut self, tx: &mut Tx, key: &Key) -> Result<()> {
        let rows = if self.note(tx, key)? { named_by(tx, key)? } else { Vec::new() };
        let is_lost = rows.is_empty();
        self.idle += usize::from(is_lost);
        if is_lost || matches!(key, Key::Gift(..)) {
            self.follow(passed::of_lost(self.ship, tx, key, self.record)?);
        }
        rows.into_iter().try_for_each(|row| self.withdraw(tx, row, Status::Retracted))
    }

    /// Takes in that an agent has withdrawn one of its own items, and tells the ships from which it came.
    pub fn hear_agent(&mut self, tx: &mut Tx, agent: &AgentDid, id: &ItemId) -> Result<()> {
        let key = Key::Authored(agent.clone(), id.clone());
        let is_news =
            facts::about(tx, &key)?.iter().all(|fact| fact.cause != self.record.cause || fact.withdrawal.is_none());
        // An item that was recorded or accepted here went everywhere else from here.
        let began_here = tx.exists("SELECT 1 FROM items WHERE id = ? AND brought_from IS NULL", id)?;
        if is_news && !began_here {
            let teller = self.record.source.as_ref();
            for source in
                moves::sources(tx, self.ship.did(), agent)?.into_iter().filter(|source| Some(source) != teller)
            {
                let handed = Handed { id: id.clone(), hash: None };
                self.owed.entry((source, Some(agent.clone()))).or_default().insert(handed);
            }
        }
        self.hear(tx, &key)?;
        // The ship that brought us the agent's word needs no echo of it.
        if let Some(owed) = self.record.source.clone().and_then(|teller| self.owed.get_mut(&(teller, None))) {
            owed.remove(&Handed { id: id.clone(), hash: None });
        }
        Ok(())
    }

    pub fn follow(&mut self, edges: Vec<Edge>) {
        for Edge { peer, item, agent, holder } in edges {
            if let Some(holder) = holder.filter(|_| self.record.cause == Cause::Replaced) {
                self.for_leavers.push((agent, News::Held { belief_id: item.id.clone(), holder }));
            }
            match item.hash.filter(|_| peer == self.ship.did()) {
                Some(hash) => self.local.push(Key::Gift(peer, hash)),
                None => drop(self.owed.entry((peer, None)).or_default().insert(item)),
            }
        }
    }

    /// Tells the agents and the ships. Returns how many ships are told.
    pub fn finish(mut self, tx: &mut Tx) -> Result<usize> {
        let idle = self.idle;
        while let Some(key) = self.local.pop() {
            self.hear(tx, &key)?;
        }
        self.record.count(tx, self.reached, idle)?;
        agents_told::tell(tx, &self.fallen, self.record.cause, Some(self.record))?;
        for (agent, news) in &self.for_leavers {
            news::forward(self.ship, tx, agent, news)?;
        }
        let mut told = BTreeSet::new();
        for ((peer, agent), items) in self.owed.into_iter().filter(|(_, items)| !items.is_empty()) {
            if notices::send(self.ship, tx, self.record, &peer, agent, items)? {
                told.insert(peer);
            }
        }
        Ok(told.len())
    }
}

/// Our items that a key names. An origin that an item merely claims gives nobody the say over it.
pub fn named_by(db: &rusqlite::Connection, key: &Key) -> Result<Vec<Row>> {
    let condition = match key {
        Key::Gift(..) => "origin_hash = ? AND +origin_ship = ? AND brought_from IS NULL",
        Key::Moved(..) => "id = ? AND brought_from = ?",
        Key::Authored(..) => "id = ? AND +agents.did = ?",
        Key::Held(_) | Key::TakenFrom(..) => return Ok(Vec::new()),
    };
    db.all(&format!("{} WHERE {condition}", knowledge::SELECT), key.columns())
}
