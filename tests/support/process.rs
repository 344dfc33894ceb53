//! The real `qdctl`: single commands, and `serve` as a process of its own.

use std::{
    ffi::OsStr,
    fs,
    ops::Deref,
    path::{Path, PathBuf},
    process::{ExitStatus, Stdio},
    time::Duration,
};

use quarterdeck_node::{client::Client, folder};
use serde_json::Value;
use tempfile::TempDir;
use tokio::process::{Child, Command};

use super::{Api, Database, text, until};

const QDCTL: &str = env!("CARGO_BIN_EXE_qdctl");
pub const PASSPHRASE: &str = "a passphrase for tests";

pub struct Qdctl(pub Command);

/// A command line as a shell would split it, in an environment that names no ship of the developer's.
pub fn qdctl(line: &str) -> Qdctl {
    isolated(QDCTL, &shlex::split(line).unwrap())
}

/// The same from a shell that first runs `setup`, such as a `ulimit`.
pub fn qdctl_after(setup: &str, line: &str) -> Qdctl {
    isolated("/bin/sh", &["-c", &format!("{setup}; exec \"$0\" {line}"), QDCTL])
}

fn isolated(program: &str, arguments: &[impl AsRef<OsStr>]) -> Qdctl {
    let mut command = Command::new(program);
    command.args(arguments).env_clear().env("QUARTERDECK_PASSPHRASE", PASSPHRASE);
    let nowhere = Path::new(env!("CARGO_TARGET_TMPDIR")).join("no-home");
    command.env("HOME", &nowhere).env("DBUS_SESSION_BUS_ADDRESS", format!("unix:path={}", nowhere.display()));
    command.stdin(Stdio::null()).kill_on_drop(true);
    Qdctl(command)
}

impl Qdctl {
    pub fn home(self, home: &Path) -> Self {
        self.env("QUARTERDECK_HOME", home)
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.0.env(name, value);
        self
    }

    /// The folder that relative file names are in.
    pub fn within(mut self, folder: &Path) -> Self {
        self.0.current_dir(folder);
        self
    }

    /// Runs to the end, asserts the exit status, and returns standard output and standard error.
    pub async fn exits(mut self, status: i32) -> (String, String) {
        let output = self.0.output().await.unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(status), "{:?}\n{out}\n{err}", self.0.as_std().get_args());
        (out, err)
    }

    pub async fn prints(self) -> String {
        self.exits(0).await.0.trim_end().to_owned()
    }

    pub async fn json(mut self) -> Value {
        self.0.arg("--json");
        serde_json::from_str(&self.prints().await).unwrap()
    }

    /// Sends SIGKILL as soon as the condition holds. Tells whether the command was still running then.
    pub async fn killed_when(mut self, mut condition: impl FnMut() -> bool) -> bool {
        let mut child = self.0.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        while child.try_wait().unwrap().is_none() {
            if condition() {
                child.start_kill().unwrap();
                break;
            }
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        child.wait().await.unwrap().code().is_none()
    }

    /// Asserts exit status 1 and a message that mentions `cause`.
    pub async fn fails(self, cause: &str) {
        let (_, message) = self.exits(1).await;
        assert!(message.contains(cause), "no '{cause}' in: {message}");
    }
}

/// A ship commissioned and served by `qdctl`, with a passphrase key file.
pub struct Server {
    /// Holds the ship's folder, `ship`, and its kit, `kit.txt`.
    pub folder: TempDir,
    /// What the ship wrote to `node.json`.
    pub node: Value,
    running: Option<(Child, Api)>,
}

impl Server {
    pub async fn commission(name: &str) -> Self {
        let server = Self { folder: TempDir::new().unwrap(), node: Value::Null, running: None };
        server.qdctl(&format!("commission --name {name} --kit kit.txt --keystore file")).prints().await;
        server
    }

    pub async fn start(name: &str) -> Self {
        let mut server = Self::commission(name).await;
        server.serve("--api 127.0.0.1:0 --listen 127.0.0.1:0").await;
        server
    }

    pub fn home(&self) -> PathBuf {
        self.folder.path().join("ship")
    }

    pub fn stored(&self) -> Database {
        Database::with_key_file(&self.home())
    }

    pub fn qdctl(&self, line: &str) -> Qdctl {
        qdctl(line).home(&self.home()).within(self.folder.path())
    }

    pub async fn serve(&mut self, flags: &str) {
        self.serve_after(":", flags).await;
    }

    /// Serves from a shell that first runs `setup`, such as a `ulimit`.
    pub async fn serve_after(&mut self, setup: &str, flags: &str) {
        let log = self.folder.path().join("serve.out");
        let out = fs::File::create(&log).unwrap();
        let mut command = qdctl_after(setup, &format!("serve {flags}")).home(&self.home()).0;
        let mut child = command.stdout(out.try_clone().unwrap()).stderr(out).spawn().unwrap();
        let ready = async || {
            assert!(child.try_wait().unwrap().is_none(), "serve ended: {}", fs::read_to_string(&log).unwrap());
            // A killed predecessor's `node.json` may still be there.
            folder::running(&self.home()).filter(|running| Some(running.pid) == child.id())?;
            Client::running(&self.home())
        };
        let client = until("the ship to serve", ready).await;
        self.node = serde_json::from_slice(&fs::read(self.home().join("node.json")).unwrap()).unwrap();
        self.running = Some((child, Api(client)));
    }

    pub fn pid(&self) -> u32 {
        self.node["pid"].as_u64().unwrap() as u32
    }

    pub fn with_token(&self, token: &str) -> Api {
        Api(Client::http(&text(&self.node["api_url"]), token).unwrap())
    }

    /// Sends SIGTERM, as a service manager does.
    pub async fn terminate(&mut self) -> ExitStatus {
        assert!(
            Command::new("sh").args(["-c", &format!("kill -TERM {}", self.pid())]).status().await.unwrap().success()
        );
        self.ends().await
    }

    /// Waits for it to end by itself.
    pub async fn ends(&mut self) -> ExitStatus {
        self.running.take().unwrap().0.wait().await.unwrap()
    }

    /// Sends SIGKILL.
    pub async fn kill(&mut self) {
        self.running.take().unwrap().0.kill().await.unwrap();
    }
}

impl Deref for Server {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.running.as_ref().expect("the ship is running").1
    }
}
