//! CPU time and memory of processes, from Linux's `/proc`.

use std::{fs, hint::black_box};

use futures_util::{StreamExt, stream};
use quarterdeck_protocol::identity::{
    Signer,
    keys::{self, SigningKey},
};

/// `/proc` counts CPU time in these on every architecture that we build for.
const TICKS_PER_SECOND: f64 = 100.0;

/// User and system time so far, in seconds, over all threads.
fn cpu(pids: &[u32]) -> f64 {
    let ticks = |pid: &u32| {
        let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
        stat.rsplit_once(") ")
            .unwrap()
            .1
            .split(' ')
            .skip(11)
            .take(2)
            .map(|ticks| ticks.parse::<f64>().unwrap())
            .sum::<f64>()
    };
    pids.iter().map(ticks).sum::<f64>() / TICKS_PER_SECOND
}

/// The CPU seconds that these processes spend while the work is done.
pub async fn cpu_during(pids: &[u32], work: impl Future) -> f64 {
    let before = cpu(pids);
    work.await;
    cpu(pids) - before
}

/// The same in V. A shared machine's speed drifts, so V is taken just before and just after.
pub async fn v_during(pids: &[u32], work: impl Future) -> f64 {
    let before = verification();
    let spent = cpu_during(pids, work).await;
    spent / before.midpoint(verification())
}

/// V: the CPU seconds of one strict Ed25519 verification of 1 KB.
pub fn verification() -> f64 {
    const ROUNDS: u32 = 10_000;
    let on_this_thread = || {
        let stat = fs::read_to_string("/proc/thread-self/schedstat").unwrap();
        stat.split(' ').next().unwrap().parse::<f64>().unwrap() / 1e9
    };
    let (signer, message) = (Signer::new("", SigningKey::from_bytes(&[1; 32])), [7; 1_024]);
    let (key, signature, before) = (signer.key().verifying_key(), signer.sign(&message), on_this_thread());
    for _ in 0..ROUNDS {
        keys::verify(&key, black_box(&message), &signature).unwrap();
    }
    (on_this_thread() - before) / f64::from(ROUNDS)
}

fn megabytes(pid: u32, field: &str) -> f64 {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let kilobytes = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next());
    kilobytes.unwrap().parse::<f64>().unwrap() / 1_024.0
}

/// Forgets the peak so far, which opening a key file sets, and returns what is resident now.
pub fn start_memory(pid: u32) -> f64 {
    fs::write(format!("/proc/{pid}/clear_refs"), "5").unwrap();
    megabytes(pid, "VmRSS:")
}

pub fn peak_memory(pid: u32) -> f64 {
    megabytes(pid, "VmHWM:")
}

pub fn percentile(mut samples: Vec<f64>, percent: usize) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[(samples.len() * percent).div_ceil(100) - 1]
}

/// Does the work for each input, 64 at a time.
pub async fn in_flight<I, T>(inputs: impl IntoIterator<Item = I>, work: impl AsyncFn(I) -> T) -> Vec<T> {
    stream::iter(inputs).map(|input| work(input)).buffer_unordered(64).collect().await
}
