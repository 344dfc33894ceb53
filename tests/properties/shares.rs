use proptest::{collection, prelude::*, sample::Index};
use quarterdeck_protocol::{
    Hash, Time,
    identity::Signer,
    identity::ledger::Tip,
    item::Kind,
    json,
    log::{Checkpoint, Salt, merkle::Tree},
    share::{self, Disclosure, Entry, Share},
    signed,
};
use serde_json::{json, value::RawValue};

use super::{Identity, check, packed_proof, root};

const AGENT: &str = "did:probos:1:2";

/// A chain of beliefs, each resting on the one before, of which the last is chosen. Other entries lie between them.
fn chain(ship: &Identity, conclusions: &[String]) -> (Share, Vec<Option<Disclosure>>) {
    let (time, salt) = (Time::from_millis(0), Salt([3; 16]));
    let (mut items, mut disclosures, mut leaves) = (Vec::<Entry>::new(), Vec::new(), Vec::new());
    for (number, conclusion) in conclusions.iter().enumerate() {
        let id = format!("bel_{number}");
        let support: Vec<_> = items.last().iter().map(|entry| json!({"id": entry.id, "hash": entry.hash})).collect();
        let content = json::canonical(&json!({
            "id": id, "agent": AGENT, "workspace": "default", "scope": "default", "type": "fact", "created_at": time,
            "conclusion": conclusion, "confidence": 0.5, "supported_by": support,
        }));
        let (index, chosen) = (leaves.len() as u64, number + 1 == conclusions.len());
        let entry = Entry { id: id.into(), kind: Kind::Belief, index, time, hash: salt.hash(&content), chosen };
        leaves.extend([entry.leaf(), Hash::of(index.to_string())]);
        items.push(entry);
        disclosures.push(Some(Disclosure { salt, content: RawValue::from_string(content).unwrap() }));
    }
    let tree = Tree { size: leaves.len() as u64, root: root(&leaves) };
    let tip = Tip { length: 2, hash: Hash::of("tip") };
    let share = Share {
        onward: false,
        share_id: "share_1".into(),
        source: ship.history.did().clone(),
        target: "did:probos:3".into(),
        sender: AGENT.into(),
        recipient: "did:probos:3:4".into(),
        workspace: "default".into(),
        scope: "default".into(),
        timestamp: time,
        checkpoint: Checkpoint::sign(&ship.history.current().origin, tree, tip, &ship.signer).note,
        proof: packed_proof(&leaves, &items.iter().map(|entry| entry.index).collect::<Vec<_>>()),
        items,
        anchor: None,
    };
    (share, disclosures)
}

fn conclusions() -> impl Strategy<Value = Vec<String>> {
    collection::vec("x\\PC{0,20}", 2..8)
}

/// Whether the signature, the proofs and the reasoning hold.
fn checks(ship: &Identity, share: &Share, disclosures: &[Option<Disclosure>]) -> [bool; 3] {
    let examined = share::examine(signed::sign(share, &ship.signer).0, disclosures, &ship.history).unwrap();
    [examined.signature.is_ok(), examined.proofs.is_ok(), examined.reasoning.is_ok()]
}

#[test]
fn an_honest_share_passes_also_after_a_rotation() {
    check(conclusions(), |conclusions| {
        let mut ship = Identity::new("aurora");
        let (share, disclosures) = chain(&ship, &conclusions);
        let signer = ship.signer.clone();
        ship.rotate("own");
        assert_eq!(checks(&Identity { signer, ..ship }, &share, &disclosures), [true; 3]);
    });
}

#[test]
fn content_that_was_not_logged_fails_the_proofs() {
    let ship = Identity::new("aurora");
    check((conclusions(), any::<Index>(), any::<bool>()), |(conclusions, at, rehash)| {
        let (mut share, mut disclosures) = chain(&ship, &conclusions);
        let disclosure = at.get_mut(&mut disclosures).as_mut().unwrap();
        let bolder = disclosure.content.get().replace(r#""confidence":0.5"#, r#""confidence":1"#);
        if rehash {
            at.get_mut(&mut share.items).hash = disclosure.salt.hash(&bolder);
        }
        disclosure.content = RawValue::from_string(bolder).unwrap();
        assert_eq!(checks(&ship, &share, &disclosures)[..2], [true, false]);
    });
}

#[test]
fn support_that_is_left_out_fails_the_reasoning() {
    let ship = Identity::new("aurora");
    check((conclusions(), any::<Index>()), |(conclusions, at)| {
        let (mut share, mut disclosures) = chain(&ship, &conclusions);
        let at = at.index(conclusions.len() - 1);
        share.items.remove(at);
        disclosures.remove(at);
        assert!(!checks(&ship, &share, &disclosures)[2]);
    });
}

#[test]
fn a_share_signed_by_another_key_fails_the_signature() {
    let mut ship = Identity::new("aurora");
    let (share, disclosures) = chain(&ship, &["The reactor is stable".into()]);
    ship.signer = Signer::named(ship.signer.key_id.clone(), Identity::new("thief").signer.key().clone());
    assert_eq!(checks(&ship, &share, &disclosures), [false, true, true]);
}
