//! Memory comes back, and nobody notices.

use crate::prelude::*;
use chat_bridge_tests::wait::found;
use std::collections::HashSet;

#[tokio::test]
async fn a_swollen_process_is_replaced_between_turns_and_keeps_the_context() {
    let bridge =
        Setup::scripted().config(json!({"isolation": "shared", "limits": {"agentMegabytes": 1}})).start().await;
    let mut visitor = bridge.visitor().await;
    visitor.asks("heron").await;
    let swollen = bridge.agent.prompt("heron").await.pid;
    eventually("the process to end", || bridge.processes().iter().all(|process| process.pid != swollen)).await;
    let turn = visitor.asks("recall").await;
    assert_eq!((&*turn.answer(), turn.notices()), ("I recall: heron\nrecall", vec![]));
    bridge.logs("limits.agentMegabytes").await;
}

#[tokio::test]
async fn a_person_s_swollen_process_is_started_anew_before_their_next_message() {
    let bridge = Setup::scripted().config(json!({"limits": {"agentMegabytes": 1}})).start().await;
    let mut visitor = bridge.visitor().await;
    visitor.asks("heron").await;
    let swollen = bridge.agent.prompt("heron").await.pid;
    let successor = async || bridge.agent.processes().into_iter().skip_while(|it| it.pid != swollen).nth(1);
    let fresh = found("a new process", successor).await;
    assert!(bridge.processes().iter().all(|process| process.pid != swollen));
    let turn = visitor.asks("recall").await;
    assert_eq!((&*turn.answer(), turn.notices()), ("I recall: heron\nrecall", vec![]));
    assert_eq!(bridge.agent.prompt("recall").await.pid, fresh.pid);
}

#[tokio::test]
async fn opencode_gets_folders_ahead_and_lets_go_of_the_longest_idle() {
    let weather = json!({"weather": {"type": "local", "command": [binary("weather-mcp")]}});
    let mut bridge = Setup::opencode(json!({"mcp": weather, "permission": {"weather_*": "allow"}})).start().await;
    let spares = |bridge: &TestBridge| {
        let marks = files::named(&bridge.home(), "spares").into_iter().flat_map(|folder| folder.read_dir().unwrap());
        marks.map(|mark| mark.unwrap().file_name().into_string().unwrap()).collect::<HashSet<_>>()
    };
    eventually("two spares", || spares(&bridge).len() == 2).await;
    let (ahead, mut first) = (spares(&bridge), bridge.visitor().await);
    first.asks("heron").await;
    assert!(ahead.iter().any(|name| bridge.model.request("heron").mentions(name)));

    // Each loaded folder has an MCP server of its own.
    let in_first_folder = |bridge: &TestBridge| {
        let folders = bridge.processes().into_iter().flat_map(|it| std::fs::read_link(format!("/proc/{}/cwd", it.pid)));
        folders
            .into_iter()
            .any(|folder| bridge.model.request("heron").mentions(&format!("Working directory: {}", folder.display())))
    };
    assert!(in_first_folder(&bridge));
    let mut others = Vec::new();
    for _ in 0..8 {
        others.push(bridge.visitor().await);
        others.last_mut().unwrap().asks("Hello").await;
    }
    eventually("the first folder to be released", || !in_first_folder(&bridge)).await;
    assert!(first.asks("Again").await.notices().is_empty() && bridge.model.request("Again").mentions("heron"));

    let left = spares(&bridge);
    bridge.restart().await;
    eventually("old spares to go", || left.iter().all(|name| files::named(&bridge.home(), name).is_empty())).await;
}
