//! A server under measurement, ours or the peer, reached only by what both understand.

use chat_bridge_tests::{Setup, binary, bridge::request, processes::Running, visitor, wait::found};
use futures_util::{SinkExt, StreamExt};
use reqwest::Method;
use serde_json::json;
use std::{
    fs,
    process::{Child, Stdio},
    time::Duration,
};

/// The peer refuses a message that comes within 2 s of the last.
pub const PAUSE: Duration = Duration::from_millis(2100);
/// Ends each scripted answer.
pub const END: &str = "FINISHED";

pub struct Contender {
    command: Vec<String>,
    pub is_ours: bool,
}

impl Contender {
    pub fn ours() -> Self {
        let release = binary("chat-bridge").parent().unwrap().with_file_name("release").join("chat-bridge");
        Self { command: vec![release.to_string_lossy().into()], is_ours: true }
    }

    pub fn peer(command: &str) -> Self {
        Self { command: command.split_whitespace().map(String::from).collect(), is_ours: false }
    }

    pub fn program(&self) -> &str {
        &self.command[0]
    }

    /// The limits are raised so that no turn waits: the peer has none.
    pub async fn start(&self, setup: Setup) -> Server {
        let limits = json!({"turnsAtOnce": 1000, "agentProcesses": 1000, "messagesPerMinute": 100_000});
        let setup = setup.config(json!({"limits": limits})).env("WEB_HOST", "127.0.0.1");
        let mut command = setup.command(self.program());
        let process = command.args(&self.command[1..]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let health = async || request(Method::GET, setup.address, "/health").send().await.ok()?.error_for_status().ok();
        found("the server to start", health).await;
        Server { setup, process }
    }
}

pub struct Server {
    pub setup: Setup,
    pub process: Child,
}

impl Server {
    pub async fn client(&self) -> Client {
        self.client_with(&[]).await
    }

    pub async fn client_with(&self, headers: &[(&'static str, &str)]) -> Client {
        Client(visitor::connect(self.setup.address, headers).await.unwrap())
    }

    pub fn cpu(&self) -> f64 {
        cpu(self.process.id())
    }

    pub fn megabytes(&self) -> f64 {
        megabytes(self.process.id())
    }

    pub fn all_megabytes(&self) -> f64 {
        self.setup.processes().iter().map(|Running { pid, .. }| megabytes(*pid)).sum()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

/// It reads frames as plain text, so it fits any layout.
pub struct Client(visitor::Socket);

impl Client {
    /// Shows `hear` each frame, up to the one that holds `end`.
    pub async fn ask(&mut self, text: &str, end: &str, mut hear: impl FnMut(&str)) {
        self.0.send(json!({"type": "message", "text": text}).to_string().into()).await.unwrap();
        loop {
            let frame = tokio::time::timeout(Duration::from_secs(300), self.0.next()).await.expect("an answer");
            let frame = frame.expect("an open socket").unwrap();
            let frame = frame.to_text().unwrap_or_default();
            hear(frame);
            if frame.contains(end) {
                return;
            }
        }
    }
}

/// The fields of `/proc/PID/stat` from the third on.
fn stat(pid: u32) -> Vec<u64> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    stat.rsplit(") ").next().unwrap_or_default().split(' ').map(|field| field.parse().unwrap_or(0)).collect()
}

/// Milliseconds.
fn cpu(pid: u32) -> f64 {
    stat(pid).get(11..13).map_or(0.0, |ticks| (ticks[0] + ticks[1]) as f64 * 10.0)
}

/// Of all processes in a group, such as a browser's.
pub fn group_cpu(group: u32) -> f64 {
    let pids = fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    pids.filter(|pid| stat(*pid).get(2) == Some(&group.into())).map(cpu).sum()
}

/// The proportional set size, in which pages that processes share count once.
fn megabytes(pid: u32) -> f64 {
    let summary = fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).unwrap_or_default();
    let size = summary.lines().find_map(|line| line.strip_prefix("Pss:")?.trim().trim_end_matches(" kB").parse().ok());
    size.unwrap_or(0.0) / 1024.0
}
