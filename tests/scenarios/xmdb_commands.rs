//! XMDB's documented command lines, with only the program's name and the ids changed.

use serde_json::{Value, json};

use crate::support::{TestShip, text, two_ships};

const PLACE: &str = "--workspace prod --scope project";

async fn belief(ship: &TestShip, conclusion: &str) -> String {
    ship.qdctl(&format!("beliefs add '{conclusion}' --confidence 0.9 --agent agent_alice {PLACE}")).prints().await
}

async fn share(ship: &TestShip, items: &str) -> Value {
    ship.qdctl(&format!("federation share {PLACE} --peer-id agent_bob {items}")).json().await
}

#[tokio::test]
async fn sharing_receiving_receipts_and_verification_work_as_documented() {
    let (aurora, borealis) = two_ships("trusted").await;
    let (first, second) = (belief(&aurora, "Dark mode").await, belief(&aurora, "Large type").await);
    let event = aurora.qdctl(&format!("events add --type click --data 3 --agent agent_alice {PLACE}")).prints().await;
    let one = text(&share(&aurora, &format!("--belief-id {first}")).await["share_id"]);
    let many = share(&aurora, &format!("--belief-id {first},{second} --event-id {event}")).await;
    assert_eq!(many["proofs_generated"], 3);
    let many = text(&many["share_id"]);
    let proof = borealis.received(&one).await["share"]["proofs"][&first].clone();
    assert_eq!(borealis.received(&many).await["payload_summary"], json!({"belief_count": 2, "event_count": 1}));

    let run = async |line: String| borealis.qdctl(&line).prints().await;
    let pending = run(format!("federation receive {PLACE} --list")).await;
    assert!(pending.contains(&one) && pending.contains(&many) && pending.contains("agent_alice"), "{pending}");
    assert_eq!(run("federation receive --workspace test --scope project --list".into()).await, "No shares.");
    borealis.qdctl(&format!("federation receive --workspace test --share-id {one} --accept")).fails("'prod'").await;
    run(format!("federation receive {PLACE} --share-id {one} --accept")).await;
    run(format!(r#"federation receive {PLACE} --share-id {many} --reject --reason "Untrusted source""#)).await;
    aurora.sent(&one, "accepted").await;
    assert_eq!(aurora.sent(&many, "rejected").await["reason"], "Untrusted source");

    let count = async |filter: &str| run(format!("federation receipts {PLACE} {filter}")).await.matches("frc_").count();
    assert_eq!([count("").await, count("--peer-id agent_alice").await, count("--peer-id agent_eve").await], [4, 4, 0]);
    assert_eq!(count("--decision rejected").await, 1);

    assert!(run(format!("federation verify --share-id {one}")).await.contains("passed"));
    let [root, leaf] = [text(&proof["root"]), text(&proof["leaf"])];
    let verify = |leaf: &str| {
        borealis.qdctl(&format!("checkpoints verify --local --root {root} --leaf {leaf} --path '{}'", proof["path"]))
    };
    assert!(verify(&leaf).prints().await.starts_with("Valid"));
    verify(&root).fails("not the root").await;
}

#[tokio::test]
async fn policies_are_created_listed_updated_applied_and_deleted_as_documented() {
    let (aurora, borealis) = two_ships("trusted").await;
    let run = async |line: String| borealis.qdctl(&line).json().await;
    let flags = r#"--name "trusted-agents" --peer-pattern "agent_prod_*" --action accept --require-anchored true --min-confidence 0.8"#;
    let id = text(&run(format!("trust policy create {PLACE} {flags}")).await["policy_id"]);
    let mut rule = json!({"match": {"peer_pattern": "agent_prod_*"}, "action": "accept", "require_anchored": true, "min_confidence": 0.8});
    assert_eq!(run(format!("trust policy list {PLACE}")).await["policies"][0]["rules"], json!([rule]));

    let updated = run(format!("trust policy update {PLACE} --policy-id {id} --action review")).await;
    rule["action"] = "review".into();
    assert_eq!(
        [&updated["rules"], &updated["version"], &updated["name"]],
        [&json!([rule]), &json!(2), &json!("trusted-agents")]
    );

    let waiting =
        text(&share(&aurora, &format!("--belief-id {}", belief(&aurora, "Dark mode").await)).await["share_id"]);
    assert_eq!(borealis.received(&waiting).await["status"], "pending");
    run(format!("trust policy update --policy-id {id} --add-rule --peer-pattern agent_alice --action reject")).await;
    let (_, complaint) =
        borealis.qdctl(&format!("trust policy update --policy-id {id} --action accept")).exits(2).await;
    assert!(complaint.contains("--rule"));
    run(format!("trust policy update --policy-id {id} --rule 1 --action accept")).await;
    assert_eq!(
        run(format!("federation receive {PLACE} --auto")).await,
        json!({"accepted": 1, "rejected": 0, "pending": 0})
    );
    aurora.sent(&waiting, "accepted").await;

    run(format!("trust policy delete {PLACE} --policy-id {id}")).await;
    assert_eq!(run(format!("trust policy list {PLACE}")).await, json!({"policies": [], "next": null}));
}
