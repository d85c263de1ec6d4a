//! The wire as a script sees it: literal JSON, and frames that are wrong.

use crate::prelude::*;

#[tokio::test]
async fn a_script_needs_no_handshake_and_no_cookie() {
    let bridge = TestBridge::scripted().await;
    bridge.agent.on("Hello", script().say("Hé").wait("more").say("llo").wait("end"));
    let mut client = Visitor::with_headers(bridge.address, &[]).await;
    client.send_raw(r#"{"type":"message","text":"Hello"}"#).await;
    client.sees("Hé").await;
    bridge.agent.release("more");
    client.sees("Héllo").await;
    bridge.agent.release("end");
    let turn = client.sees_end(client.transcript.turns[0].id).await;

    // Parsed as plain JSON: the shared types would hide a rename.
    let frames: Vec<Value> = client.frames.iter().map(|frame| serde_json::from_str(frame).unwrap()).collect();
    let conversation = client.conversation.unwrap().0;
    assert_eq!(
        frames[0],
        json!({"type": "opened", "conversation": conversation, "now": frames[0]["now"].as_u64().unwrap(), "choice": {"agent": "default"}})
    );
    let updates: Vec<_> = frames.iter().filter(|frame| frame["type"] == "update").collect();
    let position = client.position.unwrap();
    assert_eq!(updates.last().unwrap()["position"], json!({"epoch": position.epoch, "seq": position.seq}));
    let events = updates.iter().flat_map(|update| update["events"].as_array().unwrap().clone());
    // Which passing states a reader sees depends on timing.
    let events: Vec<_> = events.filter(|event| !event["state"].is_string() && event["type"] != "older").collect();
    assert_eq!(
        events,
        [
            json!({"type": "reset"}),
            json!({"type": "asked", "turn": 1, "id": turn.message_id, "text": "Hello"}),
            json!({"type": "text", "turn": 1, "part": 0, "keep": 0, "text": "Hé"}),
            json!({"type": "text", "turn": 1, "part": 0, "keep": 3, "text": "llo"}),
            json!({"type": "state", "turn": 1, "state": {"ended": "finished"}}),
        ]
    );
}

#[tokio::test]
async fn acks_failures_and_tools_keep_their_spelling() {
    let bridge = TestBridge::scripted().await;
    let tool = script().tool("t", "bash", "execute").tool_output("t", "completed", "ok");
    bridge.agent.on("Go", tool.fail(-32000, "Authentication required"));
    let mut client = Visitor::with_headers(bridge.address, &[]).await;
    client.send_raw(r#"{"type":"open","format":"html"}"#).await;
    client.sends_as("a1", "Go").await;
    client.sees_end(TurnId(1)).await;
    let wire = client.frames.concat();
    assert_has(&wire, r#"{"type":"ack","id":"a1"}"#);
    assert_has(&wire, r#"{"type":"state","turn":1,"state":{"ended":{"failed":"AUTH_INVALID"}}}"#);
    assert_has(&wire, r#""content":{"tool":{"kind":"execute","name":"bash","state":"completed","startedAt":"#);
}

#[tokio::test]
async fn a_bad_frame_gets_an_error_and_the_socket_lives_on() {
    let bridge = TestBridge::scripted().await;
    let mut visitor = bridge.visitor().await;
    let deep = "[".repeat(5000);
    for frame in [
        "",
        "hello",
        "null",
        "{}",
        &deep,
        r#"{"type":"dance"}"#,
        r#"{"type":"message"}"#,
        r#"{"type":"message","text":7}"#,
        r#"{"type":"message","text":" \n\t"}"#,
        r#"{"type":"message","text":"\ud83d"}"#,
        r#"{"type":"open","format":"pdf"}"#,
        r#"{"type":"stop","turn":-1}"#,
        r#"{"type":"older"}"#,
    ] {
        visitor.send_raw(frame).await;
        let (code, message, _) = visitor.is_refused().await;
        assert_eq!(code, Refusal::BadFrame, "{frame}");
        assert!(!message.is_empty());
    }
    visitor.send_raw(vec![0xff_u8, 0, 1]).await;
    assert_eq!(visitor.is_refused().await.0, Refusal::BadFrame);
    assert_has(visitor.frames.last().unwrap(), r#"{"type":"error","code":"BAD_FRAME","message":"#);

    assert_eq!(visitor.asks("Still there?").await.answer(), "You said: Still there?");
    assert_eq!(bridge.agent.messages(), ["Still there?"]);
}

#[tokio::test]
async fn the_limit_on_a_message_counts_bytes_of_its_text() {
    let bridge = Setup::scripted().config(json!({"limits": {"messageBytes": 20_000}})).start().await;
    let mut visitor = bridge.visitor().await;
    let id = visitor.types(&("é".repeat(10_000) + "!")).await;
    let (code, message, refused) = visitor.is_refused().await;
    assert_eq!((code, refused), (Refusal::MessageTooLong, Some(id)));
    assert_has(&message, "20000");

    // JSON spells each of these with six bytes.
    let longest = "a".to_owned() + &"\u{1}".repeat(19_999);
    assert_eq!(visitor.asks(&longest).await.outcome(), Outcome::Finished);
    assert_eq!(bridge.agent.messages(), [longest]);
}

#[tokio::test]
async fn a_huge_frame_closes_its_own_socket_and_no_other() {
    let bridge = Setup::scripted().config(json!({"limits": {"messageBytes": 1000}})).start().await;
    bridge.agent.on("Slowly", script().say("Half").wait("rest").say(" and half"));
    let (mut bystander, mut sender) = (bridge.visitor().await, bridge.visitor().await);
    let turn = bystander.sends("Slowly").await;
    bystander.sees("Half").await;

    sender.types(&"x".repeat(2_000_000)).await;
    assert_eq!(sender.is_refused().await.0, Refusal::MessageTooLong);
    sender.is_disconnected().await;

    bridge.agent.release("rest");
    assert_eq!(bystander.sees_end(turn).await.answer(), "Half and half");
}

#[tokio::test]
async fn frames_about_turns_that_do_not_exist_change_nothing() {
    let bridge = TestBridge::scripted().await;
    let mut visitor = bridge.visitor().await;
    visitor.stops().await;
    visitor.send(&ClientFrame::Stop { turn: Some(TurnId(u32::MAX)) }).await;
    visitor.send(&ClientFrame::Older { before: TurnId(0) }).await;
    assert_eq!(visitor.asks("Hello").await.outcome(), Outcome::Finished);

    visitor.position = visitor.position.map(|position| Position { seq: u64::MAX, ..position });
    visitor.transcript = Transcript::default();
    visitor.reconnects().await;
    assert_eq!(visitor.questions(), ["Hello"], "a position from the future counts as none");
}

#[tokio::test]
async fn an_idle_socket_gets_heartbeats() {
    let bridge = TestBridge::scripted().await;
    let mut visitor = bridge.visitor().await;
    visitor.awaits("a ping", |_, frame| *frame == ServerFrame::Ping).await;
    assert_eq!(visitor.frames.last().unwrap(), r#"{"type":"ping"}"#);
}

#[tokio::test]
async fn sockets_past_the_limit_are_turned_away_until_one_closes() {
    let bridge = Setup::scripted().config(json!({"limits": {"sockets": 2}})).start().await;
    let (mut first, _second) = (bridge.visitor().await, bridge.visitor().await);
    let (status, body) = visitor::connect(bridge.address, &[]).await.unwrap_err();
    assert_eq!(status, 503);
    assert_has(&body, "limits.sockets");
    first.drops();
    wait::found("a free place", async || visitor::connect(bridge.address, &[]).await.ok()).await;
}

/// `SEEDS` sets how many frames are tried.
#[tokio::test]
async fn frames_that_were_mangled_at_random_harm_nobody() {
    const FRAMES: &[&str] = &[
        r#"{"type":"open","conversation":"c","new":false,"after":{"epoch":1,"seq":2},"format":"html"}"#,
        r#"{"type":"open","new":true,"after":{"epoch":1,"seq":2}}"#,
        r#"{"type":"message","text":"/status","id":"1","files":[],"context":{"label":"a","text":"b"}}"#,
        r#"{"type":"message","text":"é","files":["f"]}"#,
        r#"{"type":"page_tools","tab":"t","tools":[{"name":"a","description":"b","schema":"{}"}]}"#,
        r#"{"type":"page_result","result":{"id":"1","text":"a"}}"#,
        r#"{"type":"fill","turn":1,"part":1,"values":[["a"]]}"#,
        r#"{"type":"rate","turn":1,"rating":"up","comment":"a"}"#,
        r#"{"type":"decide","approval":"a","decision":"allow"}"#,
        r#"{"type":"choose","agent":"a","model":"b"}"#,
        r#"{"type":"older","before":1}"#,
        r#"{"type":"stop","turn":1}"#,
    ];
    const PIECES: &[&str] =
        &["", "0", "-", "4294967295", "18446744073709551615", "1e999", "null", "[", "}", "\"", "\\u0000", "😀", "../"];
    let bridge = TestBridge::scripted().await;
    let (mut vandal, mut other) = (bridge.visitor().await, bridge.visitor().await);
    for seed in 0..std::env::var("SEEDS").map_or(1000, |count| count.parse().unwrap()) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut frame: Vec<String> = FRAMES[rng.usize(..FRAMES.len())].chars().map(String::from).collect();
        for _ in 0..rng.usize(..3) {
            let at = rng.usize(frame.len() / 2..frame.len());
            frame[at] = PIECES[rng.usize(..PIECES.len())].into();
        }
        vandal.send_raw(frame.concat()).await;
        vandal.send_raw(r#"{"type":"that-was-all"}"#).await;
        while !vandal.frames.drain(..).any(|reply| reply.contains("that-was-all")) {
            assert!(within("a reply", vandal.read()).await.is_some(), "{} closed the socket", frame.concat());
        }
    }
    assert_eq!(other.asks("Hello").await.answer(), "You said: Hello");
    assert_lacks(&bridge.log(), "panicked");
}
