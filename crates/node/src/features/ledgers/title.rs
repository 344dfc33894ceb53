//! What a block is called, in lists and in searches alike.

use quarterdeck_protocol::identity::{key_event, ledger::Kind};
use serde::Deserialize;

pub const UNREADABLE: &str = "An unreadable block";

/// Only what a title needs, since a search reads every block.
#[derive(Deserialize)]
struct Block {
    kind: Kind,
    credential: Option<Credential>,
    key_event: Option<KeyEvent>,
}

#[derive(Deserialize)]
struct Credential {
    #[serde(rename = "credentialSubject")]
    subject: Subject,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Subject {
    name: Option<String>,
    vessel_name: Option<String>,
}

#[derive(Deserialize)]
struct KeyEvent {
    event: Event,
}

#[derive(Deserialize)]
struct Event {
    event: key_event::Kind,
}

/// The title of a stored block.
pub fn of(block: &str) -> String {
    serde_json::from_str(block).ok().and_then(sentence).unwrap_or_else(|| UNREADABLE.into())
}

fn sentence(block: Block) -> Option<String> {
    let name = block.credential.and_then(|Credential { subject }| subject.name.or(subject.vessel_name));
    let name = name.as_deref().unwrap_or("An agent");
    Some(match block.kind {
        Kind::Commissioning => format!("{name} was commissioned"),
        Kind::Birth => format!("{name} was born"),
        Kind::Departure => format!("{name} departed"),
        Kind::Arrival => format!("{name} arrived"),
        Kind::Reset => "The ship was reset".into(),
        Kind::KeyEvent => match block.key_event?.event.event {
            key_event::Kind::Inception => "Key inception".into(),
            key_event::Kind::Rotation => "Key rotation".into(),
            key_event::Kind::Recovery => "Key recovery".into(),
            key_event::Kind::Reinception => "Key reinception".into(),
        },
    })
}
