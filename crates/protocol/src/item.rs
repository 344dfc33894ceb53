//! Events and beliefs, in the form that the log hashes and a share carries.

use serde::{Deserialize, Serialize};
use serde_json::{
    Value,
    value::{RawValue, to_raw_value},
};
use utoipa::ToSchema;

use crate::{AgentDid, Hash, ItemId, ShareId, ShipDid, Time, limits};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = ItemKind)]
pub enum Kind {
    Event,
    Belief,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Event => "event",
            Self::Belief => "belief",
        }
    }

    pub fn id_prefix(self) -> &'static str {
        match self {
            Self::Event => "evt_",
            Self::Belief => "bel_",
        }
    }
}

/// An item that a belief rests on. The hash binds it even when its content stays behind.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Support {
    pub id: ItemId,
    pub hash: Hash,
}

/// A file, named by the SHA-256 of its bytes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Attachment {
    pub name: String,
    pub hash: Hash,
    pub size: u64,
}

/// One passage of an item from one agent to another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Hop {
    pub original_id: ItemId,
    pub original_hash: Hash,
    pub source_agent: String,
    pub source_agent_did: AgentDid,
    pub source_ship: ShipDid,
    pub share_id: ShareId,
    pub received_at: Time,
    /// Whether its sender let it be passed on.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub onward: bool,
}

/// An event's JSON, kept as text. Parsed, a list of small objects takes eighty times the memory.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "Value")]
pub struct Data(Box<RawValue>);

impl From<Value> for Data {
    fn from(value: Value) -> Self {
        Self(to_raw_value(&value).expect("a value is JSON"))
    }
}

impl Data {
    pub fn json(&self) -> &str {
        self.0.get()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Content {
    pub id: ItemId,
    /// The DID of the agent that holds it.
    pub agent: AgentDid,
    pub workspace: String,
    pub scope: String,
    pub r#type: String,
    pub created_at: Time,
    /// When the file that it was imported from says that it was written. It is a claim, which nothing proves.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub original_date: Option<Time>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conclusion: Option<String>,
    /// A belief lacks it when the file that it came from gave none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub confidence: Option<f64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub supported_by: Vec<Support>,
    /// The beliefs that it corrects. It withdraws none of them itself: a notice does that.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replaces: Vec<ItemId>,
    /// How many supports were withheld on its way here, so that passing it on cannot hide the gap.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub support_withheld: u16,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data: Option<Data>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
    /// How it came here, newest hop first. Only that hop was checked; the rest are its sender's claim.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub origin: Vec<Hop>,
}

pub(crate) fn is_zero(count: &u16) -> bool {
    *count == 0
}

/// Whether text can serve as a name, type, workspace or scope.
pub fn is_label(text: &str) -> bool {
    !text.is_empty()
        && text.trim() == text
        && text.chars().count() <= limits::NAME_CHARS
        && !text.contains(char::is_control)
}

/// Whether text is an id with the given prefix, safe in a path, a query and a terminal.
pub fn is_id(text: &str, prefix: &str) -> bool {
    let rest = text.strip_prefix(prefix).unwrap_or_default();
    !rest.is_empty()
        && text.len() <= limits::NAME_CHARS
        && rest.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'_' || c == b'-')
}

/// Agents' names are plain ASCII, so that no name can pass for another in an address or a rule.
pub fn is_agent_name(text: &str) -> bool {
    let plain = text.bytes().all(|c| c.is_ascii_alphanumeric() || b"_-.".contains(&c));
    plain && is_label(text) && !text.starts_with(['.', '-'])
}

impl Content {
    pub fn kind(&self) -> Kind {
        if self.conclusion.is_some() { Kind::Belief } else { Kind::Event }
    }

    pub fn lacks_confidence(&self) -> bool {
        self.conclusion.is_some() && self.confidence.is_none()
    }

    /// Keeps the supports that `keep` gives a reference for, and counts the others as withheld.
    pub fn map_support<E>(&mut self, mut keep: impl FnMut(Support) -> Result<Option<Support>, E>) -> Result<(), E> {
        for support in std::mem::take(&mut self.supported_by) {
            match keep(support)? {
                Some(support) => self.supported_by.push(support),
                None => self.support_withheld = self.support_withheld.saturating_add(1),
            }
        }
        Ok(())
    }

    /// Names the member that is wrong, if one is.
    pub fn check(&self) -> Result<(), String> {
        let need = |holds: bool, message: String| if holds { Ok(()) } else { Err(message) };
        need(is_id(&self.id, self.kind().id_prefix()), "`id` does not suit the item's kind.".into())?;
        for (member, text) in [("type", &self.r#type), ("workspace", &self.workspace), ("scope", &self.scope)] {
            if !is_label(text) {
                return Err(format!(
                    "`{member}` must be 1 to {} characters on one line, with no space at either end.",
                    limits::NAME_CHARS
                ));
            }
        }
        if let Some(conclusion) = &self.conclusion {
            need(!conclusion.trim().is_empty(), "`conclusion` is empty.".into())?;
            need(
                self.confidence.is_none_or(|value| (0.0..=1.0).contains(&value)),
                "`confidence` must be from 0 to 1.".into(),
            )?;
            need(
                self.data.is_none() && self.attachments.is_empty(),
                "A belief has no `data` or `attachments`.".into(),
            )?;
        } else {
            need(
                self.confidence.is_none() && self.supported_by.is_empty() && self.replaces.is_empty(),
                "An event has no `confidence`, `supported_by` or `replaces`.".into(),
            )?;
        }
        let are_beliefs = self.replaces.iter().all(|id| is_id(id, Kind::Belief.id_prefix()));
        need(are_beliefs, "`replaces` holds what is not a belief's id.".into())?;
        let lists = [
            ("replaces", self.replaces.len(), limits::ITEM_REPLACES),
            ("supported_by", self.supported_by.len(), limits::ITEM_SUPPORTS),
            ("attachments", self.attachments.len(), limits::ITEM_ATTACHMENTS),
            ("origin", self.origin.len(), limits::ORIGIN_HOPS),
        ];
        if let Some((member, _, most)) = lists.into_iter().find(|(_, count, most)| count > most) {
            return Err(format!("`{member}` holds more than {most} entries."));
        }
        let fits = |file: &Attachment| {
            (1..=limits::FILE_NAME_BYTES).contains(&file.name.len()) && file.size <= limits::ATTACHMENT_BYTES
        };
        need(self.attachments.iter().all(fits), "`attachments` holds a file with a bad name or size.".into())
    }

    /// The words by which a search finds it.
    pub fn text(&self) -> String {
        fn gather(value: &Value, text: &mut String) {
            match value {
                Value::Null => {}
                Value::Array(values) => values.iter().for_each(|value| gather(value, text)),
                Value::Object(members) => members.values().for_each(|value| gather(value, text)),
                Value::String(words) => text.extend([" ", words]),
                other => text.extend([" ", &crate::json::canonical(other)]),
            }
        }
        self.conclusion.clone().unwrap_or_else(|| {
            let mut text = self.r#type.clone();
            let data = self.data.as_ref().and_then(|data| serde_json::from_str(data.0.get()).ok());
            gather(&data.unwrap_or_default(), &mut text);
            text
        })
    }
}

/// One line that stands for an item in a list, from its canonical content unless that is erased.
pub fn preview(content: Option<&str>) -> String {
    let content = content.and_then(|text| serde_json::from_str::<Content>(text).ok());
    let line = |content: Content| match content
        .text()
        .strip_prefix(&content.r#type)
        .filter(|data| content.conclusion.is_none() && !data.is_empty())
    {
        Some(data) => format!("{}:{data}", content.r#type),
        None => content.text(),
    };
    content.map(|content| line(content).chars().take(200).collect()).unwrap_or_default()
}
