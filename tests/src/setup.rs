//! An admin's folder before the server starts: config, files and environment.

use crate::{Model, TestBridge, Trait, director::Director, opencode, processes};
use rustix::process::Signal;
use serde_json::{Value, json};
use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    fs,
    net::SocketAddr,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};
use tempfile::TempDir;
use tokio::net::TcpSocket;

/// `target/debug`, found from the test binary in its `deps`.
pub(crate) fn build_dir() -> PathBuf {
    std::env::current_exe().unwrap().ancestors().nth(2).unwrap().into()
}

/// A binary of this workspace, such as `chat-bridge`.
pub fn binary(name: &str) -> PathBuf {
    let path = build_dir().join(name);
    assert!(path.exists(), "{} is missing: tests/run builds it", path.display());
    path
}

/// Holds a free loopback port without listening. A server can still bind it by number, but it is given to nobody else.
pub fn reserve_port() -> TcpSocket {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_reuseaddr(true).unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    socket
}

pub struct Setup {
    /// Directs the scripted agent, if that is the one in use.
    pub agent: Director,
    /// Answers OpenCode, if that is the one in use.
    pub model: Model,
    pub address: SocketAddr,
    pub(crate) uses_opencode: bool,
    pub(crate) program: PathBuf,
    pub(crate) arguments: Vec<String>,
    env: BTreeMap<String, OsString>,
    scratch: TempDir,
    _port: TcpSocket,
}

impl Setup {
    /// An empty folder, an empty home and no config.
    pub fn bare() -> Self {
        let (scratch, port) = (TempDir::with_prefix("chat-bridge-").unwrap(), reserve_port());
        let (root, address) = (scratch.path().to_owned(), port.local_addr().unwrap());
        for folder in ["admin", "home", "tmp"] {
            fs::create_dir(root.join(folder)).unwrap();
        }
        let (agent, model, env) = (Director::start(), Model::start(), BTreeMap::new());
        let (program, arguments) = (binary("chat-bridge"), Vec::new());
        Self { agent, model, address, uses_opencode: false, program, arguments, env, scratch, _port: port }
            .env("PATH", "/usr/bin:/bin")
            .env("HOME", root.join("home"))
            .env("TMPDIR", root.join("tmp"))
            .env("WEB_PORT", address.port().to_string())
            .env(processes::MARK, root)
    }

    /// The scripted agent, able to resume and delete sessions.
    pub fn scripted() -> Self {
        Self::scripted_with(&[Trait::Resume, Trait::Delete])
    }

    pub fn scripted_with(traits: &[Trait]) -> Self {
        let setup = Self::bare();
        let args: Vec<_> = [json!(setup.agent.address)].into_iter().chain(traits.iter().map(|it| json!(it))).collect();
        // Many scripts never end, and a shutdown would wait for them.
        let setup = setup.config(json!({"timeouts": {"shutdownSeconds": 0.01}}));
        // The server takes an unknown agent to have a shell, which anonymous visitors get only by choice.
        setup.config(json!({"acp": {"command": binary("scripted-agent"), "args": args}, "identity": {"proxy": "none"}}))
    }

    /// Real OpenCode on the scripted model, with `settings` merged into its `opencode.json`.
    pub fn opencode(settings: Value) -> Self {
        let setup = Self::opencode_installed();
        setup.merge("opencode.json", opencode::config(&setup.model));
        setup.merge("opencode.json", settings);
        setup
    }

    /// Real OpenCode can be found, and nothing is configured.
    pub fn opencode_installed() -> Self {
        let mut setup = Self::bare().env("OPENCODE_PATH", opencode::path());
        setup.uses_opencode = true;
        opencode::OFFLINE.into_iter().fold(setup, |setup, (name, value)| setup.env(name, value))
    }

    /// Merges `settings` into `chat-bridge.json`.
    pub fn config(self, settings: Value) -> Self {
        self.merge("chat-bridge.json", settings);
        self
    }

    pub fn file(self, path: impl AsRef<Path>, content: &str) -> Self {
        self.write(path, content);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.env.insert(name.into(), value.as_ref().into());
        self
    }

    pub fn without_env(mut self, name: &str) -> Self {
        self.env.remove(name);
        self
    }

    /// Runs this as the server, in place of the workspace's binary.
    pub fn program(mut self, path: PathBuf) -> Self {
        self.program = path;
        self
    }

    pub fn arg(mut self, argument: &str) -> Self {
        self.arguments.push(argument.into());
        self
    }

    /// Starts the server and waits until its agent has started or failed to.
    pub async fn start(self) -> TestBridge {
        let mut bridge = TestBridge::new(self).await;
        bridge.start().await;
        bridge
    }

    /// Expects the server to exit with an error, and returns all that it printed.
    pub async fn refuses_to_start(self) -> String {
        TestBridge::new(self).await.refuses_to_start().await
    }

    /// Holds the admin's folder, the home and the logs.
    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    /// A relative path starts in the admin's folder, where the server runs.
    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.scratch().join("admin").join(path)
    }

    pub fn home(&self) -> PathBuf {
        self.scratch().join("home")
    }

    pub fn write(&self, path: impl AsRef<Path>, content: &str) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Merges `settings` into a JSON file, key by key.
    pub fn merge(&self, path: &str, settings: Value) {
        let mut held = fs::read(self.path(path)).map_or(Value::Null, |bytes| serde_json::from_slice(&bytes).unwrap());
        merge(&mut held, settings);
        self.write(path, &format!("{held:#}"));
    }

    /// Runs `program` as the server is run: in the admin's folder, with nothing but this environment.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path("")).env_clear().envs(&self.env).stdin(Stdio::null());
        command
    }

    /// Runs a subcommand to its end, while the scripted agent and model go on. Gives its success, stdout and stderr.
    pub async fn run(&self, arguments: &[&str]) -> (bool, String) {
        let mut command = self.command(binary("chat-bridge"));
        command.args(arguments);
        let output = tokio::task::spawn_blocking(move || command.output()).await.unwrap().unwrap();
        (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    }

    /// Whatever was started from this setup and still runs.
    pub fn processes(&self) -> Vec<processes::Running> {
        processes::marked(self.scratch())
    }
}

impl Drop for Setup {
    fn drop(&mut self) {
        // A process may start another just before it is killed, so look again until none is left.
        while let running @ [_, ..] = self.processes().as_slice() {
            running.iter().for_each(|process| processes::signal(process.pid, Signal::KILL));
        }
    }
}

fn merge(held: &mut Value, settings: Value) {
    match (held, settings) {
        (Value::Object(held), Value::Object(settings)) => {
            settings.into_iter().for_each(|(key, value)| merge(held.entry(key).or_insert(Value::Null), value));
        }
        (held, settings) => *held = settings,
    }
}
