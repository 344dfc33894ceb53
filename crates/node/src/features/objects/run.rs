//! Running an object that the gate has let a call reach.

use axum::body::{Body, to_bytes};
use quarterdeck_protocol::{json, limits};
use serde_json::{Value, json};

use super::{Kind, Object, Runner, gate::Call};
use crate::{base::http::root_cause, core::ship::Ship};

/// The error is a sentence that the caller may read, so it never names the endpoint's address.
pub async fn run(ship: &Ship, object: &Object, call: &Call, invocation_id: &str) -> Result<Value, String> {
    match (object.kind, object.key.as_str()) {
        (Kind::Builtin, "NOW") => Ok(json!({"now": ship.now(), "today": ship.now().day(), "zone": "UTC"})),
        (Kind::Builtin, _) => Ok(upper(call.params.clone())),
        (Kind::A2a, key) => {
            let runner = ship.features.all::<Runner>().find(|runner| runner.kind == object.kind);
            (runner.ok_or("This ship cannot run objects of that kind.")?.run)(ship, key, &call.params, invocation_id)
                .await
        }
        (Kind::Http, _) => post(ship, object, call, invocation_id).await,
    }
}

fn upper(value: Value) -> Value {
    match value {
        Value::String(text) => text.to_uppercase().into(),
        Value::Array(values) => values.into_iter().map(upper).collect(),
        Value::Object(members) => members.into_iter().map(|(name, value)| (name, upper(value))).collect(),
        other => other,
    }
}

async fn post(ship: &Ship, object: &Object, call: &Call, invocation_id: &str) -> Result<Value, String> {
    let body = json!({"intent": object.key, "params": call.params, "caller": call.caller, "door": call.door, "invocation_id": invocation_id});
    let client = ship.http().await.map_err(|error| error.message)?;
    let sent = client
        .post(object.url.clone().unwrap_or_default())
        .header("idempotency-key", invocation_id)
        .json(&body)
        .send()
        .await;
    let response = sent
        .map_err(|error| format!("The object's endpoint cannot be reached: {}.", root_cause(&error.without_url())))?;
    if !response.status().is_success() {
        return Err(format!("The object's endpoint answered HTTP {}.", response.status()));
    }
    let bytes = to_bytes(Body::from_stream(response.bytes_stream()), limits::RUN_BYTES).await;
    let bytes = bytes.map_err(|_| format!("The object's answer broke off, or is over {} bytes.", limits::RUN_BYTES))?;
    let parsed = json::screen(&bytes, limits::DATA_DEPTH).ok().and_then(|()| serde_json::from_slice(&bytes).ok());
    Ok(parsed.unwrap_or_else(|| String::from_utf8_lossy(&bytes).into()))
}
