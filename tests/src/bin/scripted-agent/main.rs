//! An ACP agent that does as its script says. It writes raw JSON lines, so that it can misbehave.
//!
//! `scripted-agent [DIRECTOR_ADDRESS] [TRAIT…]`. With no director it plays only the built-in scripts.

mod memory;
mod turn;
mod wire;

use chat_bridge_tests::{
    Script, Trait,
    director::{Call, Process, Prompt},
};
use memory::Memory;
use serde_json::{Value, json};
use std::{
    collections::HashMap,
    net::SocketAddr,
    process,
    sync::{Arc, Mutex},
};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    signal::unix::{SignalKind, signal},
    sync::oneshot,
};
use tokio_util::sync::CancellationToken;

const MODES: [&str; 4] = ["bypassPermissions", "acceptEdits", "default", "plan"];
const MODELS: [&str; 3] = ["small", "large", "secret"];

#[derive(Default)]
struct Agent {
    director: Option<SocketAddr>,
    traits: Vec<Trait>,
    sessions: Mutex<HashMap<String, Session>>,
    /// Our own requests that await a reply, by id.
    asked: Mutex<Vec<Option<oneshot::Sender<()>>>>,
}

#[derive(Clone)]
struct Session {
    id: String,
    memory: Memory,
    cancel: CancellationToken,
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let mut agent = Agent::default();
    for argument in std::env::args().skip(1) {
        match argument.parse() {
            Ok(address) => agent.director = Some(address),
            Err(_) => agent.traits.push(serde_json::from_value(argument.into()).expect("an address or a trait")),
        }
    }
    let agent = Arc::new(agent);
    let _deaf = agent.has(Trait::Stubborn).then(|| signal(SignalKind::terminate()).unwrap());
    agent.tell(Call::Started(Process { pid: process::id(), env: std::env::vars().collect() })).await;
    agent.make_noise();

    let mut lines = BufReader::new(tokio::io::stdin()).lines();
    while let Ok(Some(line)) = lines.next_line().await {
        let message: Value = serde_json::from_str(&line).expect("the client writes JSON");
        agent.tell(Call::Heard { pid: process::id(), message: message.clone() }).await;
        agent.handle(&message);
    }
    agent.make_noise();
    if agent.has(Trait::Stubborn) {
        std::future::pending::<()>().await;
    }
}

impl Agent {
    fn has(&self, wanted: Trait) -> bool {
        self.traits.contains(&wanted)
    }

    async fn tell(&self, call: Call) -> Option<Script> {
        call.send(self.director?).await.expect("the test is still there")
    }

    fn make_noise(&self) {
        if self.has(Trait::Noisy) {
            wire::raw(b"Loaded cached credentials.\n\n[1, 2]\n{\"level\":\"info\"}\n{\"jsonrpc\":\n");
        }
    }

    fn handle(self: &Arc<Self>, message: &Value) {
        let (id, params) = (&message["id"], &message["params"]);
        let Some(method) = message["method"].as_str() else {
            let waiting = id.as_u64().and_then(|id| self.asked.lock().unwrap().get_mut(id as usize)?.take());
            waiting.map(|waiting| waiting.send(()));
            return;
        };
        let session = params["sessionId"].as_str().and_then(|id| self.sessions.lock().unwrap().get(id).cloned());
        match (method, session) {
            ("initialize", _) if self.has(Trait::Mute) => {}
            ("initialize", _) => wire::reply(id, self.introduction()),
            ("session/new", _) if self.has(Trait::SignedOut) => wire::fail(id, -32000, "Authentication required"),
            ("session/new", _) => self.begin(id, params),
            ("session/resume", _) if self.has(Trait::Resume) => self.restore(id, params, false),
            ("session/load", _) if self.has(Trait::Load) => self.restore(id, params, true),
            ("session/prompt", Some(mut session)) => {
                session.cancel = CancellationToken::new();
                self.sessions.lock().unwrap().insert(session.id.clone(), session.clone());
                tokio::spawn(turn::play(self.clone(), session, id.clone(), Prompt::new(process::id(), params)));
            }
            ("session/prompt", None) => wire::fail(id, -32602, "No such session"),
            ("session/cancel", Some(session)) => session.cancel.cancel(),
            ("session/set_model", Some(_)) => wire::reply(id, json!({})),
            ("session/set_mode" | "session/set_config_option", Some(_)) => {
                wire::reply(id, self.settings(params["modeId"].as_str().or(params["value"].as_str()).unwrap()));
            }
            ("session/close" | "session/delete", session) if self.has(Trait::Delete) => {
                session.inspect(|session| session.cancel.cancel());
                wire::reply(id, json!({}));
            }
            _ if id.is_null() => {}
            _ => wire::fail(id, -32601, "Method not found"),
        }
    }

    fn introduction(&self) -> Value {
        let offers = [("resume", Trait::Resume), ("close", Trait::Delete), ("delete", Trait::Delete)];
        let sessions: Value =
            offers.into_iter().filter(|(_, needs)| self.has(*needs)).map(|(name, _)| (name, json!({}))).collect();
        json!({
            "protocolVersion": if self.has(Trait::WrongVersion) { 99 } else { 1 },
            "agentInfo": {"name": "scripted-agent", "version": "1.0.0"},
            "agentCapabilities": {
                "loadSession": self.has(Trait::Load), "sessionCapabilities": sessions,
                "promptCapabilities": {"image": self.has(Trait::Sighted)},
                "mcpCapabilities": {"http": self.has(Trait::McpOverHttp)},
            },
        })
    }

    fn settings(&self, mode: &str) -> Value {
        let modes = |key: &str| MODES.map(|mode| json!({key: mode, "name": mode}));
        let models = |key: &str| MODELS.map(|model| json!({key: model, "name": model.to_uppercase()}));
        if self.has(Trait::ModelOption) {
            json!({"modes": {"currentModeId": mode, "availableModes": modes("id")}, "configOptions": [{
                "id": "brain", "name": "Model", "category": "model", "type": "select", "currentValue": MODELS[0],
                "options": [{"group": "all", "name": "All", "options": models("value")}],
            }]})
        } else if self.has(Trait::ModelList) {
            json!({"models": {"currentModelId": MODELS[0], "availableModels": models("modelId")}})
        } else if self.has(Trait::Modes) {
            json!({"modes": {"currentModeId": mode, "availableModes": modes("id")}})
        } else if self.has(Trait::ModeOption) {
            json!({"configOptions": [{
                "id": "mode", "name": "Mode", "category": "mode", "type": "select",
                "currentValue": mode, "options": modes("value"),
            }]})
        } else {
            json!({})
        }
    }

    fn adopt(&self, id: &str, memory: Memory) {
        let session = Session { id: id.into(), memory, cancel: CancellationToken::new() };
        self.sessions.lock().unwrap().insert(id.into(), session);
    }

    fn begin(&self, id: &Value, params: &Value) {
        let session = format!("session-{:016x}", fastrand::u64(..));
        self.adopt(&session, Memory::of(&session, params));
        let advertise = |when| {
            let commands = json!([
                {"name": "review", "description": "Review the changes"},
                {"name": "deploy", "description": "Deploy to production"},
            ]);
            if self.has(when) {
                wire::update(
                    &session,
                    json!({"sessionUpdate": "available_commands_update", "availableCommands": commands}),
                );
            }
        };
        let mut result = self.settings(MODES[0]);
        result["sessionId"] = session.as_str().into();
        advertise(Trait::EarlyCommands);
        wire::reply(id, result);
        advertise(Trait::LateCommands);
    }

    fn restore(&self, id: &Value, params: &Value, replay: bool) {
        let session = params["sessionId"].as_str().unwrap();
        let memory = Memory::of(session, params);
        let mut history = memory.prompts();
        if history.is_empty() || self.has(Trait::Forgetful) {
            return wire::fail(id, -32603, "Internal error");
        }
        self.adopt(session, memory);
        history.retain(|_| replay);
        let reply = || wire::reply(id, self.settings(MODES[0]));
        if self.has(Trait::LateReplay) {
            reply();
        }
        for prompt in history {
            wire::chunk(session, "user_message_chunk", &prompt);
            wire::update(session, json!({"sessionUpdate": "tool_call", "toolCallId": "replayed", "title": "read"}));
            wire::chunk(session, "agent_message_chunk", "REPLAYED");
        }
        if !self.has(Trait::LateReplay) {
            reply();
        }
    }
}
