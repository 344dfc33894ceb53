//! Telling this ship's own secrets from others of the same shape.

use quarterdeck_protocol::{Hash, scan::Credential};
use rusqlite::Connection;

use crate::{
    base::{Result, store::Sql},
    core::{api::tokens, identity::Identity, ship::Ship},
};

const CAPABILITY: &str = "SELECT 1 FROM capabilities WHERE token_hash = ? AND NOT revoked AND expires_at > ?";
const INVITE: &str = "SELECT 1 FROM invites WHERE id = ? AND joiner IS NULL AND expires_at > ?";
const CREW_CODE: &str = "SELECT 1 FROM crew_invites WHERE hash = ? AND expires_at > ?";

/// Whether it would let its holder into this ship today.
pub fn is_live(ship: &Ship, db: &Connection, credential: &Credential) -> Result<bool> {
    match credential {
        Credential::Token(token) => Ok(tokens::holder(db, Hash::of(token))?.is_some()),
        Credential::Capability(token) => db.exists(CAPABILITY, (Hash::of(token), ship.now())),
        Credential::Invite(invite) => db.exists(INVITE, (invite.id(), ship.now())),
        Credential::CrewCode(secret) => db.exists(CREW_CODE, (Hash::of(secret), ship.now())),
        // A kit that was replaced still opens the backups of its time.
        Credential::Kit(kit) => Ok(Identity::of(ship).history(db)?.has_had(kit)),
    }
}
