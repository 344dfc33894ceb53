use proptest::{collection, prelude::*, sample::Index};
use quarterdeck_protocol::{
    Hash,
    log::merkle::{self, Revealed, Tree},
};

use super::{check, packed_proof, root};

/// The leaves of a log, and some of them with their indexes.
fn logs() -> impl Strategy<Value = (Vec<Hash>, Vec<(u64, Hash)>)> {
    (1..200_u64).prop_flat_map(|size| {
        collection::btree_set(0..size, 1..=size.min(12) as usize).prop_map(move |chosen| {
            let leaves: Vec<_> = (0..size).map(|index| merkle::leaf_hash(&index.to_be_bytes())).collect();
            let chosen = chosen.into_iter().map(|index| (index, leaves[index as usize])).collect();
            (leaves, chosen)
        })
    })
}

fn indexes(chosen: &[(u64, Hash)]) -> Vec<u64> {
    chosen.iter().map(|(index, _)| *index).collect()
}

#[test]
fn a_packed_proof_unpacks_to_an_ordinary_proof_of_each_leaf() {
    check(logs(), |(leaves, chosen)| {
        let tree = Tree { size: leaves.len() as u64, root: root(&leaves) };
        let revealed = Revealed::new(tree.size, &chosen, &packed_proof(&leaves, &indexes(&chosen))).unwrap();
        assert_eq!(revealed.root(), tree.root);
        for (index, leaf) in chosen {
            let proof = revealed.proof(index).unwrap();
            assert_eq!(merkle::root_from_path(leaf, &proof.path), tree.root);
            let path: Vec<_> = proof.path.iter().map(|step| step.hash).collect();
            merkle::verify_inclusion(&path, tree, index, leaf).unwrap();
            assert!(merkle::verify_inclusion(&path, tree, index + 1, leaf).is_err());
        }
    });
}

#[test]
fn an_altered_packed_proof_misses_the_root() {
    check((logs(), any::<Index>(), 0..4), |((leaves, mut chosen), at, change)| {
        let mut proof = packed_proof(&leaves, &indexes(&chosen));
        let stranger = Hash::of("not in the log");
        match change {
            0 if !proof.is_empty() => *at.get_mut(&mut proof) = stranger,
            1 if !proof.is_empty() => drop(proof.remove(at.index(proof.len()))),
            2 => proof.push(stranger),
            _ => at.get_mut(&mut chosen).1 = stranger,
        }
        let reached = Revealed::new(leaves.len() as u64, &chosen, &proof).map(|revealed| revealed.root());
        assert_ne!(reached, Ok(root(&leaves)));
    });
}

#[test]
fn made_up_proofs_fail_at_any_size() {
    let sizes = || (any::<u64>(), 0..64_u32).prop_map(|(size, shift)| size >> shift);
    check((sizes(), sizes(), 0..70_usize), |(first, second, length)| {
        let (path, leaf) = (vec![Hash::of("path"); length], Hash::of("leaf"));
        let tree = Tree { size: second, root: Hash::of("root") };
        assert!(merkle::verify_inclusion(&path, tree, first, leaf).is_err());
        assert!(merkle::verify_consistency(&path, Tree { size: first, root: leaf }, tree).is_err());
        assert_ne!(Revealed::new(second, &[(first, leaf)], &path).map(|revealed| revealed.root()), Ok(tree.root));
    });
}
