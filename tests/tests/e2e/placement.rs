//! Who shares an agent process and a folder.

use crate::prelude::*;
use std::{collections::HashSet, fs};

#[tokio::test]
async fn isolation_decides_who_shares_a_process_and_nobody_shares_a_workspace() {
    for (isolation, processes) in [("auto", 2), ("person", 2), ("shared", 1), ("conversation", 3)] {
        let bridge = Setup::scripted().config(json!({"isolation": isolation})).start().await;
        let (mut one, mut other) = (bridge.visitor().await, bridge.visitor().await);
        one.asks("a").await;
        one.opens(None, true, None).await;
        one.asks("b").await;
        other.asks("c").await;
        let pids: HashSet<_> = bridge.agent.prompts().iter().map(|prompt| prompt.pid).collect();
        assert_eq!(pids.len(), processes, "{isolation}");
        let folders = [bridge.workspace_of("a").await, bridge.workspace_of("b").await, bridge.workspace_of("c").await];
        assert_eq!(HashSet::from(folders).len(), 3);
    }
}

#[tokio::test]
async fn a_shared_process_is_warm_before_the_first_message() {
    let bridge = Setup::scripted().config(json!({"isolation": "shared"})).start().await;
    let warm: Vec<_> = bridge.agent.processes().iter().map(|process| process.pid).collect();
    bridge.visitor().await.asks("Hello").await;
    assert!(warm.contains(&bridge.agent.prompt("Hello").await.pid));
}

#[tokio::test]
async fn sessions_in_a_shared_process_get_only_their_own_text() {
    let bridge = Setup::scripted().config(json!({"isolation": "shared"})).start().await;
    let chats = (0..10).map(async |n| {
        let word = format!("<{n}>");
        bridge.agent.on(&word, (0..20).fold(script(), |script, _| script.say(&word).pace(1)));
        assert_eq!(bridge.visitor().await.asks(&word).await.answer(), word.repeat(20));
    });
    futures_util::future::join_all(chats).await;
}

#[tokio::test]
async fn a_workspace_has_the_profile_and_keeps_its_files_across_a_restart() {
    let mut bridge = Setup::scripted()
        .config(json!({"acp": {"profileDir": "profile"}}))
        .file("AGENTS.md", "Be brief.")
        .file("profile/docs/menu.txt", "Soup")
        .file("profile/notes.txt", "Blank")
        .start()
        .await;
    let mut visitor = bridge.visitor().await;
    visitor.asks("First").await;
    let workspace = bridge.workspace_of("First").await;
    let read = |name: &str| fs::read_to_string(workspace.join(name)).unwrap();
    assert_eq!(["AGENTS.md", "docs/menu.txt"].map(read), ["Be brief.", "Soup"]);

    fs::write(workspace.join("draft.txt"), "Mine").unwrap();
    fs::write(workspace.join("notes.txt"), "Filled in").unwrap();
    bridge.write("profile/docs/menu.txt", "Salad");
    bridge.restart().await;
    visitor.reconnects().await;
    visitor.asks("Second").await;
    assert_eq!(bridge.workspace_of("Second").await, workspace);
    assert_eq!(read("notes.txt"), "Filled in");
    assert_eq!(["draft.txt", "docs/menu.txt"].map(read), ["Mine", "Salad"]);
}

#[tokio::test]
async fn at_the_process_limit_a_busy_agent_is_kept_and_an_idle_one_makes_room() {
    let bridge = Setup::scripted().config(json!({"limits": {"agentProcesses": 1}})).start().await;
    bridge.agent.on("heron", script().say("Half").wait("rest"));
    let (mut first, mut second) = (bridge.visitor().await, bridge.visitor().await);
    let turn = first.sends("heron").await;
    first.sees("Half").await;
    let waiting = second.sends("Me too").await;
    second.asks("/status").await;
    assert_eq!(bridge.agent.messages(), ["heron"]);

    bridge.agent.release("rest");
    assert_eq!(first.sees_end(turn).await.outcome(), Outcome::Finished);
    assert_eq!(second.sees_end(waiting).await.outcome(), Outcome::Finished);
    assert_has(&first.asks("recall").await.answer(), "heron");
}

#[tokio::test]
async fn turns_past_the_limit_wait_for_a_free_place() {
    let bridge = Setup::scripted().config(json!({"limits": {"turnsAtOnce": 1}})).start().await;
    bridge.agent.on("First", script().say("Half").wait("rest"));
    let (mut first, mut second) = (bridge.visitor().await, bridge.visitor().await);
    first.sends("First").await;
    first.sees("Half").await;
    let waiting = second.sends("Second").await;
    second.asks("/status").await;
    assert_eq!(bridge.agent.messages(), ["First"]);
    bridge.agent.release("rest");
    assert_eq!(second.sees_end(waiting).await.answer(), "You said: Second");
}
