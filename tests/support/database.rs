//! A ship's database from outside, with its key, as docs/format-storage.md gives it. It shares no code with the node's.

use std::{
    fs,
    path::{Path, PathBuf},
};

use aws_lc_rs::cipher::{AES_256, DecryptingKey, DecryptionContext, UnboundCipherKey};
use rusqlite::Connection;

use super::{PASSPHRASE, contains, folder_holds};

const PAGE: usize = 4096;
/// Each page ends with its IV and its HMAC.
const RESERVED: usize = 16 + 64;
const SALT: usize = 16;
const WAL_HEADER: usize = 32;
const FRAME_HEADER: usize = 24;

pub struct Database {
    home: PathBuf,
    key: Vec<u8>,
}

/// The entry in a ship's key file.
pub fn key_entry(home: &Path) -> String {
    let identity = age::scrypt::Identity::new(PASSPHRASE.into());
    String::from_utf8(age::decrypt(&identity, &fs::read(home.join("keys.age")).unwrap()).unwrap()).unwrap()
}

impl Database {
    pub fn with_entry(home: &Path, entry: &str) -> Self {
        let key = entry.split(' ').find_map(|pair| pair.strip_prefix("database=")).expect("the entry holds the key");
        Self { home: home.into(), key: hex::decode(key).unwrap() }
    }

    pub fn with_key_file(home: &Path) -> Self {
        Self::with_entry(home, &key_entry(home))
    }

    pub fn connect(&self) -> Connection {
        let db = Connection::open(self.home.join("ship.db")).unwrap();
        db.pragma_update(None, "key", format!("x'{}'", hex::encode(&self.key))).unwrap();
        db
    }

    /// Whether these bytes are in any file of the folder, or in any decrypted page, be it free or left in the WAL.
    pub fn holds(&self, wanted: impl AsRef<[u8]>) -> bool {
        folder_holds(&self.home, &wanted) || contains(&self.decrypted_pages(), &wanted)
    }

    fn decrypted_pages(&self) -> Vec<u8> {
        // The WAL comes first, so that a checkpoint in between hides nothing.
        let wal = fs::read(self.home.join("ship.db-wal")).unwrap_or_default();
        let file = fs::read(self.home.join("ship.db")).unwrap();
        let frames = wal.get(WAL_HEADER..).unwrap_or_default().chunks_exact(FRAME_HEADER + PAGE);
        let pages = file.chunks_exact(PAGE).chain(frames.map(|frame| &frame[FRAME_HEADER..]));
        let cipher = DecryptingKey::cbc(UnboundCipherKey::new(&AES_256, &self.key).unwrap()).unwrap();
        let mut plain = Vec::new();
        for page in pages {
            let (body, tail) = page.split_at(PAGE - RESERVED);
            let mut body = body.strip_prefix(&file[..SALT]).unwrap_or(body).to_vec();
            let iv = DecryptionContext::Iv128(<[u8; 16]>::try_from(&tail[..16]).unwrap().into());
            plain.extend_from_slice(cipher.decrypt(&mut body, iv).unwrap());
        }
        assert!(memchr::memmem::find(&plain, b"CREATE TABLE ship").is_some(), "the pages were not decrypted");
        plain
    }
}
