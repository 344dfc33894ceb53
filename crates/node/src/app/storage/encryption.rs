//! Encrypting a folder that an earlier version stored in the clear.
//!
//! One rename decides. Before it the old database is whole, and after it the key is in its store and sealed to the kit.

use std::path::Path;

use crate::{
    base::{
        Error, Result,
        folder::{self, Description},
        store::{self, Database, Key, Sql, clear},
    },
    core::identity::description,
};

/// Only for a folder that is held, and whose database is not open.
pub fn is_due(home: &Path) -> bool {
    clear::is_clear(&home.join(folder::DATABASE))
}

/// Returns the description that it wrote. The key must be safe already, or the kit in hand.
pub async fn run(home: &Path, described: Description, key: Key) -> Result<Description> {
    let home = home.to_owned();
    tokio::task::spawn_blocking(move || {
        let source = home.join(folder::DATABASE);
        tracing::info!("encrypting the database");
        let encrypted = folder::replace_database(&home, |path| {
            let draft = Database { path: path.into(), key };
            clear::encrypt_file(&source, &draft)?;
            let db = super::open(&draft)?;
            let recipient: String = db.one("SELECT backup_recipient FROM ship", ())?;
            store::close_whole(db, path)?;
            let described = Description { sealed_key: description::seal(&draft.key, &[recipient])?, ..described };
            described.write(&home).map(|()| described)
        });
        encrypted.map_err(|error| explained(&source, error))
    })
    .await?
}

fn explained(source: &Path, error: Error) -> Error {
    let megabytes = source.metadata().map_or(0, |file| file.len() * 11 / 10).div_ceil(1_000_000);
    let message = format!(
        "The ship's database could not be encrypted, and has lost nothing. That needs about {megabytes} MB of free disk. {error}"
    );
    Error::new(error.status, &error.code, message)
}
