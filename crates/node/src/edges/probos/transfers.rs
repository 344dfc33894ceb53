//! Agents that a ProbOS node offers. None is taken in, and the captain learns whether the offer was genuine.

use quarterdeck_protocol::{
    Code, limits,
    probos::{
        Rejection,
        ledger::Block,
        transfer::{self, Backing},
    },
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Node;
use crate::{
    base::Result,
    core::{post::refusals, ship::Ship},
};

#[derive(Deserialize)]
struct Offer {
    cert_dict: Value,
    chain_blocks: Vec<Block>,
}

/// Returns the agent's DID if the sender really signed it over to us.
fn check(us: &str, sender: &Node, payload: Value) -> Result<String, Rejection> {
    let offer = serde_json::from_value::<Offer>(payload)
        .ok()
        .filter(|offer| offer.chain_blocks.len() <= limits::PROBOS_LEDGER_BLOCKS);
    let Offer { cert_dict, chain_blocks } = offer.ok_or("it holds no certificate and ledger")?;
    if transfer::verify(&cert_dict, &chain_blocks)? == Backing::Unsigned {
        return Err("nothing signs it");
    }
    let newest = chain_blocks.iter().rev().find_map(Block::key_event);
    if newest.zip(sender.held.events.last()).is_none_or(|(newest, held)| newest.event != held.event) {
        return Err("its ledger does not end with the key that signs the node's messages");
    }
    if cert_dict["target_instance_did"] != us {
        return Err("it names another destination");
    }
    Ok(cert_dict["did"].as_str().unwrap_or_default().into())
}

/// Notes the offer among the refused messages, and returns the answer for its sender.
pub async fn decline(ship: &Ship, node_id: &str, payload: Value) -> Result<Value> {
    let label = super::label(node_id);
    let node_id = node_id.to_owned();
    let checked = ship.read(move |ship, db| {
        Ok(super::find(db, &node_id)?.ok_or("unconfigured source").and_then(|node| check(ship.did(), &node, payload)))
    });
    let refusal = match checked.await? {
        Ok(agent) => Code::NotAllowed
            .because(format!("The transfer of {agent} is genuine, but this ship takes no agents over ProbOS's wire.")),
        Err(why) => Code::BadCertificate.because(format!("A ProbOS transfer is not genuine: {why}.")),
    };
    let answer = json!({"accepted": false, "message": refusal.message, "agent_uuid": null});
    ship.write(move |_, tx| refusals::record(tx, Some(&label), &refusal)).await.map(|()| answer)
}
