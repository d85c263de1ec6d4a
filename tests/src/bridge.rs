//! The real `chat-bridge` binary, running in a scratch folder.

use crate::{
    Setup, Visitor, binary, eventually, opencode,
    processes::signal,
    wait::{DEADLINE, found},
};
use chat_bridge_protocol::Format;
use reqwest::{Method, RequestBuilder};
use rustix::process::Signal;
use serde_json::Value;
use std::{
    fs::{self, File},
    net::SocketAddr,
    ops::Deref,
    path::PathBuf,
    process::{Child, ExitStatus},
};
use tokio::sync::SemaphorePermit;

const BANNER: &str = "Chat Bridge is running at ";

/// A request that follows no proxy setting and keeps no connection.
pub fn request(method: Method, address: SocketAddr, path: &str) -> RequestBuilder {
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).timeout(DEADLINE).build().unwrap();
    client.request(method, format!("http://{address}{path}"))
}

/// Dropping it ends every process that it started, and prints the log if the test is failing.
pub struct TestBridge {
    setup: Setup,
    server: Option<Child>,
    _seat: Option<SemaphorePermit<'static>>,
}

impl Deref for TestBridge {
    type Target = Setup;

    fn deref(&self) -> &Setup {
        &self.setup
    }
}

impl TestBridge {
    /// A running server with the scripted agent and default settings.
    pub async fn scripted() -> Self {
        Setup::scripted().start().await
    }

    /// Not yet started.
    pub async fn new(setup: Setup) -> Self {
        let seat = if setup.uses_opencode { Some(opencode::seat().await) } else { None };
        Self { setup, server: None, _seat: seat }
    }

    /// Starts the server, always on the same port, and waits until its agent has started or failed to.
    pub async fn start(&mut self) {
        self.listen().await;
        found("the agent to start", async || (self.health().await.1["status"] != "starting").then_some(())).await;
    }

    /// Starts the server and waits only until it listens.
    pub async fn listen(&mut self) {
        self.spawn();
        eventually("the server to listen", || {
            assert_eq!(self.exit_status(), None, "the server did not start");
            self.stdout().contains(BANNER)
        })
        .await;
    }

    /// Expects the server to exit with an error, and returns all that it printed.
    pub async fn refuses_to_start(&mut self) -> String {
        self.spawn();
        assert!(!self.exited().await.success());
        self.stdout() + &self.log()
    }

    fn spawn(&mut self) {
        assert!(self.server.is_none(), "the server is running already");
        let stdout = File::create(self.scratch().join("stdout")).unwrap();
        let log = File::options().create(true).append(true).open(self.scratch().join("log")).unwrap();
        let mut command = self.command(&self.program);
        self.server = Some(command.args(&self.arguments).stdout(stdout).stderr(log).spawn().unwrap());
    }

    fn exit_status(&mut self) -> Option<ExitStatus> {
        self.server.as_mut().expect("a running server").try_wait().unwrap()
    }

    pub async fn exited(&mut self) -> ExitStatus {
        let status = found("the server to exit", async || self.exit_status()).await;
        self.server = None;
        status
    }

    /// Signals the server alone, and waits for it to exit.
    pub async fn stop(&mut self, with: Signal) -> ExitStatus {
        signal(self.pid(), with);
        self.exited().await
    }

    pub fn pid(&self) -> u32 {
        self.server.as_ref().expect("a running server").id()
    }

    /// `kill -9`.
    pub async fn kill(&mut self) {
        self.stop(Signal::KILL).await;
    }

    /// `kill -9`, then a new start.
    pub async fn restart(&mut self) {
        self.kill().await;
        self.start().await;
    }

    /// What the latest start printed.
    pub fn stdout(&self) -> String {
        self.read("stdout")
    }

    /// The stderr of every start.
    pub fn log(&self) -> String {
        self.read("log")
    }

    fn read(&self, file: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.scratch().join(file)).unwrap_or_default()).into()
    }

    pub async fn prints(&self, text: &str) {
        eventually(&format!("{text:?} on stdout"), || self.stdout().contains(text)).await;
    }

    pub async fn logs(&self, text: &str) {
        eventually(&format!("{text:?} in the log"), || self.log().contains(text)).await;
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        request(method, self.address, path)
    }

    /// The HTTP status and the body of `/health`.
    pub async fn health(&self) -> (u16, Value) {
        let response = self.request(Method::GET, "/health").send().await.unwrap();
        (response.status().as_u16(), response.json().await.unwrap())
    }

    /// The audit record, as `chat-bridge audit` prints it.
    pub fn audit(&self, arguments: &[&str]) -> Vec<Value> {
        self.export("audit", arguments)
    }

    /// The JSON Lines that a command prints.
    pub fn export(&self, command: &str, arguments: &[&str]) -> Vec<Value> {
        let output = self.command(binary("chat-bridge")).arg(command).args(arguments).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Someone new, reading Markdown.
    pub async fn visitor(&self) -> Visitor {
        Visitor::arrives(self.address, Format::Markdown).await
    }

    /// The folder of the scripted agent's session that was asked `message`.
    pub async fn workspace_of(&self, message: &str) -> PathBuf {
        let memory = format!("{}.jsonl", self.agent.prompt(message).await.session);
        let folders =
            || self.agent.calls("session/new").into_iter().map(|new| PathBuf::from(new["cwd"].as_str().unwrap()));
        found("the session's folder", async || folders().find(|folder| folder.join(&memory).exists())).await
    }

    pub async fn leaves_no_process(&self) {
        eventually("every process to end", || self.processes().is_empty()).await;
    }
}

impl Drop for TestBridge {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("--- stdout\n{}--- log\n{}--- running\n{:?}", self.stdout(), self.log(), self.processes());
        }
        if let Some(mut server) = self.server.take() {
            _ = server.kill();
            _ = server.wait();
        }
    }
}
