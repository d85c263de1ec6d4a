use super::*;

fn after(program: &Program, turn: &Value, id: &str) -> reqwest::RequestBuilder {
    program.request(&format!("GET {}/events", turn_path(turn))).header("last-event-id", id)
}

#[tokio::test]
async fn a_stream_resumes_after_any_event_even_across_a_restart() {
    let (mut bridge, ci) = start(json!({})).await;
    let long = "größer\r\n\nevent: end\n".repeat(1500);
    let steps = script().say("Où ").tool("t", "search", "search").tool_output("t", "completed", "").say("é").wait("on");
    bridge.agent.on("Go", steps.say(&long).tool("u", "fetch", "fetch").say("Over"));
    let whole = format!("Où \n\né{long}\n\nOver");

    let mut first = ci.streams(ci.request("POST /api/ask").json(&json!({"text": "Go", "stream": true}))).await;
    let turn = first.until(|sent| sent.name == "state").await.data;
    if !text_of(&first.seen).ends_with('é') {
        first.until(|sent| sent.data["text"] == "é").await;
    }
    // The client leaves, and the turn goes on.
    let before = std::mem::take(&mut first.seen);
    drop(first);
    let second = ci.streams(after(&ci, &turn, &before.last().unwrap().id)).await;
    bridge.agent.release("on");
    let rest = second.all().await;
    assert_eq!(text_of(&before) + &text_of(&rest), whole);
    assert_eq!(rest.last().unwrap().data["state"], "done");
    assert_eq!(ci.gets(&turn_path(&turn)).await["text"], whole);

    let events = [before, rest].concat();
    let (end, events) = events.split_last().unwrap();
    let tools = |events: &[Sent]| json!(events.iter().map(|sent| &sent.data).collect::<Vec<_>>()).to_string();
    let late = ci.streams(after(&ci, &turn, &events.last().unwrap().id)).await.all().await;
    for restarted in [false, true] {
        if restarted {
            bridge.restart().await;
        }
        for at in 0..events.len() {
            let rest = ci.streams(after(&ci, &turn, &events[at].id)).await.all().await;
            let joined = [&events[..=at], &rest].concat();
            assert_eq!(text_of(&joined), whole, "after {}", events[at].id);
            assert_has(&tools(&joined), r#""name":"search","state":"completed""#);
            assert_has(&tools(&joined), r#""name":"fetch","state":"no_result""#);
        }
    }
    assert_eq!(text_of(&late), "");
    assert_eq!(after(&ci, &turn, &end.id).send().await.unwrap().status(), 204);
    assert_eq!(after(&ci, &turn, "1-2").send().await.unwrap().status(), 400);
    // An id that was never sent, inside a letter or past the end, does no harm.
    assert_eq!(text_of(&ci.streams(after(&ci, &turn, "2")).await.all().await), whole[3..]);
    assert_eq!(text_of(&ci.streams(after(&ci, &turn, "99999999-1-1")).await.all().await), "");
    assert_eq!(bridge.agent.messages(), ["Go"]);
}

#[tokio::test]
async fn a_stream_hides_what_the_chat_hides_takes_a_seat_and_ends_with_its_conversation() {
    let (bridge, ci) = start(json!({"limits": {"sockets": 1}})).await;
    let steps = script().tool("t", "search", "search").tool_runs("t", json!({"query": "heron"}));
    bridge.agent.on("Go", steps.tool_output("t", "completed", "egret").say("Working").wait("never"));
    let mut events = ci.streams(ci.request("POST /api/ask").json(&json!({"text": "Go", "stream": true}))).await;
    events.until(|sent| sent.name == "text").await;
    assert_has(&ci.is_refused("POST /api/ask", json!({"text": "Hi"})).await, "503 TOO_MANY_SOCKETS");

    let id = &ci.gets("/api/conversations").await["conversations"][0]["id"];
    let read = ci.gets(&format!("/api/conversations/{}", text(id))).await;
    ci.call(&format!("DELETE /api/conversations/{}", text(id)), Value::Null).await;
    let events = events.all().await;
    assert_eq!(events.iter().filter(|sent| sent.data["state"] == "running").count(), 1);
    assert_eq!(events.last().unwrap().data["state"], "cancelled");
    for shown in [read.to_string(), format!("{events:?}")] {
        assert_has(&shown, "search");
        assert_lacks(&shown, "heron");
        assert_lacks(&shown, "egret");
    }
}
