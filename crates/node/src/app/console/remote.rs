//! Ships that run elsewhere, which this console calls as a crew member.

use axum::{Extension, Json};
use serde::Deserialize;
use utoipa::ToSchema;

use super::{Connection, Console, Entry, HeldShip, Kind, List, State, list::Remote};
use crate::{
    app::client::Client,
    base::{
        Error, Result,
        folder::{self, KeystoreKind},
        random,
    },
    core::{
        api::{Body, Reply},
        identity::{Keystore, Passphrase, on_own_thread},
    },
};

impl Console {
    fn token_store(
        &self,
        remote_id: &str,
        keystore: Keystore,
    ) -> Result<std::sync::Arc<dyn crate::core::identity::KeyStore>> {
        let place = self.0.root.join("remotes").join(remote_id);
        if keystore.kind() == KeystoreKind::File {
            folder::make_private_dir(&place)?;
        }
        Ok(keystore.open(&place, &format!("crew-{remote_id}")))
    }

    pub(super) fn put_remote(
        &self,
        remote: &Remote,
        state: State,
        problem: Option<String>,
        connection: Connection,
    ) -> Entry {
        let Remote { id, name, did, keystore, .. } = remote.clone();
        self.place(HeldShip {
            entry: Entry { id, name, did, kind: Kind::Remote, state, keystore: Some(keystore), problem, home: None },
            connection,
        })
    }

    /// Reads the token from its store. The ship itself is not called until a screen asks.
    pub(super) async fn open_remote(&self, remote: &Remote, passphrase: Option<Passphrase>) -> Result<Entry> {
        let connected = async {
            let store = self.token_store(&remote.id, Keystore::of_kind(remote.keystore, passphrase)?)?;
            let token = on_own_thread(move || store.load()).await?;
            let token = token.ok_or_else(|| {
                Error::not_found("This console's token for the ship is gone. Ask its captain for a new crew code.")
            })?;
            Client::http(&remote.url, &token)
        };
        match connected.await {
            Ok(client) => Ok(self.put_remote(remote, State::Open, None, Connection::Elsewhere(client))),
            Err(error) => {
                self.put_remote(remote, State::after(&error), Some(error.message.clone()), Connection::Closed);
                Err(error)
            }
        }
    }

    pub(super) fn remote(&self, id: &str) -> Result<Remote> {
        List::read(&self.0.root)?
            .remotes
            .into_iter()
            .find(|remote| remote.id == id)
            .ok_or_else(|| Error::not_found("This console has no such ship."))
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Boarding {
    code: String,
    /// Where to keep the token. Default: the keychain.
    keystore: Option<KeystoreKind>,
    passphrase: Option<String>,
}

/// Connects to a remote ship with a crew code, and makes it the current one.
#[utoipa::path(post, path = "/console/remotes", request_body = Boarding, responses((status = OK, body = Entry)))]
pub async fn connect_remote(Extension(console): Extension<Console>, Body(request): Body<Boarding>) -> Reply<Entry> {
    crate::ops::crew::invites::Code::parse(&request.code)?;
    let id = random::hex::<6>();
    let kind = request.keystore.unwrap_or(KeystoreKind::Keychain);
    let store = console.token_store(&id, Keystore::of_kind(kind, request.passphrase.map(Into::into))?)?;
    let save = |entry: String| {
        let store = store.clone();
        on_own_thread(move || store.save(&entry))
    };
    // The code works once, so first make sure that its token can be kept.
    save("none".into()).await?;
    let (url, aboard) = Client::redeem(&request.code).await?;
    save(aboard.token.clone()).await?;
    let remote = Remote { id: id.clone(), name: aboard.ship_name, did: aboard.did, url, keystore: kind };
    List::edit(&console.0.root, |list| {
        list.remotes.push(remote.clone());
        list.current = Some(id.clone());
    })?;
    *console.0.current.lock() = Some(id);
    Ok(Json(console.put_remote(
        &remote,
        State::Open,
        None,
        Connection::Elsewhere(Client::http(&remote.url, &aboard.token)?),
    )))
}
