//! The part of a text that a search found, with the matching words marked.

use std::ops::Range;

use serde::Serialize;
use utoipa::ToSchema;

use super::terms;
use crate::limits;

/// Characters shown before the first match of a long text.
const LEAD: usize = 30;
/// The best part of a long text is sought among so many of its matches.
const MATCHES: usize = 1_000;

#[derive(Debug, PartialEq, Serialize, ToSchema)]
#[schema(as = ExcerptPiece)]
pub struct Piece {
    pub text: String,
    pub matched: bool,
}

/// Pieces that read as one text. An ellipsis stands where it was cut.
pub fn excerpt(text: &str, asked: &[String]) -> Vec<Piece> {
    let mut matches = Vec::new();
    terms::each(text, |term| {
        let found = asked.iter().position(|asked| asked == term.text).filter(|_| matches.len() < MATCHES);
        matches.extend(found.map(|which| (term.span, which)));
    });
    let window = window(text, &matches);
    let mut pieces: Vec<Piece> = Vec::new();
    let mut add = |text: &str, matched| match pieces.last_mut() {
        Some(last) if last.matched == matched => last.text.push_str(text),
        _ if text.is_empty() => {}
        _ => pieces.push(Piece { text: text.into(), matched }),
    };
    add(if window.start > 0 { "…" } else { "" }, false);
    let mut done = window.start;
    for (span, _) in &matches {
        let [start, end] = [span.start, span.end].map(|at| at.clamp(done, window.end));
        add(&text[done..start], false);
        add(&text[start..end], true);
        done = end;
    }
    add(&text[done..window.end], false);
    add(if window.end < text.len() { "…" } else { "" }, false);
    pieces
}

/// The stretch with the most different terms.
fn window(text: &str, matches: &[(Range<usize>, usize)]) -> Range<usize> {
    let after = |at: usize, chars| text[at..].char_indices().nth(chars).map_or(text.len(), |(length, _)| at + length);
    if after(0, limits::EXCERPT_CHARS) == text.len() {
        return 0..text.len();
    }
    let variety = |first: &usize| {
        let end = after(matches[*first].0.start, limits::EXCERPT_CHARS - LEAD);
        let within = matches[*first..].iter().take_while(|(span, _)| span.end <= end);
        within.fold(0_u64, |seen, (_, which)| seen | 1 << (which % 64)).count_ones()
    };
    let best = (0..matches.len()).rev().max_by_key(variety).map_or(0, |first| matches[first].0.start);
    let start = match text[..best].char_indices().nth_back(LEAD) {
        Some((at, _)) => text[at..best].find(' ').map_or(at, |space| at + space + 1),
        None => 0,
    };
    start..after(start, limits::EXCERPT_CHARS)
}
