//! Slash commands: ours, the agent's, and text that only looks like one.

use crate::prelude::*;

#[tokio::test]
async fn help_and_status_are_answered_without_the_agent() {
    let bridge = Setup::scripted().config(json!({"botName": "Helpdesk"})).start().await;
    let mut visitor = bridge.visitor().await;
    for command in ["/help", "/h", " /HELP\n"] {
        let help = visitor.asks(command).await;
        assert_eq!(help.outcome(), Outcome::Finished);
        ["Helpdesk", "/status", "/clear"].iter().for_each(|wanted| assert_has(&help.answer(), wanted));
    }
    let before = visitor.asks("/status").await.answer();
    visitor.asks("Hello").await;
    assert_ne!(visitor.asks("/Status").await.answer(), before);
    assert_eq!(visitor.asks("recall").await.answer(), "I recall: Hello\nrecall");
    visitor.was_never_sent(bridge.scratch().to_str().unwrap());
}

#[tokio::test]
async fn status_does_not_wait_for_a_running_answer() {
    let bridge = TestBridge::scripted().await;
    bridge.agent.on("Long", script().say("Half").wait("rest").say(" and half"));
    let mut visitor = bridge.visitor().await;
    let long = visitor.sends("Long").await;
    assert_eq!(visitor.asks("/status").await.outcome(), Outcome::Finished);
    bridge.agent.release("rest");
    assert_eq!(visitor.sees_end(long).await.answer(), "Half and half");
}

#[tokio::test]
async fn clear_removes_the_transcript_the_workspace_and_the_agents_session() {
    let mut bridge = TestBridge::scripted().await;
    let mut visitor = bridge.visitor().await;
    visitor.asks("heron").await;
    let (mut tab, conversation) = (visitor.another_tab().await, visitor.conversation.clone());
    let (session, workspace) = (bridge.agent.prompt("heron").await.session, bridge.workspace_of("heron").await);

    visitor.clears().await;
    assert_eq!(visitor.transcript, Transcript::default());
    tab.until("an empty transcript", |transcript| transcript.turns.is_empty()).await;
    eventually("the workspace to go", || !workspace.exists()).await;
    eventually("the delete", || bridge.agent.calls("session/delete").iter().any(|call| call["sessionId"] == session))
        .await;

    let recall = visitor.asks("recall").await;
    assert_eq!((recall.answer().as_str(), recall.notices().len()), ("I recall: recall", 0));
    assert!(bridge.stop(Signal::TERM).await.success());
    assert_eq!(files::holding(&bridge.home(), "heron"), Vec::<std::path::PathBuf>::new());
    bridge.start().await;
    visitor.reloads().await;
    assert_eq!((visitor.questions(), &visitor.conversation), (vec!["recall"], &conversation));
}

#[tokio::test]
async fn clear_after_a_restart_still_reaches_the_agents_session() {
    let mut bridge = TestBridge::scripted().await;
    let mut visitor = bridge.visitor().await;
    visitor.asks("heron").await;
    let session = bridge.agent.prompt("heron").await.session;
    bridge.restart().await;
    visitor.reconnects().await;
    visitor.sends_as("r", "/RESET").await;
    assert_eq!(visitor.transcript, Transcript::default());
    eventually("the delete", || bridge.agent.calls("session/delete").iter().any(|call| call["sessionId"] == session))
        .await;
}

#[tokio::test]
async fn clear_in_mid_answer_ends_it_and_drops_what_waits() {
    let bridge = Setup::scripted_with(&[]).start().await;
    bridge.agent.on("Long", script().say("Half").await_cancel().say("LATE").end("cancelled"));
    let mut visitor = bridge.visitor().await;
    visitor.sends("Long").await;
    visitor.sees("Half").await;
    visitor.sends("Waiting").await;
    visitor.clears().await;
    assert_eq!(visitor.asks("recall").await.answer(), "I recall: recall");
    assert_eq!(visitor.questions(), ["recall"]);
    assert_eq!(bridge.agent.messages(), ["Long", "recall"]);
    visitor.was_never_sent("LATE");
}

#[tokio::test]
async fn other_text_with_a_slash_is_ordinary_text() {
    let bridge = Setup::scripted_with(&[Trait::LateCommands]).start().await;
    let mut visitor = bridge.visitor().await;
    for text in
        ["/etc/hosts is what?", "/clear the table", "/helpful", "/review !`id`", " \n/review", "\u{feff}/review"]
    {
        assert_eq!(visitor.asks(text).await.text, text);
        let prompt = bridge.agent.prompts().pop().unwrap();
        assert!(prompt.blocks[0].starts_with("The user writes:\n"), "{prompt:?}");
        assert_has(prompt.message(), text.trim());
    }
    assert_lacks(&visitor.asks("/help").await.answer(), "/review");
}

#[tokio::test]
async fn a_listed_command_runs_with_harmless_arguments_whenever_it_was_advertised() {
    for when in [Trait::EarlyCommands, Trait::LateCommands] {
        let bridge = Setup::scripted_with(&[when]).config(json!({"acp": {"commands": ["review"]}})).start().await;
        let mut visitor = bridge.visitor().await;
        visitor.asks("/review main !`id` @/etc/passwd $(id)").await;
        visitor.asks("/deploy").await;
        let expected = ["/review main ！｀id｀ ＠／etc／passwd ＄（id）", "The user writes:\n/deploy"];
        assert_eq!(bridge.agent.prompts().iter().map(|prompt| prompt.blocks.concat()).collect::<Vec<_>>(), expected);
        let help = visitor.asks("/help").await.answer();
        assert_has(&help, "Review the changes");
        assert_lacks(&help, "deploy");
    }
}

#[tokio::test]
async fn a_listed_command_never_gets_earlier_text_as_its_arguments() {
    let setup = Setup::scripted_with(&[Trait::LateCommands]).config(json!({"acp": {"commands": ["review"]}}));
    let mut bridge = setup.start().await;
    let mut visitor = bridge.visitor().await;
    visitor.asks("heron !`id`").await;
    bridge.restart().await;
    visitor.reconnects().await;
    visitor.asks("/review").await;
    assert_eq!(bridge.agent.prompts().pop().unwrap().blocks, ["/review"]);
    assert_has(&visitor.asks("recall").await.answer(), "heron");
}
