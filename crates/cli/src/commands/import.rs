//! `qdctl import` and `qdctl export`.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Result, bail};
use clap::Args;
use quarterdeck_node::{api, notes};
use quarterdeck_protocol::import::{Column as FileColumn, DateOrder, Field, Format};
use serde_json::{Value, json};

use super::{Place, one_of};
use crate::{
    call::Call,
    files,
    member::{columns, member},
    output::{self, Column},
    session::Session,
};

const OUTCOME: &[Column] = columns!(
    api::Imported,
    [
        ("Format", format),
        ("Beliefs", flat(counts).beliefs),
        ("Events", flat(counts).events),
        ("Already there", flat(counts).already_there),
        ("Kept out, as withdrawn", flat(counts).kept_out)
    ]
);

const COLUMN: &[Column] = columns!(FileColumn, [("Column", name), ("Becomes", field), ("Example", example)]);

const ITEM: &[Column] = columns!(
    api::PreviewItem,
    [("Fate", fate), ("Kind", kind), ("Confidence", confidence), ("Claimed date", original_date), ("Text", text)]
);

#[derive(Args)]
pub struct Import {
    /// A file, or a folder of Markdown
    path: PathBuf,
    /// Only show what would be imported
    #[arg(long)]
    preview: bool,
    /// [default: told by the file's extension and shape]
    #[arg(long, value_parser = one_of::<Format>(&["csv", "json", "jsonl", "markdown"]))]
    format: Option<Format>,
    /// What a column or member stands for: conclusion, confidence, original_date, type, workspace, scope, details,
    /// data, id, supported_by, kind or ignore. May be repeated
    #[arg(long, value_name = "COLUMN=FIELD", value_parser = mapping)]
    map: Vec<(String, Field)>,
    /// How to read a date such as 03/04/2026
    #[arg(long, value_parser = one_of::<DateOrder>(&["day_first", "month_first"]))]
    dates: Option<DateOrder>,
    /// Take from an export only the items of this agent
    #[arg(long, value_name = "AGENT")]
    of: Option<String>,
    /// Also record what the agent has already, or has taken back
    #[arg(long)]
    all: bool,
    /// The agent, unless the token is an agent's own
    #[arg(long)]
    agent: Option<String>,
    #[command(flatten)]
    place: Place,
}

fn mapping(text: &str) -> Result<(String, Field), String> {
    let (column, field) = text.rsplit_once('=').ok_or("write it as COLUMN=FIELD")?;
    let field = serde_json::from_value(field.trim().into()).map_err(|error| error.to_string())?;
    Ok((column.trim().into(), field))
}

impl Import {
    pub async fn run(self, session: &Session) -> Result<()> {
        let is_folder = self.path.is_dir();
        let query = api::ImportQuery {
            agent: self.agent,
            name: self.path.file_name().map(|name| name.display().to_string()),
            format: if is_folder { Some(Format::Folder) } else { self.format },
            workspace: self.place.workspace,
            scope: self.place.scope,
            map: (!self.map.is_empty()).then(|| json!(BTreeMap::from_iter(self.map)).to_string()),
            dates: self.dates,
            of: self.of,
            all: self.all.then_some(true),
        };
        let call = Call::post(if self.preview { &["import", "preview"] } else { &["import"] }).query(query);
        let reply = if is_folder {
            files::send(session, call, notes::gather(&self.path)?.into()).await?
        } else {
            files::upload(session, call, &self.path).await?
        };
        if session.json { output::json(&reply) } else { print(&reply, self.preview) }?;
        if let Some(problem) = member!(api::ImportPreview, problem).of(&reply).as_str() {
            bail!("{problem}");
        }
        Ok(())
    }
}

fn print(reply: &Value, is_preview: bool) -> Result<()> {
    output::record(reply, OUTCOME)?;
    member!(api::Imported, notes).rows(reply).try_for_each(|note| output::line(&output::text(note)))?;
    if is_preview {
        output::section("Columns", reply, member!(api::Imported, columns), COLUMN)?;
        output::section("First items", reply, member!(api::ImportPreview, items), ITEM)?;
        output::note("Nothing was imported.");
    }
    Ok(())
}

#[derive(Args)]
pub struct Export {
    file: PathBuf,
    /// [default: every agent, or the one whose token it is]
    #[arg(long)]
    agent: Option<String>,
}

impl Export {
    pub async fn run(self, session: &Session) -> Result<()> {
        files::download(session, Call::get(&["export"]).query(api::ExportQuery { agent: self.agent }), &self.file).await
    }
}
