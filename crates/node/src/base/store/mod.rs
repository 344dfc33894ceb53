//! One encrypted SQLite file: one writer that commits in groups, and readers with their own connections.

mod bells;
pub mod clear;
mod database;
mod sql;
mod wal;
mod writer;

use std::sync::Arc;

use parking_lot::Mutex;
use rusqlite::Connection;
use tokio::sync::Semaphore;

use crate::base::{Error, Result};

pub use bells::{Bells, Ear, Subject};
pub use database::{Database, Key, close_whole};
pub use sql::{Filter, Sql, Stored};
pub use writer::{CommitFault, CommitFaults, Tx, Writer};

/// The number of the newest storage format.
pub const FORMAT: usize = 11;
const READERS: u32 = 8;
/// Fewer than fill the WAL, at which the writer would stop to copy it all.
const STEPS_BETWEEN_FOLDS: u64 = 4;

pub struct Store {
    pub writer: Writer,
    readers: Arc<Readers>,
    /// Counts the steps of long work, and lets one at a time wait for the writer.
    steps: tokio::sync::Mutex<u64>,
    /// Whether the ship opened on a WAL with something in it, as after a crash.
    pub found_wal: bool,
}

struct Readers {
    database: Database,
    idle: Mutex<Vec<Connection>>,
    permits: Arc<Semaphore>,
}

impl Readers {
    fn run<T>(&self, job: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let idle = self.idle.lock().pop();
        let db = idle.map_or_else(|| self.database.open_for_reading(), Ok)?;
        db.run("BEGIN", ())?;
        let result = job(&db);
        if db.run("COMMIT", ()).is_ok() {
            self.idle.lock().push(db);
        }
        result
    }
}

impl Store {
    pub fn new(database: Database, writer: Writer) -> Self {
        let permits = Arc::new(Semaphore::new(READERS as usize));
        let found_wal = wal::has_frames(&database);
        let readers = Arc::new(Readers { database, idle: Mutex::default(), permits });
        Self { writer, readers, steps: 0.into(), found_wal }
    }

    /// Commits one step of long work. However much such work there is, another write waits for one step at most.
    pub async fn write_step<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Tx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let mut steps = self.steps.lock().await;
        *steps += 1;
        if steps.is_multiple_of(STEPS_BETWEEN_FOLDS) {
            // If this fails, the writer copies the WAL itself in time.
            self.rewind_wal().await.ok();
        }
        self.writer.write_apart(job).await
    }

    /// Runs on one snapshot of what is committed, off the async threads.
    pub async fn read<T: Send + 'static>(
        &self,
        job: impl FnOnce(&Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let readers = self.readers.clone();
        let permit = readers.permits.clone().acquire_owned().await.map_err(|_| Error::stopped())?;
        tokio::task::spawn_blocking(move || {
            let _permit = permit;
            readers.run(job)
        })
        .await?
    }

    /// The same on the caller's own thread, for a job so short that handing it over would cost as much.
    pub async fn glance<T>(&self, job: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let _permit = self.readers.permits.acquire().await.map_err(|_| Error::stopped())?;
        self.readers.run(job)
    }

    /// Finishes waiting work. The writer closes last, so that it folds the WAL into the file.
    pub async fn close(&self) {
        let _all = self.readers.permits.acquire_many(READERS).await;
        self.readers.permits.close();
        self.readers.idle.lock().clear();
        self.writer.close().await;
    }
}
