//! The steps of an agent's transfer between ships whose envelopes the test carries.

use serde_json::{Value, json};

use super::{TestShip, settle_until, text};

pub async fn propose(from: &TestShip, agent: &str, to: &TestShip) -> String {
    text(&from.post("/v1/transfers", json!({"agent": agent, "peer": to.ship.did()})).await["transfer_id"])
}

/// The transfer as this ship sees it, or an error's members if it knows of none.
pub async fn transfer(ship: &TestShip, id: &str) -> Value {
    ship.attempt("GET", &format!("/v1/transfers/{id}"), Value::Null).await.json()
}

/// Approves all that awaits this ship. A commit may be failing, so the outcome is not checked.
pub async fn approve_waiting(ship: &TestShip) {
    for waiting in ship.list("/v1/transfers?status=pending").await.iter().filter(|row| row["awaits_us"] == true) {
        ship.attempt("POST", &format!("/v1/transfers/{}/approve", text(&waiting["transfer_id"])), Value::Null)
            .await
            .understood();
    }
}

/// Approves and carries until no transfer is open on any of these ships.
pub async fn finish_transfers(ships: &[&TestShip]) {
    let ended = async || {
        let mut open = 0;
        for ship in ships {
            open += ship.list("/v1/transfers?status=pending").await.len();
            approve_waiting(ship).await;
        }
        (open == 0).then_some(())
    };
    settle_until("the transfers to end", ships, ended).await;
}

pub async fn move_agent(from: &TestShip, agent: &str, to: &TestShip) -> String {
    let id = propose(from, agent, to).await;
    finish_transfers(&[from, to]).await;
    for ship in [from, to] {
        let ended = transfer(ship, &id).await;
        assert_eq!(ended["status"], "completed", "{}", ended["history"]);
    }
    id
}

/// The names of the ships on which an agent is on duty.
pub async fn homes(agent_did: &str, ships: &[&TestShip]) -> Vec<String> {
    let mut homes = Vec::new();
    for ship in ships {
        if ship.attempt("GET", &format!("/v1/agents/{agent_did}"), Value::Null).await.json()["status"] == "active" {
            homes.push(ship.ship.name().to_owned());
        }
    }
    homes
}

pub async fn agent_did(ship: &TestShip, name: &str) -> String {
    text(&ship.get(&format!("/v1/agents/{name}")).await["did"])
}
