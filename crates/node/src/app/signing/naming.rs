//! Telling a ship which keys are a person's.

use quarterdeck_protocol::people::{PersonKey, roll::KeyChange};
use serde::Serialize;
use utoipa::ToSchema;

use super::{KeyPlace, OWN_KEYS, Signatory, keys::HeldKey, sign};
use crate::{
    app::client::Client,
    base::{Error, Result, http::read_json},
    ops::crew::keys::{KnownKey, OwnKeys},
};

/// A person's keys on a ship, and the one on this computer.
#[derive(Serialize, ToSchema)]
pub struct SigningState {
    #[serde(flatten)]
    pub own: OwnKeys,
    pub here: Option<KnownKey>,
    /// Whether the ship takes the key on this computer as theirs.
    pub signs_here: bool,
}

impl Signatory {
    pub(super) async fn name_keys(
        &self,
        ship: &Client,
        own: &OwnKeys,
        signer: &HeldKey,
        add: Option<&PersonKey>,
        drop: Option<&PersonKey>,
    ) -> Result<()> {
        let change = KeyChange {
            ship: own.ship.clone(),
            person: own.name.clone(),
            add: Vec::from_iter(add.cloned()),
            drop: Vec::from_iter(drop.cloned()),
            prior: own.prior,
            since: signer.made_at.unwrap_or_else(|| self.clock.now()),
        };
        let body = serde_json::to_vec(&sign(signer, &change).await?)?;
        read_json(ship.send_as_it_is("PUT", OWN_KEYS, Some(body.into())).await?).await.map(|_| ())
    }

    pub async fn state(&self, ship: &Client) -> Result<SigningState> {
        let own = self.own_keys(ship).await?;
        let here = self.place.public_key(&own)?;
        let signs_here = here.as_ref().is_some_and(|key| own.held.has(key));
        Ok(SigningState { here: here.map(|key| KnownKey::new(&own.name, key, own.held.since)), signs_here, own })
    }

    /// Makes a key on this computer, unless there is one. It becomes theirs at once if they have no other.
    pub async fn make_key(&self, ship: &Client) -> Result<SigningState> {
        let own = self.own_keys(ship).await?;
        let key = self.place.find_or_make(&own, self.clock.now()).await?;
        if own.held.keys.is_empty() {
            self.name_keys(ship, &own, &key, Some(&key.public), None).await?;
        }
        self.state(ship).await
    }

    /// Adds and drops keys of theirs, under the signature of the one on this computer. `drop` is a fingerprint.
    pub async fn change_keys(&self, ship: &Client, add: Option<&str>, drop: Option<&str>) -> Result<SigningState> {
        let (own, signer) = self.own_signer(ship).await?;
        let add = add.map(str::parse).transpose().map_err(|refusal| Error::invalid(format!("`add`: {refusal}")))?;
        if add.as_ref().is_some_and(|key| own.held.has(key)) {
            return Err(Error::invalid("`add`: this is one of your keys already."));
        }
        let by_fingerprint = |wanted: &str| {
            let key = own.held.keys.iter().map(|known| &known.key).find(|key| key.fingerprint() == wanted);
            key.ok_or_else(|| Error::invalid("`drop` is not the fingerprint of one of your keys."))
        };
        let drop = drop.map(by_fingerprint).transpose()?;
        if add.is_none() && drop.is_some() && own.held.keys.len() == 1 {
            return Err(Error::invalid("`drop`: this is your last key. Add another first."));
        }
        self.name_keys(ship, &own, &signer, add.as_ref(), drop).await?;
        self.state(ship).await
    }

    /// Puts a new key in place of this computer's, which signs it.
    pub async fn replace_key(&self, ship: &Client) -> Result<SigningState> {
        let KeyPlace::Keychain(keychain) = &self.place else {
            return Err(Error::invalid("Make the new key with ssh-keygen. Then add it, and drop the old one."));
        };
        let (own, old) = self.own_signer(ship).await?;
        let new = keychain.make(&own, self.clock.now()).await?;
        self.name_keys(ship, &own, &old, Some(&new.public), Some(&old.public)).await?;
        self.state(ship).await
    }

    async fn own_signer(&self, ship: &Client) -> Result<(OwnKeys, HeldKey)> {
        let own = self.own_keys(ship).await?;
        let signer = self.place.find(&own).await?.filter(|key| own.held.has(&key.public));
        let none = || Error::conflict("no_key", "Only one of your keys can change them, and this computer has none.");
        Ok((own, signer.ok_or_else(none)?))
    }

    async fn own_keys(&self, ship: &Client) -> Result<OwnKeys> {
        self.checked(ship.json("GET", OWN_KEYS, None).await?)
    }
}
