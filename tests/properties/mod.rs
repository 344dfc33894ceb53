//! Properties of the protocol crate, on inputs from a fixed seed. `PROPTEST_CASES` and `QUARTERDECK_SEED` widen the search.

mod arrivals;
mod envelopes;
mod hidden;
mod histories;
mod json;
mod kits;
mod leaving;
mod parsers;
mod policies;
mod proofs;
mod scan;
mod shares;

use std::env;

use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed, TestRunner},
};
use quarterdeck_protocol::{
    Hash,
    identity::{
        History, Signer,
        key_event::KeyEvent,
        keys::{self, SigningKey},
    },
    log::merkle,
};
use serde_json::json;

use crate::support::root;

/// Runs `property`, which asserts, on generated values; a failure is shrunk and printed.
fn check<S: Strategy>(values: S, property: impl Fn(S::Value)) {
    let seed = env::var("QUARTERDECK_SEED").map_or(1, |seed| seed.parse().expect("QUARTERDECK_SEED is a number"));
    let mut config = Config { rng_seed: RngSeed::Fixed(seed), failure_persistence: None, ..Config::default() };
    if env::var_os("PROPTEST_CASES").is_none() {
        config.cases = 96;
    }
    let outcome = TestRunner::new(config).run(&values, |value| {
        property(value);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("with QUARTERDECK_SEED={seed}: {failure}"));
}

fn packed_proof(leaves: &[Hash], indexes: &[u64]) -> Vec<Hash> {
    let ranges = merkle::packed_ranges(leaves.len() as u64, indexes);
    ranges.into_iter().map(|(start, end)| root(&leaves[start as usize..end as usize])).collect()
}

fn key(label: &str) -> SigningKey {
    SigningKey::from_bytes(&Hash::of(label).0)
}

/// A ship's keys and their history, with no ship around them.
#[derive(Clone)]
struct Identity {
    history: History,
    signer: Signer,
    kit: Signer,
}

impl Identity {
    fn new(name: &str) -> Self {
        let (first, kit) = (key(name), key(&format!("{name}'s kit")));
        let did = keys::ship_did(&first.verifying_key(), &kit.verifying_key());
        let (signer, kit) = (Signer::new(&did, first), Signer::recovery(&did, kit));
        let inception = KeyEvent::inception(&did, &signer, &kit.key().verifying_key(), &json!({"name": name}));
        Self { history: History::of_ship(&did, &[inception]).unwrap(), signer, kit }
    }

    fn next(&self, label: &str) -> (u64, Signer) {
        let index = self.history.current().event.index + 1;
        (index, Signer::new(self.history.did(), key(&format!("{label} {index}"))))
    }

    fn rotate(&mut self, label: &str) {
        let (index, new) = self.next(label);
        self.history.push(KeyEvent::rotation(&self.history, index, &self.signer, &new)).unwrap();
        self.signer = new;
    }

    fn recover(&mut self, label: &str, new_kit: bool) {
        let kit = if new_kit { key(&format!("{label} kit {}", self.next(label).0)) } else { self.kit.key().clone() };
        self.recover_naming(label, kit);
    }

    fn recover_naming(&mut self, label: &str, kit: SigningKey) {
        let (index, new) = self.next(label);
        let event = KeyEvent::recovery(&self.history, index, (&self.kit, &new), &kit.verifying_key(), Some(index - 1));
        self.history.push(event).unwrap();
        (self.signer, self.kit) = (new, Signer::recovery(self.history.did(), kit));
    }
}
