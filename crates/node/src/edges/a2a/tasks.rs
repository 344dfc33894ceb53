//! Tasks in their wire form, each stored for its caller alone.

use std::time::Duration;

use quarterdeck_protocol::{Time, limits};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{
    base::{
        Result, random,
        store::{Filter, Sql, Stored, Tx},
    },
    core::ship::Ship,
};

/// A task still at work after this was cut off by a stop of the ship.
const LONGEST_WORK: Duration = limits::RUN_TIME.saturating_mul(4);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum State {
    #[serde(rename = "TASK_STATE_UNSPECIFIED")]
    Unspecified,
    #[serde(rename = "TASK_STATE_SUBMITTED")]
    Submitted,
    #[serde(rename = "TASK_STATE_WORKING")]
    Working,
    #[serde(rename = "TASK_STATE_INPUT_REQUIRED")]
    InputRequired,
    #[serde(rename = "TASK_STATE_AUTH_REQUIRED")]
    AuthRequired,
    #[serde(rename = "TASK_STATE_COMPLETED")]
    Completed,
    #[serde(rename = "TASK_STATE_FAILED")]
    Failed,
    #[serde(rename = "TASK_STATE_REJECTED")]
    Rejected,
    #[serde(rename = "TASK_STATE_CANCELED")]
    Canceled,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Message {
    #[serde(alias = "message_id")]
    pub message_id: String,
    pub role: String,
    pub parts: Vec<Value>,
    #[serde(alias = "context_id", skip_serializing_if = "Option::is_none")]
    pub context_id: Option<String>,
    #[serde(alias = "task_id", skip_serializing_if = "Option::is_none")]
    pub task_id: Option<String>,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub metadata: Map<String, Value>,
}

impl Message {
    pub(super) fn from_agent(text: String, context_id: &str, task_id: Option<&str>) -> Self {
        Self {
            message_id: random::hex::<16>(),
            role: "ROLE_AGENT".into(),
            parts: vec![json!({"text": text})],
            context_id: Some(context_id.into()),
            task_id: task_id.map(Into::into),
            metadata: Map::new(),
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Status {
    pub state: State,
    timestamp: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<Message>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Task {
    pub id: String,
    pub context_id: String,
    pub status: Status,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub artifacts: Vec<Value>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    history: Vec<Message>,
}

impl Task {
    pub fn new(context_id: Option<String>, now: Time) -> Self {
        Self {
            id: random::id("task_", now),
            context_id: context_id.unwrap_or_else(|| random::id("ctx_", now)),
            status: Status { state: State::Submitted, timestamp: now, message: None },
            artifacts: Vec::new(),
            history: Vec::new(),
        }
    }

    pub fn hear(&mut self, message: Message) {
        self.history.extend(self.status.message.take());
        self.history.push(Message {
            context_id: Some(self.context_id.clone()),
            task_id: Some(self.id.clone()),
            ..message
        });
        self.keep_history(limits::A2A_TASK_MESSAGES);
    }

    pub fn enter(&mut self, state: State, note: Option<String>, now: Time) {
        let message = note.map(|note| Message::from_agent(note, &self.context_id, Some(&self.id)));
        self.status = Status { state, timestamp: now, message };
    }

    pub fn keep_history(&mut self, latest: usize) {
        self.history.drain(..self.history.len().saturating_sub(latest));
    }

    fn seen_at(mut self, now: Time) -> Self {
        let given_up = self.status.timestamp + LONGEST_WORK;
        if self.status.state == State::Working && given_up < now {
            self.enter(State::Failed, Some("The ship stopped before the outcome was stored.".into()), given_up);
        }
        self
    }

    /// Stores it, and drops the caller's oldest past the limit. A message that only led to a question ran
    /// nothing, so its id may open another task.
    pub fn save(&self, tx: &mut Tx, caller: &str, message_id: &str) -> Result<()> {
        tx.run(
            "INSERT INTO a2a_tasks VALUES (NULL, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE
             SET message_id = iif(excluded.state = 'TASK_STATE_INPUT_REQUIRED', id, message_id), state = excluded.state,
                 updated_at = excluded.updated_at, task = excluded.task",
            (&self.id, caller, message_id, &self.context_id, self.status.state, self.status.timestamp, Stored(self)),
        )?;
        tx.run(
            "DELETE FROM a2a_tasks WHERE number IN (SELECT number FROM a2a_tasks WHERE caller = ? ORDER BY number DESC LIMIT -1 OFFSET ?)",
            (caller, limits::A2A_TASKS),
        )
        .map(drop)
    }
}

pub fn of(caller: &str) -> Filter {
    Filter::default().and("caller = ?", Some(caller))
}

/// The most recently changed first.
pub fn find(db: &Connection, filter: &Filter, now: Time, skip: usize, most: usize) -> Result<Vec<Task>> {
    let order = format!("ORDER BY updated_at DESC, number DESC LIMIT {most} OFFSET {skip}");
    let rows: Vec<Stored<Task>> = filter.all(db, "SELECT task FROM a2a_tasks", &order)?;
    Ok(rows.into_iter().map(|row| row.0.seen_at(now)).collect())
}

/// Drops the tasks of capabilities that have ended, which nobody can read any more.
pub fn forget_unreadable(_: &Ship, tx: &mut Tx) -> Result<()> {
    let ended = "SELECT fingerprint FROM capabilities WHERE kind = 'bearer' AND (revoked OR expires_at < ?)";
    tx.run(&format!("DELETE FROM a2a_tasks WHERE caller IN ({ended})"), tx.now).map(drop)
}
