//! Keeping count during an import, and telling the caller and the agent afterwards.

use std::collections::BTreeSet;

use quarterdeck_protocol::{
    AgentDid, counted,
    import::Reader,
    item::{Content, Kind},
    limits,
};
use rusqlite::Connection;
use serde_json::json;

use super::outcome::{Counts, Fate, Imported, PreviewItem};
use crate::{
    base::{Result, store::Tx},
    core::ship::Ship,
    features::{agents::feed, standing, teams},
};

const ITEMS_SHOWN: usize = 20;

#[derive(Default)]
pub struct Tally {
    counts: Counts,
    /// The agents whose items an export holds.
    authors: BTreeSet<String>,
    /// The workspaces and scopes that get the agent's own new items.
    places: BTreeSet<(String, String)>,
    /// Items that stand here, though the export marks them as withdrawn.
    pub still_standing: u64,
    pub first_items: Vec<PreviewItem>,
}

impl Tally {
    pub fn note_author(&mut self, name: &str) {
        if self.authors.len() < limits::LIST_ENTRIES {
            self.authors.insert(name.chars().take(limits::NAME_CHARS).collect());
        }
    }

    pub fn note(&mut self, content: &Content, fate: Fate) {
        if self.first_items.len() < ITEMS_SHOWN {
            self.first_items.push(PreviewItem::new(content, fate));
        }
        if fate == Fate::New && content.origin.is_empty() && self.places.len() < limits::LIST_ENTRIES {
            self.places.insert((content.workspace.clone(), content.scope.clone()));
        }
        self.counts.already_there += u64::from(fate == Fate::AlreadyThere);
        self.counts.kept_out += u64::from(fate == Fate::KeptOut);
    }

    pub fn count_new(&mut self, kind: Kind) {
        match kind {
            Kind::Belief => self.counts.beliefs += 1,
            Kind::Event => self.counts.events += 1,
        }
    }

    pub fn tell(&self, tx: &mut Tx, agent: &AgentDid) -> Result<()> {
        let Counts { beliefs, events, .. } = self.counts;
        if beliefs + events == 0 {
            return Ok(());
        }
        let message = format!("{} and {} were imported for you.", counted(beliefs, "belief"), counted(events, "event"));
        feed::tell(tx, agent, "imported", message, json!({"belief_count": beliefs, "event_count": events}))
    }

    /// Who gets the new items besides the agent, in a sentence for each.
    pub fn audience(&self, ship: &Ship, db: &Connection, agent: &AgentDid) -> Result<BTreeSet<String>> {
        let mut notes = BTreeSet::new();
        for (workspace, scope) in &self.places {
            for recipient in standing::recipients_of(ship, db, agent, workspace, scope)? {
                notes.insert(format!(
                    "A standing share sends what is added to {workspace} / {scope} on to {recipient}."
                ));
            }
            let team = teams::others(db, workspace, agent)?.join(", ");
            notes.extend((!team.is_empty()).then(|| format!("What is added to {workspace} is also read by {team}.")));
        }
        Ok(notes)
    }

    /// `of` is the one agent whose items were asked for.
    pub fn outcome(&self, reader: &Reader, of: Option<&str>) -> Imported {
        let authors = Vec::from_iter(self.authors.iter().map(String::as_str)).join(", ");
        let mut notes = reader.notes();
        notes.extend(match of {
            Some(of) if authors.is_empty() => {
                Some(format!("Left out: everything, since only an export has items of {of}."))
            }
            Some(of) => (authors != of)
                .then(|| format!("Left out: all that is not of {of}. The export has items of {authors}.")),
            None => (self.authors.len() > 1).then(|| format!("The items of {authors} all go to one agent.")),
        });
        if self.still_standing > 0 {
            let items = counted(self.still_standing, "item");
            notes.push(format!(
                "Still standing here: {items} that the export marks as withdrawn. An import withdraws nothing."
            ));
        }
        Imported {
            format: reader.format,
            counts: self.counts.clone(),
            integers_as_text: reader.large_integers(),
            columns: reader.columns(),
            notes,
        }
    }
}
