//! The task that looks for news, and keeps trying to deliver it.

use std::time::Duration;

use super::{
    Target,
    matters::{self, Outages},
    message, webhook,
};
use crate::{
    base::Result,
    core::{
        identity::{self, State},
        ship::Ship,
    },
};

/// What happens between two looks makes one alert.
const LOOK_EVERY: Duration = Duration::from_secs(2);
/// A ship that cannot store a delivery would otherwise repeat it at every look.
const AFTER_FAULT: Duration = Duration::from_secs(60);

pub async fn keep_alerting(ship: Ship) {
    let mut outages = Outages::default();
    loop {
        tokio::time::sleep(LOOK_EVERY).await;
        if let Err(error) = look(&ship, &mut outages).await {
            tracing::warn!(%error, "alerts are held up");
            tokio::time::sleep(AFTER_FAULT).await;
        }
    }
}

async fn look(ship: &Ship, outages: &mut Outages) -> Result<()> {
    let mut seen = outages.clone();
    let found = ship.read(move |ship, db| match Target::load(db)? {
        Some(target) if identity::state(db)? != State::Moved => {
            Ok(Some((matters::gather(ship, db, &target, &mut seen)?, target, seen)))
        }
        _ => Ok(None),
    });
    let Some((matters, mut target, seen)) = found.await? else {
        *outages = Outages::default();
        return Ok(());
    };
    *outages = seen;

    let (before, now) = (target.progress.clone(), ship.now());
    target.progress.forget_ended(&matters);
    if let Some(lines) = target.progress.tell(&matters, now, Duration::from_mins(target.quiet_minutes.into())) {
        target.progress.queue(message::alert(ship, &lines), now);
    }
    // An alert is stored before it is sent, so that it keeps its id through a crash.
    if target.progress != before {
        let stored = target.clone();
        ship.write(move |_, tx| stored.store_progress(tx)).await?;
    }

    let Some(message) = target.progress.due(now) else { return Ok(()) };
    let attempt = webhook::deliver(ship, &target, message).await?;
    if attempt.delivered {
        target.progress.pending = None;
    } else {
        target.progress.note_failure(ship.now());
    }
    ship.write(move |_, tx| target.store_progress(tx).and_then(|()| target.store_attempt(tx, &attempt))).await
}
