//! The list of received shares, with its filters and its search.

use quarterdeck_protocol::{Time, item::Content, limits, scan::Kind, wording::Wording};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{inbox::InboxShare, received, screening};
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
    /// The index that finds rows without visiting those that fail. Left alone, SQLite would walk the table for some filters.
    fn index(&self) -> Option<&'static str> {
        let has_own_index = self.peer_id.is_some() || self.agent.is_some();
        let has_period = self.since.or(self.until).is_some();
        if has_own_index || !(self.status == Some(InboxStatus::All) || has_period) {
            None
        } else if self.workspace.is_some() {
            Some("inbox_by_workspace")
        } else if self.scope.is_some() {
            Some("inbox_by_scope")
        } else {
            Some("inbox_in_order")
        }
    }

    fn select(&self) -> String {
        let hint = self.index().map(|index| format!(" INDEXED BY {index}"));
        format!("SELECT idx FROM inbox{}", hint.unwrap_or_default())
    }

    fn filter(&self, ship: &Ship, db: &Connection) -> Result<Filter> {
        let status = Some(self.status.unwrap_or_default()).filter(|status| *status != InboxStatus::All);
        // A plus keeps SQLite from these columns' indexes, which hold every status and no sender or recipient.
        let (workspace, scope) = match self.index() {
            Some(_) => ("workspace = ?", "scope = ?"),
            None => ("+workspace = ?", "+scope = ?"),
        };
        Ok(from_source(ship, db, Filter::default(), self.peer_id.as_deref())?
            .and("inbox.status = ?", status)
            .and("recipient = (SELECT did FROM agents WHERE name = ? OR did = ?)", self.agent.as_ref())
            .and(workspace, self.workspace.as_ref())
            .and(scope, self.scope.as_ref())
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

/// One page, by place in the log.
fn find(ship: &Ship, db: &Connection, query: &InboxQuery, page: &Page) -> Result<(Vec<u64>, Option<String>)> {
    let filter = query.filter(ship, db)?;
    let passing = |batch: &Page| {
        let filter = filter.clone().and("idx < ?", batch.position()?);
        batch.fetch(db, &filter, &query.select(), "idx DESC", |index: &u64| *index)
    };
    let Some(words) = searched(query.q.as_deref())? else { return passing(page) };
    // What has not been accepted is in no index, so this reads the text of each share that the filter passes.
    let read = |batch: &Page| {
        let (indexes, next) = passing(batch)?;
        Ok((indexes.into_iter().map(|index| Ok((index, says(db, index, &words)?))).collect::<Result<_>>()?, next))
    };
    let (found, next) = page.sift(read, |(_, says)| *says, |(index, _)| *index)?;
    Ok((found.into_iter().map(|(index, _)| index).collect(), next))
}

/// Received shares, newest first.
#[utoipa::path(get, path = "/v1/federation/inbox", params(InboxQuery, Page), responses((status = OK, body = Inbox)))]
async fn list_inbox(call: Call, Params(query): Params<InboxQuery>, page: Page) -> Reply<Inbox> {
    screening::catch_up(&call.ship).await?;
    call.read(move |call, db| {
        let (indexes, next) = find(&call.ship, db, &query, &page)?;
        let shares = indexes.into_iter().map(|index| received::at(db, index)?.summary(&call.ship, db));
        Ok(Inbox { shares: shares.collect::<Result<_>>()?, next })
    })
    .await
}
