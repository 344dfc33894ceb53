//! Which pending shares say the same, and which are on one subject. It only points: nothing is merged.
//!
//! What is stored comes from a share's text, so it goes when the share is decided or any of that is erased.

use std::collections::{BTreeSet, HashMap};

use quarterdeck_protocol::{Hash, ItemId, item::Content, limits, search::Question, share::Share};
use rusqlite::Connection;

use crate::base::{Result, store::Sql};

/// Of one belief.
const TERMS: usize = 16;
/// A word that more pending beliefs have is looked up only in the newest.
const POSTINGS: usize = 500;

pub struct Likeness {
    /// Of all that the items say and how they rest on each other, without their ids and times.
    digest: Hash,
    /// The telling words of its first chosen beliefs.
    subjects: Vec<Vec<String>>,
}

impl Likeness {
    pub fn of(share: &Share, contents: &[Option<Content>]) -> Result<Self> {
        let places: HashMap<&ItemId, usize> =
            share.items.iter().enumerate().map(|(at, entry)| (&entry.id, at)).collect();
        let mut digest = Hash::of("");
        for (entry, content) in share.items.iter().zip(contents) {
            let said = content.as_ref().map(|content| {
                let rests_on: Vec<_> = content.supported_by.iter().map(|support| places.get(&support.id)).collect();
                let Content { r#type, original_date, conclusion, confidence, data, attachments, .. } = content;
                let Content { replaces, support_withheld, origin, .. } = content;
                (
                    r#type,
                    original_date,
                    conclusion,
                    confidence,
                    data,
                    attachments,
                    replaces,
                    support_withheld,
                    origin,
                    rests_on,
                )
            });
            let withheld = content.is_none().then_some(entry.hash);
            digest = Hash::of(serde_json::to_vec(&(digest, entry.chosen, said, withheld))?);
        }
        let chosen = share.items.iter().zip(contents).filter(|(entry, _)| entry.chosen);
        let conclusions = chosen.filter_map(|(_, content)| content.as_ref()?.conclusion.as_deref());
        let terms = |text: &str| {
            let question = Question::new(&text[..text.floor_char_boundary(limits::SEARCH_BYTES)]);
            question.terms.into_iter().take(TERMS).collect()
        };
        Ok(Self { digest, subjects: conclusions.take(limits::CONTEXT_ITEMS).map(terms).collect() })
    }

    /// For a pending share. Its row says that it has been screened, with a likeness or without.
    pub fn store(likeness: Option<&Self>, db: &Connection, share: u64) -> Result<()> {
        db.run("INSERT INTO inbox_digests VALUES (?, ?)", (share, likeness.map(|likeness| likeness.digest)))?;
        for (belief, terms) in likeness.iter().flat_map(|likeness| &likeness.subjects).enumerate() {
            for term in terms {
                db.run("INSERT INTO inbox_terms VALUES (?, ?, ?, ?)", (term, share, belief, terms.len()))?;
            }
        }
        Ok(())
    }
}

/// For a pending share that has lost some of its text.
pub fn erase(db: &Connection, share: u64) -> Result<()> {
    db.run("UPDATE inbox_digests SET digest = NULL WHERE share = ?", share)?;
    db.run("DELETE FROM inbox_terms WHERE share = ?", share).map(drop)
}

/// For a share that has been decided.
pub fn forget(db: &Connection, share: u64) -> Result<()> {
    db.run("DELETE FROM inbox_digests WHERE share = ?", share)?;
    db.run("DELETE FROM inbox_terms WHERE share = ?", share).map(drop)
}

const TWINS: &str = "SELECT twin.share FROM inbox_digests AS own CROSS JOIN inbox_digests AS twin USING (digest)
    WHERE own.share = ?1 AND twin.share != ?1";

/// The other pending shares whose items say just the same, the oldest first.
pub fn twins(db: &Connection, share: u64) -> Result<Vec<u64>> {
    db.all(&format!("{TWINS} ORDER BY twin.share LIMIT {}", limits::RECORDS_LISTED), share)
}

pub fn are_twins(db: &Connection, share: u64, other: u64) -> Result<bool> {
    db.exists(&format!("{TWINS} AND twin.share = ?2"), (share, other))
}

/// Other pending shares with a belief that has two or more of the telling words of one of this share's, and at least
/// half of the shorter one's. The most alike come first, and twins not at all.
pub fn on_its_subject(db: &Connection, share: u64) -> Result<Vec<u64>> {
    let select = format!(
        "SELECT share, belief, among FROM inbox_terms WHERE term = ?2 AND share != ?1 AND share NOT IN ({TWINS})
         ORDER BY share DESC LIMIT {POSTINGS}"
    );
    let mut common = HashMap::<_, usize>::new();
    let own: Vec<(String, usize, usize)> =
        db.all("SELECT term, belief, among FROM inbox_terms WHERE share = ?", share)?;
    for (term, own_belief, own_terms) in own {
        for (other, belief, terms) in db.all::<(u64, usize, usize)>(&select, (share, term))? {
            *common.entry((other, belief, own_belief, own_terms.min(terms))).or_default() += 1;
        }
    }
    let alike = common.into_iter().filter(|((.., fewer), count)| *count >= 2 && 2 * count >= *fewer);
    let ranked: BTreeSet<_> = alike.map(|((other, ..), count)| (count, other)).collect();
    let mut seen = BTreeSet::new();
    let each_once = ranked.into_iter().rev().map(|(_, other)| other).filter(|other| seen.insert(*other));
    Ok(each_once.take(limits::CONTEXT_SHARES).collect())
}
