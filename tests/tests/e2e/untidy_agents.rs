//! What agents do to a stream besides following the protocol.

use crate::prelude::*;

async fn answer_to(script: Script) -> Turn {
    let bridge = TestBridge::scripted().await;
    bridge.agent.on("Go", script);
    let mut visitor = bridge.visitor().await;
    let turn = visitor.asks("Go").await;
    assert_eq!(visitor.asks("Next").await.answer(), "You said: Next");
    turn
}

#[tokio::test]
async fn log_lines_on_stdout_are_logged_and_skipped() {
    let mut bridge = Setup::scripted_with(&[Trait::Noisy]).start().await;
    assert_eq!(bridge.visitor().await.asks("Hello").await.answer(), "You said: Hello");
    bridge.logs("Loaded cached credentials.").await;
    assert!(bridge.stop(Signal::TERM).await.success());
}

#[tokio::test]
async fn junk_between_chunks_is_skipped() {
    let junk = script()
        .say("one ")
        .raw(*b"\xff\xfe not UTF-8\n\r\n\x1b[32mready\x1b[0m\n", 1)
        .raw(r#"{"jsonrpc":"2.0","id":"never asked","result":{}}"#.to_owned() + "\n", 1)
        .raw(r#"{"jsonrpc":"2.0","method":"_vendor/telemetry","params":{}}"#.to_owned() + "\n", 1)
        .raw(r#"{"jsonrpc":"2.0","method":"session/update","params":7}"#.to_owned() + "\n", 1)
        .update(json!({"sessionUpdate": "from_the_future", "content": {"type": "text", "text": "NO"}}))
        .update(json!({"sessionUpdate": "agent_message_chunk"}))
        .update(json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "hologram"}}))
        .update(json!({"sessionUpdate": "agent_thought_chunk", "content": {"type": "text", "text": "NO"}}))
        .update(json!({"sessionUpdate": "user_message_chunk", "content": {"type": "text", "text": "NO"}}))
        .say("two");
    let turn = answer_to(junk).await;
    assert_eq!((turn.answer().as_str(), turn.outcome()), ("one two", Outcome::Finished));
}

#[tokio::test]
async fn broken_characters_cost_one_character_and_another_sessions_text_is_dropped() {
    let bridge = TestBridge::scripted().await;
    let mut visitor = bridge.visitor().await;
    visitor.asks("Hello").await;
    let session = bridge.agent.prompt("Hello").await.session;
    let chunk = |session: &str, text: &[u8]| {
        let head = format!(
            r#"{{"jsonrpc":"2.0","method":"session/update","params":{{"sessionId":"{session}","update":{{"sessionUpdate":"agent_message_chunk","content":{{"type":"text","text":""#
        );
        [head.as_bytes(), text, b"\"}}}}\r\n"].concat()
    };
    let chunks = [chunk(&session, b"caf\xe9 \\ud83d"), chunk("other", b"NO"), chunk(&session, b"\\ude00\\u0000!")];
    bridge.agent.on("Go", script().raw(chunks.concat(), 1));
    assert_eq!(visitor.asks("Go").await.answer(), "caf\u{fffd} 😀\0!");
}

#[tokio::test]
async fn odd_tool_calls_still_get_a_row() {
    let odd = script()
        .tool_update("unannounced", json!({"status": "completed"}))
        .update(json!({"sessionUpdate": "tool_call", "toolCallId": "untitled", "status": "completed"}))
        .tool("strange", "teleport", "teleportation")
        .tool("strange", "teleport", "teleportation")
        .tool_update("strange", json!({"status": "completed"}));
    let turn = answer_to(odd).await;
    let rows: Vec<_> = turn.tools().iter().map(|tool| (tool.kind, tool.state)).collect();
    assert_eq!(rows, [(ToolKind::Other, ToolState::Completed); 3]);
}

#[tokio::test]
async fn each_stop_reason_has_its_outcome() {
    let bridge = TestBridge::scripted().await;
    let mut visitor = bridge.visitor().await;
    for (reason, outcome) in [
        ("max_tokens", Outcome::Cut),
        ("max_turn_requests", Outcome::Cut),
        ("refusal", Outcome::Declined),
        ("cancelled", Outcome::Stopped),
        ("tea_break", Outcome::Finished),
    ] {
        bridge.agent.on(reason, script().say("Text").end(reason));
        let turn = visitor.asks(reason).await;
        assert_eq!((turn.answer().as_str(), turn.outcome()), ("Text", outcome));
    }
}

#[tokio::test]
async fn text_after_the_reply_joins_its_own_turn() {
    let bridge = TestBridge::scripted().await;
    bridge.agent.on("Go", script().say("Early").end("end_turn").wait("late").say(" and late"));
    bridge.agent.on("Mute", script().end("end_turn").wait("later").say("After all"));
    let mut visitor = bridge.visitor().await;
    visitor.asks("Go").await;
    bridge.agent.release("late");
    visitor.sees("Early and late").await;

    let mute = visitor.asks("Mute").await;
    bridge.agent.release("later");
    visitor.sees("After all").await;
    assert_eq!(visitor.asks("Next").await.answer(), "You said: Next");
    assert_eq!(visitor.transcript.turn(mute.id).unwrap().outcome(), Outcome::Finished);
    assert_eq!(visitor.another_tab().await.transcript, visitor.transcript);
}

#[tokio::test]
async fn a_burst_of_small_chunks_arrives_whole_and_in_order() {
    let bridge = TestBridge::scripted().await;
    let answer = bridge.visitor().await.asks("words 20000").await.answer();
    assert!(answer == (0..20_000).map(|n| format!("w{n} ")).collect::<String>());
}

#[tokio::test]
async fn a_flood_on_stderr_does_not_block_the_agent() {
    let flood = (0..100).fold(script(), |script, _| script.stderr(&"x".repeat(10_000)));
    assert_eq!(answer_to(flood.say("Through")).await.answer(), "Through");
}

#[tokio::test]
async fn an_endless_line_fails_the_turn_and_the_next_one_works() {
    let turn = answer_to(script().say("Before").raw([b'x'; 4096], 9000).wait("never")).await;
    assert_eq!((turn.answer().as_str(), turn.outcome()), ("Before", Outcome::Failed(FailureCode::StreamTerminated)));
}

#[tokio::test]
async fn an_endless_answer_is_cut() {
    let turn = answer_to(script().repeat("0123456789abcde\n".repeat(4096), 140).wait("never")).await;
    assert_eq!(turn.outcome(), Outcome::Cut);
    assert!((7_900_000..=8_500_000).contains(&turn.answer().len()));
}
