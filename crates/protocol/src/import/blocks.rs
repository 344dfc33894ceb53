//! Cutting Markdown into pieces that can answer a question: a bullet, a paragraph or a table's row, each after
//! the headings and the lead-ins above it.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::Fault;

/// Of one heading or lead-in, where it is repeated.
const CONTEXT_CHARS: usize = 120;
const LEAD_INS: usize = 3;
/// A longer paragraph is cut at the next end of a line or sentence.
const PIECE_BYTES: usize = 1_000;

/// Takes a piece, with its offset unless it is from the front matter.
type Take<'t> = &'t mut dyn FnMut(Option<usize>, String) -> Result<(), Fault>;

struct Heading {
    level: usize,
    text: String,
    offset: Option<usize>,
    /// Whether a piece holds all of it.
    is_said: bool,
}

struct Cutter<'t> {
    take: Take<'t>,
    headings: Vec<Heading>,
    /// For each open list, the words that lead into it.
    lead_ins: Vec<Option<String>>,
    /// For each open bullet, its first words.
    bullets: Vec<Option<String>>,
    /// The last piece, which waits to see whether it leads into a list or into code.
    waiting: Option<(Option<usize>, String)>,
    table_head: Vec<String>,
    cells: Vec<String>,
    comments: u64,
}

/// Hands over each piece in order. Returns how many comments it left out.
pub(super) fn each(text: &str, title: Option<String>, summary: Option<String>, take: Take) -> Result<u64, Fault> {
    let mut cutter = Cutter {
        take,
        headings: Vec::from_iter(title.map(|text| Heading { level: 0, text, offset: None, is_said: false })),
        lead_ins: Vec::new(),
        bullets: Vec::new(),
        waiting: summary.map(|summary| (None, summary)),
        table_head: Vec::new(),
        cells: Vec::new(),
        comments: 0,
    };
    let mut events = Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter();
    let mut run: Option<Range<usize>> = None;
    for (event, range) in events.by_ref() {
        if is_inline(&event) {
            run = Some(run.map_or(range.clone(), |run| run.start.min(range.start)..run.end.max(range.end)));
        } else {
            let words = run.take().map(|run| (run.start, &text[run]));
            cutter.at_edge(event, words, range.start, &text[range])?;
        }
    }
    cutter.close_headings(0)?;
    let mut links: Vec<_> = events.reference_definitions().iter().map(|(_, link)| link.span.clone()).collect();
    links.sort_by_key(|link| link.start);
    links.into_iter().try_for_each(|link| (cutter.take)(Some(link.start), text[link].into()))?;
    Ok(cutter.comments)
}

fn is_inline(event: &Event) -> bool {
    let is_span = |tag: TagEnd| matches!(tag, TagEnd::Emphasis | TagEnd::Strong | TagEnd::Link | TagEnd::Image);
    match event {
        Event::Start(tag) => is_span(tag.to_end()),
        Event::End(tag) => is_span(*tag),
        other => *other != Event::Rule,
    }
}

/// A paragraph's lines without the indents and marks of the lists and quotes around it.
fn unwrapped(words: &str) -> String {
    let mut lines = words.lines();
    let first = lines.next();
    first.into_iter().chain(lines.map(|line| line.trim_start_matches([' ', '\t', '>']))).collect::<Vec<_>>().join("\n")
}

fn context(words: &str) -> String {
    let ending = if is_short(words) { "" } else { "…" };
    format!("{:.CONTEXT_CHARS$}{ending}", words.trim_end_matches(':')).replace('\n', " ")
}

fn is_short(words: &str) -> bool {
    words.chars().nth(CONTEXT_CHARS).is_none()
}

impl Cutter<'_> {
    /// A block begins or ends. `words` came since the last such edge, and `source` is the whole block.
    fn at_edge(
        &mut self,
        event: Event,
        words: Option<(usize, &str)>,
        offset: usize,
        source: &str,
    ) -> Result<(), Fault> {
        let said = words.map_or("", |(_, words)| words);
        match event {
            Event::End(TagEnd::Heading(level)) => return self.heading(level as usize, unwrapped(said), offset),
            Event::End(TagEnd::TableCell) => self.cells.push(said.into()),
            Event::End(TagEnd::CodeBlock) => return self.code(offset, source),
            Event::End(TagEnd::HtmlBlock) if said.starts_with("<!--") && said.trim_end().ends_with("-->") => {
                self.comments += 1
            }
            _ => words.map_or(Ok(()), |(offset, words)| self.piece(offset, unwrapped(words)))?,
        }
        match event {
            Event::Start(Tag::List(_)) => return self.open_list(),
            Event::Start(Tag::Item) => self.bullets.push(None),
            Event::End(TagEnd::Item) => drop(self.bullets.pop()),
            Event::End(TagEnd::List(_)) => {
                self.flush()?;
                self.lead_ins.pop();
            }
            Event::End(TagEnd::TableHead) => self.table_head = std::mem::take(&mut self.cells),
            Event::End(TagEnd::TableRow) => return self.row(offset, source),
            Event::End(TagEnd::Table) if source.trim_end().lines().count() == 2 => {
                return self.piece(offset, self.table_head.join("; "));
            }
            _ => {}
        }
        Ok(())
    }

    fn heading(&mut self, level: usize, text: String, offset: usize) -> Result<(), Fault> {
        self.close_headings(level)?;
        // A note's first heading often repeats its title.
        if !text.is_empty() && self.headings.last().is_none_or(|above| above.text != text) {
            self.headings.push(Heading { level, text, offset: Some(offset), is_said: false });
        }
        Ok(())
    }

    /// A heading that no piece holds becomes one itself.
    fn close_headings(&mut self, level: usize) -> Result<(), Fault> {
        self.flush()?;
        while let Some(heading) = self.headings.pop_if(|heading| heading.level >= level) {
            if !heading.is_said {
                self.give(heading.offset, &heading.text)?;
            }
        }
        Ok(())
    }

    fn open_list(&mut self) -> Result<(), Fault> {
        let announcing =
            self.waiting.as_ref().map(|(_, words)| words).filter(|words| words.trim_end_matches('*').ends_with(':'));
        let lead_in = announcing.map(|words| context(words)).or_else(|| self.bullets.last().cloned().flatten());
        // A short lead-in says nothing alone, and each bullet repeats it.
        if announcing.is_some_and(|words| is_short(words)) && self.lead_ins.iter().flatten().count() < LEAD_INS {
            self.waiting = None;
        }
        self.flush()?;
        self.lead_ins.push(lead_in);
        Ok(())
    }

    fn code(&mut self, offset: usize, source: &str) -> Result<(), Fault> {
        match &mut self.waiting {
            Some((_, words)) if words.ends_with(':') => words.extend(["\n", source.trim_end()]),
            _ => self.piece(offset, source.trim_end().into())?,
        }
        self.flush()
    }

    fn row(&mut self, offset: usize, source: &str) -> Result<(), Fault> {
        let cells = std::mem::take(&mut self.cells);
        // The parser drops the cells that have no heading.
        if source.trim().trim_matches('|').replace("\\|", "").split('|').count() > cells.len() {
            return self.piece(offset, source.trim().into());
        }
        let filled = self.table_head.iter().zip(cells).filter(|(_, cell)| !cell.is_empty());
        let named =
            filled.map(|(name, cell)| if name.is_empty() { cell } else { format!("{}: {cell}", context(name)) });
        self.piece(offset, named.collect::<Vec<_>>().join("; "))
    }

    fn piece(&mut self, offset: usize, words: String) -> Result<(), Fault> {
        self.flush()?;
        if let Some(first) = self.bullets.last_mut() {
            first.get_or_insert_with(|| context(&words));
        }
        self.waiting = Some((Some(offset), words));
        Ok(())
    }

    fn flush(&mut self) -> Result<(), Fault> {
        let Some((offset, words)) = self.waiting.take() else { return Ok(()) };
        let mut piece = String::new();
        for sentence in words.split_inclusive(['\n', ' ', '。']) {
            piece.push_str(sentence);
            let is_at_end = [". ", "! ", "? ", "\n", "。"].iter().any(|end| piece.ends_with(end));
            if piece.len() > if is_at_end { PIECE_BYTES } else { 4 * PIECE_BYTES } {
                self.give(offset, &std::mem::take(&mut piece))?;
            }
        }
        self.give(offset, &piece)
    }

    fn give(&mut self, offset: Option<usize>, words: &str) -> Result<(), Fault> {
        if words.trim().is_empty() {
            return Ok(());
        }
        self.headings.iter_mut().for_each(|heading| heading.is_said |= is_short(&heading.text));
        let headings = self.headings.iter().map(|heading| context(&heading.text));
        let above: Vec<_> = headings.chain(self.lead_ins.iter().flatten().take(LEAD_INS).cloned()).collect();
        let joint = if above.is_empty() { "" } else { ": " };
        (self.take)(offset, [&above.join(" › "), joint, words].concat())
    }
}
