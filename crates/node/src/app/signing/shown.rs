//! What a person was shown of shares, held against the bytes that their signature will cover.
//! Otherwise a ship could show them one share and get a signature on another.

use std::collections::{HashMap, HashSet};

use quarterdeck_protocol::{
    Hash, ShareId, ShipDid, item, json,
    people::decision::items_hash,
    share::{Disclosure, Entry, Share},
    signed,
};
use serde_json::Value;

use crate::{
    base::{Error, Result},
    features::shares::{
        openings::Openings,
        view::{self, SharedItem},
    },
};

const LISTS: [&str; 2] = ["/v1/federation/inbox", "/v1/federation/outbox"];
/// Past this many remarks, the shares that were shown longest ago are forgotten.
const KEPT: usize = 500_000;

/// One thing that the ship said of a share.
#[derive(PartialEq, Eq, Hash)]
enum Said {
    /// A member of the share, by its name.
    Member(&'static str, Hash),
    /// An item, by its id.
    Item(String, Hash),
    /// What was said proved false, and the share has not been opened since.
    Falsehood,
}

#[derive(Default)]
struct Showing {
    last_turn: u64,
    /// How many items a first approver has withheld, which makes a held share another.
    edition: Value,
    said: HashSet<Said>,
}

#[derive(Default)]
pub(super) struct Shown {
    /// By the share's path.
    shares: HashMap<String, Showing>,
    turn: u64,
}

/// A share that is what the person was shown.
pub(super) struct Checked {
    pub share_id: ShareId,
    pub peer: ShipDid,
    pub share_hash: Option<Hash>,
    pub items: Hash,
    /// How many of its items they were shown, here or word for word in another share.
    pub shown: usize,
}

/// What an item says, without its ids.
fn wording(item: &Value) -> Hash {
    Hash::of_json(&["type", "conclusion", "confidence", "data", "attachments"].map(|member| &item[member]))
}

fn said_of(share: &Value) -> Vec<Said> {
    let members = ["preview", "peer_did", "sender_did", "workspace", "scope", "item_count"].into_iter();
    let members =
        members.filter(|name| !share[name].is_null()).map(|name| Said::Member(name, Hash::of_json(&share[name])));
    let items = share["items"].as_array().into_iter().flatten().filter(|item| item["withheld"] != true);
    members.chain(items.map(|item| Said::Item(item["id"].as_str().unwrap_or_default().into(), wording(item)))).collect()
}

fn differs() -> Error {
    Error::conflict(
        "not_as_shown",
        "This share is not as you were shown it, so nothing was signed. Open it again. If this keeps happening, tell your auditor.",
    )
}

/// All that is true of a share, in the terms in which the ship speaks of it.
fn truths(mut share: Value, entries: &[Entry], contents: &[Option<Disclosure>]) -> Result<Vec<Said>> {
    let is_hashed = |(entry, content): (&Entry, &Option<Disclosure>)| {
        content.as_ref().is_none_or(|content| content.salt.hash(content.content.get()) == entry.hash)
    };
    if entries.len() != contents.len() || !entries.iter().zip(contents).all(is_hashed) {
        return Err(differs());
    }
    let items = entries.iter().zip(contents).map(|(entry, content)| SharedItem::disclosed(entry, content.as_ref()));
    share["items"] = json::to_value(&items.collect::<Result<Vec<_>>>()?);
    share["item_count"] = entries.len().into();
    let lead = contents.get(view::lead(entries)).and_then(Option::as_ref);
    share["preview"] = item::preview(lead.map(|lead| lead.content.get())).into();
    Ok(said_of(&share))
}

impl Showing {
    /// Once the person is shown that an item's text is gone, what it said no longer counts.
    fn forget_erased(&mut self, share: &Value) {
        let items = share["items"].as_array().into_iter().flatten().filter(|item| item["withheld"] == true);
        let gone: HashSet<&str> = items.filter_map(|item| item["id"].as_str()).collect();
        self.said.retain(|said| match said {
            Said::Item(id, _) => !gone.contains(id.as_str()),
            Said::Member("preview", _) => share["preview"] != "",
            _ => true,
        });
    }
}

impl Shown {
    /// Whether this call's reply is a share, or a list of them.
    pub(super) fn is_in(method: &str, route: &str) -> bool {
        let above = route.rsplit_once('/').map_or("", |(above, _)| above);
        method == "GET" && (LISTS.contains(&route) || LISTS.contains(&above))
    }

    pub(super) fn note(&mut self, route: &str, reply: &Value) {
        self.turn += 1;
        let rows = reply["shares"].as_array().into_iter().flatten().filter(|_| LISTS.contains(&route));
        let listed = rows.map(|row| (format!("{route}/{}", row["share_id"].as_str().unwrap_or_default()), row));
        // Whatever status the ship gives, since it could call a share decided only to keep its words out of here.
        for (path, share) in listed.chain((!LISTS.contains(&route)).then(|| (route.into(), reply))) {
            let is_opened = path == route;
            let can_be_trimmed = path.starts_with(LISTS[1]);
            let showing = self.shares.entry(path).or_default();
            showing.last_turn = self.turn;
            if is_opened && can_be_trimmed && showing.edition != share["withheld_count"] {
                showing.edition = share["withheld_count"].clone();
                showing.said.clear();
            }
            if is_opened {
                showing.said.remove(&Said::Falsehood);
                showing.forget_erased(share);
            }
            showing.said.extend(said_of(share));
        }
        if self.shares.values().map(|showing| showing.said.len()).sum::<usize>() > KEPT {
            let mut turns: Vec<u64> = self.shares.values().map(|showing| showing.last_turn).collect();
            let middle = turns.len() / 2;
            let recent = *turns.select_nth_unstable(middle).1;
            self.shares.retain(|_, showing| showing.last_turn >= recent);
        }
    }

    pub(super) fn check(&mut self, path: &str, openings: Openings) -> Result<Checked> {
        let Openings { mut peer, share, mut entries, contents } = openings;
        let (list, id) = path.rsplit_once('/').unwrap_or_default();
        let mut members = serde_json::json!({});
        let mut share_hash = None;
        if list == LISTS[0] {
            let (signed, _) = signed::read::<Share>(share.unwrap_or_default()).map_err(|_| differs())?;
            let Share { share_id, source, sender, workspace, scope, items, .. } = signed.statement;
            if share_id != id {
                return Err(differs());
            }
            members = serde_json::json!({"sender_did": sender, "workspace": workspace, "scope": scope});
            (peer, entries, share_hash) = (source, items, Some(signed.hash));
        }
        members["peer_did"] = json::to_value(&peer);
        let truths: HashSet<Said> = truths(members, &entries, &contents)?.into_iter().collect();
        if let Some(showing) = self.shares.get_mut(path).filter(|showing| !showing.said.is_subset(&truths)) {
            // It may have been trimmed or partly erased since. Once read again, it can be signed.
            showing.said = HashSet::from([Said::Falsehood]);
            return Err(differs());
        }
        let wording_of = |said: &Said| if let Said::Item(_, wording) = said { Some(*wording) } else { None };
        let seen: HashSet<Hash> =
            self.shares.values().flat_map(|showing| &showing.said).filter_map(wording_of).collect();
        let shown = truths.iter().filter_map(wording_of).filter(|wording| seen.contains(wording)).count();
        Ok(Checked { share_id: id.into(), peer, share_hash, items: items_hash(&entries), shown })
    }
}
