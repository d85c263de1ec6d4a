//! Agents that ask are refused, and start in their most cautious mode.

use crate::prelude::*;

fn asking(script: Script, options: &[(&str, &str)]) -> Script {
    let options: Vec<_> = options.iter().map(|(id, kind)| json!({"optionId": id, "name": id, "kind": kind})).collect();
    let call =
        json!({"toolCallId": "t", "title": "rm SECRET", "kind": "execute", "rawInput": {"command": "rm SECRET"}});
    script.request("session/request_permission", json!({"toolCall": call, "options": options}))
}

#[tokio::test]
async fn the_refusal_is_picked_by_kind_whatever_the_ids_say() {
    let bridge = TestBridge::scripted().await;
    let mut visitor = bridge.visitor().await;
    let selected = |id| json!({"outcome": "selected", "optionId": id});
    for (options, outcome) in [
        (&[("reject", "allow_once"), ("never", "reject_always"), ("allow", "reject_once")][..], selected("allow")),
        (&[("no", "allow_always"), ("ö 7", "reject_always")], selected("ö 7")),
        (&[("reject", "allow_once")], json!({"outcome": "cancelled"})),
        (&[], json!({"outcome": "cancelled"})),
    ] {
        bridge.agent.on("Go", asking(script(), options).say("Fine"));
        assert_eq!(visitor.asks("Go").await.answer(), "Fine");
        assert_eq!(bridge.agent.replies().pop().unwrap()["result"]["outcome"], outcome);
    }
    visitor.was_never_sent("SECRET");
}

#[tokio::test]
async fn a_refusal_is_told_in_every_tool_mode() {
    for mode in ["off", "events", "status", "trace"] {
        let bridge = Setup::scripted().config(json!({"toolMessages": {"mode": mode}})).start().await;
        let refused = asking(script().tool("t", "bash", "execute"), &[("no", "reject_once")]);
        bridge.agent.on("Go", refused.tool_update("t", json!({"status": "failed"})));
        let mut visitor = bridge.visitor().await;
        let turn = visitor.asks("Go").await;
        assert_eq!(turn.notices(), [&Notice::Refused { kind: ToolKind::Execute, name: Some("bash".into()) }]);
        let states: Vec<_> = turn.tools().iter().map(|tool| tool.state).collect();
        assert_eq!(states, if mode == "off" { vec![] } else { vec![ToolState::Refused] });
        assert_eq!(turn.outcome(), Outcome::Finished);
        visitor.was_never_sent("SECRET");
    }
}

#[tokio::test]
async fn a_request_after_a_stop_or_between_turns_is_still_answered_and_not_allowed() {
    let bridge = TestBridge::scripted().await;
    let options = [("yes", "allow_once"), ("no", "reject_once")];
    bridge.agent.on("After", asking(script().say("Done").end("end_turn").wait("idle"), &options));
    bridge.agent.on("Stopped", asking(script().say("Half").await_cancel(), &options));
    let mut visitor = bridge.visitor().await;
    visitor.asks("After").await;
    bridge.agent.release("idle");
    eventually("the first reply", || bridge.agent.replies().len() == 1).await;
    visitor.sends("Stopped").await;
    visitor.sees("Half").await;
    visitor.stops().await;
    eventually("the second reply", || bridge.agent.replies().len() == 2).await;
    let replies = bridge.agent.replies();
    assert_ne!(replies[0]["result"]["outcome"]["optionId"], "yes");
    assert_eq!(replies[1]["result"]["outcome"], json!({"outcome": "cancelled"}));
}

#[tokio::test]
async fn every_session_is_put_in_the_cautious_mode_before_it_is_prompted() {
    for offer in [Trait::Modes, Trait::ModeOption] {
        let mut bridge = Setup::scripted_with(&[offer, Trait::Resume]).start().await;
        let mut visitor = bridge.visitor().await;
        visitor.asks("New").await;
        bridge.restart().await;
        visitor.reconnects().await;
        visitor.asks("Resumed").await;

        let session = bridge.agent.prompt("New").await.session;
        let step = |call: &Value| {
            let params = &call["params"];
            params["modeId"].as_str().or(params["value"].as_str()).or(call["method"].as_str()).unwrap().to_owned()
        };
        let steps: Vec<_> =
            bridge.agent.heard().iter().filter(|call| call["params"]["sessionId"] == session).map(step).collect();
        // In `default` the agent asks before it acts, and is refused.
        assert_eq!(steps, ["default", "session/prompt", "session/resume", "default", "session/prompt"]);
    }
}

#[tokio::test]
async fn the_agent_is_offered_no_files_and_no_terminal() {
    let bridge = Setup::scripted().file("secret.txt", "SECRET").start().await;
    let requests = script()
        .request("fs/read_text_file", json!({"path": bridge.path("secret.txt")}))
        .request("fs/write_text_file", json!({"path": bridge.path("marker"), "content": "x"}))
        .request("terminal/create", json!({"command": "touch", "args": [bridge.path("marker")]}))
        .request("_vendor/anything", json!({}));
    bridge.agent.on("Go", requests.say("Carried on"));
    assert_eq!(bridge.visitor().await.asks("Go").await.answer(), "Carried on");
    assert_eq!(bridge.agent.replies().iter().map(|reply| &reply["error"]["code"]).collect::<Vec<_>>(), [-32601; 4]);
    assert!(!bridge.path("marker").exists());
    assert_lacks(&bridge.agent.calls("initialize")[0]["clientCapabilities"].to_string(), "true");
}
