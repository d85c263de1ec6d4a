//! The main job with real OpenCode on the scripted model.

use crate::prelude::*;
use std::fs;
use tokio::process::Command;

#[tokio::test]
async fn it_streams_an_answer_and_remembers_after_the_server_is_killed() {
    let mut bridge = Setup::opencode(json!({})).start().await;
    bridge.prints("OpenCode").await;
    bridge.prints("local/scripted").await;
    bridge.model.on("The code word is heron", Reply::pause("Noted", "rest", ", a bird"));
    bridge.model.on("Cut me off", Reply::pause("Half", "never", ""));
    let mut visitor = bridge.visitor().await;
    let first = visitor.sends("The code word is heron").await;
    visitor.sees("Noted").await;
    bridge.model.release("rest");
    let first = visitor.sees_end(first).await;
    assert_eq!((first.answer().as_str(), first.outcome()), ("Noted, a bird", Outcome::Finished));

    let cut = visitor.sends("Cut me off").await;
    visitor.sees("Half").await;
    bridge.kill().await;
    bridge.leaves_no_process().await;
    bridge.start().await;
    visitor.reconnects().await;
    assert_eq!(visitor.transcript.turns[0], first);
    assert_eq!(visitor.sees_end(cut).await.outcome(), Outcome::Interrupted);

    let recall = visitor.asks("What was it?").await;
    assert_eq!((recall.outcome(), recall.notices().len()), (Outcome::Finished, 0));
    let request = bridge.model.request("What was it?");
    assert_eq!(request.texts("user")[0], "The code word is heron");
    assert_eq!(request.texts("assistant")[0], "Noted, a bird");
}

#[tokio::test]
async fn visitors_share_one_process_and_nothing_else() {
    let bridge = Setup::opencode(json!({})).start().await;
    bridge.model.on("heron", Reply::pause("Half", "never", ""));
    let (mut one, mut other) = (bridge.visitor().await, bridge.visitor().await);
    let turn = one.sends("heron").await;
    one.sees("Half").await;
    assert_eq!(other.asks("/etc/hosts is what?").await.answer(), "You said: /etc/hosts is what?");
    assert!(!bridge.model.request("/etc/hosts is what?").mentions("heron"));
    assert_eq!(bridge.processes().iter().filter(|process| process.is("opencode")).count(), 1);

    one.stops().await;
    assert_eq!(one.sees_end(turn).await.outcome(), Outcome::Stopped);
    assert_eq!(one.asks("Next").await.answer(), "You said: Next");
}

#[tokio::test]
async fn a_rejected_key_is_auth_invalid_and_the_session_goes_on() {
    let bridge = Setup::opencode(json!({})).start().await;
    bridge.model.on("Hello", Reply::Status(401));
    let mut visitor = bridge.visitor().await;
    assert_eq!(visitor.asks("Hello").await.outcome(), Outcome::Failed(FailureCode::AuthInvalid));
    bridge.logs("AUTH_INVALID").await;
    assert_eq!(visitor.asks("Again").await.outcome(), Outcome::Finished);
}

#[tokio::test]
async fn with_no_model_chosen_the_guide_answers_and_start_up_says_what_to_set() {
    let bridge = Setup::opencode_installed().start().await;
    bridge.prints("opencode.json").await;
    assert_has(&bridge.visitor().await.asks("Hello").await.answer(), "opencode.json");
    assert!(!bridge.processes().iter().any(|process| process.is("opencode")));
}

#[tokio::test]
async fn configured_with_no_model_it_does_not_start() {
    let output = Setup::opencode_installed().config(json!({"acp": {"command": "opencode"}})).refuses_to_start().await;
    ["MODEL_NOT_SET", "model", "opencode.json"].iter().for_each(|wanted| assert_has(&output, wanted));
}

#[tokio::test]
async fn a_model_that_is_not_on_offer_is_not_swapped_for_another() {
    let output = Setup::opencode(json!({"model": "local/misspelt"})).refuses_to_start().await;
    ["MODEL_NOT_SET", "local/misspelt"].iter().for_each(|wanted| assert_has(&output, wanted));
}

#[tokio::test]
async fn clear_removes_opencodes_own_session() {
    let bridge = Setup::opencode(json!({})).env("BRIDGE_DEBUG", "1").start().await;
    let mut visitor = bridge.visitor().await;
    visitor.asks("heron").await;
    let trace = fs::read_to_string(bridge.path("logs/bridge-debug.log")).unwrap();
    let prompt = trace.lines().find(|line| line.contains("session/prompt")).unwrap();
    let session = prompt.split('"').find(|text| text.starts_with("ses_")).unwrap();
    let is_kept = async || {
        let export = Command::from(bridge.command(opencode::path())).args(["export", session]).output().await.unwrap();
        String::from_utf8_lossy(&export.stdout).contains("heron")
    };
    assert!(is_kept().await);

    visitor.clears().await;
    visitor.asks("Afresh").await;
    assert!(!bridge.model.request("Afresh").mentions("heron"));
    wait::found("the session to go", async || (!is_kept().await).then_some(())).await;
}

#[tokio::test]
async fn a_running_shell_command_shows_its_output_and_dies_with_the_server() {
    let mut bridge = Setup::opencode(json!({"permission": {"bash": "allow"}})).start().await;
    bridge.model.on("Run", Reply::call("bash", json!({"command": "echo started; sleep 600 # SECRET"})));
    let mut visitor = bridge.visitor().await;
    let turn = visitor.sends("Run").await;
    let started = |tool: &&Tool| tool.output.as_deref() == Some("started\n");
    visitor.sees_turn("output", turn, |turn| turn.tools().iter().any(started)).await;
    visitor.was_never_sent("SECRET");
    eventually("the command to run", || bridge.processes().iter().any(|process| process.is("sleep"))).await;
    bridge.kill().await;
    bridge.leaves_no_process().await;
}
