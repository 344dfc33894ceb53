//! An agent takes along the bars of what it imported and then withdrew, so that the same file brings none of it back
//! at its new home. Those of erased items stay, since the key goes along and would confirm a guess.

use std::collections::BTreeMap;

use quarterdeck_protocol::{
    AgentDid, Hash,
    item::{self, Attachment, Content},
    limits,
};

use super::marks::{self, Words};
use crate::{
    base::{
        Result,
        store::{Sql, Stored, Tx},
    },
    features::files,
};

/// Among the files of an agent's memory, where no attachment can have it. An earlier version ignores such a file.
const FILE_NAME: &str = "";
const FILE_BYTES: u64 = 16 << 20;

/// By key, and then by scope.
type Bars = BTreeMap<Hash, BTreeMap<String, Vec<i64>>>;

/// The file that goes with an agent that has ever imported, even if it holds no bar.
pub fn pack(tx: &Tx, agent: &AgentDid, transfer: &str, travels: impl Fn(&str) -> bool) -> Result<Option<Attachment>> {
    let Some((own_key, _)) = marks::own_key(tx, agent)? else { return Ok(None) };
    let mut bars = Bars::new();
    let mut count = 0;
    let mut add = |key: Hash, scope: String, bar: i64| {
        if travels(&scope) && count < limits::IMPORT_MARKS_MOVED {
            bars.entry(key).or_default().entry(scope).or_default().push(bar);
            count += 1;
        }
    };
    let withdrawn = "SELECT idx, content FROM items CROSS JOIN log USING (idx)
        WHERE +agent = (SELECT rowid FROM agents WHERE did = ?) AND status != 'active' AND content IS NOT NULL";
    tx.each(withdrawn, agent, |(index, Stored(content)): (u64, Stored<Content>)| {
        let words = Words::of(&content);
        if marks::may_be_in_a_file(tx, words.mark(own_key), index)? {
            add(own_key, content.scope, words.bar(own_key));
        }
        Ok(())
    })?;
    let brought = "SELECT key, scope, mark FROM import_bars WHERE agent = ? AND scope IS NOT NULL";
    tx.each(brought, agent, |(key, scope, bar)| {
        add(key, scope, bar);
        Ok(())
    })?;
    let bytes = serde_json::to_vec(&bars)?;
    Ok(Some(Attachment { name: FILE_NAME.into(), hash: files::put(tx, transfer, &bytes)?, size: bytes.len() as u64 }))
}

/// Nothing here may turn an agent away, so a file that is amiss counts as none.
pub fn unpack(tx: &Tx, agent: &AgentDid, transfer: &str, arrived: &[Attachment]) -> Result<()> {
    let Some(file) = arrived.iter().find(|file| file.name == FILE_NAME) else { return Ok(()) };
    let Some((blob, ..=FILE_BYTES)) = files::held(tx, transfer, file.hash)? else { return Ok(()) };
    let mut bytes = Vec::new();
    files::each_chunk(tx, blob, |chunk| bytes.extend_from_slice(chunk))?;
    if marks::own_key(tx, agent)?.is_none() {
        // From now on, an erasure here leaves a bar.
        marks::save_own_key(tx, agent, marks::new_key(), 0)?;
    }
    for (key, scopes) in serde_json::from_slice::<Bars>(&bytes).unwrap_or_default().iter().take(limits::IMPORT_KEYS) {
        tx.run("INSERT OR IGNORE INTO import_keys VALUES (?, ?, NULL)", (agent, key))?;
        let scopes = scopes.iter().filter(|(scope, _)| item::is_label(scope));
        for (scope, bar) in
            scopes.flat_map(|(scope, bars)| bars.iter().map(move |bar| (scope, bar))).take(limits::IMPORT_MARKS_MOVED)
        {
            tx.run("INSERT OR IGNORE INTO import_bars VALUES (?, ?, ?, ?)", (agent, key, bar, scope))?;
        }
    }
    Ok(())
}
