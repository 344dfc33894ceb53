//! What the scan finds in the items that a share or a transfer would disclose, and in those of a share that arrives.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use quarterdeck_protocol::{
    Hash, ItemId, ShipDid,
    item::{Attachment, Content},
    limits,
    scan::{Hit, Kind, Scan},
};
use rusqlite::Connection;
use serde::Serialize;
use utoipa::ToSchema;

use super::Inspector;
use crate::{
    base::{Result, store::Sql},
    core::{peers, ship::Ship},
    features::files,
};

#[derive(Clone, Serialize, ToSchema)]
pub struct Finding {
    /// Absent where it is in the share's own `workspace` or `scope`.
    pub item_id: Option<ItemId>,
    #[serde(flatten)]
    pub hit: Hit,
}

#[derive(Clone, Default, Serialize, ToSchema)]
pub struct Findings {
    /// The gravest first, and at most 50 of each kind.
    pub findings: Vec<Finding>,
    /// How many there are, listed or not.
    pub finding_count: usize,
}

/// The search of all that would go to one ship, or that has come in one share.
pub struct Search<'a> {
    inspector: Inspector<'a>,
    /// None for what arrives.
    destination: Option<&'a ShipDid>,
    /// Many items may name one file.
    files: HashMap<Hash, Vec<Hit>>,
    listed: BTreeMap<Kind, Vec<Finding>>,
    count: usize,
    pub flagged: HashSet<ItemId>,
}

impl<'a> Search<'a> {
    pub fn new(ship: &'a Ship, db: &'a Connection, destination: &'a ShipDid) -> Result<Self> {
        Ok(Self { destination: Some(destination), ..Self::on_arrival(ship, db)? })
    }

    pub fn on_arrival(ship: &'a Ship, db: &'a Connection) -> Result<Self> {
        let inspector = Inspector::new(ship, db)?;
        Ok(Self {
            inspector,
            destination: None,
            files: HashMap::new(),
            listed: BTreeMap::new(),
            count: 0,
            flagged: HashSet::new(),
        })
    }

    /// Searches the item at this place in the log, and returns the kinds that it holds.
    pub fn item(&mut self, index: u64, content: &Content) -> Result<BTreeSet<Kind>> {
        let of_its_origin = Vec::from_iter(self.other_ship(index, content)?);
        self.in_item(content, of_its_origin)
    }

    /// Searches an item of another's share. Agents read its origin too, which is as much its sender's words as the rest.
    pub fn arrived(&mut self, content: &Content) -> Result<BTreeSet<Kind>> {
        let mut of_its_origin = Vec::new();
        if !content.origin.is_empty() {
            let origin = serde_json::to_string(&content.origin)?;
            of_its_origin = self.hits(|scan| {
                scan.json("origin", &origin);
                Ok(())
            })?;
            of_its_origin.retain(|hit| hit.kind.is_of_arrivals());
        }
        self.in_item(content, of_its_origin)
    }

    fn in_item(&mut self, content: &Content, of_its_origin: Vec<Hit>) -> Result<BTreeSet<Kind>> {
        let mut hits = self.in_words(content)?;
        for (position, file) in content.attachments.iter().enumerate() {
            let at = format!("attachments[{position}]");
            hits.extend(self.in_file(content, file)?.into_iter().map(|hit| Hit { at: at.clone(), ..hit }));
        }
        hits.extend(of_its_origin);
        Ok(self.note(Some(&content.id), hits))
    }

    /// Searches a name that travels beside the items.
    pub fn label(&mut self, member: &str, text: &str) -> Result<BTreeSet<Kind>> {
        let hits = self.hits(|scan| {
            scan.text(member, text);
            Ok(())
        })?;
        Ok(self.note(None, hits))
    }

    pub fn kinds(&self) -> BTreeSet<Kind> {
        self.listed.keys().copied().collect()
    }

    pub fn finish(self) -> Findings {
        Findings { findings: self.listed.into_values().flatten().collect(), finding_count: self.count }
    }

    fn hits(&self, feed: impl FnOnce(&mut Scan) -> Result<()>) -> Result<Vec<Hit>> {
        self.inspector.hits(|scan| {
            if self.destination.is_none() {
                scan.expect_arrival();
            }
            feed(scan)
        })
    }

    /// Returns their kinds.
    fn note(&mut self, item_id: Option<&ItemId>, hits: Vec<Hit>) -> BTreeSet<Kind> {
        let kinds = hits.iter().map(|hit| hit.kind).collect();
        self.count += hits.len();
        self.flagged.extend(item_id.filter(|_| !hits.is_empty()).cloned());
        for hit in hits {
            let listed = self.listed.entry(hit.kind).or_default();
            if listed.len() < limits::FINDINGS_LISTED {
                listed.push(Finding { item_id: item_id.cloned(), hit });
            }
        }
        kinds
    }

    fn in_words(&self, content: &Content) -> Result<Vec<Hit>> {
        self.hits(|scan| {
            scan.text("type", &content.r#type);
            scan.text("workspace", &content.workspace);
            scan.text("scope", &content.scope);
            content.conclusion.iter().for_each(|conclusion| scan.text("conclusion", conclusion));
            content.data.iter().for_each(|data| scan.json("data", data.json()));
            for (position, file) in content.attachments.iter().enumerate() {
                scan.text(&format!("attachments[{position}].name"), &file.name);
            }
            Ok(())
        })
    }

    fn in_file(&mut self, content: &Content, file: &Attachment) -> Result<Vec<Hit>> {
        if let Some(hits) = self.files.get(&file.hash) {
            return Ok(hits.clone());
        }
        let db = self.inspector.db;
        let blob = match self.destination {
            // A file that its agent does not hold cannot travel.
            Some(_) => files::held(db, &content.agent, file.hash)?.map(|(blob, _)| blob),
            None => db.maybe("SELECT id FROM blobs WHERE hash = ? AND state = 'whole'", file.hash)?,
        };
        let Some(blob) = blob else { return Ok(Vec::new()) };
        let mut start = 0;
        let next = || Ok(files::chunk(db, blob, start)?.inspect(|chunk| start += chunk.len() as u64));
        let hits = self.hits(|scan| scan.file("", next))?;
        self.files.insert(file.hash, hits.clone());
        Ok(hits)
    }

    /// Every hop counts, so marking a share `onward` frees nothing that came without the mark.
    fn other_ship(&self, index: u64, content: &Content) -> Result<Option<Hit>> {
        let Inspector { ship, db, .. } = self.inspector;
        for (position, hop) in content.origin.iter().enumerate() {
            let is_free = hop.onward || hop.source_ship == ship.did() || Some(&hop.source_ship) == self.destination;
            if is_free || position == 0 && is_given_again_onward(db, index, &hop.source_ship)? {
                continue;
            }
            let what = format!("An item from {}", peers::name_of(ship, db, &hop.source_ship)?);
            let at = "origin".into();
            return Ok(Some(Hit { kind: Kind::OtherShip, what, masked: String::new(), at, span: None, line: None }));
        }
        Ok(None)
    }
}

/// A second share of an item makes no second copy, so the first copy's origin does not show its mark.
fn is_given_again_onward(db: &Connection, index: u64, giver: &ShipDid) -> Result<bool> {
    let select =
        "SELECT 1 FROM inbox_items CROSS JOIN inbox ON idx = share WHERE item = ? AND peer = ? AND facts ->> 'onward'";
    db.exists(select, (index, giver))
}
