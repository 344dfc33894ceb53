//! Databases of formats 1 to 5, which were stored in the clear, and encrypting them.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    path::Path,
    time::Duration,
};

use parking_lot::Mutex;
use rusqlite::{Connection, OpenFlags};
use sqlite_vfs::{DatabaseHandle, LockKind, OpenOptions, Vfs, WalDisabled};

use super::{Database, Sql, close_whole};
use crate::base::{Error, Result, random};

/// How every SQLite file begins, and no SQLCipher file does.
pub const HEADER: &[u8; 16] = b"SQLite format 3\0";

pub fn is_clear(path: &Path) -> bool {
    let mut start = [0; HEADER.len()];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *HEADER
}

/// Opens one for reading, unless nothing was ever stored in it.
pub fn probe(path: &Path) -> Result<Option<Connection>> {
    let db = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let format = db.one("PRAGMA user_version", ())?;
    super::database::require_known(format).map(|()| (format > 0).then_some(db))
}

/// The source keeps all its content, and ends with an empty WAL.
pub fn encrypt_file(source: &Path, into: &Database) -> Result<()> {
    close_whole(Connection::open(source)?, source)?;
    export(std::path::absolute(source)?.as_os_str().as_encoded_bytes(), into)
}

/// The same for a database that is read as it is decrypted, so that it is never on disk in the clear.
pub fn encrypt_stream(source: impl Source, into: &Database) -> Result<()> {
    let name = random::hex::<8>();
    sqlite_vfs::register(&name, OneStream(Mutex::new(Some(source))), false).map_err(Error::internal)?;
    export(format!("file:stream?vfs={name}&mode=ro&immutable=1").as_bytes(), into)
}

fn export(source: &[u8], into: &Database) -> Result<()> {
    let db = into.open_for_filling()?;
    db.execute("ATTACH CAST(? AS TEXT) AS clear KEY ''", [source])?;
    db.query_row("SELECT sqlcipher_export('main', 'clear')", (), |_| Ok(()))?;
    // The export leaves the format's number behind.
    let format: u32 = db.one("PRAGMA clear.user_version", ())?;
    Ok(db.pragma_update(None, "user_version", format)?)
}

pub trait Source: Read + Seek + Send + 'static {}

impl<T: Read + Seek + Send + 'static> Source for T {}

/// A file system that gives SQLite one stream to read, once.
struct OneStream<S>(Mutex<Option<S>>);

struct Stream<S>(Mutex<S>);

fn read_only<T>() -> io::Result<T> {
    Err(io::ErrorKind::ReadOnlyFilesystem.into())
}

impl<S: Source> Vfs for OneStream<S> {
    type Handle = Stream<S>;

    fn open(&self, _: &str, _: OpenOptions) -> io::Result<Stream<S>> {
        self.0.lock().take().map(|source| Stream(Mutex::new(source))).ok_or(io::ErrorKind::NotFound.into())
    }

    fn delete(&self, _: &str) -> io::Result<()> {
        read_only()
    }

    fn exists(&self, _: &str) -> io::Result<bool> {
        Ok(false)
    }

    fn temporary_name(&self) -> String {
        random::hex::<8>()
    }

    fn random(&self, buffer: &mut [i8]) {
        buffer.fill_with(rand::random);
    }

    fn sleep(&self, duration: Duration) -> Duration {
        std::thread::sleep(duration);
        duration
    }
}

impl<S: Source> DatabaseHandle for Stream<S> {
    type WalIndex = WalDisabled;

    fn size(&self) -> io::Result<u64> {
        self.0.lock().seek(SeekFrom::End(0))
    }

    fn read_exact_at(&mut self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.0.get_mut().seek(SeekFrom::Start(offset))?;
        self.0.get_mut().read_exact(buffer)
    }

    fn write_all_at(&mut self, _: &[u8], _: u64) -> io::Result<()> {
        read_only()
    }

    fn sync(&mut self, _: bool) -> io::Result<()> {
        read_only()
    }

    fn set_len(&mut self, _: u64) -> io::Result<()> {
        read_only()
    }

    fn lock(&mut self, _: LockKind) -> io::Result<bool> {
        Ok(true)
    }

    fn reserved(&mut self) -> io::Result<bool> {
        Ok(false)
    }

    fn current_lock(&self) -> io::Result<LockKind> {
        Ok(LockKind::None)
    }

    fn wal_index(&self, _: bool) -> io::Result<WalDisabled> {
        Ok(WalDisabled)
    }
}
