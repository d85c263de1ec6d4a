//! Tool calls: what is shown, what never leaves the server, and how open calls are settled.

use crate::prelude::*;

async fn with_tool_messages(settings: Value) -> TestBridge {
    Setup::scripted().config(json!({"toolMessages": settings})).start().await
}

/// A read and a shell command, whose arguments also turn up in titles and locations, as with real agents.
fn two_calls() -> Script {
    let read = json!({
        "status": "in_progress", "title": "ARG-menu.txt",
        "rawInput": {"path": "ARG-menu.txt"}, "locations": [{"path": "/ARG-menu.txt"}],
    });
    script()
        .tool("ID-1", "read", "read")
        .tool_update("ID-1", read)
        .tool_output("ID-1", "completed", "READ-OUTPUT")
        .tool("ID-2", "bash", "execute")
        .tool_update("ID-2", json!({"status": "in_progress", "title": "ARG-date", "rawInput": {"command": "ARG-date"}}))
        .tool_update("ID-2", json!({"status": "completed", "rawOutput": {"output": "BASH-OUTPUT"}}))
        .say("Done")
}

#[tokio::test]
async fn every_mode_sends_only_what_the_admin_shows_live_and_after_a_restart() {
    for mode in ["off", "events", "status", "trace"] {
        for (arguments, output_for) in [(false, json!([])), (false, json!(["bash"])), (true, json!([" ea ", ""]))] {
            let settings = json!({"mode": mode, "showArguments": arguments, "showOutputFor": output_for});
            let mut bridge = with_tool_messages(settings.clone()).await;
            bridge.agent.on("Go", two_calls());
            let welcome = bridge.request(Method::POST, "/api/session").send().await.unwrap();
            assert_eq!(welcome.json::<Value>().await.unwrap()["toolMode"], mode);

            let mut visitor = bridge.visitor().await;
            let live = visitor.asks("Go").await;
            bridge.restart().await;
            visitor.reloads().await;
            assert_eq!(visitor.transcript.turns, std::slice::from_ref(&live));

            let (bash, read) = (output_for[0] == "bash", output_for[0] == " ea ");
            let shown = ["ARG-", "BASH-OUTPUT", "READ-OUTPUT"].map(|text| visitor.frames.concat().contains(text));
            assert_eq!(shown, [arguments && mode != "off", bash, read], "{settings}");
            let rows = if mode == "off" { usize::from(bash || read) } else { 2 };
            assert_eq!(live.tools().len(), rows, "{settings}");
        }
    }
}

#[tokio::test]
async fn by_default_names_and_shell_output_are_shown_and_arguments_are_not() {
    let bridge = TestBridge::scripted().await;
    bridge.agent.on("Go", two_calls());
    let mut visitor = bridge.visitor().await;
    let turn = visitor.asks("Go").await;
    let rows: Vec<_> =
        turn.tools().iter().map(|it| (it.kind, it.name.as_deref(), it.state, it.output.as_deref())).collect();
    assert_eq!(
        rows,
        [
            (ToolKind::Read, Some("read"), ToolState::Completed, None),
            (ToolKind::Execute, Some("bash"), ToolState::Completed, Some("BASH-OUTPUT")),
        ]
    );
    assert!(turn.tools().iter().all(|tool| tool.duration_ms.is_some()));
    visitor.was_never_sent("ARG-");
}

#[tokio::test]
async fn the_legacy_keys_still_work() {
    let settings = json!({"toolMessages": {"mode": "trace", "showCalls": false}, "streamTools": ["read"]});
    let bridge = Setup::scripted().config(settings).start().await;
    bridge.agent.on("Go", two_calls());
    let turn = bridge.visitor().await.asks("Go").await;
    assert_eq!(turn.tools().iter().map(|tool| tool.output.as_deref()).collect::<Vec<_>>(), [Some("READ-OUTPUT")]);
}

#[tokio::test]
async fn a_first_title_that_gives_arguments_away_is_withheld() {
    let bridge = TestBridge::scripted().await;
    let titles = ["cat SECRET.txt", "`SECRET`", "Read /srv/SECRET", "SECRET.txt", "https://SECRET.example", "SECRET"];
    let call = |script: Script, title: &&str| {
        script.update(
            json!({"sessionUpdate": "tool_call", "toolCallId": title, "title": title, "rawInput": {"it": "SECRET"}}),
        )
    };
    bridge.agent.on("Go", titles.iter().fold(script(), call));
    let mut visitor = bridge.visitor().await;
    assert_eq!(visitor.asks("Go").await.tools().len(), titles.len());
    visitor.was_never_sent("SECRET");
}

#[tokio::test]
async fn an_argument_in_a_title_does_not_unlock_output() {
    let bridge = TestBridge::scripted().await;
    let retitled = script().tool("a", "read", "read").tool_update("a", json!({"title": "bash"}));
    let titled = retitled.tool_output("a", "completed", "SECRET").tool("b", "Read .bash_history", "read");
    bridge.agent.on("Go", titled.tool_output("b", "completed", "SECRET"));
    let mut visitor = bridge.visitor().await;
    assert_eq!(visitor.asks("Go").await.tools().len(), 2);
    visitor.was_never_sent("SECRET");
}

#[tokio::test]
async fn tightened_settings_also_cover_what_is_stored() {
    let mut bridge = with_tool_messages(json!({"showArguments": true, "showOutputFor": ["*"]})).await;
    bridge.agent.on("Go", two_calls());
    let mut visitor = bridge.visitor().await;
    assert!(visitor.asks("Go").await.tools().iter().all(|tool| tool.output.is_some()));
    bridge.merge("chat-bridge.json", json!({"toolMessages": {"showArguments": false, "showOutputFor": []}}));
    bridge.restart().await;
    let tab = visitor.another_tab().await;
    assert_eq!(tab.transcript.turns[0].tools().len(), 2);
    tab.was_never_sent("ARG-");
    tab.was_never_sent("-OUTPUT");
}

#[tokio::test]
async fn a_call_is_updated_in_place_as_arguments_and_output_arrive() {
    let bridge = with_tool_messages(json!({"showArguments": true})).await;
    let steps = script().say("Let me look.").tool("t", "bash", "execute").wait("arguments");
    let steps = steps.tool_runs("t", json!({"command": "make"})).wait("output");
    let steps = steps.tool_output("t", "in_progress", "one\n").wait("end");
    bridge.agent.on("Build", steps.tool_output("t", "failed", "one\ntwo\n").say("It broke."));
    let mut visitor = bridge.visitor().await;
    let id = visitor.sends("Build").await;
    let turn = visitor.sees_turn("the call", id, |turn| !turn.tools().is_empty()).await;
    assert_eq!(turn.tools()[0].state, ToolState::Pending);

    bridge.agent.release("arguments");
    let turn = visitor.sees_turn("its arguments", id, |turn| turn.tools()[0].state == ToolState::Running).await;
    assert_eq!(turn.tools()[0].arguments, [("command".into(), "make".into())]);

    bridge.agent.release("output");
    visitor.sees_turn("its output", id, |turn| turn.tools()[0].output.as_deref() == Some("one\n")).await;
    assert_eq!(visitor.another_tab().await.transcript, visitor.transcript);

    bridge.agent.release("end");
    let turn = visitor.sees_end(id).await;
    let [(_, Part::Text(_)), (_, Part::Tool(tool)), (_, Part::Text(_))] = &turn.parts[..] else { panic!("{turn:?}") };
    assert_eq!((tool.state, tool.output.as_deref()), (ToolState::Failed, Some("one\ntwo\n")));
}

#[tokio::test]
async fn arguments_and_output_are_shortened() {
    let bridge = with_tool_messages(json!({"showArguments": true})).await;
    let (path, query) = (format!("/{}/menu.txt", "d".repeat(100)), "é".repeat(100));
    let input = json!({"description": "x", "none": null, "path": path, "query": query, "deep": {"a": 1}, "fourth": 4});
    let output = format!("HEAD{}TAIL", "é".repeat(500_000));
    bridge
        .agent
        .on("Go", script().tool("t", "bash", "execute").tool_runs("t", input).tool_output("t", "completed", &output));
    let turn = bridge.visitor().await.asks("Go").await;
    let Tool { arguments, output: Some(output), .. } = turn.tools()[0] else { panic!("{turn:?}") };
    assert_eq!(arguments.iter().map(|(name, _)| name).collect::<Vec<_>>(), ["path", "query", "deep"]);
    assert!(arguments.iter().all(|(_, value)| value.chars().count() <= 80));
    assert!(arguments[0].1.ends_with("/menu.txt") && arguments[1].1.starts_with('é'));
    assert!(output.starts_with("HEAD") && output.ends_with("TAIL") && output.len() < 17_000);
}

#[tokio::test]
async fn a_call_left_open_has_no_result_until_a_late_update_corrects_it() {
    let bridge = TestBridge::scripted().await;
    let open = script().tool("t", "bash", "execute").tool_runs("t", json!({})).say("Done").end("end_turn");
    bridge.agent.on("Go", open.wait("late").tool_output("t", "completed", "ok"));
    let mut visitor = bridge.visitor().await;
    let turn = visitor.asks("Go").await;
    assert_eq!(turn.tools()[0].state, ToolState::NoResult);
    bridge.agent.release("late");
    let turn = visitor.sees_turn("the correction", turn.id, |turn| turn.tools()[0].state == ToolState::Completed).await;
    assert_eq!(turn.outcome(), Outcome::Finished);
}

#[tokio::test]
async fn a_stop_or_a_crash_settles_open_calls() {
    let bridge = TestBridge::scripted().await;
    let open = script().tool("t", "bash", "execute").tool_runs("t", json!({})).say("Running");
    bridge.agent.on("Stop me", open.clone().wait("never"));
    bridge.agent.on("Crash", open.crash());
    let mut visitor = bridge.visitor().await;
    let turn = visitor.sends("Stop me").await;
    visitor.sees("Running").await;
    visitor.stops().await;
    assert_eq!(visitor.sees_end(turn).await.tools()[0].state, ToolState::Stopped);
    // The same call id in a later turn is a call of its own.
    assert_eq!(visitor.asks("Crash").await.tools()[0].state, ToolState::Stopped);
}
