//! The guide as an ACP client meets it.

use super::*;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, Lines, ReadHalf, WriteHalf};
use tokio_util::compat::{TokioAsyncReadCompatExt, TokioAsyncWriteCompatExt};

struct Guide {
    input: WriteHalf<DuplexStream>,
    output: Lines<BufReader<ReadHalf<DuplexStream>>>,
    updates: Vec<Value>,
}

impl Guide {
    async fn start() -> Self {
        let (ours, theirs) = tokio::io::duplex(1 << 20);
        let (read, write) = tokio::io::split(theirs);
        tokio::spawn(serve(agent_client_protocol::ByteStreams::new(write.compat_write(), read.compat())));
        let (output, input) = tokio::io::split(ours);
        let mut guide = Self { input, output: BufReader::new(output).lines(), updates: Vec::new() };
        let welcome = guide.call("initialize", json!({ "protocolVersion": 1 })).await;
        assert_eq!(welcome["agentInfo"]["name"], "Chat Bridge guide");
        assert_eq!(welcome["agentCapabilities"]["sessionCapabilities"], json!({ "resume": {}, "close": {} }));
        guide
    }

    async fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.input.write_all(format!("{message}\n").as_bytes()).await.unwrap();
    }

    async fn reply(&mut self) -> Value {
        loop {
            let mut message: Value = serde_json::from_str(&self.output.next_line().await.unwrap().unwrap()).unwrap();
            if message.get("id").is_some() {
                assert!(message.get("error").is_none(), "{message}");
                return message;
            }
            self.updates.push(message["params"]["update"].take());
        }
    }

    async fn call(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({ "id": 0, "method": method, "params": params })).await;
        self.reply().await["result"].take()
    }

    async fn new_session(&mut self) -> Value {
        self.call("session/new", json!({ "cwd": "/", "mcpServers": [] })).await["sessionId"].take()
    }

    async fn ask(&mut self, session: &Value, question: &str) -> String {
        self.updates.clear();
        assert_eq!(self.call("session/prompt", prompt(session, question)).await["stopReason"], "end_turn");
        self.updates.iter().filter_map(|update| update["content"]["text"].as_str()).collect()
    }
}

fn prompt(session: &Value, question: &str) -> Value {
    let blocks =
        ["Earlier: timeouts, timeouts, timeouts", question].map(|text| json!({ "type": "text", "text": text }));
    json!({ "sessionId": session, "prompt": blocks })
}

#[tokio::test]
async fn it_quotes_the_manual_and_says_once_in_full_how_to_connect_a_model() {
    let mut guide = Guide::start().await;
    let session = guide.new_session().await;
    let first = guide.ask(&session, "How do I change the port?").await;
    assert!(first.contains("`web.port`") && first.contains("docs/configuration.md"), "{first}");
    assert!(first.contains("opencode auth login"));

    let [search, found, read, section, ..] = &guide.updates[..] else { panic!("too few updates") };
    assert_eq!(
        [&search["title"], &search["kind"], &read["title"], &read["kind"]],
        ["search_manual", "search", "read_manual", "read"]
    );
    assert_eq!(search["rawInput"], json!({ "query": "How do I change the port?" }));
    assert_eq!((&found["toolCallId"], &found["status"]), (&search["toolCallId"], &json!("completed")));
    assert!(first.contains(section["content"][0]["content"]["text"].as_str().unwrap()));

    let second = guide.ask(&session, "How do I change the port?").await;
    assert!(second.contains("No model") && !second.contains("opencode auth login"), "{second}");
}

#[test]
fn everyday_questions_find_their_section() {
    let index = Index::new(manual::sections());
    for (question, expected) in [
        ("How do I connect a model?", "opencode auth login"),
        ("how do i add this to my website", "widget.js"),
        ("How do I change the colors?", "primary"),
        ("How do I allow the agent to run bash?", "`permission`"),
        ("Can other computers reach it?", "web.host"),
        ("How do I add an MCP server?", "MCP"),
        ("Can I use Claude?", "acp"),
        ("what does MODEL_NOT_SET mean", "MODEL_NOT_SET"),
        ("how to hide tool calls", "toolMessages.mode"),
        ("What does /clear do?", "/clear"),
        ("Can I upload an Excel file?", "Excel"),
        ("allowedOrigins", "web.allowedOrigins"),
    ] {
        let (best, _) = answer::choose(&index.search(question));
        assert!(best.iter().any(|section| section.body.contains(expected)), "{question}");
    }
}

#[tokio::test]
async fn greetings_and_other_subjects_get_the_topics() {
    let mut guide = Guide::start().await;
    let session = json!("from-an-earlier-process");
    guide.call("session/resume", json!({ "sessionId": session, "cwd": "/" })).await;
    for (question, opening) in [("Hi there!", "Hello"), ("What is the capital of France?", "I found nothing")] {
        let answer = guide.ask(&session, question).await;
        assert!(answer.starts_with(opening) && answer.contains("- **Configuration**"), "{answer}");
        assert!(answer.contains("opencode auth login"));
    }
}

#[tokio::test]
async fn cancelling_or_closing_a_session_stops_only_its_answer() {
    let mut guide = Guide::start().await;
    let sessions = [guide.new_session().await, guide.new_session().await, guide.new_session().await];
    for (id, session) in sessions.iter().enumerate() {
        guide.send(json!({ "id": id, "method": "session/prompt", "params": prompt(session, "port") })).await;
    }
    guide.send(json!({ "method": "session/cancel", "params": { "sessionId": sessions[0] } })).await;
    guide.send(json!({ "id": 3, "method": "session/close", "params": { "sessionId": sessions[1] } })).await;
    let mut reasons = vec![Value::Null; 4];
    for _ in 0..4 {
        let mut reply = guide.reply().await;
        let id = reply["id"].as_u64().unwrap() as usize;
        reasons[id] = reply["result"]["stopReason"].take();
    }
    assert_eq!(reasons[..3], ["cancelled", "cancelled", "end_turn"]);
}
