//! A scripted OpenAI-compatible model, so that a real agent can run offline. It records what it is sent.

use crate::wait::Gates;
use axum::{
    Json, Router,
    extract::State,
    http::{HeaderMap, StatusCode, header::AUTHORIZATION},
    response::{IntoResponse, Response, Sse, sse},
    routing::post,
};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use std::{
    collections::HashMap,
    convert::Infallible,
    net::SocketAddr,
    sync::{Arc, Mutex},
};
use tokio_util::task::AbortOnDropHandle;

/// What the model does with a message. With none registered it answers `You said: MESSAGE`.
#[derive(Clone, Debug)]
pub enum Reply {
    Say(String),
    /// Says the first text, waits for the gate, then says the second.
    Pause {
        first: String,
        gate: String,
        second: String,
    },
    /// Calls a tool, on offer or not, then answers `Result: ` and what came back.
    Call(String, Value),
    Status(u16),
}

impl Reply {
    pub fn say(text: &str) -> Self {
        Self::Say(text.into())
    }

    pub fn pause(first: &str, gate: &str, second: &str) -> Self {
        Self::Pause { first: first.into(), gate: gate.into(), second: second.into() }
    }

    pub fn call(tool: &str, arguments: Value) -> Self {
        Self::Call(tool.into(), arguments)
    }
}

/// The body of one chat completion request.
#[derive(Clone, Debug)]
pub struct Request(pub Value);

impl Request {
    fn messages(&self) -> &[Value] {
        self.0["messages"].as_array().map_or(&[], Vec::as_slice)
    }

    /// The text of every message with this role.
    pub fn texts(&self, role: &str) -> Vec<String> {
        self.messages().iter().filter(|message| message["role"] == role).map(text_of).collect()
    }

    /// The names of the tools on offer, sorted.
    pub fn tools(&self) -> Vec<String> {
        let tools = self.0["tools"].as_array().into_iter().flatten();
        let mut names: Vec<_> = tools.filter_map(|tool| tool["function"]["name"].as_str()).map(String::from).collect();
        names.sort();
        names
    }

    /// Whether `text` occurs anywhere in the request.
    pub fn mentions(&self, text: &str) -> bool {
        self.0.to_string().contains(text)
    }

    /// The last line of the last user message, which picks the reply.
    fn question(&self) -> String {
        self.texts("user").last().and_then(|text| text.trim().lines().last()).unwrap_or_default().into()
    }

    fn tool_result(&self) -> Option<String> {
        self.messages().last().filter(|message| message["role"] == "tool").map(text_of)
    }
}

fn text_of(message: &Value) -> String {
    match &message["content"] {
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join("\n"),
        content => content.as_str().unwrap_or_default().into(),
    }
}

#[derive(Default)]
struct Shared {
    replies: Mutex<HashMap<String, Reply>>,
    requests: Mutex<Vec<Request>>,
    keys: Mutex<Vec<String>>,
    gates: Gates,
}

pub struct Model {
    pub address: SocketAddr,
    shared: Arc<Shared>,
    _task: AbortOnDropHandle<()>,
}

impl Model {
    pub fn start() -> Self {
        let listener = crate::setup::reserve_port().listen(128).unwrap();
        let (address, shared) = (listener.local_addr().unwrap(), Arc::<Shared>::default());
        let app = Router::new().route("/v1/chat/completions", post(complete)).with_state(shared.clone());
        let task = tokio::spawn(async { axum::serve(listener, app).await.unwrap() });
        Self { address, shared, _task: AbortOnDropHandle::new(task) }
    }

    /// Gives `reply` whenever the last line of the user's message is `line`.
    pub fn on(&self, line: &str, reply: Reply) {
        self.shared.replies.lock().unwrap().insert(line.into(), reply);
    }

    pub fn release(&self, gate: &str) {
        self.shared.gates.release(gate);
    }

    pub fn requests(&self) -> Vec<Request> {
        self.shared.requests.lock().unwrap().clone()
    }

    /// The `Authorization` header of each request that had one.
    pub fn keys(&self) -> Vec<String> {
        self.shared.keys.lock().unwrap().clone()
    }

    /// The latest request whose last line is `line`.
    pub fn request(&self, line: &str) -> Request {
        let latest = self.requests().into_iter().rfind(|request| request.question() == line);
        latest.unwrap_or_else(|| panic!("the model was never asked {line:?}"))
    }
}

async fn complete(State(shared): State<Arc<Shared>>, headers: HeaderMap, Json(body): Json<Value>) -> Response {
    shared.keys.lock().unwrap().extend(headers.get(AUTHORIZATION).map(|key| key.to_str().unwrap().to_owned()));
    let request = Request(body);
    let question = request.question();
    let reply = match request.tool_result() {
        Some(result) => Reply::Say(format!("Result: {result}")),
        None => shared
            .replies
            .lock()
            .unwrap()
            .get(&question)
            .cloned()
            .unwrap_or(Reply::Say(format!("You said: {question}"))),
    };
    let number = {
        let mut requests = shared.requests.lock().unwrap();
        requests.push(request);
        requests.len()
    };
    let say = |text| json!({"role": "assistant", "content": text});
    // Each delta comes with the gate that it waits for.
    let (deltas, finish) = match reply {
        Reply::Say(text) => (vec![(None, say(text))], "stop"),
        Reply::Pause { first, gate, second } => (vec![(None, say(first)), (Some(gate), say(second))], "stop"),
        Reply::Call(name, arguments) => {
            let function = json!({"name": name, "arguments": arguments.to_string()});
            let call = json!({"index": 0, "id": format!("call_{number}"), "type": "function", "function": function});
            (vec![(None, json!({"role": "assistant", "tool_calls": [call]}))], "tool_calls")
        }
        Reply::Status(status) => {
            let status = StatusCode::from_u16(status).unwrap();
            return (status, Json(json!({"error": {"message": status.canonical_reason()}}))).into_response();
        }
    };
    let chunk = move |delta: Value, finish: Option<&str>| {
        let usage = finish.map(|_| json!({"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}));
        let choice = json!({"index": 0, "delta": delta, "finish_reason": finish});
        json!({"id": format!("completion-{number}"), "object": "chat.completion.chunk", "choices": [choice], "usage": usage})
            .to_string()
    };
    let body = stream::iter(deltas).then(move |(gate, delta): (Option<String>, _)| {
        let gates = shared.gates.clone();
        async move {
            if let Some(gate) = gate {
                gates.pass(&gate).await;
            }
            chunk(delta, None)
        }
    });
    let events = body.chain(stream::iter([chunk(json!({}), Some(finish)), "[DONE]".into()]));
    Sse::new(events.map(|data| Ok::<_, Infallible>(sse::Event::default().data(data)))).into_response()
}
