//! Listing, searching and asking, for `qdctl beliefs` and `qdctl events`.

use anyhow::Result;
use clap::Args;
use quarterdeck_node::api;
use quarterdeck_protocol::search::Piece;
use serde_json::{Value, json};

use super::{Place, knowledge::WITHDRAWN};
use crate::{
    call::Call,
    member::{List, columns, member, pick},
    output::{self, Column},
    session::{Paging, Session},
    times::Period,
};

const ANSWERS: u32 = 10;

const ANSWER: &[Column] = columns!(
    api::Item,
    [("Id", id), ("Agent", agent), ("From", foreign_origin?.flat(hop).source_agent), ("Summary", excerpt)]
);

#[derive(Args)]
pub struct Search {
    /// Words that must all occur
    words: Option<String>,
    #[command(flatten)]
    filters: Filters,
}

#[derive(Args)]
pub struct Ask {
    /// In plain words. The best 10 are shown, unless --limit says otherwise
    #[arg(required = true)]
    question: Vec<String>,
    #[command(flatten)]
    filters: Filters,
}

#[derive(Args)]
struct Filters {
    /// Only what this agent reads, its teammates' items included
    #[arg(long)]
    agent: Option<String>,
    /// Only this agent's own items
    #[arg(long)]
    author: Option<String>,
    /// local, foreign, a peer, an agent@peer, a DID or a share's id
    #[arg(long)]
    origin: Option<String>,
    /// Also list what was retracted, recalled or erased
    #[arg(long)]
    withdrawn: bool,
    /// List nothing else
    #[arg(long, conflicts_with = "withdrawn")]
    only_withdrawn: bool,
    #[command(flatten)]
    place: Place,
    #[command(flatten)]
    period: Period,
    #[command(flatten)]
    paging: Paging,
}

impl Filters {
    /// The query, the table's columns, and how much of the list is wanted.
    fn applied(self, columns: &[Column]) -> (api::ItemQuery, Vec<Column>, Paging) {
        let Self { agent, author, origin, place: Place { workspace, scope }, period, paging, .. } = self;
        let [withdrawn, only_withdrawn] = [self.withdrawn, self.only_withdrawn].map(|flag| flag.then_some(true));
        let [since, until] = [period.since, period.until].map(|time| time.map(String::from));
        let columns = [columns, if withdrawn.or(only_withdrawn).is_some() { WITHDRAWN } else { &[] }].concat();
        let query = api::ItemQuery {
            agent,
            author,
            origin,
            workspace,
            scope,
            since,
            until,
            withdrawn,
            only_withdrawn,
            ..api::ItemQuery::default()
        };
        (query, columns, paging)
    }
}

impl Search {
    pub async fn run(self, session: &Session, list: List, columns: &[Column]) -> Result<()> {
        let (query, columns, paging) = self.filters.applied(columns);
        let call = Call::get(&[list.rows.name()]).query(api::ItemQuery { q: self.words, ..query });
        session.list(call, list, &columns, paging).await
    }
}

impl Ask {
    pub async fn run(self, session: &Session, list: List) -> Result<()> {
        let (query, columns, paging) = self.filters.applied(ANSWER);
        let call = Call::get(&[list.rows.name()]).query(api::ItemQuery { ask: Some(self.question.join(" ")), ..query });
        let paging = Paging { limit: paging.limit.or(Some(ANSWERS)), ..paging };
        let cells = |item: &Value| {
            let excerpt = member!(api::Item, excerpt);
            let mut shown = item.clone();
            shown[excerpt.name()] = json!(excerpt.rows(item).map(bracketed).collect::<String>());
            Ok(output::cells(&shown, &columns))
        };
        session.list_as(call, list, &columns, paging, cells).await
    }
}

fn bracketed(piece: &Value) -> String {
    let text = output::text(pick!(piece as Piece, text));
    if pick!(piece as Piece, matched) == true { format!("[{text}]") } else { text }
}
