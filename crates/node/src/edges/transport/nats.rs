//! NATS. With JetStream the broker keeps each ship's mail, so two ships need never be up together.

use std::{path::PathBuf, sync::Arc, time::Duration};

use async_nats::{
    Client, ConnectOptions, Event,
    jetstream::{self, consumer::pull, message::Acker, stream},
};
use async_trait::async_trait;
use bytes::Bytes;
use futures_util::{StreamExt, stream::BoxStream};
use quarterdeck_protocol::{
    ShipDid, limits,
    pieces::{self, Joiner},
};
use tokio::sync::watch;

use super::{
    Down, Transport,
    courier::{Route, keep_greeting},
    from_batch, to_pieces,
};
use crate::{
    base::{Error, Result, http::transfer_time, store::Sql},
    core::{
        peers::continuity,
        post::{
            link::{Links, Via},
            receive::receive,
            send,
        },
        ship::Ship,
    },
    edges::transport::{OtherProtocol, mesh::Mesh},
};

const STREAM: &str = "QUARTERDECK";
/// Subjects end with a ship's instance id. The stream keeps mail; hellos are worth nothing late.
const MAIL: &str = "quarterdeck.mail";
const LIVE: &str = "quarterdeck.live";
pub const PATIENCE: Duration = Duration::from_secs(5);
/// How long a stopping ship may spend on leaving its mail.
pub const PARTING: Duration = Duration::from_secs(20);
/// Each connection starts from the oldest mail anyway, and a part that came twice would spoil its batch.
const OFFERED_AGAIN: Duration = Duration::from_secs(60 * 60);
const MESSAGES_AT_ONCE: usize = 32;

#[derive(Clone, PartialEq)]
pub struct Settings {
    /// It may hold a user and password, or a token.
    pub url: String,
    pub credentials_file: Option<PathBuf>,
    /// Roots for a broker whose certificate no public authority signed.
    pub ca_file: Option<PathBuf>,
}

/// A connection that is up and listening.
pub struct Broker {
    pub client: Client,
    pub keeps_mail: bool,
}

fn subject(prefix: &str, did: &ShipDid) -> String {
    format!("{prefix}.{}", did.rsplit(':').next().unwrap_or_default())
}

impl Settings {
    pub fn parsed(&self) -> Result<url::Url> {
        let url =
            url::Url::parse(&self.url).ok().filter(|url| matches!(url.scheme(), "nats" | "tls") && url.has_host());
        url.ok_or_else(|| Error::invalid("`nats_url` must be like nats://broker.example:4222, or tls://… for TLS."))
    }

    /// The URL without its secret.
    pub fn shown(&self) -> String {
        self.parsed()
            .map(|url| format!("{}://{}", url.scheme(), &url[url::Position::BeforeHost..url::Position::AfterPort]))
            .unwrap_or_default()
    }

    async fn options(&self) -> Result<ConnectOptions> {
        let url = self.parsed()?;
        let mut options = ConnectOptions::new();
        let decoded = |text: &str| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();
        options = match (url.username(), url.password()) {
            ("", _) => options,
            (token, None) => options.token(decoded(token)),
            (user, Some(password)) => options.user_and_password(decoded(user), decoded(password)),
        };
        if let Some(file) = &self.credentials_file {
            options =
                options.credentials_file(file).await.map_err(|error| crate::base::folder::file_error(file, &error))?;
        }
        Ok(self
            .ca_file
            .iter()
            .fold(options, |options, file| options.add_root_certificates(file.clone()).require_tls(true)))
    }
}

/// Connects again after every loss, for as long as it runs.
pub async fn keep_connected(ship: Ship, settings: Settings) {
    loop {
        let problem = session(&ship, &settings)
            .await
            .err()
            .map_or_else(|| "The connection was lost.".into(), |error| error.message);
        Mesh::of(&ship).set_broker(&ship, Err(problem));
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
}

async fn session(ship: &Ship, settings: &Settings) -> Result<()> {
    let failed = |error: &dyn std::fmt::Display| {
        Error::unavailable("broker", format!("{} cannot be used: {error}.", settings.shown()))
    };
    // The broker may come back without its stream, so a lost connection is set up from the start.
    let (lost, mut loss) = watch::channel(());
    let options = settings
        .options()
        .await?
        .name("quarterdeck")
        .connection_timeout(PATIENCE)
        .ping_interval(PATIENCE)
        .event_callback(move |event| {
            if matches!(event, Event::Disconnected) {
                lost.send_replace(());
            }
            std::future::ready(())
        });
    let client = options.connect(settings.shown()).await.map_err(|error| failed(&error))?;
    let mut subjects = vec![subject(LIVE, ship.did())];
    let kept = mailbox(&client, ship.did()).await;
    let keeps_mail = kept.is_some();
    subjects.extend((!keeps_mail).then(|| subject(MAIL, ship.did())));
    let mut sources: Vec<_> = kept.into_iter().collect();
    for subject in subjects {
        sources.push(
            client
                .subscribe(subject)
                .await
                .map_err(|error| failed(&error))?
                .map(|message| Some((message.payload, None)))
                .boxed(),
        );
    }
    client.flush().await.map_err(|error| failed(&error))?;
    let broker = Arc::new(Broker { client, keeps_mail });
    Mesh::of(ship).set_broker(ship, Ok(broker.clone()));
    let others = ship.features.all::<OtherProtocol>().map(|other| (other.on_broker)(ship, &broker.client));
    tokio::select! {
        outcome = take_all(ship, &broker, futures_util::stream::select_all(sources).boxed()) => outcome,
        _ = futures_util::future::join_all(others) => Ok(()),
        () = until_mail_is_kept(&broker.client, ship.did()), if !keeps_mail => Ok(()),
        _ = loss.changed() => Ok(()),
    }
}

/// JetStream may only have been starting when it could not be used.
async fn until_mail_is_kept(client: &Client, did: &ShipDid) {
    let mut pause = Duration::from_secs(1);
    loop {
        tokio::time::sleep(pause).await;
        if mailbox(client, did).await.is_some() {
            return;
        }
        pause = OFFERED_AGAIN.min(pause * 2);
    }
}

/// A message, with the means to tell JetStream that it is stored here. `None` ends the session.
type Arrivals = BoxStream<'static, Option<(Bytes, Option<Acker>)>>;

/// This ship's mail in the fleet's stream, if the broker has JetStream.
async fn mailbox(client: &Client, did: &ShipDid) -> Option<Arrivals> {
    if !client.server_info().jetstream {
        return None;
    }
    let config = stream::Config {
        name: STREAM.into(),
        subjects: vec![format!("{MAIL}.*")],
        retention: stream::RetentionPolicy::WorkQueue,
        max_age: limits::WORK_LIFETIME,
        ..Default::default()
    };
    let name = subject("ship", did).replace('.', "-");
    let own = pull::Config {
        durable_name: Some(name.clone()),
        filter_subject: subject(MAIL, did),
        ack_wait: OFFERED_AGAIN,
        ..Default::default()
    };
    let opened = async {
        let stream = jetstream::new(client.clone()).get_or_create_stream(config).await?;
        // The last consumer may have handed out mail that we never took. It would offer that again only after
        // later mail, and a new one starts from the oldest.
        stream.delete_consumer(&name).await.ok();
        let consumer = stream.create_consumer(own).await?;
        Ok::<_, async_nats::Error>(consumer.stream().max_messages_per_batch(MESSAGES_AT_ONCE).messages().await?)
    };
    let messages = opened
        .await
        .inspect_err(|error| tracing::warn!(%error, "JetStream cannot be used, so the broker keeps no mail"))
        .ok()?;
    Some(messages.map(|message| message.ok().map(|message| (message.payload.clone(), Some(message.split().1)))).boxed())
}

async fn take_all(ship: &Ship, broker: &Arc<Broker>, arrivals: Arrivals) -> Result<()> {
    let mut arrivals = arrivals.ready_chunks(MESSAGES_AT_ONCE);
    let mut joiner = Joiner::default();
    let mut unacknowledged = Vec::new();
    while let Some(messages) =
        arrivals.next().await.and_then(|messages| messages.into_iter().collect::<Option<Vec<_>>>())
    {
        let frames =
            messages.iter().filter_map(|(bytes, _)| from_batch(joiner.take(bytes.clone())?).ok()).flatten().collect();
        unacknowledged.extend(
            messages.into_iter().filter_map(|(bytes, kept)| Some((pieces::batch_id(&bytes).map(String::from), kept?))),
        );
        // The broker must keep the parts of a batch until all of it is stored here.
        let settled = unacknowledged.extract_if(.., |(id, _)| id.as_ref().is_none_or(|id| !joiner.awaits(id)));
        let kept = settled.map(|(_, kept)| kept).collect();
        // A task of its own, so that stopping never falls between a commit and its acknowledgement.
        ship.tasks.spawn(take(ship.clone(), broker.clone(), frames, kept)).await??;
    }
    Ok(())
}

async fn take(ship: Ship, broker: Arc<Broker>, frames: Vec<Bytes>, kept: Vec<Acker>) -> Result<()> {
    // Answering as we go keeps a sender with a backlog from thinking it lost.
    for frames in frames.chunks(limits::BATCH_ENVELOPES) {
        for (did, frame) in receive(&ship, frames.into(), Via::Nats).await?.replies {
            broker.publish(MAIL, &did, &[frame]).await.ok();
        }
    }
    let acknowledged = async {
        for message in kept {
            message.ack().await.ok();
        }
        broker.client.flush().await.ok();
    };
    tokio::time::timeout(PATIENCE, acknowledged).await.ok();
    Ok(())
}

/// Leaves with the broker what it does not hold yet, since the peer may only come up once we are gone.
pub async fn leave_mail(ship: &Ship, broker: &Broker) -> Result<()> {
    for did in ship.read(|_, db| db.all::<ShipDid>("SELECT did FROM peers WHERE broker", ())).await? {
        let link = Links::of(ship).to(&did);
        link.part();
        while let Some(frames) = Some(send::due_for(ship, &did).await?.frames).filter(|frames| !frames.is_empty()) {
            if broker.publish(MAIL, &did, &frames).await.is_err() {
                return Ok(());
            }
        }
        // The peer reads this mail before any from our next start, which must link our log to where this ends.
        if let Some(size) = link.believed() {
            ship.write(move |_, tx| continuity::note_held_size(tx, &did, Some(size))).await?;
        }
    }
    Ok(())
}

impl Broker {
    async fn publish(&self, prefix: &str, did: &ShipDid, frames: &[String]) -> Result<(), Down> {
        let sent = async {
            for message in to_pieces(frames) {
                if self.keeps_mail && prefix == MAIL {
                    // The broker answers once it has stored the message.
                    self.client
                        .request(subject(prefix, did), message)
                        .await
                        .ok()
                        .filter(|stored| !stored.payload.starts_with(b"{\"error\""))?;
                } else {
                    self.client.publish(subject(prefix, did), message).await.ok()?;
                }
            }
            self.client.flush().await.ok()
        };
        tokio::time::timeout(PATIENCE + transfer_time(frames.iter().map(String::len).sum()), sent)
            .await
            .ok()
            .flatten()
            .ok_or(Down)
    }
}

pub struct BrokerLine {
    ship: Ship,
    route: Route,
    broker: Arc<Broker>,
}

impl BrokerLine {
    pub fn new(ship: &Ship, route: &Route) -> Option<Self> {
        Some(Self {
            ship: ship.clone(),
            route: route.clone(),
            broker: Mesh::of(ship).broker().ok().filter(|_| route.theirs.broker)?,
        })
    }
}

#[async_trait]
impl Transport for BrokerLine {
    fn via(&self) -> Via {
        Via::Nats
    }

    fn is_open(&self) -> bool {
        self.broker.client.connection_state() == async_nats::connection::State::Connected
    }

    fn keeps_mail(&self) -> bool {
        self.broker.keeps_mail
    }

    async fn carry(&self, frames: Vec<String>) -> Result<(), Down> {
        self.broker.publish(MAIL, &self.route.did, &frames).await
    }

    async fn keep_up(&self) {
        let greet = async |hello| self.broker.publish(LIVE, &self.route.did, &[hello]).await;
        keep_greeting(&self.ship, &self.route, Via::Nats, greet).await;
    }
}
