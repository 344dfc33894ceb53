//! What the scan for secrets costs, and whether any pattern or text makes it grow faster than its input.

use std::{hint::black_box, time::Instant};

use quarterdeck_protocol::scan::{Scan, Scanner, Watchlist};

use crate::{Figure, costs::event, figure, gauge, size};

const WORDS: &str = "albatross, bluebird, confidential, Darwin deal, embargo, falcon, granite, Halcyon, \
    internal only, juniper, kestrel, layoffs, merger, Nordstern, obsidian, payroll, quasar, redwood, Straße, term sheet";
const PATTERNS: [&str; 5] = [
    r"\bPRJ-\d{4}\b",
    r"\b\d{3}-\d{2}-\d{4}\b",
    r"(?i)do not (share|forward)",
    r"[\w.]+@corp\.example",
    r"CASE/[A-Z]{2}/\d+",
];

const PROSE: &str = "The night watch closed order 48211-07 at 03:40 and asked Renée to check the valve on deck 12 — \
    it’s been slow since the last refit. Build 9f3c2ab passed, and the report is at \
    https://docs.example.org/runs/2291. Nobody has rotated the staging key yet, though the runbook says that it \
    should happen once a quarter.\n";

/// A captain's pattern, and a text that is repeated to fill the input.
const HOSTILE: [(&str, &str); 12] = [
    (".*[^A-Z]|[A-Z]", "A"),
    ("(a+)+b", "a"),
    (r"\bé\w+z\b", "aéz "),
    ("z", "abandon ability able "),
    ("z", "qd1_eyJh"),
    ("z", "4111 "),
    ("z", "4"),
    ("z", "DE00 "),
    ("z", "://a:****@b "),
    ("z", "Bearer no-token-at-all-here "),
    ("z", "eyJaaaaaaaaaaaa-"),
    ("z", "-----BEGIN PRIVATE KEY----- Comment: "),
];

pub fn scan() -> Vec<Figure> {
    let words = WORDS.split(", ").map(String::from).collect();
    let scanner = Scanner::new(&Watchlist { words, patterns: PATTERNS.map(String::from).into() }).unwrap();
    let prose = PROSE.repeat(12);
    let item = event(1).to_string();
    let before = gauge::verification();
    let of_prose = seconds(&scanner, size(2_000), |scan| scan.text("conclusion", &prose)) / prose.len() as f64;
    let of_items = seconds(&scanner, size(20_000), |scan| scan.json("data", &item)) / item.len() as f64;
    let verification = before.midpoint(gauge::verification());
    vec![
        figure("scan_kb_v", of_prose.max(of_items) * 1_024.0 / verification, 0.2),
        figure("scan_growth", HOSTILE.map(growth).into_iter().fold(0.0, f64::max), 2.0),
    ]
}

/// The time for each byte of 4 MB, over that for each byte of 256 KB.
fn growth((pattern, unit): (&str, &str)) -> f64 {
    let scanner = Scanner::new(&Watchlist { words: Vec::new(), patterns: vec![pattern.into()] }).unwrap();
    let each_byte = |bytes: usize, rounds: usize| {
        let text = unit.repeat(size(bytes).div_ceil(unit.len()));
        seconds(&scanner, rounds, |scan| scan.text("conclusion", &text)) / text.len() as f64
    };
    each_byte(4 << 20, 1) / each_byte(256 << 10, 16)
}

/// For one scan, in the best of three tries: the first also compiles patterns.
fn seconds(scanner: &Scanner, rounds: usize, work: impl Fn(&mut Scan)) -> f64 {
    let once = |_| {
        let started = Instant::now();
        for _ in 0..rounds {
            let mut scan = scanner.begin(&|_| false);
            work(&mut scan);
            black_box(scan.finish());
        }
        started.elapsed().as_secs_f64() / rounds as f64
    };
    (0..3).map(once).fold(f64::INFINITY, f64::min)
}
