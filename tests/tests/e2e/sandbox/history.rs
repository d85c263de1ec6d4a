//! The agent's own record of a conversation lies in the person's home, and goes with the conversation.

use super::{Colleague, with_shell};
use crate::prelude::*;

#[tokio::test]
async fn clear_removes_the_session_from_the_home_and_the_last_one_takes_the_folder_along() {
    let bridge = with_shell().start().await;
    let mut colleague = Colleague::of(&bridge).await;
    let home = colleague.folder("$HOME").await;
    colleague.visitor.asks("kingfisher").await;
    let mut tab = colleague.visitor.another_tab().await;
    tab.opens(None, true, None).await;
    tab.asks("cormorant").await;
    assert!(!files::holding(&home, "cormorant").is_empty());

    tab.clears().await;
    eventually("the text to leave the home", || files::holding(&home, "cormorant").is_empty()).await;
    colleague.visitor.asks("Go on").await;
    assert!(bridge.model.request("Go on").mentions("kingfisher"));

    colleague.visitor.clears().await;
    eventually("the person's folder to go", || !home.parent().unwrap().exists()).await;
    assert_eq!(files::holding(&bridge.home(), "kingfisher"), [] as [&std::path::Path; 0]);
    assert_eq!(colleague.folder("$HOME").await, home);
}

#[tokio::test]
async fn a_message_straight_after_a_clear_keeps_its_home() {
    let bridge = TestBridge::scripted().await;
    let mut visitor = bridge.visitor().await;
    for round in 0..10 {
        let message = format!("Round {round}");
        assert_eq!(visitor.asks(&message).await.outcome(), Outcome::Finished);
        assert_has(&visitor.asks("recall").await.answer(), &message);
        visitor.clears().await;
    }
}

#[tokio::test]
async fn retention_removes_a_persons_folder_with_their_last_conversation() {
    let bridge = Setup::scripted().config(json!({"retentionDays": 2.0 / 86_400.0})).start().await;
    bridge.agent.on("Long", script().say("Working").wait("end"));
    let mut visitor = bridge.visitor().await;
    visitor.sends("Long").await;
    visitor.sees("Working").await;
    let person = bridge.workspace_of("Long").await.ancestors().nth(2).unwrap().to_owned();
    let mut tab = visitor.another_tab().await;
    tab.opens(None, true, None).await;
    tab.asks("Short").await;
    let session = bridge.agent.prompt("Short").await.session;
    let deleted = || bridge.agent.calls("session/delete").iter().any(|call| call["sessionId"] == *session);
    eventually("the short one to go", deleted).await;
    assert!(person.join("home").is_dir());

    bridge.agent.release("end");
    eventually("the person's folder to go", || !person.exists()).await;
    assert!(!bridge.processes().iter().any(|process| process.is("scripted-agent")));
}
