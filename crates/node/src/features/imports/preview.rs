//! Going through a file as an import would, and writing nothing.

use axum::Json;

use super::{Store, importer::Importer, outcome::ImportPreview, parts::Parts, routes::ImportQuery, turns};
use crate::core::api::{Call, Reply};

pub async fn preview(call: Call, query: ImportQuery, mut parts: Parts) -> Reply<ImportPreview> {
    // The reading itself meets the survey's fault again, after the items that come before it.
    let (mut reader, text, _) = parts.first(&call.ship, query.options()?).await?;
    let Json((mut importer, mut text)) =
        call.read(|call, db| Ok((Importer::new(call, db, query, &text)?, text))).await?;
    loop {
        let is_last = parts.are_all_read();
        let turn = turns::to_look(&call.ship).await?;
        let looked = call.read(move |call, db| {
            let store = &mut Store::Looking(db, call.ship.now());
            match importer.look(store, &mut reader, &text, is_last) {
                Err(error) if error.status.is_server_error() => Err(error),
                looked => Ok((importer, reader, looked.err().map(|error| error.message))),
            }
        });
        let problem;
        Json((importer, reader, problem)) = looked.await?;
        drop(turn);
        if is_last || problem.is_some() {
            let preview = call.read(move |call, db| {
                let outcome = importer.outcome(&call.ship, db, &reader)?;
                Ok(ImportPreview { outcome, items: importer.tally.first_items, problem })
            });
            return preview.await;
        }
        text = parts.next().await?;
    }
}
