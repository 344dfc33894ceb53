//! `qdctl erase`.

use anyhow::Result;
use clap::{ArgGroup, Args};
use quarterdeck_node::api;
use serde_json::Value;

use super::knowledge;
use crate::{
    call::Call,
    member::{columns, member},
    output::{self, Column},
    session::Session,
};

const COUNTS: &[Column] = columns!(
    api::SubjectPlaces,
    [
        ("Items", item_count),
        ("Shares", share_count),
        ("Attachments", attachment_count),
        ("Reasons", reason_count),
        ("Feed entries", feed_entry_count),
        ("Ships to ask", peers),
        ("Withdrawal", withdrawal_id)
    ]
);

#[derive(Args)]
#[command(group(ArgGroup::new("what").required(true)))]
pub struct Erase {
    /// An item or a decided share. No other ship is told
    #[arg(group = "what")]
    id: Option<String>,
    /// A name or phrase. The ships that got an item which holds it are asked to erase that too
    #[arg(long, group = "what", value_name = "TEXT")]
    subject: Option<String>,
    /// For those ships, such as a case number
    #[arg(long, conflicts_with = "id")]
    reason: Option<String>,
    /// Erase the subject; without this, only show the places that hold it
    #[arg(long, conflicts_with = "id")]
    confirm: bool,
}

impl Erase {
    pub async fn run(self, session: &Session) -> Result<()> {
        if let Some(id) = &self.id {
            let call = match id.starts_with("share_") {
                true => Call::post(&["federation", "inbox", id, "erase"]),
                false => Call::post(&["items", id, "erase"]),
            };
            return session.show(call, columns!(api::Erased, [("Items erased", erased), ("Note", notice)])).await;
        }
        let call = Call::post(if self.confirm { &["erasures"] } else { &["erasures", "preview"] });
        let body = api::SubjectErasure { text: self.subject.unwrap_or_default(), reason: self.reason };
        session.present(call.body(body), |places| print(places, self.confirm)).await?;
        output::note(match self.confirm {
            true => "Erased. Backups made before now still hold it.",
            false => "Nothing was changed. To erase all of this for good, add --confirm.",
        });
        Ok(())
    }
}

fn print(places: &Value, is_done: bool) -> Result<()> {
    output::record(places, COUNTS)?;
    if !is_done {
        output::section("Items, the newest 100", places, member!(api::SubjectPlaces, items), knowledge::SUMMARY)?;
        let share = columns!(
            api::HoldingShare,
            [("Share", share_id), ("Direction", direction), ("Status", status), ("Ship", peer_name)]
        );
        output::section("Shares, the newest 100", places, member!(api::SubjectPlaces, shares), share)?;
    }
    let kept = columns!(api::KeptPlace, [("Place", place), ("Count", count), ("Why", why)]);
    output::section("These hold it too, and keep it", places, member!(api::SubjectPlaces, kept), kept)
}
