//! `Idempotency-Key`: a repeated creating call gets the first one's reply, and creates nothing.

use std::{sync::Arc, task::Poll};

use axum::{
    body::Body,
    extract::Request,
    http::{StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use futures_util::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use quarterdeck_protocol::{Hash, envelope::Cipher, limits};
use rusqlite::Connection;
use sha2::{Digest, Sha256};

use super::{Call, Chunks, tokens};
use crate::{
    base::{
        Error, Result, random,
        store::{Sql, Tx},
    },
    core::{identity::Identity, ship::Ship},
};

pub(super) const HEADER: &str = "idempotency-key";

/// A request's hash, which is taken as its body passes, since an upload is too large to keep.
#[derive(Clone)]
struct RequestHash(Arc<Mutex<Hashing>>);

struct Hashing {
    hasher: Sha256,
    has_ended: bool,
}

impl RequestHash {
    fn of(head: &[&[u8]], body: Body) -> (Self, Body) {
        let hash =
            Self(Arc::new(Mutex::new(Hashing { hasher: Sha256::new_with_prefix(head.concat()), has_ended: false })));
        let (during, after) = (hash.clone(), hash.clone());
        let chunks = body.into_data_stream().inspect_ok(move |chunk| during.0.lock().hasher.update(chunk));
        let end = stream::poll_fn(move |_| {
            after.0.lock().has_ended = true;
            Poll::Ready(None)
        });
        (hash, Body::from_stream(chunks.chain(end)))
    }

    /// None until the body has been read to its end.
    fn whole(&self) -> Option<Hash> {
        let hashing = self.0.lock();
        hashing.has_ended.then(|| Hash(hashing.hasher.clone().finalize().into()))
    }
}

#[derive(Clone)]
pub(super) struct Once {
    /// Known only to the caller and the ship.
    pub(super) seed: Hash,
    pub(super) slot: Hash,
    request: RequestHash,
    cipher: Cipher,
}

impl Once {
    pub(super) fn remember(&self, tx: &mut Tx, reply: &[u8]) -> Result<()> {
        // Only a large body can be unread by now, and only by a route that takes none.
        let unread = || Error::too_large(format!("The request's body is over {} bytes.", limits::REQUEST_BYTES));
        let request = self.request.whole().ok_or_else(unread)?;
        let sealed = self.cipher.seal(random::bytes(), reply, &[]);
        match tx.run("INSERT OR IGNORE INTO idempotency VALUES (?, ?, ?, ?)", (self.slot, request, sealed, tx.now))? {
            0 => Err(Error::conflict("repeated", "Another call with this `Idempotency-Key` came first.")),
            _ => Ok(()),
        }
    }

    fn start_slot(&self) -> Hash {
        Hash::of_parts(&[&self.slot.0, b"start"])
    }

    pub(super) fn note_start(&self, tx: &Tx, log_size: u64, work: Hash) -> Result<()> {
        let row = (self.start_slot(), log_size, work.hex(), tx.now);
        tx.run("INSERT OR IGNORE INTO idempotency VALUES (?, ?, ?, ?)", row).map(drop)
    }

    pub(super) fn start(&self, db: &Connection, work: Hash) -> Result<Option<u64>> {
        let find = "SELECT CAST(request AS INTEGER), reply FROM idempotency WHERE slot = ?";
        let Some((log_size, begun)): Option<(u64, String)> = db.maybe(find, self.start_slot())? else {
            return Ok(None);
        };
        // Going on could record again what has been erased since.
        if begun.is_empty() {
            let message =
                "This call was begun before an erasure, and is not resumed. Import the file again without `all`.";
            return Err(Error::new(StatusCode::GONE, "reply_erased", message));
        }
        if begun != work.hex() {
            return Err(reused("for a different request"));
        }
        Ok(Some(log_size))
    }

    /// The request that used the key, and its sealed reply.
    async fn earlier(&self, call: &Call) -> Result<Option<(Hash, String)>> {
        let slot = self.slot;
        call.ship.read(move |_, db| db.maybe("SELECT request, reply FROM idempotency WHERE slot = ?", slot)).await
    }

    fn reply_again(&self, (request, sealed): (Hash, String)) -> Result<Response> {
        if Some(request) != self.request.whole() {
            return Err(reused("for a different request"));
        }
        if sealed.is_empty() {
            let message = "This call has been made, and an erasure has since emptied its stored reply.";
            return Err(Error::new(StatusCode::GONE, "reply_erased", message));
        }
        let reply =
            self.cipher.open(&sealed, &[]).ok_or_else(|| reused("for this request already, with an earlier token"))?;
        Ok(([(header::CONTENT_TYPE, "application/json")], reply).into_response())
    }
}

fn reused(how: &str) -> Error {
    Error::conflict("idempotency_key_reused", format!("This `Idempotency-Key` was used {how}."))
}

pub(super) async fn run_once(mut call: Call, token: &str, request: Request, next: Next) -> Result<Response> {
    let (mut parts, body) = request.into_parts();
    let key = parts.headers[HEADER].as_bytes();
    let (request, body) = RequestHash::of(&[key, b"\n", parts.uri.to_string().as_bytes(), b"\n"], body);
    // A small body is read here, since not every route reads its own. Of a large one, the route reads the rest.
    let mut chunks = Chunks::new(body);
    let mut start = Vec::new();
    let is_small = chunks.fill(&mut start, limits::REQUEST_BYTES).await?;
    // The folder's token changes at each start, and a call is repeated most of all after a crash.
    let is_in_folder = call.ship.glance(|_, db| tokens::is_in_folder(db, Hash::of(token))).await?;
    let lasting = Identity::of(&call.ship).keyring.database_key()?;
    let secret = if is_in_folder { &lasting.0 } else { token.as_bytes() };
    let once = Once {
        seed: Hash::of(secret),
        slot: Hash::of_parts(&[call.caller.holder.as_bytes(), b"\n", key]),
        request,
        cipher: Cipher::derived(secret, &[b"quarterdeck idempotency"]),
    };
    if let Some(earlier) = once.earlier(&call).await? {
        drop(start);
        chunks.discard(u64::MAX).await?;
        return once.reply_again(earlier);
    }
    call.once = Some(once.clone());
    parts.extensions.insert(call.clone());
    let body = if is_small { Body::from(start) } else { chunks.after(start) };
    let response = next.run(Request::from_parts(parts, body)).await;
    if response.status().is_success() || once.request.whole().is_none() {
        return Ok(response);
    }
    // A twin of this call may have committed meanwhile.
    once.earlier(&call).await?.map_or(Ok(response), |earlier| once.reply_again(earlier))
}

/// Replies are sealed, so an erasure cannot tell which hold its text. Their keys stay, and a repeat creates nothing.
pub fn empty_replies(tx: &Tx) -> Result<()> {
    tx.run("UPDATE idempotency SET reply = '' WHERE reply != ''", ()).map(drop)
}

pub fn forget_old(_: &Ship, tx: &mut Tx) -> Result<()> {
    tx.run("DELETE FROM idempotency WHERE time < ?", tx.now - limits::IDEMPOTENCY_LIFETIME).map(drop)
}
