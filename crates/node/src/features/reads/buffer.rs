//! Reads on their way to the database, which takes them in batches.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use parking_lot::Mutex;
use quarterdeck_protocol::{Time, limits};

use super::{Cause, Way};
use crate::{
    base::{
        Result,
        store::{Sql, Tx},
    },
    core::ship::Ship,
};

/// So many are saved without waiting for their time.
const BATCH: usize = 4_096;

#[derive(Default)]
struct Batch {
    /// By the agent's DID, and then in the table's own order.
    reads: HashMap<String, BTreeMap<u64, (Time, Way)>>,
    count: usize,
    /// The first and the last time at which a read found no room.
    dropped: Option<(Time, Time)>,
}

#[derive(Default)]
pub struct Reads {
    waiting: Mutex<Batch>,
    /// Held until a batch is committed, so that whoever saves next knows all before it to be stored.
    saving: tokio::sync::Mutex<()>,
}

impl Reads {
    pub fn of(ship: &Ship) -> &Self {
        ship.state::<Self>()
    }

    pub fn forget_before(&self, log_size: u64) {
        let mut waiting = self.waiting.lock();
        waiting.reads.values_mut().for_each(|items| *items = items.split_off(&log_size));
        waiting.count = waiting.reads.values().map(BTreeMap::len).sum();
    }
}

impl Batch {
    /// Of two reads of one item, the one that is here already stays.
    fn add(&mut self, agent: &str, reads: impl IntoIterator<Item = (u64, (Time, Way))>) {
        let items = self.reads.entry(agent.into()).or_default();
        for (item, read @ (time, _)) in reads {
            if items.contains_key(&item) {
                continue;
            }
            if self.count < limits::READS_WAITING {
                items.insert(item, read);
                self.count += 1;
            } else {
                self.dropped = widened(self.dropped, (time, time));
            }
        }
    }

    fn followed_by(mut self, later: Self) -> Self {
        later.reads.into_iter().for_each(|(agent, items)| self.add(&agent, items));
        Self { dropped: later.dropped.map_or(self.dropped, |span| widened(self.dropped, span)), ..self }
    }

    fn store(&self, tx: &mut Tx) -> Result<()> {
        let mut new = 0;
        for (agent, items) in &self.reads {
            let Some(agent) = tx.maybe::<u64>("SELECT number FROM agents WHERE did = ?", agent)? else { continue };
            for (item, (time, way)) in items {
                new +=
                    tx.run("INSERT OR IGNORE INTO first_reads VALUES (?, ?, ?, ?)", (item, agent, time.millis(), way))?;
            }
        }
        if new > 0 {
            tx.changed();
        }
        self.dropped.map_or(Ok(()), |(since, until)| super::note_gap(tx, Cause::Overload, since, until))
    }
}

fn widened(span: Option<(Time, Time)>, (since, until): (Time, Time)) -> Option<(Time, Time)> {
    Some(span.map_or((since, until), |(first, last)| (first.min(since), last.max(until))))
}

pub fn add(ship: &Ship, agent: &str, way: Way, items: impl IntoIterator<Item = u64>) {
    let read = (ship.now(), way);
    let mut waiting = Reads::of(ship).waiting.lock();
    let before = waiting.count;
    waiting.add(agent, items.into_iter().map(|item| (item, read)));
    if waiting.count / BATCH > before / BATCH {
        ship.spawn(save_or_warn(ship.clone()));
    }
}

/// Commits every read that was noted before this call. Those that cannot be stored wait for the next.
pub async fn save(ship: &Ship) -> Result<()> {
    let reads = Reads::of(ship);
    let _saving = reads.saving.lock().await;
    let batch = Arc::new(std::mem::take(&mut *reads.waiting.lock()));
    if batch.count == 0 {
        return Ok(());
    }
    let stored = batch.clone();
    ship.write(move |_, tx| stored.store(tx)).await.inspect_err(|_| {
        let unsaved = Batch { reads: batch.reads.clone(), ..*batch };
        let mut waiting = reads.waiting.lock();
        *waiting = unsaved.followed_by(std::mem::take(&mut *waiting));
    })
}

async fn save_or_warn(ship: Ship) {
    if let Err(error) = save(&ship).await {
        tracing::warn!(%error, "agents' reads are not stored yet");
    }
}

pub async fn keep_saving(ship: Ship) {
    loop {
        tokio::time::sleep(limits::READS_SAVED_EVERY).await;
        save_or_warn(ship.clone()).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(millis: i64, items: impl IntoIterator<Item = u64>) -> Batch {
        let mut batch = Batch::default();
        batch.add("bob", items.into_iter().map(|item| (item, (Time::from_millis(millis), Way::Search))));
        batch
    }

    #[test]
    fn a_full_buffer_keeps_the_earlier_reads_and_says_when_it_dropped_others() {
        let most = limits::READS_WAITING as u64;
        let repeated = at(1, 0..most).followed_by(at(2, [0]));
        assert!(repeated.dropped.is_none() && repeated.reads["bob"][&0].0.millis() == 1);
        let full = repeated.followed_by(at(3, [most])).followed_by(at(4, [most + 1]));
        assert_eq!(full.reads["bob"].len(), limits::READS_WAITING);
        assert_eq!(full.dropped, Some((Time::from_millis(3), Time::from_millis(4))));
    }
}
