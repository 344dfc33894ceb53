//! What tools say that they take, and what they do take.

use serde_json::{Value, json};

use super::ship_and_tools;
use crate::support::text;

fn members(object: &Value) -> Vec<&str> {
    object.as_object().unwrap().keys().map(String::as_str).collect()
}

#[tokio::test]
async fn every_member_of_every_tool_has_one_plain_type_and_the_manual_names_the_tool() {
    let (_ship, mut mcp) = ship_and_tools().await;
    let tools = mcp.ask("tools/list", json!({})).await["tools"].take();
    assert_eq!(tools.as_array().unwrap().len(), 13);
    for tool in tools.as_array().unwrap() {
        assert!(include_str!("../../../docs/mcp.md").contains(&format!("`{}`", text(&tool["name"]))), "{tool}");
        let schema = &tool["inputSchema"];
        assert!(members(schema).iter().all(|name| ["type", "properties", "required"].contains(name)), "{schema}");
        assert_eq!(schema["type"], "object");
        for member in schema["properties"].as_object().unwrap().values() {
            let mut plain = match text(&member["type"]).as_str() {
                "string" | "number" | "integer" | "boolean" => json!({"type": member["type"]}),
                "array" => json!({"type": "array", "items": {"type": "string"}}),
                _ => json!({"type": "object", "additionalProperties": true}),
            };
            plain["description"] = text(&member["description"]).into();
            assert_eq!(*member, plain);
        }
    }
}

#[tokio::test]
async fn numbers_flags_lists_and_data_are_taken_as_text_and_null_as_absent() {
    let (ship, mut mcp) = ship_and_tools().await;
    ship.add_agent("agent_amy").await;
    let stored = async |id: &Value| ship.get(&format!("/v1/items/{}", text(id))).await;
    let mut event = Value::Null;
    for (given, kept) in [
        (Value::Null, Value::Null),
        (json!({"depth": 3}), json!({"depth": 3})),
        (json!(r#" {"depth": 3}"#), json!({"depth": 3})),
        (json!("[1, 2]"), json!([1, 2])),
        (json!("[urgent] call back"), json!("[urgent] call back")),
        (json!("42"), json!("42")),
    ] {
        event = mcp.result("record_event", json!({"type": "note", "data": given})).await["event_id"].take();
        assert_eq!(stored(&event).await["data"], kept);
    }
    let mut belief = Value::Null;
    for support in [json!([event]), json!(json!([event]).to_string()), event.clone()] {
        let given = json!({
            "conclusion": "It is deep", "confidence": "0.9", "supported_by": support,
            "replaces": "null", "reason": null, "workspace": "",
        });
        belief = mcp.result("record_belief", given).await["belief_id"].take();
        let kept = stored(&belief).await;
        assert_eq!(
            json!([kept["confidence"], kept["supported_by"], kept["workspace"]]),
            json!([0.9, [event], "default"])
        );
    }
    let page = mcp.result("search_beliefs", json!({"limit": "2", "words": null})).await;
    assert_eq!(page["beliefs"].as_array().unwrap().len(), 2);
    let as_number: u64 = text(&page["next"]).parse().unwrap();
    let rest = mcp.result("search_beliefs", json!({"cursor": as_number})).await;
    assert_eq!(rest["beliefs"].as_array().unwrap().len(), 1);

    mcp.result("share", json!({"recipient_id": "agent_amy", "beliefs": belief, "onward": "True"})).await;
    let sent = ship.list("/v1/federation/inbox").await.remove(0);
    ship.decide(&text(&sent["share_id"]), "accept").await;
    assert_eq!(ship.list("/v1/beliefs?agent=agent_amy").await[0]["foreign_origin"]["onward"], true);
}

#[tokio::test]
async fn a_bad_argument_is_an_error_that_the_model_can_read_and_records_nothing() {
    let (ship, mut mcp) = ship_and_tools().await;
    let before = ship.log_size().await;
    let long = "x".repeat(100_000);
    for (tool, arguments, cause) in [
        ("record_belief", json!({"conclusion": "A"}), "`confidence` is missing"),
        ("record_belief", json!({"conclusion": "A", "confidence": "high"}), "`confidence` must be a number"),
        ("record_belief", json!({"conclusion": "A", "confidence": "NaN"}), "`confidence` must be a number"),
        ("record_belief", json!({"conclusion": "A", "confidence": 90}), "confidence"),
        ("record_belief", json!({"conclusion": {}, "confidence": 1}), "`conclusion` must be text"),
        ("record_belief", json!({"conclusion": "A", "confidence": 1, "replaces": "[bel"}), "must be a list"),
        ("record_belief", json!({"conclusion": "A", "confidence": 1, "agent": "other"}), "no `agent`"),
        ("record_event", json!({"type": "a", "data": r#"{"id": 9007199254740993}"#}), "9007199254740993"),
        ("record_event", json!({"type": "a", "data": "x".repeat(3_000_000)}), "bytes"),
        ("search_beliefs", json!({"limit": -1}), "`limit` must be a whole number"),
        ("search_beliefs", json!({"cursor": "onward"}), "`cursor`"),
        ("search_beliefs", json!({"words": long}), "too long"),
        ("search_beliefs", json!({&long: 1}), "This tool takes ask"),
        ("share", json!({"recipient_id": "a", "onward": "perhaps"}), "true or false"),
        ("read_item", json!({"id": "../ship"}), "There is no item ../ship"),
        ("read_item", json!({"id": "feed_999"}), "no entry"),
    ] {
        mcp.fails(tool, arguments, cause).await;
    }
    assert_eq!(ship.log_size().await, before);
}
