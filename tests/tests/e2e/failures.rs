//! A failure gives the colleague a code, the log its cause, and `/health` the truth.

use crate::prelude::*;
use std::{fs, os::unix::fs::symlink};

/// The turn fails with `code`, the log has the code, and no path of the server's is sent.
async fn fails_with(bridge: &TestBridge, visitor: &mut Visitor, message: &str, code: &str) {
    assert_eq!(json!(visitor.asks(message).await.outcome()), json!({"failed": code}));
    bridge.logs(code).await;
    visitor.was_never_sent(bridge.scratch().to_str().unwrap());
}

async fn health_becomes(bridge: &TestBridge, http: u16, status: &str, code: Option<&str>) {
    wait::found(&format!("health {status} {code:?}"), async || {
        let (got, body) = bridge.health().await;
        (got == http && body["status"] == status && body["agent"]["code"].as_str() == code).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_model_failure_has_a_code_and_its_cause_stays_in_the_log() {
    let bridge = TestBridge::scripted().await;
    let mut visitor = bridge.visitor().await;
    for (number, cause, code) in [
        (-32000, "Sign in first", "AUTH_INVALID"),
        (-32603, "Incorrect API key provided: sk-123", "AUTH_INVALID"),
        (-32603, "The model is overloaded", "UPSTREAM_UNAVAILABLE"),
        (-32603, "Cannot connect to API", "CONNECTION_REFUSED"),
    ] {
        bridge.agent.on("Go", script().fail(number, cause));
        fails_with(&bridge, &mut visitor, "Go", code).await;
        assert!(bridge.log().lines().any(|line| line.contains(code) && line.contains(cause)));
        visitor.was_never_sent(cause);
        health_becomes(&bridge, 200, "degraded", Some(code)).await;

        assert_eq!(visitor.asks("Again").await.outcome(), Outcome::Finished);
        health_becomes(&bridge, 200, "ok", None).await;
    }
}

#[tokio::test]
async fn the_stderr_of_a_crash_goes_to_the_log_alone() {
    let bridge = TestBridge::scripted().await;
    bridge.agent.on("Go", script().stderr("panic at /srv/secret.js:3").crash());
    let mut visitor = bridge.visitor().await;
    fails_with(&bridge, &mut visitor, "Go", "STREAM_TERMINATED").await;
    bridge.logs("panic at /srv/secret.js:3").await;
    visitor.was_never_sent("secret.js");
}

#[tokio::test]
async fn the_agents_words_cannot_forge_a_log_line() {
    let bridge = TestBridge::scripted().await;
    bridge.agent.on("Go", script().stderr("\x1b[2Jwiped").fail(-32603, "oops\nFORGED line"));
    bridge.visitor().await.asks("Go").await;
    bridge.logs("FORGED").await;
    bridge.logs("wiped").await;
    assert_lacks(&bridge.log(), "\nFORGED");
    assert_lacks(&bridge.log(), "\x1b[2J");
}

#[tokio::test]
async fn an_agent_that_cannot_be_used_makes_health_say_down() {
    for (habit, code) in [
        (Trait::WrongVersion, "PROTOCOL_MISMATCH"),
        (Trait::Mute, "PROTOCOL_MISMATCH"),
        (Trait::SignedOut, "AUTH_INVALID"),
    ] {
        let patience = if habit == Trait::Mute { 0.3 } else { 60.0 };
        let bridge =
            Setup::scripted_with(&[habit]).config(json!({"timeouts": {"startSeconds": patience}})).start().await;
        health_becomes(&bridge, 503, "down", Some(code)).await;
        fails_with(&bridge, &mut bridge.visitor().await, "Hello", code).await;
    }
}

#[tokio::test]
async fn a_command_that_exits_at_once_is_a_terminated_stream() {
    let bridge = Setup::bare().config(json!({"acp": {"command": "false"}})).start().await;
    health_becomes(&bridge, 503, "down", Some("STREAM_TERMINATED")).await;
    fails_with(&bridge, &mut bridge.visitor().await, "Hello", "STREAM_TERMINATED").await;
}

#[tokio::test]
async fn health_is_not_ok_while_the_agent_starts() {
    let mut bridge = TestBridge::new(Setup::scripted_with(&[Trait::Mute])).await;
    bridge.listen().await;
    health_becomes(&bridge, 503, "starting", None).await;
}

#[tokio::test]
async fn an_agent_that_is_uninstalled_is_missed_and_found_again() {
    let setup = Setup::scripted();
    let link = setup.path("agent");
    symlink(binary("scripted-agent"), &link).unwrap();
    let bridge = setup.config(json!({"acp": {"command": link}, "isolation": "shared"})).start().await;
    bridge.agent.on("Crash", script().crash());
    let mut visitor = bridge.visitor().await;
    visitor.asks("heron").await;

    fs::remove_file(&link).unwrap();
    visitor.asks("Crash").await;
    fails_with(&bridge, &mut visitor, "Hello", "BINARY_NOT_FOUND").await;
    health_becomes(&bridge, 503, "down", Some("BINARY_NOT_FOUND")).await;

    symlink(binary("scripted-agent"), &link).unwrap();
    assert_has(&visitor.asks("recall").await.answer(), "heron");
    health_becomes(&bridge, 200, "ok", None).await;
}

#[tokio::test]
async fn a_workspace_that_cannot_be_made_is_a_storage_failure() {
    let setup = Setup::scripted().file("profile/notes.txt", "").config(json!({"acp": {"profileDir": "profile"}}));
    let bridge = setup.start().await;
    fs::remove_dir_all(bridge.path("profile")).unwrap();
    fails_with(&bridge, &mut bridge.visitor().await, "Hello", "STORAGE_FAILED").await;
}

#[tokio::test]
async fn an_empty_answer_is_said_and_logged() {
    let bridge = TestBridge::scripted().await;
    bridge.agent.on("Nothing", script());
    bridge.agent.on("Blank", script().say(" \n"));
    let mut visitor = bridge.visitor().await;
    assert_eq!(visitor.asks("Nothing").await.outcome(), Outcome::Empty);
    assert_eq!(visitor.asks("Blank").await.outcome(), Outcome::Empty);
    bridge.logs("returned nothing").await;
}

#[tokio::test]
async fn a_turn_that_gets_no_process_in_time_finds_the_agent_busy() {
    let settings = json!({"limits": {"agentProcesses": 1}, "timeouts": {"silenceSeconds": 0.3}});
    let mut bridge = TestBridge::new(Setup::scripted_with(&[Trait::Mute]).config(settings)).await;
    bridge.listen().await;
    let mut first = bridge.visitor().await;
    let turn = first.sends("I was first").await;
    first.sees_turn("the start", turn, |turn| turn.state != TurnState::Queued).await;
    fails_with(&bridge, &mut bridge.visitor().await, "Me too", "AGENT_BUSY").await;
    bridge.logs("limits.agentProcesses").await;
}
