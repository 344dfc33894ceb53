//! One SQLite file: one writer that commits in groups, and readers with their own connections.

mod sql;
mod writer;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use rusqlite::{Connection, OpenFlags, config::DbConfig};
use tokio::sync::Semaphore;

use crate::base::{Error, Result};

pub use sql::{Filter, Sql, Stored};
pub use writer::{CommitFault, CommitFaults, Tx, Writer};

/// The number of the newest storage format.
pub const FORMAT: usize = 5;
const READERS: u32 = 8;

pub struct Store {
    pub writer: Writer,
    readers: Arc<Readers>,
}

struct Readers {
    path: PathBuf,
    idle: Mutex<Vec<Connection>>,
    permits: Arc<Semaphore>,
}

fn connect(path: &Path, flags: OpenFlags) -> Result<Connection> {
    let db = Connection::open_with_flags(path, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    db.busy_timeout(Duration::from_secs(10))?;
    // Without this, SQLite compiles a statement again whenever a bound value might change its plan.
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    db.set_prepared_statement_cache_capacity(256);
    Ok(db)
}

/// Opens a database for reading, if it exists and is in a format that this version knows.
pub fn probe(path: &Path) -> Result<Option<Connection>> {
    if !path.exists() {
        return Ok(None);
    }
    let db = connect(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let format: usize = db.one("PRAGMA user_version", ())?;
    if format > FORMAT {
        let message = format!("This ship was stored by a newer Quarterdeck (format {format}). Upgrade to open it.");
        return Err(Error::conflict("newer_format", message));
    }
    Ok((format > 0).then_some(db))
}

/// Opens the one connection that writes. Its format is the caller's to bring up to date.
pub fn open_for_writing(path: &Path) -> Result<Connection> {
    let db = connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE)?;
    // Erased text must leave the file, and savepoint journals must not spill outside the folder.
    db.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY;
         PRAGMA cache_size = -16000; PRAGMA wal_autocheckpoint = 15000; PRAGMA journal_size_limit = 67108864;",
    )?;
    Ok(db)
}

impl Readers {
    fn run<T>(&self, job: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let idle = self.idle.lock().pop();
        let db = idle.map_or_else(|| connect(&self.path, OpenFlags::SQLITE_OPEN_READ_ONLY), Ok)?;
        db.run("BEGIN", ())?;
        let result = job(&db);
        if db.run("COMMIT", ()).is_ok() {
            self.idle.lock().push(db);
        }
        result
    }
}

impl Store {
    pub fn new(path: &Path, writer: Writer) -> Self {
        let permits = Arc::new(Semaphore::new(READERS as usize));
        Self { writer, readers: Arc::new(Readers { path: path.into(), idle: Mutex::default(), permits }) }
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
