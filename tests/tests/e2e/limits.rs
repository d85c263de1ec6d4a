//! Limits count by person, and leave room for everyone else.

use crate::prelude::*;

async fn limited(limits: Value) -> TestBridge {
    Setup::scripted().config(json!({"limits": limits})).start().await
}

async fn new_chat(of: &Visitor) -> Visitor {
    let mut tab = of.another_tab().await;
    tab.opens(None, true, None).await;
    tab
}

/// Sends a message that must be refused, and returns the code, the reason and when to try again.
async fn refusal(visitor: &mut Visitor, text: &str) -> (Refusal, String, Option<u32>) {
    let sent = visitor.types(text).await;
    let refused = visitor.awaits("a refusal", |_, frame| matches!(frame, ServerFrame::Error { .. })).await;
    let ServerFrame::Error { code, message, id, retry_after } = refused else { unreachable!() };
    assert_eq!(id, Some(sent));
    (code, message, retry_after)
}

async fn stands_at(visitor: &mut Visitor, turn: TurnId, place: u32) {
    visitor.sees_turn("its place in the line", turn, |turn| turn.state == TurnState::InLine(place)).await;
}

#[tokio::test]
async fn more_tabs_and_chats_give_no_more_messages() {
    let bridge = limited(json!({"messagesPerMinute": 2})).await;
    let mut visitor = bridge.visitor().await;
    visitor.sends_as("a", "One").await;
    visitor.sends_as("a", "One").await;
    let mut tab = new_chat(&visitor).await;
    tab.asks("Two").await;
    let (code, reason, retry_after) = refusal(&mut tab, "Three").await;
    assert_eq!(code, Refusal::TooManyMessages);
    assert_has(&reason, "limits.messagesPerMinute");
    assert!(matches!(retry_after, Some(1..=61)));
    assert_eq!(bridge.visitor().await.asks("Mine").await.answer(), "You said: Mine");
}

#[tokio::test]
async fn tokens_are_counted_across_chats_stops_and_restarts() {
    let mut bridge = limited(json!({"tokensPerDay": 1000})).await;
    let uses = script().update(json!({"sessionUpdate": "usage_update", "used": 600, "size": 9000})).say("Spent");
    bridge.agent.on("Stopped", uses.clone().await_cancel().end("cancelled"));
    bridge.agent.on("Last", uses.wait("end"));
    let mut visitor = bridge.visitor().await;
    visitor.sends("Stopped").await;
    visitor.sees("Spent").await;
    visitor.stops().await;
    visitor.asks("Free").await;

    let mut tab = new_chat(&visitor).await;
    let (last, waiting) = (tab.sends("Last").await, tab.sends("Waiting").await);
    bridge.agent.release("end");
    assert_eq!(tab.sees_end(last).await.outcome(), Outcome::Finished);
    assert_eq!(tab.sees_end(waiting).await.outcome(), Outcome::OutOfTokens);

    bridge.restart().await;
    visitor.reloads().await;
    let (code, reason, retry_after) = refusal(&mut visitor, "More").await;
    assert_eq!((code, retry_after.is_some()), (Refusal::OutOfTokens, true));
    assert_has(&reason, "limits.tokensPerDay");
    assert_eq!(bridge.visitor().await.asks("Mine").await.outcome(), Outcome::Finished);
}

#[tokio::test]
async fn tokens_are_those_that_real_opencode_reports() {
    let bridge = Setup::opencode(json!({})).config(json!({"limits": {"tokensPerDay": 1}})).start().await;
    let mut visitor = bridge.visitor().await;
    assert_eq!(visitor.asks("One").await.outcome(), Outcome::Finished);
    assert_eq!(refusal(&mut visitor, "Two").await.0, Refusal::OutOfTokens);
}

#[tokio::test]
async fn turns_past_the_limit_show_their_place_and_take_turns_by_person() {
    let bridge = limited(json!({"turnsAtOnce": 1})).await;
    bridge.agent.on("Busy 1", script().say("Working").wait("go"));
    let mut busy = bridge.visitor().await;
    busy.sends("Busy 1").await;
    busy.sees("Working").await;
    let mut more = new_chat(&busy).await;
    let second = more.sends("Busy 2").await;
    stands_at(&mut more, second, 1).await;

    let (mut leaving, mut patient) = (bridge.visitor().await, bridge.visitor().await);
    let withdrawn = leaving.sends("Leaving").await;
    stands_at(&mut leaving, withdrawn, 1).await;
    let turn = patient.sends("Patient").await;
    stands_at(&mut patient, turn, 2).await;
    stands_at(&mut more, second, 3).await;
    leaving.stops().await;
    stands_at(&mut patient, turn, 1).await;

    bridge.agent.release("go");
    more.sees_end(second).await;
    assert_eq!(bridge.agent.messages(), ["Busy 1", "Patient", "Busy 2"]);
}

#[tokio::test]
async fn one_person_cannot_take_every_turn() {
    let bridge = limited(json!({"turnsAtOnce": 2})).await;
    bridge.agent.on("Endless", script().say("Working").wait("never"));
    let mut busy = bridge.visitor().await;
    busy.sends("Endless").await;
    let mut more = new_chat(&busy).await;
    let second = more.sends("Endless").await;
    stands_at(&mut more, second, 1).await;
    assert_eq!(bridge.visitor().await.asks("Mine").await.answer(), "You said: Mine");
}

#[tokio::test]
async fn one_person_cannot_take_every_socket() {
    let bridge = limited(json!({"sockets": 3})).await;
    let visitor = bridge.visitor().await;
    let _tab = visitor.another_tab().await;
    let token = visitor.token.as_deref().unwrap();
    let (_, reason) = visitor::connect(bridge.address, &[(TOKEN_HEADER, token)]).await.unwrap_err();
    assert_has(&reason, "limits.sockets");
    let probe = bridge.request(Method::POST, "/api/session").header(TOKEN_HEADER, token).send().await.unwrap();
    assert_eq!(probe.json::<Denial>().await.unwrap().code, Refusal::TooManySockets);
    assert_eq!(bridge.visitor().await.asks("Mine").await.outcome(), Outcome::Finished);
}

#[tokio::test]
async fn anonymous_visitors_share_a_bound_on_rows_and_those_inside_go_on() {
    let bridge = limited(json!({"anonymousConversations": 2})).await;
    let (mut inside, _other) = (bridge.visitor().await, bridge.visitor().await);
    let newcomer = bridge.request(Method::POST, "/api/session").send().await.unwrap();
    assert_eq!(newcomer.json::<Denial>().await.unwrap().code, Refusal::NoRoom);
    let (code, reason, _) = refusal(&mut Visitor::with_headers(bridge.address, &[]).await, "Hello").await;
    assert_eq!(code, Refusal::NoRoom);
    assert_has(&reason, "limits.anonymousConversations");
    assert_eq!(inside.asks("Still here").await.outcome(), Outcome::Finished);
}

#[tokio::test]
async fn anonymous_visitors_share_a_bound_on_disk_that_counts_workspaces() {
    let bridge = limited(json!({"anonymousBytes": 5_000_000, "messagesPerMinute": 100_000})).await;
    let mut visitor = bridge.visitor().await;
    visitor.asks("Hello").await;
    std::fs::write(bridge.workspace_of("Hello").await.join("big"), vec![7; 6_000_000]).unwrap();
    let is_full = async || bridge.request(Method::POST, "/api/session").send().await.unwrap().status() == 503;
    wait::found("the room to be full", async || is_full().await.then_some(())).await;
    assert_has(&refusal(&mut visitor, "More").await.1, "limits.anonymousBytes");
    visitor.clears().await;
    wait::found("room again", async || (!is_full().await).then_some(())).await;
}
