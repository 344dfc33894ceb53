//! One SQLite file: one writer that commits in groups, and readers with their own connections.

pub mod settings;
mod sql;
mod writer;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use rusqlite::{Connection, OpenFlags};
use rusqlite_migration::{M, Migrations};
pub use sql::{Filter, Sql, Stored};
use tokio::sync::Semaphore;
pub use writer::{CommitFault, CommitFaults, Tx, Writer};

use crate::{Error, Result, schema::MIGRATIONS};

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
    if format > MIGRATIONS.len() {
        let message = format!("This ship was stored by a newer Quarterdeck (format {format}). Upgrade to open it.");
        return Err(Error::conflict("newer_format", message));
    }
    Ok((format > 0).then_some(db))
}

/// Opens the one connection that writes, and brings the format up to date.
pub fn open_for_writing(path: &Path) -> Result<Connection> {
    let mut db = connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE)?;
    // Erased text must leave the file, and savepoint journals must not spill outside the folder.
    db.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY;
         PRAGMA cache_size = -16000; PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 67108864;",
    )?;
    let steps: Vec<String> = MIGRATIONS.iter().map(|parts| parts.concat()).collect();
    let migrations = Migrations::from_iter(steps.iter().map(|sql| M::up(sql)));
    migrations
        .to_latest(&mut db)
        .map_err(|error| Error::internal(format!("The database cannot be upgraded: {error}.")))?;
    Ok(db)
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
            let idle = readers.idle.lock().pop();
            let db = idle.map_or_else(|| connect(&readers.path, OpenFlags::SQLITE_OPEN_READ_ONLY), Ok)?;
            db.run("BEGIN", ())?;
            let result = job(&db);
            if db.run("COMMIT", ()).is_ok() {
                readers.idle.lock().push(db);
            }
            drop(permit);
            result
        })
        .await?
    }

    /// Waits for reads in progress, which go on even when their callers have gone.
    pub async fn finish_reads(&self) {
        drop(self.readers.permits.acquire_many(READERS).await);
    }

    /// Finishes waiting work. The writer closes last, so that it folds the WAL into the file.
    pub async fn close(&self) {
        let _all = self.readers.permits.acquire_many(READERS).await;
        self.readers.permits.close();
        self.readers.idle.lock().clear();
        self.writer.close().await;
    }
}
