//! An alert's words. They are ours alone: no name or text that a peer or an agent chose is among them.

use quarterdeck_protocol::counted;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::matters::Kind;
use crate::{base::random, core::ship::Ship};

/// Every try sends the same id and the same bytes.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub id: String,
    pub body: String,
}

pub struct Line {
    pub kind: Kind,
    pub count: u64,
    /// Whether some of it has not been in an alert before.
    pub new: bool,
}

impl Line {
    /// What it is, the console's screen for it, and its list in the API.
    fn wording(&self) -> (String, &'static str, &'static str) {
        let of = |noun, rest| format!("{} {rest}", counted(self.count, noun));
        match self.kind {
            Kind::Compromise => {
                ("This ship was recovered from a compromised key".into(), "Keys", "/v1/keys/compromises")
            }
            Kind::Halted => ("This ship has halted, and signs nothing".into(), "Keys", "/v1/ship"),
            Kind::PeerCompromises => (of("peer", "with a compromised key"), "Overview", "/v1/keys/compromises"),
            Kind::PeersInConflict => (of("peer", "with logs that contradict each other"), "Fleet", "/v1/peers"),
            Kind::BackupFailed => ("The scheduled backup failed".into(), "Settings", "/v1/settings/backups"),
            Kind::LinksDown => (of("link", "down"), "Fleet", "/v1/peers"),
            Kind::PendingShares => (of("incoming share", "to review"), "Inbox", "/v1/federation/inbox"),
            Kind::HeldShares => (of("outgoing share", "held"), "Inbox", "/v1/federation/outbox?status=held"),
            Kind::PendingTransfers => (of("transfer", "to approve"), "Transfers", "/v1/transfers?status=pending"),
            Kind::PendingPeers => (of("ship", "to admit"), "Fleet", "/v1/peers"),
            Kind::ErasureRequests => (of("request", "to erase"), "Knowledge", "/v1/withdrawals?status=awaits_us"),
        }
    }
}

/// The captain's own name for the ship, less all that a chat tool could take for markup, a link or a mention.
fn plain(name: &str) -> String {
    let words = name.split(|c: char| !c.is_alphanumeric() && c != '-').filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}

fn message(ship: &Ship, r#type: &str, text: &str, matters: &[Value]) -> Message {
    let (now, name) = (ship.now(), plain(&ship.name()));
    let body = json!({
        "type": r#type, "timestamp": now, "text": format!("Quarterdeck ship {name}:\n{text}"),
        "data": {"ship": ship.did(), "ship_name": name, "matters": matters},
    });
    Message { id: random::id("msg_", now), body: body.to_string() }
}

pub fn alert(ship: &Ship, lines: &[Line]) -> Message {
    let worded = |line: &Line| {
        let (what, screen, link) = line.wording();
        (
            format!("{what}. See {screen}."),
            json!({"kind": line.kind, "count": line.count, "new": line.new, "link": link}),
        )
    };
    let (text, matters): (Vec<_>, Vec<_>) = lines.iter().map(worded).unzip();
    message(ship, "quarterdeck.alert", &text.join("\n"), &matters)
}

pub fn test(ship: &Ship) -> Message {
    message(ship, "quarterdeck.test", "This is a test. Alerts arrive here.", &[])
}
