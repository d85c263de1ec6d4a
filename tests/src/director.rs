//! The test's end of the scripted agent: it hands out scripts, opens gates and sees what the agent is sent.
//!
//! The two talk over loopback TCP, because a sandboxed agent shares no files with the test.

use crate::{
    Script,
    wait::{Gates, found},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::{
    collections::{BTreeMap, HashMap},
    io,
    net::SocketAddr,
    sync::{Arc, Mutex},
};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
};
use tokio_util::task::AbortOnDropHandle;

/// From the agent. Each takes a connection of its own, and the agent goes on once it is answered.
#[derive(Serialize, Deserialize)]
pub enum Call {
    Started(Process),
    Heard { pid: u32, message: Value },
    ScriptFor(String),
    Pass(String),
}

impl Call {
    pub async fn send(&self, director: SocketAddr) -> io::Result<Option<Script>> {
        let mut stream = TcpStream::connect(director).await?;
        stream.write_all(&serde_json::to_vec(self)?).await?;
        stream.shutdown().await?;
        let mut reply = Vec::new();
        stream.read_to_end(&mut reply).await?;
        Ok(serde_json::from_slice(&reply)?)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Process {
    pub pid: u32,
    pub env: BTreeMap<String, String>,
}

/// A prompt as the agent received it.
#[derive(Clone, Debug)]
pub struct Prompt {
    pub pid: u32,
    pub session: String,
    pub blocks: Vec<String>,
}

impl Prompt {
    pub fn new(pid: u32, params: &Value) -> Self {
        let blocks = params["prompt"].as_array().into_iter().flatten();
        let blocks = blocks.filter_map(|block| block["text"].as_str()).map(String::from).collect();
        Self { pid, session: params["sessionId"].as_str().unwrap_or_default().into(), blocks }
    }

    /// The person's message. Context that the bridge adds comes in earlier blocks.
    pub fn message(&self) -> &str {
        self.blocks.last().map_or("", String::as_str)
    }
}

#[derive(Default)]
struct Notes {
    scripts: HashMap<String, Script>,
    processes: Vec<Process>,
    heard: Vec<(u32, Value)>,
}

pub struct Director {
    pub address: SocketAddr,
    notes: Arc<Mutex<Notes>>,
    gates: Gates,
    _task: AbortOnDropHandle<()>,
}

impl Director {
    pub fn start() -> Self {
        let listener = crate::setup::reserve_port().listen(128).unwrap();
        let (address, notes, gates) = (listener.local_addr().unwrap(), Arc::default(), Gates::default());
        let task = tokio::spawn(accept(listener, Arc::clone(&notes), gates.clone()));
        Self { address, notes, gates, _task: AbortOnDropHandle::new(task) }
    }

    /// Plays `script` whenever the person's message is `message`.
    pub fn on(&self, message: &str, script: Script) {
        self.notes.lock().unwrap().scripts.insert(message.into(), script);
    }

    pub fn release(&self, gate: &str) {
        self.gates.release(gate);
    }

    /// Every agent process that was ever started, oldest first.
    pub fn processes(&self) -> Vec<Process> {
        self.notes.lock().unwrap().processes.clone()
    }

    /// Every message that any agent process has read.
    pub fn heard(&self) -> Vec<Value> {
        self.notes.lock().unwrap().heard.iter().map(|(_, message)| message.clone()).collect()
    }

    /// The parameters of each call of `method`.
    pub fn calls(&self, method: &str) -> Vec<Value> {
        self.heard().into_iter().filter(|call| call["method"] == method).map(|call| call["params"].clone()).collect()
    }

    /// The client's replies to the agent's own requests.
    pub fn replies(&self) -> Vec<Value> {
        self.heard().into_iter().filter(|message| message.get("method").is_none()).collect()
    }

    pub fn prompts(&self) -> Vec<Prompt> {
        let notes = self.notes.lock().unwrap();
        let prompts = notes.heard.iter().filter(|(_, call)| call["method"] == "session/prompt");
        prompts.map(|(pid, call)| Prompt::new(*pid, &call["params"])).collect()
    }

    /// The person's message in each prompt.
    pub fn messages(&self) -> Vec<String> {
        self.prompts().iter().map(|prompt| prompt.message().into()).collect()
    }

    /// Waits for a prompt with this message, and returns the latest.
    pub async fn prompt(&self, message: &str) -> Prompt {
        let latest = async || self.prompts().into_iter().rfind(|prompt| prompt.message() == message);
        found(&format!("the agent to be asked {message:?}"), latest).await
    }
}

async fn accept(listener: TcpListener, notes: Arc<Mutex<Notes>>, gates: Gates) {
    while let Ok((stream, _)) = listener.accept().await {
        tokio::spawn(answer(stream, notes.clone(), gates.clone()));
    }
}

/// Fails when the agent is killed in the middle of a call, which tests do on purpose.
async fn answer(mut stream: TcpStream, notes: Arc<Mutex<Notes>>, gates: Gates) -> io::Result<()> {
    let mut call = Vec::new();
    stream.read_to_end(&mut call).await?;
    let mut script = None;
    match serde_json::from_slice(&call)? {
        Call::Started(process) => notes.lock().unwrap().processes.push(process),
        Call::Heard { pid, message } => notes.lock().unwrap().heard.push((pid, message)),
        Call::ScriptFor(message) => script = notes.lock().unwrap().scripts.get(&message).cloned(),
        Call::Pass(gate) => gates.pass(&gate).await,
    }
    stream.write_all(&serde_json::to_vec(&script)?).await
}
