//! The dialling side of HTTP: posts batches, and long-polls for what waits for us.

use std::{collections::HashMap, sync::Arc, time::Duration};

use bytes::BytesMut;
use quarterdeck_protocol::{Code, Time, limits};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::{Callers, PATH, POLL, REFUSED_HEADER, TIME_HEADER, from_batch, next_mail, read_up_to, to_batch};
use crate::{
    Error, Result, Ship,
    peers::{self, Peer, Status},
    post::{
        link::{Link, Via, transfer_time},
        receive::receive,
        send,
    },
    store::Sql,
};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LAST_PAUSE: Duration = Duration::from_secs(5);
const ANSWER_WAIT: Duration = Duration::from_secs(10);
/// A batch over this size opens with a hello, which proves its sender early.
const LARGE_BYTES: usize = 32 * 1024;

/// What decides how a peer is dialled. A change starts its dialler afresh.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Route {
    did: String,
    url: String,
    /// The ship that joined dials; the other only while it is not being dialled.
    leads: bool,
    joined: bool,
    own_url: Option<String>,
}

/// Keeps one dialler running for each peer that has an address.
pub async fn keep_dialling(ship: Ship, client: reqwest::Client) {
    let mut roster = ship.links.roster();
    let mut running = HashMap::new();
    loop {
        let Ok(peers) = ship.read(|_, db| db.all::<Peer>(peers::SELECT, ())).await else { return };
        let routes = peers.into_iter().filter_map(|peer| {
            let wanted = peer.status != Status::Blocked && (peer.status != Status::Pending || peer.invited_us());
            let (leads, own_url) = (peer.invited_us(), ship.links.own_url());
            Some(Route { url: peer.url.filter(|_| wanted)?, did: peer.did, leads, joined: peer.joined, own_url })
        });
        let start = |route: &Route| {
            let dialler = Dialler {
                ship: ship.clone(),
                client: client.clone(),
                link: ship.links.to(&route.did),
                route: route.clone(),
            };
            AbortOnDropHandle::new(tokio::spawn(dialler.run()))
        };
        running = routes
            .map(|route| (running.remove(&route).unwrap_or_else(|| start(&route)), route))
            .map(|(task, route)| (route, task))
            .collect();
        if roster.changed().await.is_err() {
            return;
        }
    }
}

struct Dialler {
    ship: Ship,
    client: reqwest::Client,
    link: Arc<Link>,
    route: Route,
}

/// The exchange failed, and the link's problem says why.
struct Down;

impl Dialler {
    async fn run(self) {
        self.link.resend();
        if !self.route.leads {
            sleep(Callers::GRACE).await;
        }
        // Until the inviter has answered our join, it would refuse anything else.
        if self.route.joined { tokio::join!(self.push(), self.poll()).0 } else { self.push().await }
    }

    fn is_our_turn(&self) -> bool {
        self.route.leads || !self.ship.callers.is_dialling(&self.route.did)
    }

    async fn push(&self) {
        let mut pause = FIRST_PAUSE;
        loop {
            // Sealing a backlog for a peer that is down would be wasted; a hello finds out cheaply.
            let ready = || self.is_our_turn() && (self.link.view().up || !self.route.joined);
            let mail = next_mail(&self.ship, &self.route.did, ready).await.map_err(|error| self.own_fault(&error));
            let sent = async {
                let replies = self.exchange(mail?, None).await?;
                if replies.is_empty() { Ok(replies) } else { self.exchange(replies, None).await }
            };
            if sent.await.is_ok() {
                pause = FIRST_PAUSE;
            } else {
                self.link.resend();
                sleep(pause).await;
                pause = LAST_PAUSE.min(pause * 2);
            }
        }
    }

    async fn poll(&self) {
        let (mut replies, mut greeted, mut pause) = (Vec::new(), false, FIRST_PAUSE);
        loop {
            if replies.is_empty() && !self.is_our_turn() {
                greeted = false;
                sleep(Callers::GRACE).await;
                continue;
            }
            let started = Instant::now();
            let outcome = self.exchange(std::mem::take(&mut replies), Some(greeted)).await;
            // A peer that answers polls at once with nothing must not make us spin.
            let idle = greeted && started.elapsed() < POLL / 2 && outcome.as_ref().is_ok_and(Vec::is_empty);
            greeted = outcome.is_ok();
            replies = outcome.unwrap_or_default();
            if greeted && !idle {
                pause = FIRST_PAUSE;
                self.link.wake();
            } else {
                sleep(pause).await;
                pause = LAST_PAUSE.min(pause * 2);
            }
        }
    }

    fn own_fault(&self, error: &Error) -> Down {
        self.link.failed("ship", error);
        Down
    }

    /// Posts the frames, after a hello if one is asked for, and returns our replies to what came back.
    async fn exchange(&self, mut frames: Vec<String>, hello: Option<bool>) -> Result<Vec<String>, Down> {
        let bytes: usize = frames.iter().map(String::len).sum();
        let is_large = bytes > LARGE_BYTES && self.route.joined;
        if let Some(wait) = hello.or(is_large.then_some(false)) {
            let did = self.route.did.clone();
            let hello = self.ship.read(move |ship, db| send::hello(ship, db, &did, wait)).await;
            frames.insert(0, hello.map_err(|error| self.own_fault(&error))?);
        }
        let started = Instant::now();
        let patience = ANSWER_WAIT + transfer_time(bytes) + if hello == Some(true) { POLL } else { Duration::ZERO };
        let request = self.client.post(format!("{}{PATH}", self.route.url)).body(to_batch(&frames)).send();
        let response = match timeout(patience, request).await {
            Ok(Ok(response)) => response,
            Ok(Err(error)) => return Err(self.unreachable(&root_cause(&error))),
            Err(_) => return Err(self.unreachable("it did not answer in time")),
        };
        let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok()).map(str::to_owned);
        let (their_time, refused, status) =
            (header(TIME_HEADER).and_then(|time| time.parse::<Time>().ok()), header(REFUSED_HEADER), response.status());
        let Some(their_time) = their_time else {
            return Err(
                self.unreachable(&format!("what answers there is no Quarterdeck peer listener (HTTP {status})"))
            );
        };
        let latency = (hello != Some(true) && !is_large).then(|| started.elapsed());
        self.link.measured(latency, Some(their_time.millis() - self.ship.now().millis()));

        let mut body = BytesMut::new();
        let whole = read_up_to(&mut response.bytes_stream(), &mut body, limits::BATCH_BYTES).await;
        if !whole.is_ok_and(|whole| whole) {
            return Err(self.unreachable("its reply broke off"));
        }
        if !status.is_success() {
            let error: Error =
                serde_json::from_slice(&body).map_err(|_| self.unreachable(&format!("it answered HTTP {status}")))?;
            let code = serde_json::from_value(error.code.into()).unwrap_or(Code::Other);
            self.link.refused(&code.because(format!("It says: {}", error.message)));
            return Err(Down);
        }
        if body.is_empty() {
            self.link.heard(Via::Http, self.ship.now());
            return Ok(Vec::new());
        }
        let frames = from_batch(body.freeze()).map_err(|error| self.unreachable(&error.message))?;
        let received = receive(&self.ship, frames, Via::Http).await.map_err(|error| self.own_fault(&error))?;
        let replies: Vec<_> =
            received.replies.into_iter().filter(|(to, _)| *to == self.route.did).map(|(_, frame)| frame).collect();
        match (received.refusals.first(), refused) {
            (Some(refusal), _) if received.from.is_none() => self.link.refused(refusal),
            (_, Some(code)) => self.link.failed("key", format!("It refuses this ship's key ({code}).")),
            _ => return Ok(replies),
        }
        // Both sides disagree about keys, and each needs the other's history.
        if !replies.is_empty() {
            timeout(ANSWER_WAIT, self.client.post(format!("{}{PATH}", self.route.url)).body(to_batch(&replies)).send())
                .await
                .ok();
        }
        Err(Down)
    }

    fn unreachable(&self, why: &str) -> Down {
        // Its own calls may keep the link up although we cannot reach it.
        if !self.ship.callers.is_dialling(&self.route.did) {
            self.link.failed("address", format!("{} cannot be reached: {why}.", self.route.url));
        }
        Down
    }
}

pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}
