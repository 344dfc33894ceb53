//! A check of a stored log that shares no code with the node's.

use quarterdeck_protocol::Hash;

use super::{Api, Database};

/// RFC 6962's definition of the root.
pub fn root(leaves: &[Hash]) -> Hash {
    if let [leaf] = leaves {
        return *leaf;
    }
    let (left, right) = leaves.split_at(leaves.len().next_power_of_two() / 2);
    Hash::of([&[1][..], &root(left).0, &root(right).0].concat())
}

/// Recomputes every entry's hash and the root, as docs/format-log.md gives them, and compares with the signed checkpoint.
pub async fn assert_log_is_whole(ship: &Api, database: &Database) {
    let checkpoint = ship.get("/v1/log/checkpoint").await;
    let db = database.connect();
    let mut entries = db.prepare("SELECT kind, time, hash, salt, content FROM log WHERE idx < ? ORDER BY idx").unwrap();
    let leaves = entries.query_map([checkpoint["size"].as_i64()], |row| {
        let (kind, time, hash, salt, content): (String, String, [u8; 32], Option<Vec<u8>>, Option<String>) =
            row.try_into()?;
        let hash = salt.zip(content).map_or(Hash(hash), |(salt, content)| Hash::of([salt, content.into()].concat()));
        Ok(Hash::of(format!("\0{kind}\n{time}\n{hash}\n")))
    });
    assert_eq!(root(&leaves.unwrap().map(Result::unwrap).collect::<Vec<_>>()).to_string(), checkpoint["root"]);
}
