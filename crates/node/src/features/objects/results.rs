//! Scanning an object's answer before it goes to a caller from outside.

use quarterdeck_protocol::run::Door;
use serde_json::{Value, json};

use super::{Object, gate::Call};
use crate::{
    base::Result,
    core::{
        log::acts::{Act, THE_SHIP},
        peers,
        ship::Ship,
    },
    features::{
        agents::feed,
        scan::{Inspector, doors},
    },
};

/// It names nothing that was found, or a caller could ask an echoing object for the captain's words.
const KEPT_BACK: &str = "Its ship kept the result back, because the scan for secrets found something in it.";

type Answer = Result<Value, String>;

/// The answer as the caller may have it. What is kept back is told to our crew and to the object's agent.
pub async fn let_out(ship: &Ship, object: &Object, call: &Call, answer: Answer) -> Result<Answer> {
    if call.door == Door::Local {
        return Ok(answer);
    }
    let found = ship.glance(|ship, db| match &answer {
        Ok(result) => Inspector::new(ship, db)?.in_call("result", result),
        Err(words) => Inspector::new(ship, db)?.in_call("error", &words.as_str().into()),
    });
    let Some(hit) = found.await? else { return Ok(answer) };
    let Object { key, agent, .. } = object.clone();
    let caller = call.caller.clone();
    ship.write(move |ship, tx| {
        let caller = peers::name_of(ship, tx, &caller)?;
        let deed = format!("kept the result of {key} from {caller}. The scan found: {}", hit.what);
        if let Some(agent) = agent {
            let message =
                format!("The result of {key} was kept from {caller}. The scan found: {}.", doors::described(&hit));
            feed::tell(tx, &agent, "result_kept_back", message, json!({"object": key}))?;
        }
        Act::new(THE_SHIP, "object.kept_back", deed).record(tx)
    })
    .await?;
    Ok(Err(KEPT_BACK.into()))
}
