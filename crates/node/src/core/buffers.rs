//! Records that wait in memory, so that the call which causes one need not wait for the writer.

use futures_util::future::BoxFuture;

use crate::{
    base::Result,
    core::{feature::Part, ship::Ship},
};

/// Commits all that a feature has waiting.
pub struct Buffer(pub fn(&Ship) -> BoxFuture<'_, Result<()>>);

impl Part for Buffer {}

/// For a ship that is about to stop or to move out.
pub async fn save_all(ship: &Ship) {
    for Buffer(save) in ship.features.all::<Buffer>() {
        if let Err(error) = save(ship).await {
            tracing::warn!(%error, "records that waited in memory were not stored");
        }
    }
}
