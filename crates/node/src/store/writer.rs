//! The writer's thread. It commits waiting jobs together, a savepoint each, and lets nothing be
//! seen or sent before that commit.

use std::{
    collections::VecDeque,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, mpsc},
};

use parking_lot::Mutex;
use quarterdeck_protocol::Time;
use rusqlite::Connection;
use tokio::sync::{oneshot, watch};

use super::Sql;
use crate::{Clock, Error, Result};

const GROUP_JOBS: usize = 256;

type Effect = Box<dyn FnOnce() + Send>;
/// Tells a job's caller how its commit ended.
type Reply = Box<dyn FnOnce(Result<()>) + Send>;
type Job = Box<dyn FnOnce(&mut Tx) -> Reply + Send>;
/// Runs at the end of each group, inside its transaction.
type Seal = Box<dyn Fn(&mut Tx) -> Result<()> + Send>;

enum Order {
    Job(Job),
    /// Runs between transactions.
    Alone(Box<dyn FnOnce(&Connection) + Send>),
    Close(oneshot::Sender<()>),
}

pub struct Tx<'a> {
    db: &'a Connection,
    pub now: Time,
    effects: Vec<Effect>,
    changed: bool,
}

impl std::ops::Deref for Tx<'_> {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        self.db
    }
}

impl Tx<'_> {
    pub fn after_commit(&mut self, effect: impl FnOnce() + Send + 'static) {
        self.effects.push(Box::new(effect));
    }

    /// Tells consoles, after the commit, that there is something new to show.
    pub fn changed(&mut self) {
        self.changed = true;
    }

    /// Undoes all that `work` did if it fails, and leaves the rest of the transaction standing.
    pub fn attempt<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        // After a full disk SQLite may have ended the transaction, and a savepoint would start a new one.
        if self.db.is_autocommit() {
            return Err(Error::internal("The commit was abandoned, and nothing of it was stored."));
        }
        self.run("SAVEPOINT attempt", ())?;
        let effects = self.effects.len();
        let result =
            catch_unwind(AssertUnwindSafe(|| work(self))).unwrap_or_else(|_| Err(Error::internal("A write panicked.")));
        if result.is_err() {
            self.effects.truncate(effects);
            if self.run("ROLLBACK TO attempt", ()).is_err() {
                self.run("ROLLBACK", ()).ok();
                return result;
            }
        }
        self.run("RELEASE attempt", ())?;
        result
    }
}

/// How a test makes a commit fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CommitFault {
    Lost,
    /// The caller hears of a failure, but the commit reached the disk.
    StoredAnyway,
}

/// The fate of the next commits, in order; `None` lets one through.
#[derive(Clone, Default)]
pub struct CommitFaults(Arc<Mutex<VecDeque<Option<CommitFault>>>>);

impl CommitFaults {
    /// Replaces the plan: lets `skip` commits through, then fails one.
    pub fn fail_after(&self, skip: usize, fault: CommitFault) {
        *self.0.lock() = std::iter::repeat_n(None, skip).chain([Some(fault)]).collect();
    }

    /// Whether the planned fault is still to come.
    pub fn is_pending(&self) -> bool {
        !self.0.lock().is_empty()
    }

    /// Drops the plan, and says whether its fault was still to come.
    pub fn clear(&self) -> bool {
        self.0.lock().drain(..).len() > 0
    }
}

pub struct Writer {
    orders: mpsc::Sender<Order>,
    /// Counts changes that consoles should show.
    pub changes: watch::Sender<u64>,
}

struct Worker {
    db: Connection,
    clock: Arc<dyn Clock>,
    faults: CommitFaults,
    seal: Seal,
    changes: watch::Sender<u64>,
}

impl Writer {
    pub fn start(db: Connection, clock: Arc<dyn Clock>, faults: CommitFaults, seal: Seal) -> Result<Self> {
        let (orders, waiting) = mpsc::channel();
        let changes = watch::Sender::new(0);
        let worker = Worker { db, clock, faults, seal, changes: changes.clone() };
        std::thread::Builder::new().name("writer".into()).spawn(move || worker.run(&waiting))?;
        Ok(Self { orders, changes })
    }

    /// Queues the job at once, so jobs commit in the order of these calls.
    pub fn write<T, F>(&self, work: F) -> impl Future<Output = Result<T>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&mut Tx) -> Result<T> + Send + 'static,
    {
        let (reply, outcome) = oneshot::channel();
        let job: Job = Box::new(move |tx| {
            let result = tx.attempt(work);
            Box::new(move |commit| drop(reply.send(result.and_then(|value| commit.map(|()| value)))))
        });
        self.orders.send(Order::Job(job)).ok();
        async { outcome.await.unwrap_or_else(|_| Err(Error::stopped())) }
    }

    /// Moves the WAL into the file and empties it, so that erased text is in neither.
    pub async fn empty_wal(&self) -> Result<()> {
        let (reply, outcome) = oneshot::channel();
        let work = move |db: &Connection| drop(reply.send(db.one::<bool>("PRAGMA wal_checkpoint(TRUNCATE)", ())));
        self.orders.send(Order::Alone(Box::new(work))).ok();
        match outcome.await.map_err(|_| Error::stopped())?? {
            false => Ok(()),
            true => Err(Error::unavailable("busy", "A long read kept old text in the database's WAL. Try again.")),
        }
    }

    pub async fn close(&self) {
        let (reply, closed) = oneshot::channel();
        self.orders.send(Order::Close(reply)).ok();
        closed.await.ok();
    }
}

impl Worker {
    fn run(self, waiting: &mpsc::Receiver<Order>) {
        while let Ok(first) = waiting.recv() {
            let (mut jobs, mut other) = (Vec::new(), None);
            for order in std::iter::once(first).chain(waiting.try_iter()).take(GROUP_JOBS) {
                let Order::Job(job) = order else {
                    other = Some(order);
                    break;
                };
                jobs.push(job);
            }
            if !jobs.is_empty() {
                self.commit(jobs);
            }
            match other {
                Some(Order::Alone(work)) => work(&self.db),
                Some(Order::Close(reply)) => {
                    drop(self);
                    reply.send(()).ok();
                    return;
                }
                _ => {}
            }
        }
    }

    fn commit(&self, jobs: Vec<Job>) {
        let mut tx = Tx { db: &self.db, now: self.clock.now(), effects: Vec::new(), changed: false };
        let begun = tx.run("BEGIN IMMEDIATE", ());
        let replies: Vec<Reply> = jobs.into_iter().map(|job| job(&mut tx)).collect();
        let fault = self.faults.0.lock().pop_front().flatten();
        let injected = || Err(Error::internal("The commit failed."));
        let outcome = begun.and_then(|_| tx.attempt(&self.seal)).and_then(|()| match fault {
            None => tx.run("COMMIT", ()).map(drop),
            Some(CommitFault::Lost) => injected(),
            Some(CommitFault::StoredAnyway) => tx.run("COMMIT", ()).and_then(|_| injected()),
        });
        if outcome.is_ok() {
            tx.effects.drain(..).for_each(|effect| effect());
            if tx.changed {
                self.changes.send_modify(|version| *version += 1);
            }
        } else if !self.db.is_autocommit() {
            tx.run("ROLLBACK", ()).ok();
        }
        replies.into_iter().for_each(|reply| reply(outcome.clone()));
    }
}
