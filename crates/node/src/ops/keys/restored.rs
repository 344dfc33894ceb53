//! The last restore, which a recovery reports to peers.

use quarterdeck_protocol::Time;
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{base::Result, core::settings::Setting};

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Restore {
    pub restored_at: Time,
    /// The time of the backup's last entry, and how many it held.
    pub backup_time: Time,
    pub log_size: u64,
    pub resumed_at: Option<Time>,
}

/// The last restore, if there has been one.
#[derive(Default, Serialize, Deserialize)]
pub struct Restored(pub Option<Restore>);

impl Restored {
    pub fn unresumed(db: &Connection) -> Result<Option<Restore>> {
        Ok(Self::load(db)?.0.filter(|restore| restore.resumed_at.is_none()))
    }
}

impl Setting for Restored {
    const NAME: &'static str = "restored";
}
