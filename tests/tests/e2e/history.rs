//! The list of conversations, search, rename, delete and export.

use crate::prelude::*;
use reqwest::RequestBuilder;

fn api(visitor: &Visitor, method: Method, path: &str) -> RequestBuilder {
    let request = bridge::request(method, visitor.address, &format!("/api/conversations{path}"));
    request.header(TOKEN_HEADER, visitor.token.as_ref().unwrap())
}

async fn page(visitor: &Visitor, query: &str, after: Option<&str>) -> Listing {
    let mut parameters = reqwest::Url::parse("http://unused.test").unwrap();
    parameters.query_pairs_mut().append_pair("q", query).extend_pairs(after.map(|after| ("after", after)));
    let response = api(visitor, Method::GET, &format!("?{}", parameters.query().unwrap())).send().await.unwrap();
    response.error_for_status().unwrap().json().await.unwrap()
}

async fn titles(visitor: &Visitor, query: &str) -> Vec<String> {
    page(visitor, query, None).await.conversations.into_iter().map(|it| it.title).collect()
}

/// Waits for the index, and gives the first result's snippet with its matches in brackets.
async fn finds(visitor: &Visitor, query: &str) -> String {
    let found = wait::found(query, async || page(visitor, query, None).await.conversations.into_iter().next()).await;
    found.snippet.iter().enumerate().map(|(at, it)| if at % 2 == 1 { format!("[{it}]") } else { it.clone() }).collect()
}

/// Asks in a new conversation, and gives its path.
async fn starts(visitor: &mut Visitor, question: &str) -> String {
    visitor.opens(None, true, None).await;
    visitor.asks(question).await;
    format!("/{}", visitor.conversation.as_ref().unwrap().0)
}

async fn status(request: RequestBuilder) -> u16 {
    request.send().await.unwrap().status().as_u16()
}

async fn renames(visitor: &Visitor, path: &str, title: &str) -> u16 {
    status(api(visitor, Method::PATCH, path).json(&json!({"title": title}))).await
}

async fn exports(visitor: &Visitor, path: &str) -> String {
    api(visitor, Method::GET, &format!("{path}/export")).send().await.unwrap().text().await.unwrap()
}

#[tokio::test]
async fn titles_come_from_the_first_question_until_renamed() {
    let mut bridge = TestBridge::scripted().await;
    let mut visitor = bridge.visitor().await;
    visitor.asks("/help").await;
    assert_eq!(titles(&visitor, "").await, [""; 0]);
    visitor.asks("  Plan\nthe   trip ").await;
    visitor.asks("Second").await;
    let long = starts(&mut visitor, &"長".repeat(500)).await;
    visitor.opens(None, true, None).await;
    assert_eq!(titles(&visitor, "").await, ["長".repeat(80) + "…", "Plan the trip".into()]);

    visitor.send(&ClientFrame::WatchHistory).await;
    visitor.awaits("the first notice", |_, frame| *frame == ServerFrame::History).await;
    assert_eq!(renames(&visitor, &long, " <b>Zebra</b>\n").await, 204);
    visitor.awaits("the rename", |_, frame| *frame == ServerFrame::History).await;
    assert_eq!([renames(&visitor, &long, " ").await, renames(&visitor, &long, &"x".repeat(201)).await], [400; 2]);
    bridge.restart().await;
    assert_eq!(titles(&visitor, "").await, ["<b>Zebra</b>", "Plan the trip"]);
    assert_eq!(titles(&visitor, "zebra").await, ["<b>Zebra</b>"]);
    assert_eq!(bridge.agent.prompts().len(), 3);
}

#[tokio::test]
async fn lists_and_results_come_in_pages() {
    let bridge = Setup::scripted().config(json!({"limits": {"messagesPerMinute": 1000}})).start().await;
    let mut visitor = bridge.visitor().await;
    for number in 0..43 {
        starts(&mut visitor, &format!("Topic n{number}")).await;
    }
    finds(&visitor, "n42").await;
    for query in ["", "topic"] {
        let first = page(&visitor, query, None).await;
        let second = page(&visitor, query, first.next.as_deref()).await;
        assert_eq!((first.conversations.len(), &second.next), (40, &None));
        let all = Vec::from_iter(first.conversations.into_iter().chain(second.conversations).map(|it| it.title));
        assert_eq!(all, Vec::from_iter((0..43).rev().map(|number| format!("Topic n{number}"))));
    }
    assert_eq!(status(api(&visitor, Method::GET, "?after=x")).await, 400);
    assert_eq!(status(api(&visitor, Method::GET, &format!("?q={}", "x".repeat(201)))).await, 400);
}

#[tokio::test]
async fn search_ignores_case_and_accents_and_needs_no_spaces() {
    let bridge = TestBridge::scripted().await;
    let mut visitor = bridge.visitor().await;
    let cases = [
        ("The **Café** in Łódź", "cafe LODZ", "The [Café] in [Łódź]"),
        ("Hauptstraße 5", "hauptstrasse", "[Hauptstraße] 5"),
        ("ΟΔΌΣ Привет", "οδος ПРИВ", "[ΟΔΌΣ] [Привет]"),
        ("明年的预算已经批准", "预算", "明年的[预算]已经批准"),
        ("東京の会議はガイド付き", "会議 ｶﾞｲﾄﾞ", "東京の[会議]は[ガイド]付き"),
        ("我的猫用Excel", "猫 excel", "我的[猫]用[Excel]"),
        ("مَرْحَبًا", "مرحبا", "[مَرْحَبًا]"),
        ("Ticket ABC-123 is NOT done", "\"abc-12 NOT (", "Ticket [ABC-123] is [NOT] done"),
    ];
    for (number, (answer, ..)) in cases.iter().enumerate() {
        bridge.agent.on(&format!("Q{number}"), script().say(*answer));
        starts(&mut visitor, &format!("Q{number}")).await;
    }
    for (number, (_, query, snippet)) in cases.iter().enumerate() {
        assert_eq!(finds(&visitor, query).await, format!("Q{number} {snippet}"));
    }
    for query in ["算预", "カイト", "cafe OR ticket", "*", "\"", "terms:cafe", "' OR 1=1 --", "%", "\0"] {
        assert_eq!(titles(&visitor, query).await, [""; 0], "{query}");
    }

    bridge.agent.on("More", script().say("Early").end("end_turn").wait("late").say(" and belated"));
    visitor.asks("More").await;
    finds(&visitor, "early").await;
    bridge.agent.release("late");
    assert_eq!(finds(&visitor, "ticket belated").await, "More Early and [belated]");
}

#[tokio::test]
async fn nobody_else_can_list_find_or_touch_a_conversation() {
    let bridge = TestBridge::scripted().await;
    let (mut owner, other) = (bridge.visitor().await, bridge.visitor().await);
    let path = starts(&mut owner, "heron").await;
    finds(&owner, "heron").await;
    assert_eq!([titles(&other, "").await, titles(&other, "heron").await], [[""; 0]; 2]);
    assert_eq!(renames(&other, &path, "Mine").await, 404);
    assert_eq!(status(api(&other, Method::DELETE, &path)).await, 404);
    assert_eq!(exports(&other, &path).await, exports(&other, "/unknown").await);
    assert_eq!(titles(&owner, "heron").await, ["heron"]);
}

#[tokio::test]
async fn deleting_in_mid_answer_removes_everything_and_other_tabs_follow() {
    let mut bridge = TestBridge::scripted().await;
    bridge.agent.on("Long", script().say("Half").await_cancel().say("LATE").end("cancelled"));
    let mut visitor = bridge.visitor().await;
    let path = starts(&mut visitor, "heron").await;
    renames(&visitor, &path, "egret").await;
    finds(&visitor, "heron egret").await;
    let (session, workspace) = (bridge.agent.prompt("heron").await.session, bridge.workspace_of("heron").await);
    visitor.sends("Long").await;
    visitor.sees("Half").await;

    assert_eq!(status(api(&visitor, Method::DELETE, &path)).await, 204);
    visitor.until("an empty transcript", |transcript| transcript.turns.is_empty()).await;
    assert_eq!([titles(&visitor, "").await, titles(&visitor, "heron").await], [[""; 0]; 2]);
    let deleted = || bridge.agent.calls("session/delete").iter().any(|call| call["sessionId"] == *session);
    eventually("the workspace and the session to go", || deleted() && !workspace.exists()).await;
    assert_eq!(visitor.asks("recall").await.answer(), "I recall: recall");
    assert_eq!(titles(&visitor, "").await, ["recall"]);
    bridge.stop(Signal::TERM).await;
    assert_eq!([files::holding(&bridge.home(), "heron").len(), files::holding(&bridge.home(), "egret").len()], [0; 2]);
}

#[tokio::test]
async fn deleting_frees_an_anonymous_visitors_room() {
    let bridge = Setup::scripted().config(json!({"limits": {"anonymousConversations": 2}})).start().await;
    let mut visitor = bridge.visitor().await;
    let first = starts(&mut visitor, "One").await;
    starts(&mut visitor, "Two").await;
    let new = ClientFrame::Open { conversation: None, new: true, after: None, format: Format::Markdown };
    visitor.send(&new).await;
    assert_eq!(visitor.is_refused().await.0, Refusal::NoRoom);

    assert_eq!(status(api(&visitor, Method::DELETE, &first)).await, 204);
    let conversation = Some(ConversationId(first[1..].into()));
    visitor.send(&ClientFrame::Open { conversation, new: false, after: None, format: Format::Markdown }).await;
    assert_eq!(visitor.is_refused().await.0, Refusal::NotFound);
    wait::found("room again", async || {
        visitor.send(&new).await;
        matches!(visitor.read().await, Some(ServerFrame::Opened { .. })).then_some(())
    })
    .await;
}

#[tokio::test]
async fn expired_text_leaves_the_index() {
    let mut bridge = TestBridge::scripted().await;
    let mut visitor = bridge.visitor().await;
    starts(&mut visitor, "heron").await;
    finds(&visitor, "heron").await;
    bridge.merge("chat-bridge.json", json!({"retentionDays": 1.0 / 86_400.0}));
    bridge.restart().await;
    eventually("the text to leave the disk", || files::holding(&bridge.home(), "heron").is_empty()).await;
    assert_eq!([titles(&visitor, "").await, titles(&visitor, "heron").await], [[""; 0]; 2]);
}

#[tokio::test]
async fn export_and_search_hold_only_what_the_person_may_see() {
    let settings = json!({"toolMessages": {"showOutputFor": ["weather"]}, "limits": {"messagesPerMinute": 1000}});
    let bridge = Setup::scripted().config(settings).start().await;
    let hidden = script().tool("a", "query", "other").tool_runs("a", json!({"sql": "hush"}));
    let both = hidden.tool_output("a", "completed", "hush").tool("b", "weather", "other");
    let answer = "**Fine** <img src=x> ![a](http://b.test/c)\n\n```sh\nls <dir>";
    bridge.agent.on("# Is *it*\nfine?", both.tool_output("b", "completed", "``` sunny").say(answer));
    let mut visitor = bridge.visitor().await;
    let path = starts(&mut visitor, "# Is *it*\nfine?").await;
    assert_eq!(
        exports(&visitor, &path).await,
        "# \\# Is \\*it\\* fine?\n\n## You\n\n> \\# Is \\*it\\*  \n> fine?\n\n## Assistant\n\n*Tool: query*\n\n\
         *Tool: weather*\n\n````\n``` sunny\n````\n\n**Fine** &lt;img src=x> \\![a](http://b.test/c)\n\n```sh\nls <dir>\n```\n"
    );
    finds(&visitor, "fine").await;
    assert_eq!(titles(&visitor, "hush").await, [""; 0]);

    for number in 0..64 {
        visitor.asks(&format!("n{number}")).await;
    }
    let whole = exports(&visitor, &path).await;
    let answers =
        Vec::from_iter(whole.lines().filter_map(|line| line.strip_prefix("You said: n")?.parse::<u32>().ok()));
    assert_eq!(answers, Vec::from_iter(0..64));
    assert_has(&whole, "sunny");
}
