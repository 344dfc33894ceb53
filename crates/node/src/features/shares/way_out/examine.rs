//! Looking at all that a share would disclose, and showing a caller the same.

use std::collections::{BTreeSet, HashSet};

use quarterdeck_protocol::{
    AgentDid, ItemId,
    policy::{Leaving, TraceStep},
    scan::Kind,
};
use rusqlite::Connection;
use serde::Serialize;
use utoipa::ToSchema;

use super::Passage;
use crate::{
    base::{Error, Result},
    core::ship::Ship,
    features::{
        knowledge,
        scan::items::{Findings, Search},
        shares::{
            Status,
            compose::Composition,
            view::{Extent, SharedItem},
        },
    },
};

pub struct Examined {
    pub passage: Passage,
    pub found: Findings,
    /// The items that have findings.
    pub flagged: HashSet<ItemId>,
}

pub fn examine(ship: &Ship, db: &Connection, composition: &Composition) -> Result<Examined> {
    let Composition { sender, recipient, workspace, scope, onward, .. } = composition;
    let disclosed = || composition.parts.iter().filter_map(|part| Some((&part.item.row, part.item.content.as_ref()?)));
    let mut places: BTreeSet<_> = disclosed().map(|(row, _)| (row.workspace.clone(), row.scope.clone())).collect();
    let mut search = Search::new(ship, db, &recipient.ship)?;
    for (row, content) in disclosed() {
        search.item(row.idx, content)?;
        // A share within this ship can land an item elsewhere, and must not free it from the rules of its first place.
        for hop in content.origin.iter().take_while(|hop| hop.source_ship == ship.did()) {
            places.extend(knowledge::find(db, &hop.original_id)?.map(|first| (first.workspace, first.scope)));
        }
    }
    let facts = Leaving {
        agent: sender.name.clone(),
        recipient: recipient.clone().into_party(),
        types: disclosed().map(|(row, content)| (content.r#type.clone(), row.kind)).collect(),
        lowest_confidence: disclosed().filter_map(|(_, content)| content.confidence).min_by(f64::total_cmp),
        lacks_confidence: disclosed().any(|(_, content)| content.lacks_confidence()),
        findings: BTreeSet::new(),
        places,
    };
    let mut passage = Passage {
        findings: BTreeSet::new(),
        facts,
        trace: Vec::new(),
        approved_by: Vec::new(),
        withheld: BTreeSet::new(),
        workspace: workspace.clone(),
        scope: scope.clone(),
        onward: *onward,
    };
    passage.search_labels(&mut search)?;
    passage.findings = search.kinds();
    passage.facts.findings = search.kinds();
    Ok(Examined { passage, flagged: std::mem::take(&mut search.flagged), found: search.finish() })
}

impl Passage {
    /// Searches the place where the share lands, unless that is an item's own and was searched with it.
    pub fn search_labels(&self, search: &mut Search) -> Result<()> {
        if self.facts.places.contains(&(self.workspace.clone(), self.scope.clone())) {
            return Ok(());
        }
        search.label("workspace", &self.workspace)?;
        search.label("scope", &self.scope).map(drop)
    }
}

impl Examined {
    /// No person can release one of this ship's own secrets.
    pub fn require_no_own_secret(&self) -> Result<()> {
        let own = self.found.findings.iter().filter(|finding| finding.hit.kind == Kind::OwnSecret);
        let holders: BTreeSet<&str> = own.map(|finding| finding.item_id.as_deref().unwrap_or("its labels")).collect();
        if holders.is_empty() {
            return Ok(());
        }
        let holders = Vec::from_iter(holders).join(", ");
        let message = format!("This ship's own secrets never leave. Withhold {holders}, or refuse the share.");
        Err(Error::conflict("own_secret", message))
    }
}

#[derive(Serialize, ToSchema)]
pub struct PreviewRecipient {
    pub address: String,
    pub did: AgentDid,
}

/// What would become of the share, were the request made.
#[derive(Serialize, ToSchema)]
pub struct Prospect {
    /// `queued` if it would go at once, and else `held` or `refused`.
    pub status: Status,
    /// Why it would be held, in a few words.
    pub hold: Option<String>,
    /// Why it would be refused.
    pub reason: Option<String>,
    /// Why no person could release it as it is.
    pub cannot_release: Option<String>,
    pub approvals_needed: usize,
    /// Each rule that was tried. An agent is not shown them.
    pub trace: Vec<TraceStep>,
}

impl Prospect {
    pub const AT_ONCE: Self = Self {
        status: Status::Queued,
        hold: None,
        reason: None,
        cannot_release: None,
        approvals_needed: 1,
        trace: Vec::new(),
    };
}

#[derive(Serialize, ToSchema)]
pub struct SharePreview {
    pub recipient: PreviewRecipient,
    pub workspace: String,
    pub scope: String,
    pub items: Vec<SharedItem>,
    pub item_count: usize,
    #[serde(flatten)]
    pub found: Findings,
    #[serde(flatten)]
    pub prospect: Prospect,
}

impl SharePreview {
    /// A share within this ship is not examined.
    pub fn new(composition: Composition, examined: Option<Examined>, prospect: Prospect, extent: &Extent) -> Self {
        let entries = composition.entries();
        let Composition { recipient, workspace, scope, mut parts, .. } = composition;
        let (found, flagged) = examined.map(|examined| (examined.found, examined.flagged)).unwrap_or_default();
        let shown = extent.positions_with(&entries, &flagged).into_iter();
        let items = shown.map(|at| SharedItem::new(&entries[at], parts[at].item.content.take())).collect();
        let recipient = PreviewRecipient { address: recipient.address(), did: recipient.did };
        Self { recipient, workspace, scope, items, item_count: entries.len(), found, prospect }
    }
}
