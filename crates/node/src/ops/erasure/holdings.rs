//! Every place in the database that holds a subject. It reads the text itself, since the search index knows only stems.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use quarterdeck_protocol::{Hash, item::Content, log::Kind, scan::Subject};
use rusqlite::Connection;

use crate::{
    base::{Result, store::Sql},
    features::{files, shares::taking_back::answers::Name},
};

/// A place whose text an erasure cannot take.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lasting {
    Statements,
    Acts,
    Records,
    Labels,
    Transfers,
    Calls,
}

impl Lasting {
    /// Its name, and why it keeps the text.
    pub fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Statements => (
                "Signed receipts and decisions",
                "They sign names, a rule's reason, and a person's reason from before storage format 5.",
            ),
            Self::Acts => ("Administrative acts", "They are the audit trail, and are never erased."),
            Self::Records => {
                ("Policies, certificates and other signed records", "Receipts and the ledger rest on them.")
            }
            Self::Labels => (
                "Names of workspaces, scopes, types and agents",
                "Receipts and rules go by them. An item is not erased for its place alone.",
            ),
            Self::Transfers => {
                ("Transfers", "Their reasons stay. Memory on its way is not changed: erase again once it has arrived.")
            }
            Self::Calls => ("Results of intents and A2A tasks", "They answer a repeated call. A reset clears them."),
        }
    }
}

/// Text that other features keep, and that no item owns.
const LASTING: [(Lasting, &str); 5] = [
    (Lasting::Labels, "SELECT facts FROM inbox"),
    (Lasting::Labels, "SELECT passage FROM sent WHERE passage IS NOT NULL"),
    (Lasting::Transfers, "SELECT state FROM transfers"),
    (Lasting::Calls, "SELECT coalesce(outcome, heard) FROM intents WHERE coalesce(outcome, heard) IS NOT NULL"),
    (Lasting::Calls, "SELECT task FROM a2a_tasks"),
];

#[derive(Default)]
pub struct Holdings {
    /// By place in the log, like `reasons` and `shares`.
    pub items: BTreeSet<u64>,
    pub reasons: Vec<u64>,
    /// Shares in the inbox, and the items in them that hold it.
    pub shares: BTreeSet<u64>,
    pub in_shares: BTreeSet<Name>,
    pub files: Vec<(i64, Hash)>,
    pub feed_entries: Vec<u64>,
    pub lasting: BTreeMap<Lasting, u64>,
    /// How far the search has come, so that the writer need read only what is newer.
    log_size: u64,
    feed_size: u64,
    files_read: HashSet<i64>,
}

impl Holdings {
    pub fn of(db: &Connection, subject: &Subject) -> Result<Self> {
        let mut holdings = Self::default();
        for (place, select) in LASTING {
            db.each(select, (), |json: String| {
                holdings.count(place, subject.is_in_record(&json));
                Ok(())
            })?;
        }
        holdings.catch_up(db, subject).map(|()| holdings)
    }

    fn count(&mut self, place: Lasting, holds: bool) {
        if holds {
            *self.lasting.entry(place).or_default() += 1;
        }
    }

    /// Adds what has been stored since the last search.
    pub fn catch_up(&mut self, db: &Connection, subject: &Subject) -> Result<()> {
        self.search_inbox(db, subject)?;
        self.search_log(db, subject)?;
        self.search_files(db, subject)?;
        let select = "SELECT id, entry ->> 'reason' FROM feed WHERE id >= ? AND instr(entry, '\"reason\":\"')";
        db.each(select, self.feed_size, |(id, reason): (u64, Option<String>)| {
            self.feed_entries.extend(reason.is_some_and(|reason| subject.is_in(&reason)).then_some(id));
            Ok(())
        })?;
        self.feed_size = db.one("SELECT coalesce(max(id) + 1, 0) FROM feed", ())?;
        self.log_size = crate::core::log::size(db)?;
        Ok(())
    }

    fn search_log(&mut self, db: &Connection, subject: &Subject) -> Result<()> {
        let select = "SELECT idx, kind, content FROM log WHERE idx >= ? AND content IS NOT NULL";
        db.each(select, self.log_size, |(index, kind, json): (u64, String, String)| {
            let is = |kinds: &[Kind]| kinds.iter().any(|known| known.name() == kind);
            if !subject.may_be_in_json(&json) {
                return Ok(());
            }
            if is(&[Kind::Belief, Kind::Event]) {
                let content: Content = serde_json::from_str(&json)?;
                self.items.extend(subject.is_in_item(&content).then_some(index));
                self.count(Lasting::Labels, subject.is_in(&content.workspace) || subject.is_in(&content.scope));
            } else if is(&[Kind::Reason]) {
                self.reasons.extend(subject.is_in_record(&json).then_some(index));
            } else if is(&[Kind::Receipt, Kind::Departure, Kind::ShareDecided]) {
                self.count(Lasting::Statements, subject.is_in_record(&json));
            } else {
                self.count(
                    if is(&[Kind::Act]) { Lasting::Acts } else { Lasting::Records },
                    subject.is_in_record(&json),
                );
            }
            Ok(())
        })
    }

    fn search_inbox(&mut self, db: &Connection, subject: &Subject) -> Result<()> {
        let select = "SELECT share, content FROM inbox_items WHERE share >= ? AND content IS NOT NULL";
        db.each(select, self.log_size, |(share, json): (u64, String)| {
            if subject.may_be_in_json(&json) {
                let content: Content = serde_json::from_str(&json)?;
                if subject.is_in_item(&content) {
                    self.note_in_share(share, content);
                }
            }
            Ok(())
        })
    }

    fn note_in_share(&mut self, share: u64, content: Content) {
        self.shares.insert(share);
        self.in_shares.insert((content.agent, content.id));
    }

    /// A file that holds the subject takes with it the items that name it.
    fn search_files(&mut self, db: &Connection, subject: &Subject) -> Result<()> {
        let select = "SELECT id, hash, EXISTS (SELECT 1 FROM blob_access WHERE blob = id AND holder GLOB 'xfer_*')
            AND NOT EXISTS (SELECT 1 FROM item_files WHERE item_files.hash = blobs.hash) FROM blobs WHERE state = 'whole'";
        for (blob, hash, is_in_transit) in db.all::<(i64, Hash, bool)>(select, ())? {
            if !self.files_read.insert(blob) || !subject.is_in_file(files::reader(db, blob))? {
                continue;
            }
            self.count(Lasting::Transfers, is_in_transit);
            self.files.extend((!is_in_transit).then_some((blob, hash)));
        }
        for (blob, hash) in self.files.clone() {
            self.items.extend(db.all::<u64>("SELECT item FROM item_files WHERE hash = ?", hash)?);
            let select = "SELECT idx, content FROM blob_access CROSS JOIN inbox ON share_id = holder CROSS JOIN inbox_items ON share = idx
                WHERE blob = ? AND instr(content, blob_access.hash)";
            for (share, json) in db.all::<(u64, String)>(select, blob)? {
                self.note_in_share(share, serde_json::from_str(&json)?);
            }
        }
        Ok(())
    }
}
