//! What recording first reads costs a search. A captain's search as an agent finds the same, and records nothing.

use std::time::Instant;

use serde_json::json;

use crate::{
    Figure,
    ask::sentence,
    costs::import_lines,
    figure,
    gauge::cpu_during,
    size,
    support::{Api, Server, text},
};

const ROUNDS: usize = 100;

/// The seconds that these searches take, one after the other. Each is for two words of a belief, so most find new items.
async fn search(asker: &Api, beliefs: &[usize], last_item: &str, captain: &Api) -> f64 {
    let started = Instant::now();
    for belief in beliefs {
        let words = Vec::from_iter(sentence(*belief, 8..=24).split(' ').take(2)).join("+");
        let found = asker.get(&format!("/v1/beliefs?agent=reader&limit=10&q={words}")).await;
        assert!(found["beliefs"][0].is_object());
    }
    let seconds = started.elapsed().as_secs_f64();
    // A trail stores all reads that wait, so their commit counts towards this round's CPU time.
    captain.trail(last_item).await;
    seconds
}

pub async fn measure() -> Vec<Figure> {
    let ship = Server::start("aurora").await;
    let agent = ship.with_token(&ship.add_agent("reader").await);
    let (beliefs, searches) = (size(200_000), size(400));
    import_lines(&ship, "reader", 0..beliefs, |number| json!({"conclusion": sentence(number, 8..=24)})).await;
    let item = text(&ship.get("/v1/beliefs?limit=1").await["beliefs"][0]["id"]);

    let (mut seconds, mut cpu) = ([0.0; 2], [0.0; 2]);
    for round in 0..ROUNDS {
        let sought: Vec<_> = (0..searches).map(|number| (number * ROUNDS + round) * 7_919 % beliefs).collect();
        // Whoever goes second finds the pages cached, so they take turns.
        for side in [round % 2, 1 - round % 2] {
            let asker: &Api = [&*ship, &agent][side];
            let timed = async { seconds[side] += search(asker, &sought, &item, &ship).await };
            cpu[side] += cpu_during(&[ship.pid()], timed).await;
        }
    }
    let recorded: u32 =
        ship.stored().connect().query_row("SELECT count(*) FROM first_reads", (), |row| row.get(0)).unwrap();
    assert!(recorded > 0);
    eprintln!("  {recorded} first reads in {} searches", ROUNDS * searches);
    let percent = |[without, with]: [f64; 2]| (with / without - 1.0) * 100.0;
    vec![figure("reads_search_percent", percent(seconds), 10.0), figure("reads_cpu_percent", percent(cpu), None)]
}
