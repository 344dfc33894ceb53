//! The inclusion and consistency cases of transparency-dev/merkle.

use base64::prelude::*;
use quarterdeck_protocol::{
    Hash,
    log::merkle::{self, Tree},
};
use serde_json::Value;

use super::{folder, json};
use crate::support::files_under;

/// This case expects success with a 12-byte stand-in for a root. Our hashes are 32 bytes by type.
const SHORT_ROOT: &str = "sizes-are-equal-one-and-proof-is-empty.json";

fn hash(value: &Value) -> Option<Hash> {
    Some(Hash(BASE64_STANDARD.decode(value.as_str()?).ok()?.try_into().ok()?))
}

fn tree(case: &Value, size: &str, root: &str) -> Option<Tree> {
    Some(Tree { size: case[size].as_u64()?, root: hash(&case[root])? })
}

fn proof(case: &Value) -> Option<Vec<Hash>> {
    case["proof"].as_array().into_iter().flatten().map(hash).collect()
}

fn run(kind: &str, accepts: fn(&Value) -> Option<()>) {
    let Some(folder) = folder("merkle") else { return };
    let cases = files_under(&folder.join(kind));
    assert_eq!(cases.len(), 98);
    for path in cases.iter().filter(|path| !path.ends_with(SHORT_ROOT)) {
        let case = json(path);
        assert_eq!(accepts(&case).is_none(), case["wantErr"], "{}", path.display());
    }
}

#[test]
fn inclusion_cases_give_their_verdicts() {
    run("inclusion", |case| {
        let (index, leaf) = (case["leafIdx"].as_u64()?, hash(&case["leafHash"])?);
        merkle::verify_inclusion(&proof(case)?, tree(case, "treeSize", "root")?, index, leaf).ok()
    });
}

#[test]
fn consistency_cases_give_their_verdicts() {
    run("consistency", |case| {
        merkle::verify_consistency(&proof(case)?, tree(case, "size1", "root1")?, tree(case, "size2", "root2")?).ok()
    });
}
