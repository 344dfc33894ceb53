//! Questions in plain words, among a million beliefs.

use std::time::Instant;

use fastrand::Rng;
use serde_json::json;

use crate::{
    Figure,
    costs::import_lines,
    figure,
    gauge::{peak_memory, percentile, start_memory},
    size,
    support::{Api, Server, text},
};

const VOCABULARY: f64 = 50_000.0;
const FILLERS: [&str; 10] = ["the", "of", "and", "to", "a", "in", "is", "for", "what", "who"];
const SYLLABLES: [&str; 16] =
    ["ba", "co", "du", "fi", "go", "ha", "ki", "lo", "mu", "na", "po", "ru", "so", "ti", "vo", "za"];
/// Each agent's part of the ship, in percent. The last three are a team.
const AGENTS: [(&str, usize); 6] =
    [("most", 60), ("some", 11), ("few", 1), ("team_a", 10), ("team_b", 9), ("team_c", 9)];
const QUESTIONS: usize = 200;

/// A third of all words are fillers. The rest follow Zipf's law, so the commonest is in half of all beliefs.
fn word(rng: &mut Rng) -> String {
    if rng.u8(..3) == 0 {
        return FILLERS[rng.usize(..FILLERS.len())].into();
    }
    let rank = VOCABULARY.powf(rng.f64()) as usize;
    (0..4).map(|place| SYLLABLES[rank >> (4 * place) & 15]).collect()
}

pub fn sentence(seed: usize, words: std::ops::RangeInclusive<usize>) -> String {
    let mut rng = Rng::with_seed(seed as u64);
    Vec::from_iter((0..rng.usize(words)).map(|_| word(&mut rng))).join(" ")
}

/// The agents take turns, so that each one's beliefs lie all over the log.
async fn fill(ship: &Server) {
    let (percent, mut next) = (size(1_000_000).div_ceil(100 * 20), 0);
    let belief = |number| json!({"conclusion": sentence(number, 8..=24), "confidence": 0.7, "workspace": "work"});
    for (agent, part) in AGENTS.iter().cycle().take(20 * AGENTS.len()) {
        import_lines(ship, agent, next..next + part * percent, belief).await;
        next += part * percent;
    }
}

/// `authors` begins the names of the agents whose beliefs the asker reads.
async fn p95_ms(asker: &Api, authors: &str, first_question: usize) -> f64 {
    let mut times = Vec::new();
    let mut answered = 0;
    for number in first_question..first_question + QUESTIONS {
        let path = format!("/v1/beliefs?limit=10&ask={}", sentence(usize::MAX - number, 5..=15).replace(' ', "+"));
        let started = Instant::now();
        let reply = asker.get(&path).await;
        times.push(started.elapsed().as_secs_f64() * 1e3);
        let hits = reply["beliefs"].as_array().unwrap();
        assert!(hits.iter().all(|hit| text(&hit["agent"]).starts_with(authors)));
        answered += usize::from(hits.len() == 10);
    }
    assert!(answered > QUESTIONS / 2);
    percentile(times, 95)
}

/// Of beliefs from all over the log, how many in a hundred are not among the first ten when asked for by five of their words.
async fn missed_percent(ship: &Api) -> f64 {
    let mut missed = 0;
    for number in (0..100).map(|part| part * size(1_000_000) / 100) {
        let belief = sentence(number, 8..=24);
        let words: Vec<_> = belief.split(' ').filter(|word| !FILLERS.contains(word)).take(5).collect();
        let best = ship.get(&format!("/v1/beliefs?limit=10&ask={}", words.join("+"))).await;
        missed += u8::from(best["beliefs"].as_array().unwrap().iter().all(|hit| hit["conclusion"] != belief));
    }
    missed.into()
}

pub async fn measure() -> Vec<Figure> {
    let mut ship = Server::start("aurora").await;
    let mut tokens = Vec::new();
    for (agent, _) in AGENTS {
        tokens.push((agent, ship.add_agent(agent).await));
    }
    ship.put("/v1/workspaces/work", json!({"agents": ["team_a", "team_b", "team_c"]})).await;
    fill(&ship).await;
    ship.terminate().await;

    ship.serve("").await;
    eprintln!("  {:.0} MB at the start", start_memory(ship.pid()));
    let mut worst = p95_ms(&ship, "", 0).await;
    eprintln!("  {worst:.0} ms: the captain");
    for (number, (agent, token)) in tokens[..4].iter().enumerate() {
        let p95 = p95_ms(&ship.with_token(token), agent.trim_end_matches("_a"), (number + 1) * QUESTIONS).await;
        eprintln!("  {p95:.0} ms: {agent}");
        worst = worst.max(p95);
    }
    let missed = missed_percent(&ship).await;
    let resident = peak_memory(ship.pid());
    ship.terminate().await;

    // An index that another version wrote is made anew at the start.
    ship.stored().connect().execute("DELETE FROM settings WHERE name = 'search_edition'", ()).unwrap();
    let started = Instant::now();
    ship.serve("").await;
    let reindex_seconds = started.elapsed().as_secs_f64();
    vec![
        figure("ask_p95_ms", worst, 100.0),
        figure("ask_missed_percent", missed, None),
        figure("ask_resident_mb", resident, 100.0),
        figure("reindex_seconds", reindex_seconds, None),
    ]
}
