//! The JSON-RPC endpoint.

use std::sync::Arc;

use axum::{
    Extension, Json,
    body::Body,
    http::{HeaderMap, header},
};
use quarterdeck_protocol::{Time, json, limits};
use rusqlite::Connection;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{
    Executor, Message, Outcome, State, VERSION, VERSION_HEADER,
    tasks::{self, Task},
};
use crate::{
    base::{Error, Result, random, store::Sql},
    core::{api::Reply, identity, ship::Ship},
    edges::outside::{self, Acquaintance, Outside},
};

/// An error's code, its reason if A2A defines one, and a sentence.
struct Fault(i32, Option<&'static str>, String);
type Answer<T> = std::result::Result<T, Fault>;

fn a2a_fault(code: i32, reason: &'static str, message: &str) -> Fault {
    Fault(code, Some(reason), message.into())
}

fn bad_params(message: impl ToString) -> Fault {
    Fault(-32602, None, message.to_string())
}

fn unsupported(message: &str) -> Fault {
    a2a_fault(-32004, "UNSUPPORTED_OPERATION", message)
}

fn bad_content(message: &str) -> Fault {
    a2a_fault(-32005, "CONTENT_TYPE_NOT_SUPPORTED", message)
}

fn no_push() -> Fault {
    a2a_fault(-32003, "PUSH_NOTIFICATION_NOT_SUPPORTED", "This agent sends no push notifications.")
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        tracing::warn!(code = error.code, "an A2A call failed: {}", error.message);
        Self(-32603, None, "The ship could not finish the call.".into())
    }
}

struct Caller {
    ship: Ship,
    executor: Arc<dyn Executor>,
    token: String,
    name: String,
}

pub async fn serve(
    Extension(ship): Extension<Ship>,
    Extension(executor): Extension<Arc<dyn Executor>>,
    headers: HeaderMap,
    body: Body,
) -> Reply<Value> {
    ship.read(|_, db| super::published(db).and_then(|_| identity::state(db)?.require_active())).await?;
    let text = |name: &str| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let bearer = text(header::AUTHORIZATION.as_str())
        .split_once(' ')
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    let token = bearer.unwrap_or_default().1.trim().to_owned();
    // Before any refusal, since a body that is left unread ends the connection.
    let body = outside::read_body(body).await?;
    let name = executor.caller(&ship, &token).await;
    Outside::of(&ship).limit_rate(if name.is_ok() { Acquaintance::Known } else { Acquaintance::Stranger })?;
    let caller = Caller { ship, executor, token, name: name? };

    let parsed = json::parse::<Value>(&body);
    let id = parsed.as_ref().map_or(Value::Null, |request| request["id"].clone());
    let answer = match parsed {
        _ if !text(header::CONTENT_TYPE.as_str()).contains("json") => Err(bad_content("Send application/json.")),
        Err(refusal) => Err(Fault(-32700, None, refusal.message)),
        Ok(request) if request["jsonrpc"] != "2.0" || !request["method"].is_string() => {
            Err(Fault(-32600, None, "This is no JSON-RPC 2.0 request.".into()))
        }
        Ok(_) if text(VERSION_HEADER).split('.').take(2).ne(VERSION.split('.')) => {
            Err(a2a_fault(-32009, "VERSION_NOT_SUPPORTED", "Send the header A2A-Version: 1.0."))
        }
        Ok(request) => caller.dispatch(request["method"].as_str().unwrap_or_default(), &request["params"]).await,
    };
    Ok(Json(match answer {
        Ok(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
        Err(Fault(code, reason, message)) => {
            let mut error = json!({"code": code, "message": message});
            if let Some(reason) = reason {
                error["data"] = json!([{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": reason, "domain": "a2a-protocol.org"}]);
            }
            json!({"jsonrpc": "2.0", "id": id, "error": error})
        }
    }))
}

fn read<T: DeserializeOwned>(params: &Value) -> Answer<T> {
    let none = json!({});
    serde_path_to_error::deserialize(if params.is_null() { &none } else { params }).map_err(bad_params)
}

#[derive(Deserialize)]
struct Sending {
    message: Message,
    #[serde(default)]
    configuration: Configuration,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Configuration {
    #[serde(alias = "history_length")]
    history_length: Option<usize>,
    #[serde(alias = "return_immediately")]
    return_immediately: bool,
    task_push_notification_config: Option<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Naming {
    id: String,
    #[serde(alias = "history_length")]
    history_length: Option<usize>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Listing {
    #[serde(alias = "context_id")]
    context_id: String,
    status: Option<State>,
    #[serde(alias = "status_timestamp_after")]
    status_timestamp_after: Option<Time>,
    #[serde(alias = "page_size")]
    page_size: Option<usize>,
    #[serde(alias = "page_token")]
    page_token: String,
    #[serde(alias = "history_length")]
    history_length: Option<usize>,
    #[serde(alias = "include_artifacts")]
    include_artifacts: bool,
}

fn shown(mut task: Task, history_length: Option<usize>) -> Value {
    task.keep_history(history_length.unwrap_or(usize::MAX));
    json::to_value(&task)
}

fn owned(db: &Connection, caller: &str, id: &str, now: Time) -> Result<Answer<Task>> {
    let task = tasks::find(db, &tasks::of(caller).and("id = ?", Some(id)), now, 0, 1)?.pop();
    Ok(task.ok_or_else(|| a2a_fault(-32001, "TASK_NOT_FOUND", "You have no such task.")))
}

fn check(message: &Message, executor: &dyn Executor) -> Answer<()> {
    let longest = message.message_id.len().max(message.context_id.as_ref().map_or(0, String::len));
    if message.message_id.is_empty()
        || longest > limits::A2A_ID_BYTES
        || message.parts.is_empty()
        || message.role != "ROLE_USER"
    {
        return Err(bad_params(format!(
            "A message needs a messageId, the role ROLE_USER and a part. Ids hold at most {} bytes.",
            limits::A2A_ID_BYTES
        )));
    }
    if !message.parts.iter().all(|part| executor.accepts(part)) {
        return Err(bad_content("A part is not of the card's input modes."));
    }
    Ok(())
}

impl Caller {
    async fn dispatch(self, method: &str, params: &Value) -> Answer<Value> {
        match method {
            "SendMessage" => self.send(read(params)?).await,
            "GetTask" => self.get(read(params)?).await,
            "ListTasks" => self.list(read(params)?).await,
            "CancelTask" => self.cancel(read(params)?).await,
            "SendStreamingMessage" | "SubscribeToTask" | "GetExtendedAgentCard" => {
                Err(unsupported("The card does not declare this."))
            }
            "CreateTaskPushNotificationConfig"
            | "GetTaskPushNotificationConfig"
            | "ListTaskPushNotificationConfigs"
            | "DeleteTaskPushNotificationConfig" => Err(no_push()),
            _ => Err(Fault(-32601, None, "There is no such method.".into())),
        }
    }

    async fn send(self, Sending { mut message, configuration }: Sending) -> Answer<Value> {
        check(&message, &*self.executor)?;
        if configuration.task_push_notification_config.is_some() {
            return Err(no_push());
        }
        message.task_id.take_if(|id| id.is_empty());
        message.context_id.take_if(|id| id.is_empty());
        let (task, is_new) = self.begin(message.clone()).await?;
        let at_once = json!({"task": shown(task.clone(), configuration.history_length)});
        if !is_new {
            return Ok(at_once);
        }
        // A task of its own, so that the outcome is stored even if the caller hangs up.
        let work = self.ship.tasks.clone().spawn(self.work(task, message, configuration.history_length));
        if configuration.return_immediately { Ok(at_once) } else { Ok(work.await.map_err(Error::from)??) }
    }

    /// Opens or continues a task. A message that opened one before gets that task, and runs nothing.
    async fn begin(&self, message: Message) -> Answer<(Task, bool)> {
        let caller = self.name.clone();
        let begun = self.ship.write(move |_, tx| {
            let opened_by = tasks::of(&caller).and("message_id = ?", Some(&message.message_id));
            let mut task = match &message.task_id {
                None => match tasks::find(tx, &opened_by, tx.now, 0, 1)?.pop() {
                    Some(task) => return Ok(Ok((task, false))),
                    None => Task::new(message.context_id.clone(), tx.now),
                },
                Some(id) => match owned(tx, &caller, id, tx.now)? {
                    Ok(task) if message.context_id.as_ref().is_some_and(|id| *id != task.context_id) => {
                        return Ok(Err(bad_params("The task belongs to another context.")));
                    }
                    Ok(task) if task.status.state == State::InputRequired => task,
                    Ok(_) => return Ok(Err(unsupported("The task takes no further message."))),
                    Err(fault) => return Ok(Err(fault)),
                },
            };
            let opener = if message.task_id.is_some() { task.id.clone() } else { message.message_id.clone() };
            task.hear(message);
            task.enter(State::Working, None, tx.now);
            task.save(tx, &caller, &opener).map(|()| Ok((task, true)))
        });
        begun.await?
    }

    async fn work(self, mut task: Task, message: Message, history_length: Option<usize>) -> Result<Value> {
        let outcome = self.executor.execute(&self.ship, &self.token, &message).await?;
        let stored = self.ship.write(move |_, tx| match outcome {
            Outcome::Message(text) => {
                tx.run("DELETE FROM a2a_tasks WHERE id = ?", &task.id)?;
                Ok(json!({"message": Message::from_agent(text, &task.context_id, None)}))
            }
            Outcome::Task(state, note, parts) => {
                task.enter(state, note, tx.now);
                task.artifacts
                    .extend((!parts.is_empty()).then(|| json!({"artifactId": random::hex::<16>(), "parts": parts})));
                task.save(tx, &self.name, &task.id)?;
                Ok(json!({"task": shown(task, history_length)}))
            }
        });
        stored.await
    }

    async fn get(self, Naming { id, history_length }: Naming) -> Answer<Value> {
        let task = self.ship.read(move |ship, db| owned(db, &self.name, &id, ship.now())).await??;
        Ok(shown(task, history_length))
    }

    /// Only a task that waits for input can be cancelled: a run that has begun cannot be taken back.
    async fn cancel(self, Naming { id, .. }: Naming) -> Answer<Value> {
        let cancelled = self.ship.write(move |_, tx| match owned(tx, &self.name, &id, tx.now)? {
            Ok(mut task) if task.status.state == State::InputRequired => {
                task.enter(State::Canceled, None, tx.now);
                task.save(tx, &self.name, &id).map(|()| Ok(shown(task, None)))
            }
            Ok(_) => Ok(Err(a2a_fault(-32002, "TASK_NOT_CANCELABLE", "The task has run or ended."))),
            Err(fault) => Ok(Err(fault)),
        });
        cancelled.await?
    }

    async fn list(self, listing: Listing) -> Answer<Value> {
        let size = listing.page_size.unwrap_or(50);
        let skip = if listing.page_token.is_empty() { Some(0) } else { listing.page_token.parse().ok() };
        let skip = skip.filter(|skip| *skip <= limits::A2A_TASKS && (1..=limits::A2A_PAGE_TASKS).contains(&size));
        let skip = skip.ok_or_else(|| {
            let most = limits::A2A_PAGE_TASKS;
            bad_params(format!("pageSize must be from 1 to {most}, and pageToken one that this list gave."))
        })?;
        let filter = tasks::of(&self.name)
            .and("context_id = ?", Some(listing.context_id).filter(|id| !id.is_empty()))
            .and("state = ?", listing.status.filter(|state| *state != State::Unspecified))
            .and("updated_at >= ?", listing.status_timestamp_after);
        let listed = self.ship.read(move |ship, db| {
            let total: usize = filter.all::<usize>(db, "SELECT count(*) FROM a2a_tasks", "")?.into_iter().sum();
            let page = tasks::find(db, &filter, ship.now(), skip, size)?.into_iter().map(|mut task| {
                task.artifacts.retain(|_| listing.include_artifacts);
                shown(task, listing.history_length)
            });
            let next = if skip + size < total { (skip + size).to_string() } else { String::new() };
            Ok(json!({"tasks": page.collect::<Vec<_>>(), "nextPageToken": next, "pageSize": size, "totalSize": total}))
        });
        Ok(listed.await?)
    }
}
