//! Reading notes in Markdown, one file or a folder of them.

use pulldown_cmark::{Event, HeadingLevel, Parser, Tag};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{
    Fault, Field, Format, Line, LineCounter, Reader, Sink, blocks, columns::Purpose, front_matter, json::each_part,
    record::tidy,
};
use crate::limits;

/// One file of a folder, as a client sends it.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NoteFile {
    /// Its path within the folder.
    pub name: String,
    /// Absent for a file that is not Markdown.
    pub text: Option<String>,
}

fn take_text(members: &mut Map<String, Value>, name: &str) -> Option<String> {
    members.remove(name)?.as_str().map(tidy).filter(|text| !text.is_empty())
}

/// Names that say what a note is for, and nothing of its subject.
const PLAIN_NAMES: [&str; 7] = ["agents", "claude", "index", "memory", "note", "notes", "readme"];

fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or_default()
}

/// Daily notes are named for their day.
fn day_named(path: &str) -> Option<jiff::civil::Date> {
    file_name(path).get(..10)?.parse().ok()
}

/// In a folder, a note that does not open with a top heading often has its subject in its name alone.
fn title_from_name(path: &str, body: &str) -> Option<String> {
    let stem = tidy(file_name(path).rsplit_once('.')?.0);
    let opens_with_heading =
        matches!(Parser::new(body).next(), None | Some(Event::Start(Tag::Heading { level: HeadingLevel::H1, .. })));
    let says_nothing =
        stem.is_empty() || day_named(path).is_some() || PLAIN_NAMES.contains(&stem.to_lowercase().as_str());
    (!opens_with_heading && !says_nothing).then_some(stem)
}

impl Reader {
    pub(super) fn folder(&mut self, text: &str, sink: &mut Sink) -> Result<(), Fault> {
        let misshapen = || Fault::whole("A folder is sent as {\"files\": [{\"name\", \"text\"}]}.");
        let mut count = 0;
        each_part(text, &mut |member, files| {
            if member != "files" {
                return Err(misshapen());
            }
            each_part(files.get(), &mut |_, file| {
                count += 1;
                if count > limits::IMPORT_FILES {
                    return Err(Fault::whole(format!("A folder holds at most {} files.", limits::IMPORT_FILES)));
                }
                let NoteFile { name, text } = serde_json::from_str(file.get()).map_err(|_| misshapen())?;
                let Some(text) = text else {
                    self.remarks.other_files.push(name);
                    return Ok(());
                };
                self.markdown(&name, &text, sink).map_err(|fault| Fault { file: Some(name), ..fault })
            })
        })?;
        if sink.items == 0 { Err(Fault::whole("The folder holds no notes in Markdown.")) } else { Ok(()) }
    }

    pub(super) fn markdown(&mut self, name: &str, text: &str, sink: &mut Sink) -> Result<(), Fault> {
        if text.len() > limits::IMPORT_MARKDOWN_BYTES {
            let why = format!("A Markdown file is at most {} bytes. Split it.", limits::IMPORT_MARKDOWN_BYTES);
            return Err(Fault { is_too_large: true, ..Fault::whole(why) });
        }
        // Text copied from a web page has no-break spaces, after which a dash starts no bullet.
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\u{a0}', " ");
        let text: String = text.split(['\n', '\r']).flat_map(|line| [line.trim_end(), "\n"]).collect();
        let (yaml, body) = front_matter::split(&text).unwrap_or_default();
        let members = front_matter::members(yaml);
        let unread = members.is_none().then(|| tidy(yaml));
        self.remarks.not_yaml.extend(unread.as_ref().map(|_| name.to_owned()));
        let mut members = members.unwrap_or_default();
        let title = take_text(&mut members, "title").or_else(|| take_text(&mut members, "name"));
        let title = title.or_else(|| title_from_name(name, &text[body..]).filter(|_| self.format == Format::Folder));
        let summary = take_text(&mut members, "description").or(unread);
        let labels = self.labels(name, members).map_err(|why| Fault::at(1, why))?;
        let mut lines = LineCounter::new(&text);
        let comments = blocks::each(&text[body..], title, summary, &mut |offset, block| {
            let line = Line { conclusion: Some(tidy(&block)), ..labels.clone() };
            sink.item(line).map_err(|why| Fault::at(offset.map_or(1, |offset| lines.at(body + offset)), why))
        });
        self.remarks.comments += comments?;
        Ok(())
    }

    /// What every item of a note has in common.
    fn labels(&mut self, name: &str, members: Map<String, Value>) -> Result<Line, String> {
        let is_text =
            |field| matches!(field, Field::Conclusion | Field::Data | Field::Details | Field::Id | Field::SupportedBy);
        if let Some(member) = members.keys().find(|member| self.columns.mapped(member).is_some_and(is_text)) {
            return Err(format!(
                "`{member:.80}` can only give a type, a date, a confidence or a place to the note's items."
            ));
        }
        let mut labels = self.object(members, Purpose::Labels)?;
        if let Some(day) = day_named(name).filter(|_| labels.original_date.is_none()) {
            labels.original_date = self.dates.read(&day.to_string())?;
        }
        labels.date_may_change |= labels.original_date.is_none();
        Ok(labels)
    }
}
