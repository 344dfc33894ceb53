//! Standing Orders: the memory policy for arriving agents, versioned in the log.

use quarterdeck_protocol::{ShipDid, Time, transfer::MemoryPolicy};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::destination;
use crate::{
    base::{
        Error, Result,
        store::{Sql, Tx},
    },
    core::{
        api::{Access, Body, Call, Reply, Routes},
        log::{
            self,
            acts::{Act, THE_SHIP},
        },
        peers,
        ship::Ship,
    },
};

pub fn routes() -> Routes {
    Routes::default()
        .add(Access::EVERYONE, routes!(get_standing_orders))
        .add(Access::CAPTAIN, routes!(set_standing_orders))
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = OrdersException)]
pub struct Exception {
    /// A peer's name or DID. It is stored as the DID.
    pub peer: String,
    pub memory_policy: MemoryPolicy,
}

#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[schema(as = StandingOrders)]
pub struct Orders {
    /// 0 until a captain gives any.
    pub version: u32,
    pub memory_policy: MemoryPolicy,
    pub exceptions: Vec<Exception>,
    pub updated_at: Option<Time>,
    pub updated_by: Option<String>,
}

impl Orders {
    pub fn is_default(&self) -> bool {
        self.memory_policy == MemoryPolicy::default() && self.exceptions.is_empty()
    }

    pub fn policy_for(&self, peer: &ShipDid) -> MemoryPolicy {
        self.exceptions
            .iter()
            .find(|exception| exception.peer == peer)
            .map_or(self.memory_policy, |exception| exception.memory_policy)
    }
}

pub fn current(db: &Connection) -> Result<Orders> {
    let newest = db.maybe("SELECT log_idx FROM standing_orders ORDER BY version DESC LIMIT 1", ())?;
    newest.map_or_else(|| Ok(Orders::default()), |index| log::content(db, index))
}

pub fn replace(ship: &Ship, tx: &mut Tx, captain: &str, orders: Orders) -> Result<Orders> {
    let before = current(tx)?;
    let orders =
        Orders { version: before.version + 1, updated_at: Some(tx.now), updated_by: Some(captain.into()), ..orders };
    let (index, _) = log::append(tx, log::Kind::StandingOrders, &orders)?;
    tx.run("INSERT INTO standing_orders VALUES (?, ?)", (orders.version, index))?;
    Act::new(captain, "orders.change", "changed the Standing Orders").change(before, &orders).record(tx)?;
    destination::follow_orders(ship, tx, &orders).map(|()| orders)
}

/// The Standing Orders in force.
#[utoipa::path(get, path = "/v1/standing-orders", responses((status = OK, body = Orders)))]
async fn get_standing_orders(call: Call) -> Reply<Orders> {
    call.read(|_, db| current(db)).await
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct OrdersChange {
    /// Left out, it keeps its value, as does `exceptions`.
    pub memory_policy: Option<MemoryPolicy>,
    pub exceptions: Option<Vec<Exception>>,
    /// The version that a change was made from. It is refused if there is a newer one.
    pub version: Option<u32>,
}

/// Makes a new version. A waiting transfer whose policy it changes needs both approvals again.
#[utoipa::path(put, path = "/v1/standing-orders", request_body = OrdersChange, responses((status = OK, body = Orders)))]
async fn set_standing_orders(call: Call, Body(change): Body<OrdersChange>) -> Reply<Orders> {
    call.write(move |call, tx| {
        let before = current(tx)?;
        if change.version.is_some_and(|read| read != before.version) {
            let by = before.updated_by.as_deref().unwrap_or(THE_SHIP);
            let clash = format!("`version`: {by} has since made version {}. Read it first.", before.version);
            return Err(Error::conflict("stale", clash));
        }
        let mut exceptions: Vec<Exception> = Vec::new();
        for exception in change.exceptions.unwrap_or(before.exceptions) {
            let peer =
                peers::named(tx, &exception.peer).map_err(|error| Error::invalid(format!("`exceptions`: {error}")))?;
            if exceptions.iter().any(|earlier| earlier.peer == peer.did) {
                return Err(Error::invalid(format!("`exceptions` names {} twice.", peer.name)));
            }
            exceptions.push(Exception { peer: peer.did.into(), ..exception });
        }
        replace(
            &call.ship,
            tx,
            &call.caller.name,
            Orders {
                memory_policy: change.memory_policy.unwrap_or(before.memory_policy),
                exceptions,
                ..Orders::default()
            },
        )
    })
    .await
}
