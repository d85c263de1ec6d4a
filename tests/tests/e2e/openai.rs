//! `/v1`, through the official `openai` client and through OpenCode as a client.

use crate::{choices::agent, prelude::*};
use std::{path::Path, process::Stdio};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines},
    process::{Child, ChildStdout, Command},
};

const KEY: &str = "the-key-of-one-program";
const OTHER_KEY: &str = "the-key-of-another-program";

/// Two agents, of which `sales` offers the models `small` and `large`.
fn setup() -> Setup {
    let setup = Setup::bare();
    let mut sales = agent(&setup, "sales", &[Trait::Resume, Trait::Delete, Trait::ModelOption, Trait::Sighted]);
    sales["models"] = json!(["large"]);
    let agents = json!({"sales": sales, "legal": agent(&setup, "legal", &[])});
    setup.config(json!({"agents": agents, "apiKeys": {"one": KEY, "other": OTHER_KEY}}))
}

/// One call by the official client. Dropping it kills the client.
struct Call {
    lines: Lines<BufReader<ChildStdout>>,
    _client: Child,
}

impl Call {
    async fn start(bridge: &TestBridge, key: &str, mut call: Value) -> Self {
        call["options"] = json!({"baseURL": bridge.url("/v1"), "apiKey": key});
        let mut node = Command::new("node");
        node.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("openai-client.js"));
        node.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        let mut client = node.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
        client.stdin.take().unwrap().write_all(call.to_string().as_bytes()).await.unwrap();
        Self { lines: BufReader::new(client.stdout.take().unwrap()).lines(), _client: client }
    }

    async fn until(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            let line = within("the client", self.lines.next_line()).await.unwrap();
            let line = serde_json::from_str(&line.expect("the client ended. tests/run installs it")).unwrap();
            if wanted(&line) {
                return line;
            }
        }
    }

    async fn sees(&mut self, field: &str, text: &str) -> String {
        let delta = |line: &Value| line["choices"][0]["delta"][field].as_str().unwrap_or_default().to_owned();
        delta(&self.until(|line| delta(line).contains(text)).await)
    }

    async fn result(mut self) -> Value {
        self.until(|line| line["object"] != "chat.completion.chunk").await
    }
}

async fn official(bridge: &TestBridge, call: Value) -> Value {
    Call::start(bridge, KEY, call).await.result().await
}

/// For the many cases that do not depend on the client, which is slow to start.
async fn post(bridge: &TestBridge, key: &str, body: &Value) -> (u16, Value) {
    let reply = bridge.request(Method::POST, "/v1/chat/completions").bearer_auth(key).json(body).send().await.unwrap();
    (reply.status().as_u16(), reply.json().await.unwrap())
}

/// The texts take turns, from the user's.
fn chat(model: &str, texts: &[&str]) -> Value {
    let roles = ["user", "assistant"].into_iter().cycle();
    let messages: Vec<_> = roles.zip(texts).map(|(role, text)| json!({"role": role, "content": text})).collect();
    json!({"model": model, "messages": messages})
}

fn with(mut body: Value, more: Value) -> Value {
    body.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    body
}

fn streamed(model: &str, texts: &[&str]) -> Value {
    json!({"body": with(chat(model, texts), json!({"stream": true, "stream_options": {"include_usage": true}}))})
}

#[track_caller]
fn content(completion: &Value) -> &str {
    completion["choices"][0]["message"]["content"].as_str().unwrap_or_else(|| panic!("no answer: {completion}"))
}

fn last_prompt(bridge: &TestBridge) -> director::Prompt {
    bridge.agent.prompts().pop().unwrap()
}

async fn titles(bridge: &TestBridge) -> String {
    bridge.request(Method::GET, "/api/conversations").bearer_auth(KEY).send().await.unwrap().text().await.unwrap()
}

#[tokio::test]
async fn the_official_client_lists_models_and_goes_on_in_one_session_after_a_restart() {
    let mut bridge = setup().start().await;
    let models = official(&bridge, json!({"list": true})).await;
    let ids: Vec<_> = models.as_array().unwrap().iter().map(|model| &model["id"]).collect();
    assert_eq!(ids, ["sales", "sales/small", "sales/large", "legal"]);
    assert_eq!(official(&bridge, json!({"retrieve": "sales/large"})).await, models[2]);
    assert_eq!(official(&bridge, json!({"retrieve": "sales/secret"})).await["error"], "NotFoundError");
    let stranger = Call::start(&bridge, "a-key-that-nobody-has", json!({"list": true})).await.result().await;
    assert_eq!((&stranger["error"], &stranger["code"]), (&json!("AuthenticationError"), &json!("SIGNED_OUT")));

    let steps =
        script().say("Looking").wait("rest").tool("t", "grep", "search").tool_output("t", "completed", "SECRET");
    bridge.agent.on("heron", steps.say("A bird 🐦\n"));
    let mut call = Call::start(&bridge, KEY, streamed("sales", &["heron"])).await;
    call.sees("content", "Looking").await;
    bridge.agent.release("rest");
    assert_eq!(call.sees("reasoning_content", "Using").await.trim(), "Using grep.");
    let first = call.result().await;
    assert_eq!((content(&first), &first["choices"][0]["finish_reason"]), ("Looking\n\nA bird 🐦\n", &json!("stop")));

    bridge.restart().await;
    let tools = json!([{"type": "function", "function": {"name": "weather"}}]);
    let ignored = json!({"tools": tools, "tool_choice": "auto", "max_tokens": 1, "temperature": 0, "n": 1});
    let body = with(chat("sales/large", &["heron", content(&first).trim(), "egret"]), ignored);
    let second = official(&bridge, json!({"body": body})).await;
    assert_eq!((content(&second), &second["model"]), ("You said: egret", &json!("sales/large")));
    let prompt = last_prompt(&bridge);
    assert_eq!(prompt.blocks, ["egret"]);
    assert_eq!(prompt.session, bridge.agent.prompt("heron").await.session);
    assert_eq!(bridge.agent.calls("session/set_config_option").last().unwrap()["value"], "large");
}

#[tokio::test]
async fn only_the_same_history_of_the_same_person_and_agent_goes_on() {
    let bridge = setup().start().await;
    post(&bridge, KEY, &chat("sales", &["heron"])).await;
    let session = last_prompt(&bridge).session;
    let next = ["heron", "You said: heron", "egret"];
    let mut instructed = chat("sales", &next);
    instructed["messages"]
        .as_array_mut()
        .unwrap()
        .insert(0, json!({"role": "developer", "content": "Be\nUser: brief"}));
    for (key, body) in [
        (OTHER_KEY, chat("sales", &next)),
        (KEY, chat("legal", &next)),
        (KEY, with(chat("sales", &next), json!({"user": "someone"}))),
        (KEY, chat("sales", &["heron", "You said: heron, edited", "egret"])),
        (KEY, instructed),
    ] {
        assert_eq!(post(&bridge, key, &body).await.0, 200);
        let prompt = last_prompt(&bridge);
        assert_ne!(prompt.session, session, "{body}");
        assert_has(prompt.message(), "\nUser: \"heron\"\nAssistant: \"You said: heron");
        assert!(prompt.message().ends_with("\n\negret"));
    }
    assert_has(last_prompt(&bridge).message(), r#"System: "Be\nUser: brief""#);
    assert_has(&titles(&bridge).await, r#""title":"egret""#);

    // Of several that go on from one answer, one gets the session, and the others get the history.
    let bodies = ["a", "b", "c", "d"].map(|text| chat("sales", &["heron", "You said: heron", text]));
    let answers = futures_util::future::join_all(bodies.iter().map(|body| post(&bridge, KEY, body))).await;
    assert_eq!(answers.iter().filter(|(_, answer)| !content(answer).contains("heron")).count(), 1);
    assert_eq!(bridge.agent.prompts().iter().filter(|prompt| prompt.session == session).count(), 2);

    assert_eq!(content(&post(&bridge, KEY, &chat("sales", &["/clear"])).await.1), "You said: The user writes:\n/clear");
}

#[tokio::test]
async fn files_go_to_the_agent_once_and_notes_tell_what_the_chat_would_show() {
    let bridge = setup().start().await;
    bridge.agent.on("Look", script().write("out.csv", "a,b").say("See [it](out.csv).").asks_to_run("ls"));
    let png = "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
    let mut body = chat("sales", &["Look"]);
    body["messages"][0]["content"] = json!([
        {"type": "text", "text": "Look"},
        {"type": "image_url", "image_url": {"url": png}},
        {"type": "file", "file": {"filename": "notes.txt", "file_data": "data:text/plain;base64,aGVyb24="}},
    ]);
    let (_, answer) = post(&bridge, KEY, &body).await;
    assert_has(&last_prompt(&bridge).blocks.concat(), "\nheron\n");
    assert_has(&bridge.agent.calls("session/prompt")[0].to_string(), png.split_once(',').unwrap().1);
    assert_has(content(&answer), "\n\n[The agent was not allowed to use bash.]");
    let path = content(&answer).split_once("\"out.csv\" is at ").unwrap().1.split(']').next().unwrap();
    assert_eq!(bridge.request(Method::GET, path).bearer_auth(KEY).send().await.unwrap().text().await.unwrap(), "a,b");
    assert_eq!(bridge.audit(&[])[0]["person"], "key:one");

    let more = [answer["choices"][0]["message"].clone(), json!({"role": "user", "content": "Thanks"})];
    body["messages"].as_array_mut().unwrap().extend(more);
    post(&bridge, KEY, &body).await;
    assert_eq!(last_prompt(&bridge).blocks, ["Thanks"]);
}

#[tokio::test]
async fn a_demand_that_cannot_be_met_and_a_limit_are_clear_errors_that_leave_nothing() {
    let bridge = setup().config(json!({"limits": {"messageBytes": 1000, "messagesPerMinute": 1}})).start().await;
    let part = |part: Value| json!({"messages": [{"role": "user", "content": [part]}]});
    let long = "long ".repeat(200);
    for (more, status, named) in [
        (json!({"n": 2}), 400, "n must be 1"),
        (json!({"tool_choice": "required"}), 400, "tool_choice"),
        (json!({"tool_choice": {"type": "function", "function": {"name": "f"}}}), 400, "tool_choice"),
        (json!({"function_call": {"name": "f"}}), 400, "function_call"),
        (json!({"response_format": {"type": "json_schema", "json_schema": {}}}), 400, "response_format"),
        (json!({"response_format": {"type": "json_object"}}), 400, "response_format"),
        (json!({"logprobs": true}), 400, "logprobs"),
        (json!({"modalities": ["text", "audio"]}), 400, "modalities"),
        (json!({"model": "sales/secret"}), 404, "sales/large"),
        (json!({"messages": []}), 400, "role user"),
        (json!({"messages": "Hello"}), 400, "cannot be read"),
        (chat("sales", &["Hello", "I begin with"]), 400, "role user"),
        (chat("sales", &[" "]), 400, "blank"),
        (part(json!({"type": "input_audio"})), 400, "messages[0]"),
        (part(json!({"type": "image_url", "image_url": {"url": bridge.url("/health")}})), 400, "fetches no file"),
        (chat("sales", &[&long, "Yes", "Hello"]), 413, "limits.messageBytes"),
    ] {
        let (got, reply) = post(&bridge, KEY, &with(chat("sales", &["Hello"]), more.clone())).await;
        assert_eq!(got, status, "{more}: {reply}");
        assert_has(&reply["error"].to_string(), named);
    }
    let error = official(&bridge, json!({"body": with(chat("sales", &["Hello"]), json!({"n": 2}))})).await;
    assert_eq!((&error["error"], &error["param"]), (&json!("BadRequestError"), &json!("n")));

    assert_eq!(post(&bridge, KEY, &chat("sales", &["Hello"])).await.0, 200);
    let before = titles(&bridge).await;
    let request = bridge.request(Method::POST, "/v1/chat/completions").bearer_auth(KEY);
    let refused = request.json(&chat("sales", &["Again"])).send().await.unwrap();
    assert!(refused.status() == 429 && refused.headers().contains_key("retry-after"));
    assert_eq!(refused.json::<Value>().await.unwrap()["error"]["code"], "TOO_MANY_MESSAGES");
    assert_eq!((titles(&bridge).await, bridge.agent.messages()), (before, vec!["Hello".into()]));
}

#[tokio::test]
async fn a_failed_turn_is_an_error_and_is_not_run_again_and_a_client_that_leaves_stops_its_turn() {
    let bridge = setup().start().await;
    bridge.agent.on("Fail", script().say("Half").fail(-32000, "Authentication required"));
    for call in [json!({"body": chat("sales", &["Fail"])}), streamed("sales", &["Fail"])] {
        assert_eq!(official(&bridge, call).await["code"], "AUTH_INVALID");
    }
    assert_eq!(bridge.agent.messages(), ["Fail", "Fail"]);
    bridge.agent.on("Long", script().say("Half").end("max_tokens"));
    assert_eq!(post(&bridge, KEY, &chat("sales", &["Long"])).await.1["choices"][0]["finish_reason"], "length");

    for (text, call) in [("Whole", json!({"body": chat("sales", &["Whole"])})), ("Part", streamed("sales", &["Part"]))]
    {
        bridge.agent.on(text, script().wait("never"));
        let client = Call::start(&bridge, KEY, call).await;
        let session = bridge.agent.prompt(text).await.session;
        drop(client);
        let is_cancelled = || bridge.agent.calls("session/cancel").iter().any(|call| call["sessionId"] == session);
        eventually("the turn to be cancelled", is_cancelled).await;
    }
}

#[tokio::test]
async fn a_request_that_waits_when_the_server_stops_is_not_run_at_the_next_start() {
    for signal in [Signal::TERM, Signal::KILL] {
        let settings = json!({"limits": {"turnsAtOnce": 1}, "timeouts": {"shutdownSeconds": 600}});
        let mut bridge = setup().config(settings).start().await;
        bridge.agent.on("Long", script().say("Half").wait("end"));
        let mut visitor = bridge.visitor().await;
        visitor.sends("Long").await;
        visitor.sees("Half").await;
        let request = || bridge.request(Method::POST, "/v1/chat/completions").bearer_auth(KEY);
        let waiting = request().json(&streamed("sales", &["Waiting"])["body"]).send().await.unwrap();
        processes::signal(bridge.pid(), signal);
        if signal == Signal::TERM {
            bridge.logs("stopping").await;
            let late = request().json(&chat("sales", &["Late"])).send().await.unwrap();
            assert!(late.status() == 503 && !late.headers().contains_key("x-should-retry"));
            bridge.agent.release("end");
        }
        bridge.exited().await;
        drop(waiting);
        bridge.start().await;
        assert_eq!(post(&bridge, KEY, &chat("sales", &["Next"])).await.0, 200);
        assert_eq!(bridge.agent.messages(), ["Long", "Next"]);
    }
}

#[tokio::test]
async fn parallel_requests_keep_their_files_and_one_past_the_limit_stores_none() {
    let settings = json!({"dataDir": "../data", "limits": {"messagesPerMinute": 8}});
    let bridge = setup().config(settings).start().await;
    let file = json!({"type": "file", "file": {"filename": "a.txt", "file_data": "data:text/plain;base64,aGVyb24="}});
    let body = json!({"model": "sales", "messages": [{"role": "user", "content": vec![file; 10]}]});
    for (status, reply) in futures_util::future::join_all((0..8).map(|_| post(&bridge, KEY, &body))).await {
        assert_eq!(status, 200, "{reply}");
    }
    let stored = || bridge.scratch().join("data/files").read_dir().unwrap().count();
    let before = stored();
    assert_eq!((post(&bridge, KEY, &body).await.0, stored()), (429, before));
}

#[tokio::test]
async fn opencode_uses_an_agent_as_its_model_and_goes_on_in_the_same_session() {
    let bridge = setup().start().await;
    let provider = json!({
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": bridge.url("/v1"), "apiKey": KEY},
        "models": {"sales": {}},
    });
    let settings = json!({"model": "bridge/sales", "enabled_providers": ["bridge"], "provider": {"bridge": provider}});
    // It is never started, and only gives OpenCode a folder and a home.
    let client = TestBridge::new(Setup::opencode_installed().file("opencode.json", &settings.to_string())).await;
    let run = async |arguments: &[&str]| {
        let mut opencode = Command::from(client.command(opencode::path()));
        let output = within("OpenCode", opencode.arg("run").args(arguments).output()).await.unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    assert_has(&run(&["--title", "Birds", "heron"]).await, "new message follows.\n\nheron");
    let first = last_prompt(&bridge);
    assert_eq!(run(&["--continue", "egret"]).await.trim(), "You said: egret");
    assert_eq!(last_prompt(&bridge).session, first.session);
}
