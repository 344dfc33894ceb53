//! A real `nats-server` on loopback.

use std::{fs, process::Stdio};

use serde_json::Value;
use tempfile::TempDir;
use tokio::process::{Child, Command};

use super::until;

pub struct Broker {
    folder: TempDir,
    flags: Vec<String>,
    port: Option<u16>,
    child: Option<Child>,
}

impl Broker {
    pub async fn start(flags: &str) -> Self {
        let mut broker =
            Self { folder: TempDir::new().unwrap(), flags: shlex::split(flags).unwrap(), port: None, child: None };
        broker.resume().await;
        broker
    }

    /// Starts it on the port and the storage that it had before.
    pub async fn resume(&mut self) {
        // Debian keeps it in /usr/sbin, which a plain user's PATH lacks.
        let mut command = Command::new("nats-server");
        command.env("PATH", format!("{}:/usr/sbin", std::env::var("PATH").unwrap()));
        let (folder, port) = (self.folder.path(), self.port.map_or("-1".into(), |port| port.to_string()));
        command
            .args(["-a", "127.0.0.1", "-p", &port])
            .arg("-sd")
            .arg(folder)
            .arg("--ports_file_dir")
            .arg(folder)
            .args(&self.flags);
        let child = command
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .kill_on_drop(true)
            .spawn()
            .expect("nats-server is installed");
        let file = folder.join(format!("nats-server_{}.ports", child.id().unwrap()));
        let listening = async || {
            let ports: Value = serde_json::from_slice(&fs::read(&file).ok()?).ok()?;
            ports["nats"][0].as_str()?.rsplit(':').next()?.parse().ok()
        };
        (self.port, self.child) = (Some(until("the broker to listen", listening).await), Some(child));
    }

    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port.unwrap())
    }

    pub fn folder(&self) -> &std::path::Path {
        self.folder.path()
    }

    /// Puts a message into a ship's mail, and waits until the broker has stored it.
    pub async fn post(&self, did: &str, message: impl AsRef<[u8]>) {
        let subject = format!("quarterdeck.mail.{}", did.rsplit(':').next().unwrap());
        let client = async_nats::connect(self.address()).await.unwrap();
        client.request(subject, message.as_ref().to_vec().into()).await.unwrap();
    }

    /// How many messages the broker holds for a ship that the ship has not acknowledged.
    pub async fn in_flight_to(&self, did: &str) -> u64 {
        let client = async_nats::connect(self.address()).await.unwrap();
        let stream = async_nats::jetstream::new(client).get_stream("QUARTERDECK").await.unwrap();
        let mail = stream.consumer_info(format!("ship-{}", did.rsplit(':').next().unwrap())).await.unwrap();
        mail.num_pending + mail.num_ack_pending as u64
    }

    pub async fn kill(&mut self) {
        self.child.take().unwrap().kill().await.unwrap();
    }
}
