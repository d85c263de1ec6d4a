//! The server owns the conversation: order, catching up, queueing and paging.

use crate::prelude::*;

#[tokio::test]
async fn a_reload_in_mid_answer_shows_the_same_text() {
    let bridge = TestBridge::scripted().await;
    bridge.agent.on("Is the build green?", script().say("Look").wait("rest").say("ing good"));
    let mut visitor = bridge.visitor().await;
    let turn = visitor.sends("Is the build green?").await;
    visitor.sees("Look").await;
    let before = visitor.transcript.clone();
    visitor.reloads().await;
    assert_eq!(visitor.transcript, before);
    bridge.agent.release("rest");
    assert_eq!(visitor.sees_end(turn).await.answer(), "Looking good");
}

#[tokio::test]
async fn a_dropped_connection_gets_only_what_it_missed_and_the_agent_never_knows() {
    let bridge = TestBridge::scripted().await;
    bridge.agent.on("Count", script().say("one ").wait("two").say("two ").wait("three").say("three"));
    let relay = Relay::to(bridge.address);
    let mut visitor = Visitor::arrives(relay.address, Format::Markdown).await;
    visitor.asks("Earlier").await;
    let turn = visitor.sends("Count").await;
    visitor.sees("one ").await;

    relay.freeze();
    bridge.agent.release("two");
    visitor.another_tab().await.sees("one two ").await;
    relay.cut();
    visitor.is_disconnected().await;
    visitor.frames.clear();
    visitor.reconnects().await;
    assert_eq!(visitor.transcript.turn(turn).unwrap().answer(), "one two ");
    assert!(!visitor.events().contains(&Event::Reset));
    visitor.was_never_sent("Earlier");

    bridge.agent.release("three");
    assert_eq!(visitor.sees_end(turn).await.answer(), "one two three");
    assert_eq!(bridge.agent.messages(), ["Earlier", "Count"]);
    assert!(bridge.agent.calls("session/cancel").is_empty() && bridge.agent.calls("session/resume").is_empty());
}

#[tokio::test]
async fn an_answer_goes_on_with_nobody_watching() {
    let bridge = TestBridge::scripted().await;
    bridge.agent.on("First", script().wait("gone").say("Done"));
    let mut visitor = bridge.visitor().await;
    visitor.sends("First").await;
    visitor.sends("Second").await;
    visitor.drops();
    wait::found("no clients", async || (bridge.health().await.1["clients"] == 0).then_some(())).await;
    bridge.agent.release("gone");
    bridge.agent.prompt("Second").await;
    visitor.reloads().await;
    assert_eq!(visitor.transcript.turns[0].answer(), "Done");
}

#[tokio::test]
async fn two_tabs_share_one_transcript_and_a_message_waits_its_turn() {
    let bridge = TestBridge::scripted().await;
    bridge.agent.on("First", script().say("Working").wait("done").say(" hard"));
    let mut left = bridge.visitor().await;
    left.sends("First").await;
    left.sees("Working").await;
    let mut right = left.another_tab().await;
    right.sends("Second").await;
    let last = left.sends("Third").await;
    right.until("the third message", |transcript| transcript.turn(last).is_some()).await;

    assert_eq!(left.transcript, right.transcript);
    let states: Vec<_> = left.transcript.turns.iter().map(|turn| turn.state).collect();
    assert_eq!(states, [TurnState::Working, TurnState::Queued, TurnState::Queued]);
    assert_eq!(bridge.agent.messages(), ["First"]);

    bridge.agent.release("done");
    left.sees_end(last).await;
    right.sees_end(last).await;
    assert_eq!(left.transcript, right.transcript);
    let prompts = bridge.agent.prompts();
    assert_eq!(prompts.iter().map(|prompt| &prompt.blocks).collect::<Vec<_>>(), [&["First"], &["Second"], &["Third"]]);
    assert!(prompts.iter().all(|prompt| prompt.session == prompts[0].session));
}

#[tokio::test]
async fn tabs_that_open_at_once_land_in_one_conversation() {
    let bridge = TestBridge::scripted().await;
    let welcome: Welcome = bridge.request(Method::POST, "/api/session").send().await.unwrap().json().await.unwrap();
    let token = welcome.token.unwrap();
    let tabs = (0..8).map(|_| Visitor::returns(bridge.address, &token, Format::Markdown));
    let tabs = futures_util::future::join_all(tabs).await;
    assert!(tabs.iter().all(|tab| tab.conversation == tabs[0].conversation));
}

#[tokio::test]
async fn twenty_messages_may_wait() {
    let bridge = TestBridge::scripted().await;
    bridge.agent.on("Busy", script().say("Wait").wait("free"));
    let mut visitor = bridge.visitor().await;
    let mut last = visitor.sends("Busy").await;
    visitor.sees("Wait").await;
    for n in 0..20 {
        last = visitor.sends(&format!("Number {n}")).await;
    }
    let id = visitor.types("One too many").await;
    let (code, _, refused) = visitor.is_refused().await;
    assert_eq!((code, refused), (Refusal::QueueFull, Some(id.clone())));

    bridge.agent.release("free");
    visitor.sees_end(last).await;
    assert_eq!(bridge.agent.messages(), visitor.questions());
    visitor.sends_as(&id, "One too many").await;
    visitor.sees("You said: One too many").await;
}

#[tokio::test]
async fn sending_an_id_again_is_harmless_even_after_a_restart_or_a_clear() {
    let mut bridge = TestBridge::scripted().await;
    let mut visitor = bridge.visitor().await;
    visitor.sends_as("once", "Pay the invoice").await;
    visitor.sends_as("once", "Pay the invoice").await;
    visitor.another_tab().await.sends_as("once", "Other words").await;
    visitor.asks("Thanks").await;
    bridge.restart().await;
    visitor.reconnects().await;
    visitor.sends_as("once", "Pay the invoice").await;
    assert_eq!(visitor.questions(), ["Pay the invoice", "Thanks"]);

    visitor.sends_as("wipe", "/clear").await;
    visitor.asks("Afresh").await;
    for _ in 0..2 {
        visitor.sends_as("once", "Pay the invoice").await;
        visitor.sends_as("wipe", "/clear").await;
        assert_eq!(visitor.questions(), ["Afresh"]);
        bridge.restart().await;
        visitor.reconnects().await;
    }
    assert_eq!(bridge.agent.messages(), ["Pay the invoice", "Thanks", "Afresh"]);
}

#[tokio::test]
async fn a_reader_that_never_reads_holds_nobody_up_and_catches_up_later() {
    let bridge = TestBridge::scripted().await;
    // In all, more than the kernel buffers for a socket.
    let line = "0123456789abcde\n".repeat(1024);
    bridge.agent.on("Flood", script().repeat(&line, 256));
    let mut reader = bridge.visitor().await;
    let mut sleeper = reader.another_tab().await;
    for _ in 0..3 {
        assert!(reader.asks("Flood").await.answer() == line.repeat(256));
    }
    let last = reader.asks("Done").await.id;
    sleeper.sees_end(last).await;
    assert!(sleeper.transcript == reader.transcript);
}

#[tokio::test]
async fn old_turns_come_in_pages_of_thirty() {
    let mut bridge = TestBridge::scripted().await;
    let mut visitor = bridge.visitor().await;
    for n in 0..65 {
        visitor.asks(&format!("Question {n}")).await;
    }
    let whole = visitor.transcript.clone();
    for _ in 0..2 {
        visitor.reloads().await;
        assert_eq!(visitor.transcript.turns, whole.turns[35..]);
        for held in [60, 65] {
            assert!(visitor.transcript.has_older);
            visitor.send(&ClientFrame::Older { before: visitor.transcript.turns[0].id }).await;
            visitor.until("a page", |transcript| transcript.turns.len() == held).await;
        }
        assert_eq!(visitor.transcript, whole);
        bridge.restart().await;
    }
}

#[tokio::test]
async fn a_new_conversation_has_its_own_session_and_the_old_one_stays() {
    let bridge = TestBridge::scripted().await;
    let mut visitor = bridge.visitor().await;
    visitor.asks("The old topic").await;
    let (old, position) = (visitor.conversation.clone(), visitor.position);
    visitor.opens(None, true, position).await;
    assert_ne!(visitor.conversation, old);
    assert_eq!(visitor.transcript, Transcript::default());
    assert_eq!(visitor.asks("recall").await.answer(), "I recall: recall");
    assert_eq!(visitor.another_tab().await.conversation, visitor.conversation);

    visitor.opens(old, false, None).await;
    assert_eq!(visitor.questions(), ["The old topic"]);
    assert_has(&visitor.asks("recall").await.answer(), "The old topic");
}

#[tokio::test]
async fn html_readers_get_rendered_markdown_in_which_raw_html_stays_text() {
    let bridge = TestBridge::scripted().await;
    let source = "**$40 a seat**, or $400\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n<script>alert(1)</script>\n\n\
                  ![chart](https://images.example/c.png) [go](javascript:alert(1))\n";
    bridge.agent.on("Prices", source.split_inclusive(' ').fold(script(), Script::say));
    let mut browser = Visitor::arrives(bridge.address, Format::Html).await;
    let html = browser.asks("Prices").await.answer();
    for wanted in ["<strong>$40 a seat</strong>, or $400", "<table", "&lt;script&gt;"] {
        assert_has(&html, wanted);
    }
    for unwanted in ["<script", "<img", "href=\"javascript"] {
        assert_lacks(&html, unwanted);
    }
    let plain = Visitor::returns(bridge.address, browser.token.as_ref().unwrap(), Format::Markdown).await;
    assert_eq!(plain.transcript.turns[0].answer(), source);
}
