//! The session picker, with real OpenCode.

use crate::prelude::*;

const KEYS: [&str; 3] = ["key-of-the-first-person", "key-of-the-other-person", "key-of-the-one-admin"];

async fn person(bridge: &TestBridge, key: &str) -> Visitor {
    let mut person = Visitor::with_headers(bridge.address, &[("authorization", &format!("Bearer {key}"))]).await;
    person.opens(None, true, None).await;
    person
}

async fn start(permission: Value) -> TestBridge {
    let keys = json!({"first": KEYS[0], "other": KEYS[1], "boss": {"key": KEYS[2], "admin": true}});
    let picker = json!({"enabled": true, "mirrorIntervalSeconds": 10});
    Setup::opencode(json!({"permission": permission}))
        .config(json!({"apiKeys": keys, "sessionPicker": picker}))
        .start()
        .await
}

#[tokio::test]
async fn its_commands_are_ordinary_text_unless_it_is_enabled() {
    let bridge = TestBridge::scripted().await;
    assert_has(&bridge.visitor().await.asks("/s").await.answer(), "You said: The user writes:");
}

#[tokio::test]
async fn a_person_attaches_mirrors_and_detaches_their_own_sessions_and_sees_no_other() {
    let bridge = start(json!({})).await;
    let mut desk = person(&bridge, KEYS[0]).await;
    desk.asks("heron").await;
    let mut other = person(&bridge, KEYS[1]).await;
    assert_has(&other.asks("/p").await.answer(), "no saved sessions");
    assert_has(&other.asks("/s 1").await.answer(), "no session 1");
    other.was_never_sent("heron");

    let mut phone = person(&bridge, KEYS[0]).await;
    phone.asks("egret").await;
    assert_has(&phone.asks("/Sessions").await.answer(), "1. egret\n2. heron\n");
    assert_has(&phone.asks("/s 2").await.answer(), "> **Answer:** You said: heron");
    phone.asks("stork").await;
    assert_eq!(bridge.model.request("stork").texts("user"), ["heron", "stork"]);
    assert_eq!(desk.asks("ibis").await.answer(), "You said: ibis");
    assert_eq!(desk.transcript.turns[0].answer(), "You said: heron");
    assert_has(&phone.asks("/r").await.answer(), "You said: ibis");

    phone.asks("/d").await;
    phone.asks("crane").await;
    assert!(bridge.model.request("crane").mentions("egret") && !bridge.model.request("crane").mentions("heron"));
    phone.asks("/m 2").await;
    desk.asks("avocet").await;
    phone.sees("You said: avocet").await;

    phone.asks("/s 2").await;
    phone.clears().await;
    assert!(desk.asks("last").await.notices().is_empty() && bridge.model.request("last").mentions("stork"));
    desk.was_never_sent(bridge.home().to_str().unwrap());
}

#[tokio::test]
async fn an_admin_attaches_a_session_from_the_terminal_under_the_policy() {
    let bridge = start(json!({"read": "allow"})).await;
    bridge.write("../project/opencode.json", &opencode::config(&bridge.model).to_string());
    let mut terminal = tokio::process::Command::from(bridge.command(opencode::path()));
    terminal.current_dir(bridge.scratch().join("project")).args(["run", "--title", "Refactoring", "plover"]);
    assert!(within("opencode run", terminal.output()).await.unwrap().status.success());
    let mut colleague = person(&bridge, KEYS[0]).await;
    colleague.asks("heron").await;
    assert_lacks(&colleague.asks("/p").await.answer(), "project");

    let mut admin = person(&bridge, KEYS[2]).await;
    assert_has(&admin.asks("/p").await.answer(), "/project\n");
    assert_has(&admin.asks("/p 1").await.answer(), "1. heron (first)");
    assert_has(&admin.asks("/s 1").await.answer(), "can only be mirrored");
    assert_has(&admin.asks("/m 1").await.answer(), "You said: heron");
    let row = bridge.audit(&[]).pop().unwrap();
    assert_eq!([&row["tool"], &row["person"], &row["decidedBy"]], ["mirror", "key:first", "key:boss"]);
    assert_has(&admin.asks("/p 2").await.answer(), "1. Refactoring");
    assert_has(&admin.asks("/s 1").await.answer(), "You said: plover");
    assert!(admin.asks("Go on").await.notices().is_empty());
    let request = bridge.model.request("Go on");
    assert!(request.mentions("plover"));
    assert_eq!(request.tools(), ["read"]);
}

#[tokio::test]
async fn an_attached_session_keeps_the_admins_config_and_obeys_a_changed_placement() {
    let settings = json!({"sessionPicker": {"enabled": true}, "acp": {"profileDir": "profile"}});
    let mut bridge = Setup::scripted().config(settings).file("profile/.claude/settings.json", "{}").start().await;
    let mut visitor = bridge.visitor().await;
    visitor.asks("heron").await;
    visitor.opens(None, true, None).await;
    visitor.asks("egret").await;
    visitor.asks("/s 2").await;
    assert_eq!(visitor.asks("recall").await.answer(), "I recall: heron\nrecall");
    assert!(bridge.workspace_of("heron").await.join(".claude/settings.json").exists());

    bridge.merge("chat-bridge.json", json!({"isolation": "shared"}));
    bridge.restart().await;
    visitor.reconnects().await;
    assert_has(&visitor.asks("/s").await.answer(), "no saved sessions");
    let turn = visitor.asks("recall").await;
    assert_eq!(turn.notices(), [&Notice::ContextRebuilt]);
    assert_has(&turn.answer(), "egret");
}
