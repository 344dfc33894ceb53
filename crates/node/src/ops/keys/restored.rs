//! The last restore, which a recovery reports to peers.

use quarterdeck_protocol::Time;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::core::settings::Setting;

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

impl Setting for Restored {
    const NAME: &'static str = "restored";
}
