//! An agent's certificates in our ledger, and the papers that they make up with other ships'.

use quarterdeck_protocol::{
    AgentDid,
    identity::{
        credential,
        ledger::Kind,
        papers::{Papers, Recorded},
    },
};
use rusqlite::Connection;
use serde_json::Value;

use super::roster;
use crate::{
    base::{
        Error, Result,
        store::{Filter, Sql, Stored, Tx},
    },
    core::{
        identity::{Identity, ledger},
        ship::Ship,
    },
};

/// Puts a certificate of ours in the ledger, as the agent's birth (0) or its move of that number.
pub fn enter(ship: &Ship, tx: &mut Tx, agent: &AgentDid, number: u32, certificate: Value) -> Result<()> {
    let block =
        ledger::append(tx, if number == 0 { Kind::Birth } else { Kind::Departure }, agent, Some(certificate), None)?;
    tx.run("INSERT OR REPLACE INTO agent_blocks VALUES (?, ?, ?)", (agent, number, block))?;
    roster::announce(ship, tx, agent)
}

pub fn issue(ship: &Ship, tx: &Tx, kind: &str, subject: &impl serde::Serialize) -> Result<Value> {
    Ok(credential::issue(kind, ship.did(), subject, &Identity::of(ship).signer(tx)?, tx.now))
}

/// Signs again, with the same claims, the certificates that a compromise voided. Returns how many.
pub fn reissue_void(ship: &Ship, tx: &mut Tx, agent: Option<&AgentDid>) -> Result<usize> {
    let history = Identity::of(ship).history(tx)?;
    let blocks: Vec<(AgentDid, u32, u64)> =
        Filter::default().and("agent = ?", agent).all(tx, "SELECT * FROM agent_blocks", "ORDER BY block")?;
    let mut count = 0;
    for (agent, number, index) in blocks {
        let block = ledger::block(tx, index)?;
        if let Some(old) = block.credential.as_ref().filter(|_| block.is_void(&history)) {
            let certificate = issue(
                ship,
                tx,
                if number == 0 { credential::BIRTH } else { credential::TRANSFER },
                &old["credentialSubject"],
            )?;
            enter(ship, tx, &agent, number, certificate)?;
            count += 1;
        }
    }
    Ok(count)
}

/// The agent's papers as they stand, with fresh proofs for the blocks of our own ledger.
pub fn papers(ship: &Ship, db: &Connection, did: &AgentDid) -> Result<Papers> {
    let carried: Option<Stored<Papers>> = db.one("SELECT papers FROM agents WHERE did = ?", did)?;
    let (mut records, mut histories): (Vec<Recorded>, _) = match carried {
        Some(Stored(papers)) => (std::iter::once(papers.birth).chain(papers.moves).collect(), papers.histories),
        None => Default::default(),
    };
    for (number, block) in
        db.all::<(usize, u64)>("SELECT number, block FROM agent_blocks WHERE agent = ? ORDER BY number", did)?
    {
        let record = Recorded { block: ledger::block(db, block)?, inclusion: ledger::inclusion(db, block)? };
        if number < records.len() { records[number] = record } else { records.push(record) }
    }
    histories.insert(ship.did().clone(), Identity::of(ship).history(db)?.events());
    let mut records = records.into_iter();
    Ok(Papers {
        birth: records.next().ok_or_else(|| Error::damaged("an agent has no papers"))?,
        moves: records.collect(),
        histories,
    })
}

/// Takes from a peer's verified papers the certificates that it has issued again since a compromise.
pub fn refresh(tx: &Tx, issuer: &quarterdeck_protocol::identity::History, newer: &Papers) -> Result<()> {
    let did = &AgentDid::from(newer.birth.block.subject.as_str());
    let Some(Stored(mut held)) =
        tx.maybe::<Option<Stored<Papers>>>("SELECT papers FROM agents WHERE did = ?", did)?.flatten()
    else {
        return Ok(());
    };
    let mut changed = false;
    for (old, new) in
        std::iter::once(&mut held.birth).chain(&mut held.moves).zip(std::iter::once(&newer.birth).chain(&newer.moves))
    {
        // Word that an earlier key was compromised too comes after the certificates that replace its own.
        let is_later = new.certificate()["issuer"] == issuer.did().as_str() && new.block.index > old.block.index;
        let says_the_same = old.certificate()["credentialSubject"] == new.certificate()["credentialSubject"];
        if says_the_same && (is_later || old.block.is_void(issuer)) {
            *old = new.clone();
            changed = true;
        }
    }
    if changed {
        held.histories.insert(issuer.did().clone(), issuer.events());
        store_papers(tx, did, &held)?;
    }
    Ok(())
}

/// Keeps the papers that an agent arrived with.
pub fn store_papers(tx: &Tx, did: &AgentDid, papers: &Papers) -> Result<()> {
    super::moves::note_own(tx, papers)?;
    tx.run("UPDATE agents SET papers = ? WHERE did = ?", (Stored(papers), did)).map(drop)
}
