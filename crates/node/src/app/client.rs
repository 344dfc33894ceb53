//! The one way in which shells call a ship: in process, over HTTP, or by key.

use std::{path::Path, sync::Arc, time::Duration};

use async_trait::async_trait;
use axum::{
    Extension, Router,
    body::{Body, to_bytes},
    http::{HeaderValue, Request, Response, StatusCode, header},
};
use bytes::Bytes;
use quarterdeck_protocol::{identity::keys, limits};
use serde_json::Value;
use tokio::time::Instant;
use tower::ServiceExt;

use super::{OpenShip, router::ROUTERS};
use crate::{
    base::{
        Error, Result, folder,
        http::{builder, root_cause},
        proxy,
    },
    core::{
        peers::{
            self,
            relays::{self, KeyAddress},
        },
        ship::Ship,
    },
    edges::transport::{by_key::tunnel::Tunnel, tls},
};

pub use crate::{
    base::http::read_json,
    ops::crew::invites::{Aboard, Code},
};

const UPLOAD_PATHS: [&str; 2] = ["/v1/import", "/v1/attachments"];
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(8);

#[derive(Clone)]
enum Target {
    InProcess(Router),
    Http(reqwest::Client, String),
    ByKey(Tunnel),
}

#[derive(Clone)]
pub struct Client {
    target: Target,
    authorization: Option<HeaderValue>,
    signatory: Option<Arc<dyn Signs>>,
}

/// Stands between a person and a ship, and signs their decisions on the way.
#[async_trait]
pub trait Signs: Send + Sync {
    async fn send(&self, ship: &Client, method: &str, path: &str, body: Option<Bytes>) -> Result<Response<Body>>;
}

impl OpenShip {
    /// Calls this ship in process, as its first captain.
    pub fn client(&self) -> Result<Client> {
        self.client_with(&std::fs::read_to_string(self.home().join(folder::TOKEN_FILE))?)
    }

    pub fn client_with(&self, token: &str) -> Result<Client> {
        Client::aboard(self, token)
    }
}

impl Client {
    pub(super) fn aboard(ship: &Ship, token: &str) -> Result<Self> {
        Self::in_process(ROUTERS.api.clone().layer(Extension(ship.clone()))).with_token(token)
    }

    pub(crate) fn in_process(router: Router) -> Self {
        Self::of(Target::InProcess(router))
    }

    fn of(target: Target) -> Self {
        Self { target, authorization: None, signatory: None }
    }

    /// A fragment on an https or iroh URL pins the ship's key, as in a crew code.
    pub fn http(url: &str, token: &str) -> Result<Self> {
        Self::http_trusting(url, token, None)
    }

    /// The same, where an https URL without a pin is checked against a CA file in place of the system's roots.
    pub fn http_trusting(url: &str, token: &str, ca_file: Option<&Path>) -> Result<Self> {
        Self::connect(url, ca_file)?.with_token(token)
    }

    fn connect(url: &str, ca_file: Option<&Path>) -> Result<Self> {
        let (url, pin) = url.split_once('#').map_or((url, None), |(url, pin)| (url, Some(pin)));
        if url.trim().starts_with(relays::SCHEME) {
            let pin = pin.ok_or_else(|| {
                Error::invalid(
                    "`url` lacks the ship's pinned key, so add the `#` and all that follows it from your earlier URL.",
                )
            })?;
            let tunnel = Tunnel::for_crew(KeyAddress::parse("url", url)?, keys::from_multikey(pin.trim())?)?;
            return Ok(Self::of(Target::ByKey(tunnel)));
        }
        let url = peers::checked_url("url", url)?;
        let builder = match (url.starts_with("https:"), pin) {
            (true, Some(pin)) => builder().tls_backend_preconfigured(tls::pinned_to(keys::from_multikey(pin.trim())?)?),
            (true, None) => match ca_file {
                Some(file) => builder().tls_certs_only(roots(file)?),
                None => builder(),
            },
            (false, None) if peers::is_loopback(&url) => builder().tls_certs_only([]),
            (false, _) => return Err(Error::invalid("`url`: a token goes to another machine over https alone.")),
        };
        Ok(Self::of(Target::Http(builder.build().map_err(Error::internal)?, url)))
    }

    /// Uses up a crew code. Returns the ship's pinned URL, and the token with whom it belongs to.
    pub async fn redeem(code: &str) -> Result<(String, Aboard)> {
        let Code { url, secret } = Code::parse(code)?;
        let aboard = Self::connect(&url, None)?
            .json("POST", "/v1/crew/redeem", Some(&serde_json::json!({"secret": secret})))
            .await?;
        Ok((url, serde_json::from_value(aboard)?))
    }

    /// Calls the process that runs the ship in this folder, if one does, as its first captain.
    pub fn running(home: &Path) -> Option<Self> {
        // A start writes its token before it says that it runs, so the token is read second.
        let url = folder::running(home)?.api_url;
        Self::http(&url, &std::fs::read_to_string(home.join(folder::TOKEN_FILE)).ok()?).ok()
    }

    /// The same ship, called as someone else.
    pub fn with_token(self, token: &str) -> Result<Self> {
        let mut value = HeaderValue::try_from(format!("Bearer {}", token.trim()))
            .map_err(|_| Error::invalid("This is not a token."))?;
        value.set_sensitive(true);
        Ok(Self { authorization: Some(value), ..self })
    }

    /// The same, with each decision on a share signed if the person has a key here.
    pub fn signed_by(self, signatory: Arc<dyn Signs>) -> Self {
        Self { signatory: Some(signatory), ..self }
    }

    pub async fn send(&self, method: &str, path: &str, body: Option<Bytes>) -> Result<Response<Body>> {
        if let Some(signatory) = &self.signatory {
            return signatory.send(self, method, path, body).await;
        }
        self.send_as_it_is(method, path, body).await
    }

    pub(super) async fn send_as_it_is(&self, method: &str, path: &str, body: Option<Bytes>) -> Result<Response<Body>> {
        let request = || {
            let request = Request::builder().method(method).uri(path).header(header::CONTENT_TYPE, "application/json");
            request.body(body.clone().map(Body::from).unwrap_or_default()).map_err(Error::invalid)
        };
        if method == "POST" && UPLOAD_PATHS.iter().any(|upload| path.starts_with(upload)) {
            return self.upload(request).await;
        }
        self.request(request()?).await
    }

    /// Sends a request anew for as long as the ship has no room for it, within reason.
    pub async fn upload<E: From<Error>>(
        &self,
        request: impl Fn() -> Result<Request<Body>, E>,
    ) -> Result<Response<Body>, E> {
        let give_up_at = Instant::now() + limits::UPLOAD_PATIENCE;
        let mut pause = FIRST_PAUSE;
        loop {
            let request = request()?;
            let response = self.request(request).await?;
            if response.status() != StatusCode::TOO_MANY_REQUESTS || Instant::now() >= give_up_at {
                return Ok(response);
            }
            drop(response);
            tokio::time::sleep(pause).await;
            pause = (2 * pause).min(LONGEST_PAUSE);
        }
    }

    /// Sends any request whose URI is a path, such as one with its own headers or a streamed body.
    pub async fn request(&self, mut request: Request<Body>) -> Result<Response<Body>> {
        request.headers_mut().extend(self.authorization.clone().map(|value| (header::AUTHORIZATION, value)));
        if !request.uri().path().starts_with('/') || request.uri().authority().is_some() {
            return Err(Error::invalid("A path begins with a slash."));
        }
        let (client, base) = match &self.target {
            Target::ByKey(tunnel) => return tunnel.send(request).await.map_err(|why| not_at_relay(tunnel, &why)),
            Target::InProcess(router) => return router.clone().oneshot(request).await.map_err(Error::internal),
            Target::Http(client, base) => (client, base),
        };
        let (parts, body) = request.into_parts();
        let changes = !parts.method.is_safe();
        let request = client.request(parts.method, format!("{base}{}", parts.uri));
        let request = match axum::body::HttpBody::size_hint(&body).exact() {
            Some(_) => request.body(to_bytes(body, usize::MAX).await.map_err(Error::internal)?),
            None => request.body(reqwest::Body::wrap_stream(body.into_data_stream())),
        };
        let unreachable = |error: reqwest::Error| {
            let cause = root_cause(&error);
            let advice = if cause.contains("UnknownIssuer") {
                " It may need its current CA file."
            } else if changes && !error.is_connect() {
                " It may have done this all the same, so look before you try again."
            } else {
                ""
            };
            Error::unavailable(
                "unreachable",
                format!("The ship at {base} cannot be reached: {cause}{}.{advice}", proxy::blame(base)),
            )
        };
        let response: Response<reqwest::Body> =
            request.headers(parts.headers).send().await.map_err(unreachable)?.into();
        Ok(response.map(Body::new))
    }

    /// Calls with JSON and reads JSON. An error reply becomes an `Err`.
    pub async fn json(&self, method: &str, path: &str, body: Option<&Value>) -> Result<Value> {
        read_json(self.send(method, path, body.map(|body| body.to_string().into())).await?).await
    }
}

fn not_at_relay(tunnel: &Tunnel, why: &str) -> Error {
    let message = format!("The ship cannot be reached through the relay {}: {why}.", tunnel.relay_url());
    Error::unavailable("unreachable", message)
}

fn roots(ca_file: &Path) -> Result<Vec<reqwest::Certificate>> {
    let unusable = |why: String| Error::invalid(format!("The CA file {} cannot be used: {why}.", ca_file.display()));
    let pem = std::fs::read(ca_file).map_err(|error| unusable(error.to_string()))?;
    let roots = reqwest::Certificate::from_pem_bundle(&pem).ok().filter(|roots| !roots.is_empty());
    roots.ok_or_else(|| unusable("it holds no PEM certificate".into()))
}
