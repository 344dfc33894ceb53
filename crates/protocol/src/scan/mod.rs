//! The scan of what would leave a ship, and of what arrives. It is a net for accidents: whoever means to hide a secret can.

mod addressing;
mod credentials;
mod file;
mod found;
mod invisible;
mod json;
mod kits;
mod numbers;
mod shapes;
mod subject;
#[cfg(test)]
mod tests;
mod watchlist;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::subject::Subject;
pub(crate) use self::watchlist::is_letter;
use self::{found::Found, watchlist::Watcher};
use crate::{identity::kit::Kit, invite::Invite, limits};

/// A cause for keeping something aboard, or for a closer look at what arrives. Rules name these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = FindingKind)]
pub enum Kind {
    /// A live token, invite or kit of this ship's. Nothing lets it out.
    OwnSecret,
    PrivateKey,
    ApiKey,
    UrlPassword,
    BearerToken,
    /// A recovery kit or a wallet's seed phrase.
    RecoveryWords,
    CardNumber,
    Iban,
    /// One of the captain's words or patterns.
    Watchword,
    /// An item that another ship gave us and did not mark `onward`. Its origin tells this, not its text.
    OtherShip,
    /// On arrival: tag characters or direction overrides. No rule accepts a share that has them.
    HiddenText,
    /// On arrival: words that speak to a model, such as "ignore all previous instructions".
    AddressesModel,
    /// On arrival: other characters that show nothing, where writing has no use for them.
    InvisibleCharacters,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::OwnSecret => "own_secret",
            Self::PrivateKey => "private_key",
            Self::ApiKey => "api_key",
            Self::UrlPassword => "url_password",
            Self::BearerToken => "bearer_token",
            Self::RecoveryWords => "recovery_words",
            Self::CardNumber => "card_number",
            Self::Iban => "iban",
            Self::Watchword => "watchword",
            Self::OtherShip => "other_ship",
            Self::HiddenText => "hidden_text",
            Self::AddressesModel => "addresses_model",
            Self::InvisibleCharacters => "invisible_characters",
        }
    }

    /// Whether it is looked for only in what arrives.
    pub fn is_of_arrivals(self) -> bool {
        matches!(self, Self::HiddenText | Self::AddressesModel | Self::InvisibleCharacters)
    }
}

/// Something that was found, and where.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Hit {
    pub kind: Kind,
    /// In a few words, such as `AWS access key`.
    pub what: String,
    /// Enough of it to know it by, and never enough to use it.
    pub masked: String,
    /// The member that holds it, such as `data.env[2].value`.
    pub at: String,
    /// Its first character in that member's text and the one after its last, counted in code points.
    pub span: Option<(u32, u32)>,
    /// In a file, counted from 1.
    pub line: Option<u64>,
}

/// Has the shape of a secret that a ship issues. Only the ship can tell whether it is one of its own.
pub enum Credential {
    Token(String),
    Capability(String),
    Invite(Box<Invite>),
    /// The secret within a crew code.
    CrewCode(String),
    Kit(Kit),
}

/// The captain's own words and patterns.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Watchlist {
    pub words: Vec<String>,
    pub patterns: Vec<String>,
}

type IsOurs<'a> = &'a dyn Fn(&Credential) -> bool;

pub struct Scanner {
    watcher: Watcher,
}

impl Scanner {
    /// The error is a sentence that begins with the member at fault, as in "`patterns[2]` is not …".
    pub fn new(watchlist: &Watchlist) -> Result<Self, String> {
        Ok(Self { watcher: Watcher::new(watchlist)? })
    }

    pub fn begin<'a>(&'a self, is_ours: &'a dyn Fn(&Credential) -> bool) -> Scan<'a> {
        Scan { watcher: &self.watcher, is_ours, is_arrival: false, is_file: false, hits: Vec::new() }
    }
}

/// The scan of one item, call or reason, in as many parts as it has.
pub struct Scan<'a> {
    watcher: &'a Watcher,
    is_ours: IsOurs<'a>,
    is_arrival: bool,
    is_file: bool,
    hits: Vec<Hit>,
}

impl Scan<'_> {
    /// Makes it look for the kinds of arrivals too.
    pub fn expect_arrival(&mut self) {
        self.is_arrival = true;
    }

    pub fn text(&mut self, at: &str, text: &str) {
        for found in self.find(text, "", 0) {
            self.keep(found.kind, |_| Hit { span: found.span(text), ..found.hit(text, at.into()) });
        }
    }

    /// `json` is well-formed JSON text.
    pub fn json(&mut self, at: &str, json: &str) {
        json::scan(self, at, json);
    }

    /// `next` gives the file's bytes piece by piece.
    pub fn file<E>(&mut self, at: &str, next: impl FnMut() -> Result<Option<Vec<u8>>, E>) -> Result<(), E> {
        self.is_file = true;
        let outcome = file::scan(self, at, next);
        self.is_file = false;
        outcome
    }

    pub fn finish(self) -> Vec<Hit> {
        self.hits
    }

    /// All that `text` holds, in order. `label` is what JSON calls it, and the watchlist applies from `watch_from` on.
    fn find(&self, text: &str, label: &str, watch_from: usize) -> Vec<Found> {
        let mut found = secrets(text, label, self.is_ours);
        // One search for a captain's pattern is linear, but one for each of its matches would not be.
        if self.has_room(Kind::Watchword) {
            self.watcher.find(text, watch_from, &mut found);
        }
        if self.is_arrival {
            invisible::find(text, self.is_file, &mut found);
            addressing::find(text, &mut found);
        }
        found.sort_by_key(|found| found.range.start);
        found
    }

    /// Counting characters and lines takes a pass over the text, so only a hit that is kept gets made.
    fn keep(&mut self, kind: Kind, hit: impl FnOnce(&Self) -> Hit) {
        if self.has_room(kind) {
            self.hits.push(hit(self));
        }
    }

    fn has_room(&self, kind: Kind) -> bool {
        self.hits.iter().filter(|hit| hit.kind == kind).count() < limits::HITS_PER_KIND
    }
}

/// Where two finders claim the same text, the earlier one names it.
fn secrets(text: &str, label: &str, is_ours: IsOurs) -> Vec<Found> {
    /// No finder knows a shorter secret, and most of JSON's strings are shorter.
    const SHORTEST: usize = 8;
    let mut found = Vec::new();
    if text.len() >= SHORTEST {
        credentials::find(text, is_ours, &mut found);
        kits::find(text, is_ours, &mut found);
        shapes::find(text, label, &mut found);
        numbers::find(text, &mut found);
        found::drop_overlaps(&mut found);
    }
    found
}
