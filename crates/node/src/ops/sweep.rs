//! Clearing what has outlived its use.

use std::time::Duration;

use crate::core::{
    feature::Feature,
    ship::{Ship, Task, While},
    tables,
};

const EVERY: Duration = Duration::from_secs(600);

pub fn feature() -> Feature {
    Feature::default().with(Task::new(While::Listening, keep_sweeping))
}

async fn keep_sweeping(ship: Ship) {
    loop {
        tokio::time::sleep(EVERY).await;
        if let Err(error) = ship.write(tables::sweep).await {
            tracing::warn!(%error, "old records were not cleared");
        }
    }
}
