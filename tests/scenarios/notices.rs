//! Whose word a withdrawal takes, and what becomes of one that cannot be delivered.

use quarterdeck_protocol::{
    signed,
    withdrawal::{Cause, Handed, Notice},
};
use serde_json::{Value, json};

use crate::support::{Draft, Fleet, TestShip, deliver, mail, moves::agent_did, text, two_ships};

/// A real notice from one ship to another, which that ship then changes and signs again.
async fn forge(fleet: &Fleet, from: &TestShip, to: &TestShip, recipient: &str, change: impl FnOnce(&mut Notice)) {
    let agent = text(&from.list("/v1/agents").await.iter().find(|agent| agent["status"] == "active").unwrap()["name"]);
    let bait = from.believe(&agent, "Bait").await;
    fleet.give(from, &bait, recipient).await;
    from.retract(&bait).await;
    let mut draft = Draft::open(&mail(from, to).await[0], from, to);
    let mut notice: Notice = serde_json::from_value(draft.body["notice"].take()).unwrap();
    notice.notice_id += "0";
    change(&mut notice);
    draft.body["notice"] = signed::sign(&notice, &draft.signer()).0;
    deliver(vec![draft.seal()], from, to).await;
    fleet.settle().await;
}

#[tokio::test]
async fn a_ship_cannot_withdraw_or_keep_out_what_another_gave_whatever_it_claims() {
    let fleet = Fleet::new().await;
    let (given, _) = fleet.alice_tells_bob("Given").await;
    let later = fleet.a.believe("alice", "Given later").await;
    let mut named = Vec::new();
    for (ship, id) in [(&fleet.a, given), (&fleet.a, later.clone()), (&fleet.b, fleet.b.copy_of("given").await)] {
        let hash = serde_json::from_value(ship.item(&id).await["hash"].take()).unwrap();
        named.extend([hash, None].map(|hash| Handed { id: id.as_str().into(), hash }));
    }
    let agents = [None, Some(agent_did(&fleet.a, "alice").await), Some(agent_did(&fleet.b, "bob").await)];
    for (agent, cause) in agents.into_iter().zip([Cause::SubjectErased, Cause::Retracted, Cause::Replaced]) {
        let claim = |notice: &mut Notice| {
            (notice.items, notice.agent, notice.cause) = (named.clone(), agent.map(Into::into), cause)
        };
        forge(&fleet, &fleet.c, &fleet.b, "bob", claim).await;
    }
    let as_aurora = |notice: &mut Notice| (notice.items, notice.source) = (named.clone(), fleet.a.ship.did().clone());
    forge(&fleet, &fleet.c, &fleet.b, "bob", as_aurora).await;
    for request in fleet.b.column("/v1/withdrawals?status=awaits_us", "withdrawal_id").await {
        fleet.b.post(&format!("/v1/withdrawals/{}/erase", text(&request)), Value::Null).await;
    }

    fleet.give(&fleet.a, &later, "bob").await;
    assert_eq!(fleet.b.standing().await, ["Given later", "Given"]);
    let mut refusals = fleet.b.column("/v1/refusals", "code").await;
    refusals.sort_by_key(text);
    assert_eq!(refusals, ["misaddressed", "not_allowed"]);
}

#[tokio::test]
async fn a_former_host_cannot_retract_for_an_agent_that_has_gone_home() {
    let fleet = Fleet::new().await;
    let belief = fleet.a.believe("alice", "Made at home").await;
    fleet.move_agent("alice", &fleet.a, &fleet.b).await;
    fleet.move_agent("alice", &fleet.b, &fleet.a).await;
    for agent in [None, Some(agent_did(&fleet.a, "alice").await.into())] {
        let items = vec![Handed { id: belief.as_str().into(), hash: None }];
        forge(&fleet, &fleet.b, &fleet.a, "alice", |notice| (notice.items, notice.agent) = (items, agent)).await;
    }
    assert_eq!(fleet.a.standing().await, ["Made at home"]);
}

#[tokio::test]
async fn a_retraction_settles_where_an_item_has_gone_round_a_ring() {
    let fleet = Fleet::new().await;
    let (belief, _) = fleet.alice_tells_bob("Round and round").await;
    for (ship, next) in [(&fleet.b, "carol"), (&fleet.c, "alice"), (&fleet.a, "bob"), (&fleet.b, "carol")] {
        fleet.give(ship, &ship.copy_of("round").await, next).await;
    }
    fleet.c.retract(&fleet.c.copy_of("round").await).await;
    fleet.settle().await;
    assert_eq!([fleet.a.standing().await.len(), fleet.b.standing().await.len()], [2, 2], "nothing travels back");

    fleet.a.retract(&belief).await;
    fleet.settle().await;
    for ship in [&fleet.a, &fleet.b, &fleet.c] {
        assert!(ship.standing().await.is_empty());
        assert_eq!(ship.get("/v1/overview").await["queued"], 0);
    }
}

#[tokio::test]
async fn a_peer_that_does_not_know_withdrawals_is_shown_as_needing_an_upgrade_and_gets_them_after_it() {
    let fleet = Fleet::new().await;
    let (belief, _) = fleet.alice_tells_bob("The bridge is safe").await;
    let retracted = fleet.a.retract(&belief).await;
    // Under a topic that it does not know, borealis answers as an older version would.
    let mut draft = Draft::open(&mail(&fleet.a, &fleet.b).await[0], &fleet.a, &fleet.b);
    draft.header.topic = "withdrawal.v9".into();
    deliver(vec![draft.seal_as_another_attempt()], &fleet.a, &fleet.b).await;
    assert_eq!(fleet.a.deliveries(&retracted).await, ["borealis needs_upgrade"]);
    assert_eq!(fleet.a.get("/v1/peers/borealis").await["link"]["needs_upgrade"], true);
    assert_eq!(fleet.a.list("/v1/withdrawals?status=waiting").await.len(), 1);

    fleet.settle().await;
    assert!(fleet.b.standing().await.is_empty() && fleet.a.list("/v1/withdrawals?status=waiting").await.is_empty());
    assert_eq!(fleet.a.get("/v1/peers/borealis").await["link"]["needs_upgrade"], false);
}

#[tokio::test]
async fn an_older_peers_retraction_is_still_heard() {
    let fleet = Fleet::new().await;
    let (belief, _) = fleet.alice_tells_bob("The bridge is safe").await;
    fleet.a.retract(&belief).await;
    let mut draft = Draft::open(&mail(&fleet.a, &fleet.b).await[0], &fleet.a, &fleet.b);
    draft.header.topic = "retraction".into();
    draft.body = json!({"items": [fleet.a.item(&belief).await["hash"]], "reason": "As before"});
    deliver(vec![draft.seal()], &fleet.a, &fleet.b).await;
    assert_eq!(fleet.b.told("bob", "retracted").await[0]["reason"], "As before");
}

#[tokio::test]
async fn over_real_sockets_a_withdrawal_passes_a_block_and_says_why_it_waits_for_a_stopped_ship() {
    let (aurora, mut borealis) = two_ships("trusted").await;
    let mut beliefs = Vec::new();
    for (from, agent, to, recipient) in
        [(&aurora, "agent_alice", &borealis, "agent_bob"), (&borealis, "agent_bob", &aurora, "agent_alice")]
    {
        beliefs.push(from.believe(agent, "Given").await);
        to.decide(&from.share(json!({"recipient_id": recipient, "beliefs": [beliefs.last()]})).await, "accept").await;
    }
    aurora.post("/v1/peers/borealis/block", Value::Null).await;
    borealis.retract(&beliefs[1]).await;
    aurora.row("/v1/beliefs?only_withdrawn=true", |_| true).await;

    borealis.reopen().await;
    let id = text(&aurora.retract(&beliefs[0]).await["withdrawal_id"]);
    aurora.row("/v1/withdrawals", |row| row["deliveries"][0]["why"].to_string().contains("cannot be reached")).await;
    assert!(aurora.qdctl("withdrawals list --status waiting").prints().await.contains("borealis"));
    borealis.serve().await;
    aurora.row("/v1/withdrawals", |row| row["deliveries"][0]["status"] == "confirmed").await;
    assert!(aurora.qdctl(&format!("withdrawals show {id}")).prints().await.contains("confirmed"));
    assert!(borealis.standing().await.is_empty());
}

#[tokio::test]
async fn an_agent_follows_its_own_withdrawals_and_sees_no_others() {
    let fleet = Fleet::new().await;
    let (belief, _) = fleet.alice_tells_bob("The bridge is safe").await;
    let eve = fleet.a.with_token(&fleet.a.add_agent("eve").await);
    let alice = fleet.a.with_token(&text(&fleet.a.post("/v1/agents/alice/token", Value::Null).await["token"]));
    let retracted = alice.retract(&belief).await;
    assert_eq!(alice.deliveries(&retracted).await, ["borealis waiting"]);
    assert!(eve.list("/v1/withdrawals").await.is_empty());
    let path = format!("/v1/withdrawals/{}", text(&retracted["withdrawal_id"]));
    eve.attempt("GET", &path, Value::Null).await.refused("not_found", "no withdrawal");
}
