//! `qdctl audit events`.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::Result;
use clap::Args;
use quarterdeck_node::{Error, api, client::Client, folder};

use crate::{
    call::Call,
    files,
    member::{list, pick},
    output,
    session::Session,
    target::Target,
};

const PAGE: u32 = 1000;
const WAIT_SECONDS: u64 = 20;
/// A connection that has silently died never answers.
const PATIENCE: Duration = Duration::from_secs(3 * WAIT_SECONDS);
const RETRY_EVERY: Duration = Duration::from_secs(1);

#[derive(Args)]
pub struct Events {
    /// Keep printing events as they happen, also through a restart of the ship
    #[arg(long)]
    follow: bool,
    /// Begin after the event that has this cursor [default: the first event]
    #[arg(long)]
    cursor: Option<String>,
    /// Keep the cursor in this file, and begin there unless --cursor is given
    #[arg(long, value_name = "FILE")]
    cursor_file: Option<PathBuf>,
}

impl Events {
    pub async fn run(mut self, target: &Target) -> Result<()> {
        if self.cursor.is_none() {
            self.cursor = self.cursor_file.as_deref().map(saved_cursor).transpose()?.flatten();
        }
        if self.follow {
            return self.follow(target).await;
        }
        let print_all = async |session: &Session| {
            while self.print_page(session, None).await? {}
            Ok(())
        };
        target.with_session(print_all).await
    }

    /// Says whether there were any. The cursor is saved after them, so a crash repeats events and loses none.
    async fn print_page(&mut self, session: &Session, wait: Option<u64>) -> Result<bool> {
        let page = api::Page { limit: Some(PAGE), cursor: self.cursor.clone() };
        let call = Call::get(&["audit", "events"]).query(api::AuditEventQuery { wait }).query(page);
        let silent = |_| Error::unavailable("unreachable", "The ship does not answer.");
        let page = tokio::time::timeout(PATIENCE, session.fetch(&call)).await.map_err(silent)??;
        for event in list!(api::AuditEvents, events).rows.rows(&page) {
            output::raw(output::harmless_json(&format!("{event}\n")))?;
        }
        let Some(next) = pick!(page as api::AuditEvents, next).as_str() else { return Ok(false) };
        if let Some(file) = &self.cursor_file {
            folder::write_private(file, format!("{next}\n").as_bytes())?;
        }
        self.cursor = Some(next.into());
        Ok(true)
    }

    async fn follow(mut self, target: &Target) -> Result<()> {
        let mut is_in_touch = true;
        loop {
            let printed = async { self.print_page(&running_ship(target).await?, Some(WAIT_SECONDS)).await };
            match printed.await {
                Ok(_) => is_in_touch = true,
                Err(error) if error.downcast_ref().is_some_and(may_pass) => {
                    if std::mem::take(&mut is_in_touch) {
                        output::note(&format!("{error} Trying again until it answers."));
                    }
                    tokio::time::sleep(RETRY_EVERY).await;
                }
                Err(error) => return Err(error),
            }
        }
    }
}

fn saved_cursor(file: &Path) -> Result<Option<String>> {
    let text = file.exists().then(|| files::read_text(file)).transpose()?;
    Ok(text.map(|text| text.trim().to_owned()).filter(|cursor| !cursor.is_empty()))
}

fn may_pass(error: &Error) -> bool {
    matches!(error.code.as_str(), "unreachable" | "stopped")
}

/// Looks the ship up for each call, since a start renews the folder's token. Opening it here would keep it from starting.
async fn running_ship(target: &Target) -> Result<Session> {
    if target.url.is_some() {
        return target.connect().await;
    }
    let home = target.home()?;
    folder::describe(&home)?;
    let client = Client::running(&home).ok_or_else(|| Error::unavailable("stopped", "The ship is not running."))?;
    let client = if let Some(token) = &target.token { client.with_token(token)? } else { client };
    Ok(Session::new(client, None, target.json))
}
