//! `qdctl status`.

use anyhow::{Result, bail};
use clap::Args;
use http_body_util::BodyExt;
use quarterdeck_node::api;
use serde_json::Value;

use super::ship::SHIP;
use crate::{
    call::Call,
    member::{columns, list, member, pick},
    output::{self, Column},
    session::{Paging, Session},
};

/// Work that waits for a person.
const WAITING: &[Column] = columns!(
    api::Counts,
    [
        ("Shares to review", pending_shares),
        ("Shares to release", held_shares),
        ("Stalled sharing", stalled_standing_shares),
        ("Requests to erase", erasure_requests),
        ("Transfers to approve", pending_transfers),
        ("Objects to approve", pending_objects),
        ("Peers to admit", pending_peers),
        ("Peers in conflict", peers_in_conflict)
    ]
);

const REST: &[Column] = columns!(
    api::Overview,
    [
        ("Queued to send", flat(counts).queued),
        ("Refused envelopes", flat(counts).refusals),
        ("Last backup", flat(counts).last_backup_at),
        ("Backup problem", flat(counts).backup_problem),
        ("Agents", flat(counts).agents),
        ("Peers", flat(counts).peers),
        ("Beliefs", flat(counts).beliefs),
        ("Events", flat(counts).events),
        ("Log entries", log_size)
    ]
);

#[derive(Args)]
pub struct Status {
    /// Keep waiting, and print a line now and whenever the waiting work changes
    #[arg(long)]
    follow: bool,
}

impl Status {
    pub async fn run(self, session: &Session) -> Result<()> {
        let call = Call::get(&["overview"]);
        let overview = session.fetch(&call).await?;
        if self.follow {
            return follow(session, &call, overview).await;
        }
        if session.json {
            return output::json(&overview);
        }
        session.show(Call::get(&["ship"]), &SHIP[..4]).await?;
        output::line("")?;
        output::record(&overview, &[WAITING, REST].concat())?;
        let warnings = warnings(session, &overview).await?;
        if !warnings.is_empty() {
            output::line("")?;
        }
        warnings.iter().try_for_each(|warning| output::line(warning))
    }
}

async fn warnings(session: &Session, overview: &Value) -> Result<Vec<String>> {
    let mut warnings = troubles(overview);
    let note_link = |peer: &Value| {
        if pick!(peer as api::Peer, status) == "admitted"
            && pick!(peer as api::Peer, link.up) == false
            && let Some(problem) = pick!(peer as api::Peer, link.problem?.message).as_str()
        {
            warnings.push(format!("The link to {} is down. {problem}", output::text(pick!(peer as api::Peer, name))));
        }
        Ok(())
    };
    session.each_row(Call::get(&["peers"]), list!(api::Peers, peers), Paging::default(), note_link).await?;
    let audit = session.fetch(&Call::get(&["audit", "anomalies"])).await?;
    let anomalies = member!(api::Anomalies, anomalies).rows(&audit);
    warnings.extend(anomalies.map(|anomaly| output::text(pick!(anomaly as api::Anomaly, message))));
    let keys = session.fetch(&Call::get(&["keys"])).await?;
    if pick!(keys as api::Keys, rotation_due) == true {
        warnings.push("The signing key is old. `qdctl keys rotate` replaces it.".into());
    }
    Ok(warnings)
}

/// What the overview itself has to say.
fn troubles(overview: &Value) -> Vec<String> {
    let off = member!(api::Overview, parts_off).rows(overview);
    let mut troubles: Vec<_> = off.map(|off| output::text(pick!(off as api::PartOff, problem))).collect();
    for declared in member!(api::Overview, peer_compromises).rows(overview) {
        let peer = output::text(pick!(declared as api::Compromise, peer_name));
        let key = output::text(pick!(declared as api::Compromise, key_id));
        troubles.push(format!(
            "{peer}'s key was compromised. `qdctl keys exposure {key}` lists what it signed, and `qdctl keys seen` ends this warning."
        ));
    }
    let said = [
        (member!(api::Overview, agents_needing_tokens), "These agents need new tokens (`qdctl agents token NAME`):"),
        (member!(api::Overview, crew_needing_tokens), "These of the crew need new tokens or crew codes:"),
        (member!(api::Overview, flat(counts).anchor_problem), "Time stamps keep failing, so shares go without."),
    ];
    for (member, lead) in said {
        let text = output::text(member.of(overview));
        troubles.extend((!text.is_empty()).then(|| format!("{lead} {text}")));
    }
    if pick!(overview as api::Overview, strangers).as_u64() > Some(0) {
        troubles.push("A ship that was paired after the backup waits for an answer. See `qdctl ship restored`.".into());
    }
    if pick!(overview as api::Overview, flat(counts).backup_predates_kit) == true {
        troubles.push(
            "No backup outside the ship's folder opens with the new kit. Make one with `qdctl backup FILE`.".into(),
        );
    } else if pick!(overview as api::Overview, flat(counts).last_backup_at).is_null() {
        troubles
            .push("The ship has no backup outside its folder, and the kit alone cannot bring back its records.".into());
    }
    troubles
}

async fn follow(session: &Session, call: &Call, mut overview: Value) -> Result<()> {
    session.require_running("--follow")?;
    let mut changes = session.client.send("GET", &Call::get(&["changes"]).target()?, None).await?.into_body();
    let mut shown = Vec::new();
    loop {
        let counts = output::cells(&overview, WAITING);
        if counts != shown {
            let labelled = WAITING.iter().zip(&counts).map(|((label, _), count)| format!("{label}: {count}"));
            session.print_line(&overview, &labelled.collect::<Vec<_>>())?;
            shown = counts;
        }
        if !matches!(changes.frame().await, Some(Ok(_))) {
            bail!("The ship has stopped, or no longer lets you in.");
        }
        overview = session.fetch(call).await?;
    }
}
