//! `retentionDays`.

use crate::prelude::*;

#[tokio::test]
async fn an_old_conversation_goes_whole_but_never_during_a_turn() {
    let bridge = Setup::scripted().config(json!({"retentionDays": 2.0 / 86_400.0})).start().await;
    bridge.agent.on("Long", script().tool("t", "build", "other").say("Working").wait("end"));
    let (mut running, mut idle) = (bridge.visitor().await, bridge.visitor().await);
    let turn = running.sends("Long").await;
    running.sees("Working").await;
    let kept = bridge.workspace_of("Long").await;

    idle.asks("Short").await;
    let session = bridge.agent.prompt("Short").await.session;
    let opened = bridge.agent.calls("session/new");
    let workspace = std::path::Path::new(opened.last().unwrap()["cwd"].as_str().unwrap());
    idle.until("the transcript to go", |transcript| transcript.turns.is_empty()).await;
    let deleted = || bridge.agent.calls("session/delete").iter().any(|call| call["sessionId"] == *session);
    eventually("the workspace and the session to go", || deleted() && !workspace.exists()).await;

    // The running conversation is the older of the two.
    running.reloads().await;
    assert_eq!((running.questions(), kept.exists()), (vec!["Long"], true));
    bridge.agent.release("end");
    assert_eq!(running.sees_end(turn).await.outcome(), Outcome::Finished);
    eventually("its workspace to go too", || !kept.exists()).await;
    assert_eq!(bridge.audit(&[])[0]["tool"], "build");
}
