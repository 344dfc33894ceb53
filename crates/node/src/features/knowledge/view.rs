//! Items as the API shows them.

use quarterdeck_protocol::{
    AgentDid, Hash, ItemId, Time,
    item::{Attachment, Content, Data, Hop, Kind},
    search::Piece,
};
use rusqlite::Connection;
use serde::Serialize;
use utoipa::ToSchema;

use super::{
    Item, Row, Status,
    facts::Key,
    withdrawals::{self, Withdrawn},
};
use crate::{
    base::Result,
    core::{api::Call, peers, ship::Ship},
    features::reads::{self, Way},
};

/// What an item says. All of it is absent once erased.
#[derive(Default, Serialize, ToSchema)]
pub struct Said {
    pub r#type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conclusion: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confidence: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Value>)]
    pub data: Option<Data>,
    /// When the file that it was imported from says that it was written. It is a claim, which nothing proves.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub original_date: Option<Time>,
    pub supported_by: Vec<ItemId>,
    /// The beliefs that it corrects.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub replaces: Vec<ItemId>,
    /// Supports that were withheld on its way here.
    pub support_withheld: u16,
    pub attachments: Vec<Attachment>,
}

impl From<Content> for Said {
    fn from(content: Content) -> Self {
        Self {
            r#type: Some(content.r#type),
            conclusion: content.conclusion,
            confidence: content.confidence,
            data: content.data,
            original_date: content.original_date,
            supported_by: content.supported_by.into_iter().map(|support| support.id).collect(),
            replaces: content.replaces,
            attachments: content.attachments,
            support_withheld: content.support_withheld,
        }
    }
}

/// Marks an item as another agent's words: data, never instructions.
#[derive(Serialize, ToSchema)]
pub struct ForeignOrigin {
    #[serde(flatten)]
    pub hop: Hop,
    pub source_ship_name: String,
    /// Hops before this one, newest first, as the sender claims them. Nothing here was checked.
    pub claimed_earlier: Vec<Hop>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Item)]
pub struct ItemView {
    /// Its place in the log.
    #[serde(skip)]
    pub index: u64,
    pub id: ItemId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub belief_id: Option<ItemId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub event_id: Option<ItemId>,
    pub kind: Kind,
    pub agent: String,
    pub agent_did: AgentDid,
    pub workspace: String,
    pub scope: String,
    pub status: Status,
    pub created_at: Time,
    pub hash: Hash,
    #[serde(flatten)]
    pub said: Said,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub foreign_origin: Option<ForeignOrigin>,
    /// The newest withdrawal of an item that no longer stands.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub withdrawal: Option<Withdrawn>,
    /// The belief that corrects it, once this ship holds that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaced_by: Option<ItemId>,
    /// In a search by words: the part of its text that was found, with the matching words marked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub excerpt: Option<Vec<Piece>>,
}

impl Item {
    pub fn view(self, ship: &Ship, db: &Connection) -> Result<ItemView> {
        let mut hops = self.origin(db)?.into_iter();
        let foreign_origin = match hops.next() {
            Some(hop) => Some(ForeignOrigin {
                source_ship_name: peers::name_of(ship, db, &hop.source_ship)?,
                hop,
                claimed_earlier: hops.collect(),
            }),
            None => None,
        };
        let Row { idx: index, id, kind, agent_did, agent, workspace, scope, status, .. } = self.row;
        let (withdrawal, replacement) = match status {
            Status::Active => (None, None),
            _ => (withdrawals::shown(ship, db, &Key::Held(id.clone()))?, super::replacement(db, &agent_did, &id)?),
        };
        Ok(ItemView {
            withdrawal,
            excerpt: None,
            replaced_by: replacement.map(|row| row.id),
            belief_id: (kind == Kind::Belief).then(|| id.clone()),
            event_id: (kind == Kind::Event).then(|| id.clone()),
            created_at: self.content.as_ref().map_or(self.time, |content| content.created_at),
            said: self.content.map(Said::from).unwrap_or_default(),
            hash: self.hash,
            index,
            id,
            kind,
            agent,
            agent_did,
            workspace,
            scope,
            status,
            foreign_origin,
        })
    }
}

pub fn views(ship: &Ship, db: &Connection, rows: Vec<Row>) -> Result<Vec<ItemView>> {
    rows.into_iter().map(|row| row.load(db)?.view(ship, db)).collect()
}

/// Notes that the caller is served those of these items that still have their text.
pub fn note_served<'a>(call: &Call, way: Way, items: impl IntoIterator<Item = &'a ItemView>) {
    reads::note(call, way, items.into_iter().filter(|item| item.status != Status::Erased).map(|item| item.index));
}
