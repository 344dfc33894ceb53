//! `qdctl trail`.

use anyhow::Result;
use quarterdeck_node::api;
use serde_json::Value;

use super::knowledge::SUMMARY;
use crate::{
    call::Call,
    member::{Member, columns, member, pick},
    output::{self, Column},
    session::Session,
};

const ITEM: &[Column] = columns!(
    api::Trail,
    [
        ("Id", item.id),
        ("Agent", item.agent),
        ("Status", item.status),
        ("Says", item.flat(said).conclusion | item.flat(said).data),
        ("Recorded", item.created_at),
        ("Came with its agent from", brought_from),
        ("Replaced by", item.replaced_by),
        ("Also held by", also_held_by)
    ]
);

const ARRIVAL: &[Column] = columns!(
    api::TrailArrival,
    [("Share", share_id), ("Sender", sender), ("Ship", peer_name), ("Let in by", let_in?.by), ("When", let_in?.time)]
);

const READ: &[Column] =
    columns!(api::FirstRead, [("Agent", agent), ("First served", first_served_at), ("Way", way), ("As", item_id)]);

const GAP: &[Column] = columns!(api::ReadGap, [("Cause", cause), ("Since", since), ("Until", until)]);

const SHARE: &[Column] = columns!(
    api::TrailShare,
    [
        ("Share", share_id),
        ("Recipient", recipient),
        ("Ship", peer_name),
        ("Status", status),
        ("Left out there", left_out),
        ("Let out by", let_out?.by),
        ("When", sent_at),
        ("Taken back", taken_back?.time)
    ]
);

const TRANSFER: &[Column] =
    columns!(api::TrailTransfer, [("Transfer", transfer_id), ("Ship", peer_name), ("Status", status), ("When", time)]);

const ENDING: &[Column] = columns!(
    api::TrailEnding,
    [
        ("Withdrawal", flat(withdrawn).withdrawal_id),
        ("Cause", flat(withdrawn).cause),
        ("By", flat(withdrawn).by | flat(withdrawn).from),
        ("When", flat(withdrawn).time),
        ("Reason", flat(withdrawn).reason)
    ]
);

pub async fn show(session: &Session, id: &str) -> Result<()> {
    session.present(Call::get(&["items", id, "trail"]), print).await.map(drop)
}

fn print(trail: &Value) -> Result<()> {
    let first_of = |title: &str, rows: Member, count: &Value, columns| {
        let listed = rows.rows(trail).count();
        let title = if *count == listed { title.into() } else { format!("{title} (the first {listed} of {count})") };
        output::section(&title, trail, rows, columns)
    };
    output::record(trail, ITEM)?;
    first_of("Came in", member!(api::Trail, arrivals), pick!(trail as api::Trail, arrival_count), ARRIVAL)?;
    let none = "No agent is on record as having been served it.";
    output::section_or(none, "Served to", trail, member!(api::Trail, readers), READ)?;
    output::section("Reads not on record", trail, member!(api::Trail, read_gaps), GAP)?;
    first_of("Copies here", member!(api::Trail, copies), pick!(trail as api::Trail, copy_count), SUMMARY)?;
    first_of("Resting on it", member!(api::Trail, resting), pick!(trail as api::Trail, resting_count), SUMMARY)?;
    first_of("Went on in", member!(api::Trail, shares), pick!(trail as api::Trail, share_count), SHARE)?;
    output::section("Went with its agent", trail, member!(api::Trail, transfers), TRANSFER)?;
    output::section("Ended", trail, member!(api::Trail, endings), ENDING)
}
