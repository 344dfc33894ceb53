//! A TCP relay on loopback that records every byte in both directions.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicUsize, Ordering},
};

use tokio::{
    io::{self, AsyncReadExt, AsyncWriteExt},
    net::{
        TcpListener, TcpStream,
        tcp::{OwnedReadHalf, OwnedWriteHalf},
    },
};

/// One buffer for each direction of each connection, so that a text split over two reads is still found.
type Recording = Arc<Mutex<Vec<Vec<u8>>>>;

pub struct Proxy {
    pub url: String,
    recording: Recording,
    /// Odd while stalled. A connection passes bytes only in the even period in which it was made.
    period: Arc<AtomicUsize>,
}

impl Proxy {
    pub async fn to(url: &str) -> Self {
        let (scheme, target) = url.trim_end_matches('/').split_once("://").unwrap();
        let target = target.to_owned();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let proxy = Self {
            url: format!("{scheme}://{}", listener.local_addr().unwrap()),
            recording: Recording::default(),
            period: Arc::default(),
        };
        let (recording, period) = (proxy.recording.clone(), proxy.period.clone());
        tokio::spawn(async move {
            while let Ok((near, _)) = listener.accept().await {
                let Ok(far) = TcpStream::connect(&target).await else { continue };
                let (near, far) = (near.into_split(), far.into_split());
                tokio::spawn(relay(near.0, far.1, recording.clone(), period.clone()));
                tokio::spawn(relay(far.0, near.1, recording.clone(), period.clone()));
            }
        });
        proxy
    }

    /// An address that takes connections and never answers.
    pub async fn dead_end() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(async move {
            let _held = listener;
            std::future::pending::<()>().await;
        });
        Self { url, recording: Recording::default(), period: Arc::default() }
    }

    /// Swallows all bytes from now on and closes nothing, as a sleeping machine does.
    pub fn stall(&self) {
        self.period.fetch_or(1, Ordering::Relaxed);
    }

    /// Lets new connections through. The stalled ones stay dead.
    pub fn resume(&self) {
        self.period.fetch_add(1, Ordering::Relaxed);
    }

    pub fn saw(&self, wanted: impl AsRef<[u8]>) -> bool {
        self.recording.lock().unwrap().iter().any(|stream| super::contains(stream, &wanted))
    }
}

async fn relay(
    mut from: OwnedReadHalf,
    mut to: OwnedWriteHalf,
    recording: Recording,
    period: Arc<AtomicUsize>,
) -> io::Result<()> {
    let made_in = period.load(Ordering::Relaxed);
    let stream = {
        let mut streams = recording.lock().unwrap();
        streams.push(Vec::new());
        streams.len() - 1
    };
    let mut buffer = vec![0; 64 * 1024];
    while let count @ 1.. = from.read(&mut buffer).await? {
        recording.lock().unwrap()[stream].extend_from_slice(&buffer[..count]);
        if made_in.is_multiple_of(2) && made_in == period.load(Ordering::Relaxed) {
            to.write_all(&buffer[..count]).await?;
        }
    }
    Ok(())
}
