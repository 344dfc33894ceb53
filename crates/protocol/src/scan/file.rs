//! Scans a file in windows that overlap, so that memory stays flat and no secret falls between two pieces.

use std::collections::BTreeMap;

use encoding_rs::{Decoder, UTF_8};

use super::{Hit, Kind, Scan};
use crate::limits;

/// The most that is decoded at once, however large a piece is.
const STEP_BYTES: usize = 16 * 1024;

struct Window {
    decoder: Decoder,
    text: String,
    /// The text before this was reported from the last window, and is kept as context.
    fresh: usize,
    /// Of the text's first character.
    line: u64,
    /// Where the last hit of each kind ends, so that the rest of a long one is not taken for another.
    reported: BTreeMap<Kind, usize>,
}

pub fn scan<E>(scan: &mut Scan, at: &str, mut next: impl FnMut() -> Result<Option<Vec<u8>>, E>) -> Result<(), E> {
    // A byte order mark turns this decoder to UTF-16.
    let decoder = UTF_8.new_decoder();
    let mut window = Window { decoder, text: String::new(), fresh: 0, line: 1, reported: BTreeMap::new() };
    while let Some(piece) = next()? {
        for bytes in piece.chunks(STEP_BYTES) {
            window.decode(bytes, false);
            if window.text.len() >= limits::SCAN_WINDOW_BYTES {
                // What begins in the last stretch may not be whole yet.
                let until = window.text.floor_char_boundary(limits::SCAN_WINDOW_BYTES - limits::SECRET_BYTES);
                window.report(scan, at, until);
                window.advance(until);
            }
        }
    }
    window.decode(&[], true);
    window.report(scan, at, window.text.len());
    Ok(())
}

impl Window {
    fn decode(&mut self, bytes: &[u8], is_last: bool) {
        self.text.reserve(self.decoder.max_utf8_buffer_length(bytes.len()).expect("a step is small"));
        // With that much room it takes all of the bytes, and it replaces those that are not text.
        let _ = self.decoder.decode_to_string(bytes, &mut self.text, is_last);
    }

    fn report(&mut self, scan: &mut Scan, at: &str, until: usize) {
        for found in scan.find(&self.text, "", self.resumes_at(Kind::Watchword)) {
            if (self.resumes_at(found.kind)..until).contains(&found.range.start) {
                self.reported.insert(found.kind, found.range.end);
                let line = || Some(self.line_at(found.range.start));
                scan.keep(found.kind, |_| Hit { line: line(), ..found.hit(&self.text, at.into()) });
            }
        }
    }

    fn advance(&mut self, until: usize) {
        let dropped = self.text.floor_char_boundary(until - limits::SECRET_BYTES);
        self.line = self.line_at(dropped);
        self.text.drain(..dropped);
        self.fresh = until - dropped;
        for end in self.reported.values_mut() {
            *end = end.saturating_sub(dropped);
        }
    }

    fn resumes_at(&self, kind: Kind) -> usize {
        self.reported.get(&kind).map_or(self.fresh, |end| self.fresh.max(*end))
    }

    fn line_at(&self, offset: usize) -> u64 {
        self.line + memchr::memchr_iter(b'\n', &self.text.as_bytes()[..offset]).count() as u64
    }
}
