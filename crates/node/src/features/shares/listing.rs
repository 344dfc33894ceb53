//! The list of received shares, with its filters and its search.

use quarterdeck_protocol::{Time, item::Content, limits, scan::Kind, wording::Wording};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{
    inbox::InboxShare,
    received::{self, Received},
    screening,
};
use crate::{
    base::{
        Error, Result,
        store::{Filter, Sql, Stored},
    },
    core::{
        api::{Access, Call, Page, Params, Reply, Routes},
        ship::Ship,
    },
    features::receipts::search::from_source,
};

pub fn routes() -> Routes {
    Routes::default().add(Access::CREW, routes!(list_inbox))
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum InboxStatus {
    #[default]
    Pending,
    Accepted,
    Rejected,
    All,
}

#[derive(Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct InboxQuery {
    /// Default: pending.
    #[param(inline)]
    pub status: Option<InboxStatus>,
    /// The sender: `agent`, `agent@peer`, a peer's name, or a DID of either.
    pub peer_id: Option<String>,
    /// The recipient.
    pub agent: Option<String>,
    pub workspace: Option<String>,
    pub scope: Option<String>,
    /// Only shares with an item that holds all these words, in any case and also within longer words.
    pub q: Option<String>,
    /// Received then or later.
    pub since: Option<Time>,
    /// Received then or earlier.
    pub until: Option<Time>,
    /// Only shares with a finding, or only those with none.
    pub flagged: Option<bool>,
    /// Only shares with a finding of this kind.
    pub finding: Option<Kind>,
}

#[derive(Serialize, ToSchema)]
pub struct Inbox {
    pub shares: Vec<InboxShare>,
    pub next: Option<String>,
}

/// The words of a search, if it has any.
pub(super) fn searched(q: Option<&str>) -> Result<Option<Wording>> {
    if q.is_some_and(|q| q.len() > limits::SEARCH_BYTES) {
        return Err(Error::invalid(format!("`q` is longer than {} bytes.", limits::SEARCH_BYTES)));
    }
    Ok(q.map(Wording::new).filter(|words| !words.is_empty()))
}

impl InboxQuery {
    fn filter(&self, ship: &Ship, db: &Connection) -> Result<Filter> {
        let status = Some(self.status.unwrap_or_default()).filter(|status| *status != InboxStatus::All);
        Ok(from_source(ship, db, Filter::default(), self.peer_id.as_deref())?
            .and("inbox.status = ?", status)
            .and("recipient = (SELECT did FROM agents WHERE name = ? OR did = ?)", self.agent.as_ref())
            .and("workspace = ?", self.workspace.as_ref())
            .and("scope = ?", self.scope.as_ref())
            .and("received_at >= ?", self.since)
            .and("received_at <= ?", self.until)
            .when(self.flagged == Some(true), "idx IN (SELECT share FROM inbox_findings)")
            .when(self.flagged == Some(false), "idx NOT IN (SELECT share FROM inbox_findings)")
            .and("idx IN (SELECT share FROM inbox_findings WHERE kind = ?)", self.finding))
    }
}

fn says(db: &Connection, share: u64, words: &Wording) -> Result<bool> {
    let mut is_found = false;
    let select = "SELECT content FROM inbox_items WHERE share = ? AND content IS NOT NULL";
    db.each(select, share, |Stored(content): Stored<Content>| {
        is_found = is_found || Wording::of(&content).has_all(words);
        Ok(())
    })?;
    Ok(is_found)
}

/// What has not been accepted is in no index, so this reads the text of each share that the filter passes.
fn search(db: &Connection, filter: &Filter, words: &Wording, page: &Page) -> Result<(Vec<Received>, Option<String>)> {
    let fetch = |batch: &Page| {
        let filter = filter.clone().and("idx < ?", batch.position()?);
        let (indexes, next) = batch.fetch(db, &filter, "SELECT idx FROM inbox", "idx DESC", |index: &u64| *index)?;
        Ok((indexes.into_iter().map(|index| Ok((index, says(db, index, words)?))).collect::<Result<_>>()?, next))
    };
    let (found, next) = page.sift(fetch, |(_, says)| *says, |(index, _)| *index)?;
    Ok((found.into_iter().map(|(index, _)| received::at(db, index)).collect::<Result<_>>()?, next))
}

/// Received shares, newest first.
#[utoipa::path(get, path = "/v1/federation/inbox", params(InboxQuery, Page), responses((status = OK, body = Inbox)))]
async fn list_inbox(call: Call, Params(query): Params<InboxQuery>, page: Page) -> Reply<Inbox> {
    screening::catch_up(&call.ship).await?;
    call.read(move |call, db| {
        let filter = query.filter(&call.ship, db)?;
        let (rows, next) = if let Some(words) = searched(query.q.as_deref())? {
            search(db, &filter, &words, &page)?
        } else {
            let filter = filter.and("idx < ?", page.position()?);
            page.fetch(db, &filter, &received::SELECT, "idx DESC", |row: &Received| row.idx)?
        };
        Ok(Inbox { shares: rows.iter().map(|row| row.summary(&call.ship, db)).collect::<Result<_>>()?, next })
    })
    .await
}
