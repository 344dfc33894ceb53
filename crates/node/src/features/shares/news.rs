//! News for an agent that has left, which follows its moves to where it lives now.

use quarterdeck_protocol::{AgentDid, Code, ItemId, ShareId, item, json, limits, withdrawal};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{
    Status,
    part::LeftOut,
    taking_back::{corrections, passed::Holder},
};
use crate::{
    base::{
        Result, random,
        store::{Sql, Tx},
    },
    core::{
        post::{Answer, Apply, Arrival, Class, Topic, outbox},
        ship::Ship,
    },
    features::agents::{self, feed, moves},
};

pub const NEWS: Topic = Topic::new("agent.news", Class::Work, check);

/// It holds no text, since it may pass ships that the agent's memory did not.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum News {
    /// What became of a share that it sent before it left.
    Decided {
        share_id: ShareId,
        status: Status,
        #[serde(default)]
        part: LeftOut,
    },
    /// Who got a belief that it has replaced since.
    Held { belief_id: ItemId, holder: Holder },
}

/// Sends the news after the agent, if it has left.
pub fn forward(ship: &Ship, tx: &mut Tx, agent: &AgentDid, news: &News) -> Result<()> {
    let Some(next) = moves::left_for(tx, ship.did(), agent)? else { return Ok(()) };
    outbox::post(ship, tx, &next, &NEWS, &random::hex::<8>(), &(agent, news))
}

/// Acts on the news here, or sends it on.
pub fn deliver(ship: &Ship, tx: &mut Tx, agent: &AgentDid, news: News) -> Result<()> {
    if moves::left_for(tx, ship.did(), agent)?.is_some() {
        return forward(ship, tx, agent, &news);
    }
    match news {
        News::Held { belief_id, holder } => corrections::offer_late(ship, tx, agent, belief_id, &holder),
        News::Decided { share_id, status, part } => {
            let verb = json::to_value(&status);
            let message = format!(
                "A share that you sent before you moved was {}{}.",
                verb.as_str().unwrap_or_default(),
                part.clause()
            );
            let mut details = json!({"share_id": share_id, "status": status, "reason": null});
            part.add_to(&mut details);
            feed::tell(tx, agent, "share_decided", message, details)
        }
    }
}

fn check(arrival: &Arrival) -> Result<Apply> {
    let (agent, news): (AgentDid, News) = arrival.body()?;
    let is_sound = match &news {
        News::Decided { share_id, part, .. } => {
            item::is_id(share_id, "share_")
                && part.left_out.len() <= limits::IDS_IN_FEED_ENTRY
                && part.left_out.iter().all(|id| withdrawal::is_item_id(id))
        }
        News::Held { belief_id, .. } => item::is_id(belief_id, item::Kind::Belief.id_prefix()),
    };
    Code::Malformed.unless(is_sound, "The news has a bad id.")?;
    Ok(Box::new(move |ship, tx, peer| {
        let is_moving =
            matches!(agents::status(tx, &agent)?, Some(agents::Status::Arriving | agents::Status::Departing));
        let offered = "SELECT 1 FROM transfers WHERE status = 'pending' AND agent = ? AND peer = ? AND NOT outgoing";
        if is_moving || tx.exists(offered, (&agent, &peer.did))? {
            return Ok(Answer::Wait("The agent is in the middle of a transfer.".into()));
        }
        let came_from_there = moves::sources(tx, ship.did(), &agent)?.contains(&peer.did);
        Code::NotAllowed.unless(came_from_there, "The agent never came here from the sending ship.")?;
        deliver(ship, tx, &agent, news).map(|()| Answer::DONE)
    }))
}
