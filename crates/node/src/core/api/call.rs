//! An admitted request: the ship, and who is calling.

use std::time::Duration;

use axum::{
    Json,
    extract::FromRequestParts,
    http::{StatusCode, request::Parts},
};
use quarterdeck_protocol::Hash;
use rusqlite::Connection;
use serde::Serialize;

use super::{Caller, Reply, idempotency::Once, tokens};
use crate::{
    base::{
        Error, Result,
        store::{Ear, Sql, Subject, Tx},
    },
    core::{log::acts::Act, ship::Ship},
};

#[derive(Clone)]
pub struct Call {
    pub ship: Ship,
    pub caller: Caller,
    /// Whether it came from a part of the ship that shows the caller only some of the reply.
    pub is_relayed: bool,
    /// None for work that the ship does in the caller's name.
    pub(super) token_hash: Option<Hash>,
    pub(super) once: Option<Once>,
}

impl<S: Sync> FromRequestParts<S> for Call {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        parts.extensions.remove().ok_or_else(|| Error::internal("A public route asked for its caller."))
    }
}

impl Call {
    /// For work that the ship does later in a caller's name.
    pub fn on_behalf(ship: &Ship, caller: Caller) -> Self {
        Self { ship: ship.clone(), caller, is_relayed: false, token_hash: None, once: None }
    }

    pub async fn read<T: Send + 'static>(
        &self,
        job: impl FnOnce(&Self, &Connection) -> Result<T> + Send + 'static,
    ) -> Reply<T> {
        let call = self.clone();
        self.ship.store.read(move |db| job(&call, db)).await.map(Json)
    }

    /// Commits the call's action, and with it the reply that a repeated `Idempotency-Key` gets.
    pub async fn write<T>(&self, job: impl FnOnce(&Self, &mut Tx) -> Result<T> + Send + 'static) -> Reply<T>
    where
        T: Serialize + Send + 'static,
    {
        let call = self.clone();
        self.ship.store.writer.write(move |tx| call.conclude(tx, job)).await.map(Json)
    }

    /// Commits one step of an action that is too long for one commit. Other writes pass between its steps.
    pub async fn write_step<T: Send + 'static>(
        &self,
        job: impl FnOnce(&Self, &mut Tx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let call = self.clone();
        self.ship.store.write_step(move |tx| call.require_allowed(tx).and_then(|()| job(&call, tx))).await
    }

    /// The same for the step that gives the reply, as `write` does.
    pub async fn write_last_step<T>(&self, job: impl FnOnce(&Self, &mut Tx) -> Result<T> + Send + 'static) -> Reply<T>
    where
        T: Serialize + Send + 'static,
    {
        let call = self.clone();
        self.ship.store.write_step(move |tx| call.conclude(tx, job)).await.map(Json)
    }

    fn conclude<T: Serialize>(&self, tx: &mut Tx, job: impl FnOnce(&Self, &mut Tx) -> Result<T>) -> Result<T> {
        self.require_allowed(tx)?;
        let reply = job(self, tx)?;
        if let Some(once) = &self.once {
            once.remember(tx, &serde_json::to_vec(&reply)?)?;
        }
        tx.changed();
        Ok(reply)
    }

    /// A call may have waited long, as for a time stamp or a slow upload.
    fn require_allowed(&self, db: &Connection) -> Result<()> {
        if self.is_allowed(db)? {
            return Ok(());
        }
        let message = "The token was revoked while this call waited, which ended it.";
        Err(Error::new(StatusCode::UNAUTHORIZED, "unauthorized", message))
    }

    /// Notes where in the log this call's steps begin, unless an earlier try with its `Idempotency-Key` has.
    /// `work` stands for the request, whose body may not have ended yet.
    pub fn note_start(&self, tx: &Tx, log_size: u64, work: Hash) -> Result<()> {
        self.once.as_ref().map_or(Ok(()), |once| once.note_start(tx, log_size, work))
    }

    /// What an earlier try has noted so.
    pub fn earlier_start(&self, db: &Connection, work: Hash) -> Result<Option<u64>> {
        self.once.as_ref().map_or(Ok(None), |once| once.start(db, work))
    }

    /// An id that is the same whenever this caller repeats its `Idempotency-Key`, and that nobody else can guess.
    pub fn repeatable_id(&self) -> Option<String> {
        self.once.as_ref().map(|once| Hash::of_parts(&[&once.seed.0, &once.slot.0]).hex()[..32].into())
    }

    /// An act by this caller.
    pub fn act(&self, action: &str, deed: impl AsRef<str>) -> Act {
        Act::new(&self.caller.name, action, deed)
    }

    /// Looks again whenever a commit rings for the subject. It ends with an error when the token is revoked.
    pub async fn wait_on<T: Send + 'static>(
        &self,
        subject: Subject,
        patience: Duration,
        look: impl Fn(&Self, &Connection) -> Result<Option<T>> + Clone + Send + 'static,
    ) -> Result<Option<T>> {
        let call = self.clone();
        let look = move |_: &Ship, db: &Connection| {
            if call.is_allowed(db)? { look(&call, db) } else { Err(Error::forbidden("The token was revoked.")) }
        };
        self.ship.wait_on(vec![subject, tokens::subject(&self.caller.holder)], patience, look).await
    }

    /// Rings when any token of this caller is revoked.
    pub(super) fn revocations(&self) -> Ear {
        self.ship.store.writer.bells.listen(vec![tokens::subject(&self.caller.holder)])
    }

    /// Whether the token still stands, for a call that stays open.
    pub async fn still_allowed(&self) -> bool {
        self.read(Self::is_allowed).await.is_ok_and(|Json(is_allowed)| is_allowed)
    }

    fn is_allowed(&self, db: &Connection) -> Result<bool> {
        self.token_hash.map_or(Ok(true), |token| db.exists("SELECT 1 FROM tokens WHERE hash = ?", token))
    }
}
