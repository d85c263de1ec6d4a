//! The agent calls the tools of the one tab that asked, and of no other.

use crate::prelude::*;
use chat_bridge_tests::{bridge::request, wait::found};

fn tool(name: &str) -> PageTool {
    let schema = json!({"type": "object", "properties": {"id": {"type": "integer"}}}).to_string();
    PageTool { name: name.into(), description: format!("Does {name}"), schema }
}

/// Gives what the server had against them.
async fn offers(visitor: &mut Visitor, tab: &str, tools: Vec<PageTool>) -> Vec<String> {
    visitor.send(&ClientFrame::PageTools { tab: tab.into(), tools }).await;
    match visitor.awaits("the reply", |_, frame| matches!(frame, ServerFrame::PageTools { .. })).await {
        ServerFrame::PageTools { problems } => problems,
        _ => unreachable!(),
    }
}

async fn is_called(visitor: &mut Visitor) -> PageCall {
    match visitor.awaits("a call", |_, frame| matches!(frame, ServerFrame::PageCall { .. })).await {
        ServerFrame::PageCall { call } => call,
        _ => unreachable!(),
    }
}

async fn answers(visitor: &mut Visitor, call: &PageCall, text: &str) {
    let result = PageResult { id: call.id.clone(), text: text.into(), failed: false };
    visitor.send(&ClientFrame::PageResult { result }).await;
}

fn calls_seen(visitor: &Visitor) -> usize {
    visitor.frames.iter().filter(|frame| frame.contains(r#""page_call""#)).count()
}

#[tokio::test]
async fn opencode_reaches_only_the_asking_tab_and_follows_its_changing_tools() {
    let permission = json!({"page_*": "allow", "page_delete": "deny"});
    let bridge = Setup::opencode(json!({"permission": permission})).start().await;
    bridge.model.on("Open it", Reply::call("page_open", json!({"id": 123})));
    bridge.model.on("Fill it", Reply::call("page_fill", json!({})));
    let (mut ann, mut bob) = (bridge.visitor().await, bridge.visitor().await);
    let mut other_tab = ann.another_tab().await;
    ann.asks("Before any tool").await;
    assert!(bridge.model.request("Before any tool").tools().is_empty());

    let problems = offers(&mut ann, "a", vec![tool("open"), tool("delete")]).await;
    assert_has(&problems.concat(), r#"add "page_delete": "allow" to "permission" in opencode.json"#);
    offers(&mut other_tab, "b", vec![tool("open"), tool("print")]).await;
    offers(&mut bob, "a", vec![tool("open"), tool("bobs")]).await;
    let bobs_turn = bob.sends("Open it").await;
    let bobs_call = is_called(&mut bob).await;
    assert_eq!(bridge.model.request("Open it").tools(), ["page_bobs", "page_open"]);

    let turn = ann.sends("Open it").await;
    let call = is_called(&mut ann).await;
    assert_eq!((&*call.name, &*call.arguments), ("open", r#"{"id":123}"#));
    assert_eq!(bridge.model.request("Open it").tools(), ["page_open"]);
    for (stranger, tab) in [(&mut bob, "a"), (&mut other_tab, "b")] {
        answers(stranger, &call, "From the wrong page").await;
        offers(stranger, tab, vec![tool("open")]).await;
    }
    answers(&mut ann, &call, "Ann's ticket").await;
    answers(&mut bob, &bobs_call, "Bob's ticket").await;
    assert_eq!(ann.sees_end(turn).await.answer(), "Result: Ann's ticket");
    assert_eq!(bob.sees_end(bobs_turn).await.answer(), "Result: Bob's ticket");
    other_tab.sees_end(turn).await;
    assert_eq!([&ann, &bob, &other_tab].map(calls_seen), [1, 1, 0]);

    offers(&mut ann, "a", vec![tool("fill")]).await;
    let turn = ann.sends("Fill it").await;
    let call = is_called(&mut ann).await;
    assert_eq!(bridge.model.request("Fill it").tools(), ["page_fill"]);
    answers(&mut ann, &call, "Filled").await;
    assert_eq!(ann.sees_end(turn).await.answer(), "Result: Filled");

    ann.another_tab().await.asks("From the full page").await;
    assert!(bridge.model.request("From the full page").tools().is_empty());
    assert_lacks(&bridge.log(), "did not fetch");
}

#[tokio::test]
async fn opencode_calls_a_page_from_the_sandbox_after_approval_and_after_a_restart() {
    let setup = Setup::opencode(json!({"permission": {"page_open": "ask", "bash": "allow"}}));
    let mut bridge = setup.config(json!({"approvals": "ask"})).start().await;
    bridge.model.on("Open it", Reply::call("page_open", json!({"id": 1})));
    let mut visitor = bridge.visitor().await;
    for is_first in [true, false] {
        offers(&mut visitor, "a", vec![tool("open")]).await;
        let turn = visitor.sends("Open it").await;
        let card = visitor.sees_card(turn).await;
        visitor.decides(&card, Decision::Allow).await;
        let call = is_called(&mut visitor).await;
        answers(&mut visitor, &call, "Opened").await;
        assert_eq!(visitor.sees_end(turn).await.answer(), "Result: Opened");
        if is_first {
            bridge.restart().await;
            visitor.reloads().await;
        }
    }
}

#[tokio::test]
async fn opencode_is_offered_none_unless_its_policy_names_them() {
    let bridge = Setup::opencode(json!({})).start().await;
    let mut visitor = bridge.visitor().await;
    assert_has(&offers(&mut visitor, "a", vec![tool("open")]).await[0], r#""page_open": "allow""#);
    bridge.model.on("Open it", Reply::call("page_open", json!({})));
    visitor.asks("Open it").await;
    assert_eq!((bridge.model.request("Open it").tools().len(), calls_seen(&visitor)), (0, 0));
}

/// Stands in for the scripted agent's MCP client, with what its session was given.
#[derive(Clone)]
struct McpClient {
    url: String,
    authorization: String,
    session: Option<String>,
}

impl McpClient {
    async fn of(bridge: &TestBridge) -> Self {
        let server = &bridge.agent.calls("session/new").pop().unwrap()["mcpServers"][0];
        let [url, authorization] =
            [&server["url"], &server["headers"][0]["value"]].map(|it| it.as_str().unwrap().into());
        let mut client = Self { url, authorization, session: None };
        let about = json!({"name": "test", "version": "1"});
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": about});
        let reply = client.post(json!({"id": 0, "method": "initialize", "params": hello})).await;
        client.session = Some(reply.headers()["mcp-session-id"].to_str().unwrap().into());
        client.post(json!({"method": "notifications/initialized"})).await;
        client
    }

    async fn post(&self, mut body: Value) -> reqwest::Response {
        body["jsonrpc"] = "2.0".into();
        let address = self.url.split('/').nth(2).unwrap().parse().unwrap();
        let request = request(Method::POST, address, "/mcp").header("accept", "application/json, text/event-stream");
        let request = self.session.iter().fold(request, |request, id| request.header("mcp-session-id", id));
        request.header("authorization", &self.authorization).json(&body).send().await.unwrap()
    }

    /// Gives the reply's event stream.
    fn calls(&self, name: &str) -> tokio::task::JoinHandle<String> {
        let call = json!({"id": fastrand::u32(..), "method": "tools/call", "params": {"name": name}});
        let client = self.clone();
        tokio::spawn(async move { client.post(call).await.text().await.unwrap() })
    }
}

/// A turn from a tab with the tool `open`, which lasts until the gate `end` opens.
async fn during_a_turn(seconds: u32) -> (TestBridge, Visitor, McpClient) {
    let settings = json!({"acp": {"pageTools": ["page_op*"]}, "timeouts": {"pageToolSeconds": seconds}});
    let bridge = Setup::scripted_with(&[Trait::McpOverHttp]).config(settings).start().await;
    bridge.agent.on("Work", script().say("Working").wait("end"));
    let mut visitor = bridge.visitor().await;
    assert_has(&offers(&mut visitor, "a", vec![tool("open"), tool("delete")]).await.concat(), "pageTools");
    visitor.sends("Work").await;
    visitor.sees("Working").await;
    let client = McpClient::of(&bridge).await;
    (bridge, visitor, client)
}

#[tokio::test]
async fn a_call_fails_cleanly_when_the_page_is_silent_or_gone() {
    let (bridge, mut visitor, client) = during_a_turn(1).await;
    assert_has(&client.calls("delete").await.unwrap(), "no such tool");
    assert_has(&client.calls("open").await.unwrap(), "did not answer in time");

    visitor.drops();
    found("the socket to close", async || (bridge.health().await.1["clients"] == 0).then_some(())).await;
    assert_has(&client.calls("open").await.unwrap(), "did not run");

    let mut reloaded = visitor.another_tab().await;
    offers(&mut reloaded, "b", vec![tool("open")]).await;
    assert_has(&client.calls("open").await.unwrap(), "did not run");
    bridge.agent.release("end");
    assert_eq!(reloaded.sees_end(TurnId(1)).await.outcome(), Outcome::Finished);
    assert_eq!(calls_seen(&reloaded), 0);
}

#[tokio::test]
async fn a_call_runs_once_across_a_reconnect_and_never_outside_a_turn() {
    let (_bridge, mut visitor, client) = during_a_turn(60).await;
    let reply = client.calls("open");
    let call = is_called(&mut visitor).await;
    visitor.drops();
    visitor.reconnects().await;
    offers(&mut visitor, "a", vec![tool("open")]).await;
    answers(&mut visitor, &call, &"é".repeat(PAGE_TOOL_BYTES)).await;
    assert_has(&reply.await.unwrap(), r"é\n(The rest of this result is left out.)");
    assert_eq!(calls_seen(&visitor), 1);

    let reply = client.calls("open");
    is_called(&mut visitor).await;
    visitor.stops().await;
    assert_has(&reply.await.unwrap(), "only while");
    assert_has(&client.calls("open").await.unwrap(), "only while");
}

#[tokio::test]
async fn the_endpoint_serves_only_its_sessions_secret() {
    let (bridge, mut visitor, client) = during_a_turn(60).await;
    let list = json!({"id": 1, "method": "tools/list"});
    assert_has(&client.post(list.clone()).await.text().await.unwrap(), "Does open");
    for wrong in ["", "Bearer 0"] {
        assert_eq!(McpClient { authorization: wrong.into(), ..client.clone() }.post(list.clone()).await.status(), 403);
    }
    assert_eq!(bridge.request(Method::POST, "/mcp").send().await.unwrap().status(), 404);
    visitor.was_never_sent(client.authorization.trim_start_matches("Bearer "));

    bridge.visitor().await.asks("Hello").await;
    let other = McpClient::of(&bridge).await;
    assert_has(&other.post(list.clone()).await.text().await.unwrap(), r#""tools":[]"#);
    assert_eq!(McpClient { session: client.session.clone(), ..other }.post(list.clone()).await.status(), 404);

    visitor.clears().await;
    assert_eq!(client.post(list).await.status(), 403);
}

#[tokio::test]
async fn each_tool_that_is_left_out_is_explained() {
    let (_bridge, mut visitor, _) = during_a_turn(60).await;
    let list = PageTool { schema: r#"{"type": "array"}"#.into(), ..tool("op_list") };
    let problems = offers(&mut visitor, "a", vec![tool("open"), tool("open"), tool("op en"), list]).await;
    assert_eq!(problems.len(), 3);
    problems.iter().zip(["same name", "letters", "inputSchema"]).for_each(|(said, wanted)| assert_has(said, wanted));
    let many = (0..65).map(|number| tool(&format!("op{number}"))).collect();
    assert_has(&offers(&mut visitor, "a", many).await[0], "may have 64");
}
