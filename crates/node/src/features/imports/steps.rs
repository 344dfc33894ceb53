//! An import from start to end. A reader checks the whole file, and only then does the writer get it, in short steps.

use axum::Json;
use quarterdeck_protocol::import::{Entry, Fault, Reader};
use tokio::sync::mpsc;

use super::{importer::Importer, known, marks, outcome::Imported, parts::Parts, routes::ImportQuery, turns};
use crate::{
    base::Result,
    core::{
        api::{Call, Reply},
        log::{self, acts},
    },
    features::agents,
};

/// What one commit records, so that another write waits some tens of milliseconds at most.
const STEP_BYTES: usize = 1 << 20;
/// What an entry costs the writer besides its text, as so many bytes.
const ENTRY_BYTES: usize = 400;

pub async fn import(call: Call, query: ImportQuery, parts: Parts) -> Reply<Imported> {
    let mut has_stored = false;
    let again = if query.all == Some(true) { "importing again without `all`" } else { "importing again" };
    run(&call, query, parts, &mut has_stored).await.map_err(|mut error| {
        // A reset has taken the earlier steps too.
        if has_stored && error.code != "reset" {
            error.message += &format!(" Before that, part of the file was imported, and stays. Where the agent is on duty, {again} adds the rest.");
        } else if error.code == "bad_import" {
            error.message += " Nothing was imported.";
        }
        error
    })
}

async fn run(call: &Call, query: ImportQuery, mut parts: Parts, has_stored: &mut bool) -> Reply<Imported> {
    let arrived_at = call.ship.glance(|_, db| log::size(db)).await?;
    let (mut reader, text, surveyed) = parts.first(&call.ship, query.options()?).await?;
    surveyed?;
    let named = query.agent.clone();
    let Json(agent) = call.read(move |call, db| agents::acting(&call.ship, db, &call.caller, named.as_deref())).await?;
    let _turn = turns::to_record(&call.ship, &agent.did).await;
    marks::bring_up_to_date(call, &agent.did).await?;
    let Json((mut importer, mut text)) =
        call.read(|call, db| Ok((Importer::new(call, db, query, &text)?, text))).await?;
    // From here on the importer notices a reset by itself.
    if call.ship.read(move |_, db| acts::has_reset_since(db, arrived_at)).await? {
        return Err(known::was_reset());
    }
    loop {
        let is_last = parts.are_all_read();
        (importer, text) = check(call, importer, reader.clone(), text, is_last).await?;
        let (sender, mut steps) = mpsc::channel(1);
        let cutting = tokio::task::spawn_blocking(move || cut(&mut reader, &text, &sender).map(|rest| (reader, rest)));
        while let Some(entries) = steps.recv().await {
            importer = record(call, importer, entries).await?;
            *has_stored = true;
        }
        let rest;
        (reader, rest) = cutting.await??;
        if is_last {
            return call.write_last_step(move |call, tx| importer.conclude(call, tx, rest, &reader)).await;
        }
        importer = record(call, importer, rest).await?;
        *has_stored = true;
        text = parts.next().await?;
    }
}

async fn check(
    call: &Call,
    mut importer: Importer,
    mut reader: Reader,
    text: String,
    is_last: bool,
) -> Result<(Importer, String)> {
    let _turn = turns::to_look(&call.ship).await?;
    let checked = call.ship.read(move |ship, db| {
        importer.plan(db, ship.now(), &mut reader, &text, is_last)?;
        Ok((importer, text))
    });
    checked.await
}

/// Sends the entries of each full step, and returns those that are left.
fn cut(reader: &mut Reader, text: &str, steps: &mpsc::Sender<Vec<Entry>>) -> Result<Vec<Entry>, Fault> {
    let mut entries = Vec::new();
    let mut bytes = 0;
    reader.read(text, &mut |entry| {
        if bytes >= STEP_BYTES {
            steps.blocking_send(std::mem::take(&mut entries)).map_err(|_| "The import has stopped.")?;
            bytes = 0;
        }
        bytes += ENTRY_BYTES + entry.bytes();
        entries.push(entry);
        Ok(())
    })?;
    Ok(entries)
}

async fn record(call: &Call, mut importer: Importer, entries: Vec<Entry>) -> Result<Importer> {
    call.write_step(move |call, tx| importer.record_step(call, tx, entries).map(|()| importer)).await
}
