//! Accepting part of a share.

use quarterdeck_protocol::receipt::FinalDecision;
use serde_json::{Value, json};

use crate::support::{Api, DAY, Draft, Fleet, TestShip, assert_log_is_whole, mail, text, until};

const INBOX: &str = "/v1/federation/inbox";

/// A share from alice that waits for bob. `tower` rests on `wrong`, which rests on `rumour` and `gauge`; `sound` rests on `gauge`.
struct Waiting {
    share: String,
    rumour: String,
    gauge: String,
    wrong: String,
    tower: String,
    sound: String,
}

async fn fleet() -> Fleet {
    let fleet = Fleet::new().await;
    fleet.b.policy(json!([{"action": "review"}])).await;
    fleet
}

async fn waiting(fleet: &Fleet) -> Waiting {
    let a = &fleet.a;
    let event =
        async |data: &str| a.event(json!({"agent": "alice", "workspace": "ops", "type": "note", "data": data})).await;
    let belief = async |conclusion: &str, support: &[&String]| {
        let body = json!({"agent": "alice", "workspace": "ops", "conclusion": conclusion, "confidence": 1, "supported_by": support});
        a.belief(body).await
    };
    let (rumour, gauge) = (event("Overheard in the galley").await, event("Gauge reads four").await);
    let wrong = belief("Pump is cursed", &[&rumour, &gauge]).await;
    let tower = belief("Abandon the pump", &[&wrong]).await;
    let sound = belief("Pressure is low", &[&gauge]).await;
    let share = a.share(json!({"recipient_id": "bob", "beliefs": [wrong, tower, sound]})).await;
    fleet.settle().await;
    Waiting { share, rumour, gauge, wrong, tower, sound }
}

impl Waiting {
    fn accept(&self) -> String {
        format!("{INBOX}/{}/accept", self.share)
    }

    async fn accept_without_wrong(&self, person: &Api) -> Value {
        person.post(&self.accept(), json!({"except": [self.wrong]})).await
    }

    fn out(&self) -> Value {
        json!([self.rumour, self.wrong, self.tower])
    }
}

async fn assert_holds_the_sound_part(ship: &TestShip) {
    assert_eq!(ship.column("/v1/beliefs?withdrawn=true", "conclusion").await, ["Pressure is low"]);
    assert_eq!(ship.column("/v1/events?withdrawn=true", "data").await, ["Gauge reads four"]);
}

#[tokio::test]
async fn what_rests_on_a_left_out_item_stays_out_and_both_ships_name_the_parts() {
    let fleet = fleet().await;
    fleet.b.add_agent("ben").await;
    fleet.b.team(&["bob", "ben"]).await;
    let sent = waiting(&fleet).await;
    let receipt = sent.accept_without_wrong(&fleet.b).await;
    assert_eq!(receipt["part"], json!({"accepted": [sent.gauge, sent.sound], "left_out": sent.out()}));
    assert_holds_the_sound_part(&fleet.b).await;
    assert_eq!(fleet.b.read_by("ben").await, ["Pressure is low"]);
    let told = &fleet.b.told("bob", "share_received").await[0];
    assert_eq!([&told["belief_count"], &told["withdrawn_count"]], [1, 0]);
    let shown = fleet.b.received(&sent.share).await;
    assert_eq!([&shown["preview"], &shown["readers"]], [&json!("Pressure is low"), &json!(["bob", "ben"])]);
    let marks: Vec<_> = shown["items"].as_array().unwrap().iter().map(|item| &item["left_out"]).collect();
    assert_eq!(marks, [true, false, true, true, false]);

    fleet.settle().await;
    let outgoing = fleet.a.outgoing(&sent.share).await;
    assert_eq!(
        [&outgoing["status"], &outgoing["left_out"], &outgoing["reason"]],
        [&json!("accepted"), &sent.out(), &Value::Null]
    );
    let heard = &fleet.a.told("alice", "share_decided").await[0];
    assert_eq!(heard["left_out"], sent.out());
    assert!(text(&heard["message"]).ends_with("was accepted, but for 3 items."));

    let csv = fleet.b.send("GET", "/v1/federation/receipts.csv?decision=accepted", None).await.text;
    assert!(
        csv.contains(&format!(",{} {},{} {} {}", sent.gauge, sent.sound, sent.rumour, sent.wrong, sent.tower)),
        "{csv}"
    );
    let report = fleet.b.send("GET", "/v1/audit/report", None).await.text;
    assert!(report.contains("Accepted in part") && report.contains("2 items accepted, 3 left out."));
    assert_log_is_whole(&fleet.b, &fleet.b.stored()).await;
}

#[tokio::test]
async fn unknown_ids_and_leaving_all_out_are_refused_and_a_whole_acceptance_names_no_part() {
    let fleet = fleet().await;
    let sent = waiting(&fleet).await;
    let attempt = async |except: Value| fleet.b.attempt("POST", &sent.accept(), json!({"except": except})).await;
    attempt(json!([sent.wrong, "bel_other"])).await.refused("bad_request", "no item bel_other");
    attempt(json!([sent.gauge])).await.refused("nothing_left", "Reject the share");
    assert_eq!(fleet.b.received(&sent.share).await["left_out_count"], 0);
    let receipt = attempt(json!([])).await.json();
    assert!(receipt["status"] == "accepted" && receipt.get("part").is_none(), "{receipt}");
    fleet.settle().await;
    assert!(fleet.a.told("alice", "share_decided").await[0].get("left_out").is_none());
}

#[tokio::test]
async fn two_approvers_leave_out_what_either_does_and_a_later_rule_keeps_to_that() {
    let fleet = fleet().await;
    let policy = fleet.b.policy(json!([{"action": "review", "approvals": 2}])).await;
    let second = fleet.b.with_token(&fleet.b.add_crew("Second", "reviewer").await);
    let sent = waiting(&fleet).await;
    let first = fleet.b.post(&sent.accept(), json!({"except": [sent.tower]})).await;
    assert_eq!([&first["status"], &first["part"]["left_out"]], [&json!("pending"), &json!([sent.tower])]);
    assert_eq!(second.received(&sent.share).await["left_out"], json!([sent.tower]));
    let rest = json!({"except": [sent.wrong, sent.sound]});
    second.attempt("POST", &sent.accept(), rest).await.refused("nothing_left", "the first approver");
    let both = second.post(&sent.accept(), json!({"except": [sent.sound]})).await;
    assert_eq!(both["part"]["left_out"], json!([sent.tower, sent.sound]));
    assert_eq!(fleet.b.standing().await, ["Pump is cursed"]);

    let (by_rule, rejected) = (waiting(&fleet).await, waiting(&fleet).await);
    by_rule.accept_without_wrong(&fleet.b).await;
    rejected.accept_without_wrong(&fleet.b).await;
    assert!(second.decide(&rejected.share, "reject").await.get("part").is_none());
    fleet.b.put(&format!("/v1/federation/policies/{policy}"), json!({"rules": [{"action": "accept"}]})).await;
    assert_eq!(fleet.b.post(&format!("{INBOX}/auto"), json!({})).await["accepted"], 1);
    assert_eq!(fleet.b.standing().await, ["Pressure is low", "Pump is cursed"]);
    fleet.settle().await;
    assert_eq!(fleet.a.outgoing(&by_rule.share).await["left_out"], by_rule.out());
    assert_eq!(fleet.a.outgoing(&rejected.share).await["left_out_count"], 0);
}

#[tokio::test]
async fn a_partial_decision_comes_back_partial_after_either_ship_is_restored() {
    for is_in_backup in [false, true] {
        let mut fleet = fleet().await;
        let early = fleet.b.backup().await;
        let sent = waiting(&fleet).await;
        let backup = if is_in_backup { fleet.b.backup().await } else { early };
        let senders = fleet.a.backup().await;
        sent.accept_without_wrong(&fleet.b).await;
        fleet.settle().await;

        fleet.restore(|fleet| &mut fleet.b, &backup).await;
        assert_holds_the_sound_part(&fleet.b).await;
        let receipt = fleet.b.received(&sent.share).await["receipts"].as_array().unwrap().last().cloned().unwrap();
        assert_eq!([&receipt["decided_by"]["kind"], &receipt["part"]["left_out"]], [&json!("restore"), &sent.out()]);
        fleet.restore(|fleet| &mut fleet.a, &senders).await;
        assert_eq!(fleet.a.outgoing(&sent.share).await["left_out"], sent.out());
    }
}

#[tokio::test]
async fn a_decision_says_in_words_what_an_older_sender_cannot_read() {
    let fleet = fleet().await;
    let sent = waiting(&fleet).await;
    sent.accept_without_wrong(&fleet.b).await;
    let frames = mail(&fleet.b, &fleet.a).await;
    let decision = Draft::open(&frames[0], &fleet.b, &fleet.a).body["fate"].take();
    assert_eq!([&decision["left_out"], &decision["reason"]], ["0d", "Accepted without 3 of its 5 items."]);
    assert!(serde_json::from_value::<FinalDecision>(decision).unwrap().accepted);
}

#[tokio::test]
async fn a_left_out_belief_earns_no_correction_and_a_left_out_correction_replaces_nothing() {
    let fleet = fleet().await;
    let sent = waiting(&fleet).await;
    sent.accept_without_wrong(&fleet.b).await;
    fleet.settle().await;
    let correct = async |old: &str, conclusion: &str| {
        fleet.a.post("/v1/beliefs", json!({"conclusion": conclusion, "confidence": 1, "replaces": [old]})).await
    };
    assert_eq!(correct(&sent.wrong, "Pump is worn").await["correction"]["offers"], json!([]));
    let corrected = correct(&sent.sound, "Pressure is fine").await;
    fleet.settle().await;
    fleet.b.decide(&text(&corrected["correction"]["offers"][0]["share_id"]), "reject").await;
    assert_eq!(fleet.b.received(&sent.share).await["items"][2]["withdrawal"]["cause"], "replaced");

    let other = fleet.a.note("alice", "ops", "Tide at six").await;
    let share = fleet.a.share(json!({"recipient_id": "bob", "beliefs": [corrected["belief_id"], other]})).await;
    fleet.settle().await;
    fleet.b.post(&format!("{INBOX}/{share}/accept"), json!({"except": [corrected["belief_id"]]})).await;
    assert_eq!(fleet.b.standing().await, ["Tide at six"]);
    assert_eq!(fleet.b.item(&fleet.b.copy_of("low").await).await["replaced_by"], Value::Null);
}

#[tokio::test]
async fn a_left_out_items_file_goes_at_once_and_its_text_with_any_erasure() {
    let fleet = fleet().await;
    let upload =
        fleet.a.send("POST", "/v1/attachments?name=log.txt&agent=alice", Some(b"Bilge diary, page one".into()));
    let file = upload.await.json();
    let event =
        fleet.a.event(json!({"agent": "alice", "type": "scan", "data": "Jane Doe", "attachments": [file]})).await;
    let belief = fleet.a.believe("alice", "Hull is dry").await;
    let share = fleet.a.share(json!({"recipient_id": "bob", "beliefs": [belief], "events": [event]})).await;
    let files = || fleet.b.database().query_row("SELECT count(*) FROM blobs", (), |row| row.get::<_, i64>(0)).unwrap();
    until("the share", async || {
        fleet.settle().await;
        fleet.b.list(INBOX).await.pop()
    })
    .await;
    assert_eq!(files(), 1);
    fleet.b.post(&format!("{INBOX}/{share}/accept"), json!({"except": [event]})).await;
    assert_eq!(files(), 0);
    fleet.b.post("/v1/erasures", json!({"text": "Jane Doe"})).await;
    assert!(!fleet.b.holds("Jane Doe"));
    assert_eq!(fleet.b.standing().await, ["Hull is dry"]);

    let sent = waiting(&fleet).await;
    sent.accept_without_wrong(&fleet.b).await;
    assert_eq!(fleet.b.post("/v1/recalls", json!({"share_id": sent.share})).await["item_count"], 2);
    fleet.b.post(&format!("{INBOX}/{}/erase", sent.share), Value::Null).await;
    assert!(!fleet.b.holds("Pump is cursed"));

    waiting(&fleet).await.accept_without_wrong(&fleet.b).await;
    assert!(fleet.b.holds("Pump is cursed"));
    fleet.b.clock.shift(2 * DAY);
    fleet.b.put("/v1/settings/retention", json!({"rules": [{"workspace": "ops", "days": 1}]})).await;
    fleet.b.serve().await;
    until("the text to expire", async || (!fleet.b.holds("Pump is cursed")).then_some(())).await;
}

#[tokio::test]
async fn left_out_items_stay_behind_when_the_recipient_moves_and_a_sender_that_has_moved_hears_which() {
    let fleet = fleet().await;
    let sent = waiting(&fleet).await;
    fleet.move_agent("alice", &fleet.a, &fleet.c).await;
    sent.accept_without_wrong(&fleet.b).await;
    fleet.settle().await;
    assert_eq!(fleet.c.told("alice", "share_decided").await[0]["left_out"], sent.out());
    fleet.move_agent("bob", &fleet.b, &fleet.a).await;
    assert_eq!(fleet.a.read_by("bob").await, ["Pressure is low"]);
}

#[tokio::test]
async fn a_standing_share_does_not_offer_a_left_out_item_again_but_its_agent_can() {
    let fleet = fleet().await;
    let [bad, good] = [fleet.a.note("alice", "ops", "Bad").await, fleet.a.note("alice", "ops", "Good").await];
    let standing =
        json!({"recipient_id": "bob", "agent": "alice", "workspace": "ops", "scope": "default", "from_start": true});
    fleet.a.post("/v1/federation/standing-shares", standing).await;
    let next = async || {
        let arrived = async || {
            fleet.settle().await;
            fleet.b.list(INBOX).await.pop()
        };
        fleet.b.received(&text(&until("a batch", arrived).await["share_id"])).await
    };
    let batch = next().await;
    assert_eq!(batch["share"]["payload"]["beliefs"], json!([bad, good]));
    fleet.b.post(&format!("{INBOX}/{}/accept", text(&batch["share_id"])), json!({"except": [bad]})).await;
    let later = fleet.a.note("alice", "ops", "Later").await;
    assert_eq!(next().await["share"]["payload"]["beliefs"], json!([later]));

    let again = fleet.give(&fleet.a, &bad, "bob").await;
    fleet.b.decide(&again, "accept").await;
    assert_eq!(fleet.b.standing().await, ["Bad", "Good"]);
}
