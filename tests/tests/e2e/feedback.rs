//! Ratings of answers are stored for the admin, and go with their conversation.

use crate::prelude::*;

async fn sends_rating(visitor: &mut Visitor, turn: TurnId, rating: Option<Rating>, comment: &str) {
    visitor.send(&ClientFrame::Rate(Feedback { turn, rating, comment: comment.into() })).await;
}

async fn hears_ratings(visitor: &mut Visitor) -> ServerFrame {
    visitor.awaits("ratings", |_, frame| matches!(frame, ServerFrame::Rated { .. })).await
}

async fn rates(visitor: &mut Visitor, turn: TurnId, rating: Option<Rating>, comment: &str) -> ServerFrame {
    sends_rating(visitor, turn, rating, comment).await;
    hears_ratings(visitor).await
}

#[tokio::test]
async fn the_last_rating_outlives_a_restart_is_exported_and_goes_with_the_conversation() {
    let mut bridge = TestBridge::scripted().await;
    bridge.agent.on("Sum?", script().say("Looking.").tool("q", "query", "other").say("**41**"));
    let mut visitor = bridge.visitor().await;
    let (first, second) = (visitor.asks("Sum?").await.id, visitor.asks("Thanks").await.id);
    rates(&mut visitor, first, Some(Rating::Up), "").await;
    let stored = rates(&mut visitor, first, Some(Rating::Down), "It is \"42\",\n山田").await;
    rates(&mut visitor, second, Some(Rating::Up), "Oops").await;
    rates(&mut visitor, second, None, "Oops").await;
    bridge.restart().await;
    visitor.reloads().await;
    assert_eq!(hears_ratings(&mut visitor).await, stored);

    let rows = bridge.export("feedback", &[]);
    let [row] = &rows[..] else { panic!("{rows:?}") };
    assert_eq!(
        json!([row["conversation"], row["rating"], row["comment"], row["question"], row["answer"]]),
        json!([visitor.conversation, "down", "It is \"42\",\n山田", "Sum?", "Looking.\n\n**41**"])
    );
    assert_eq!(bridge.export("feedback", &["--since", "2999-01-01"]), [] as [Value; 0]);
    assert_eq!(bridge.request(Method::GET, "/api/feedback").send().await.unwrap().status(), 403);
    visitor.clears().await;
    assert_eq!(bridge.export("feedback", &[]), [] as [Value; 0]);
}

#[tokio::test]
async fn only_ones_own_ended_answers_can_be_rated_and_a_comment_has_a_limit() {
    let bridge = TestBridge::scripted().await;
    bridge.agent.on("Slow", script().wait("never"));
    let (mut visitor, mut stranger) = (bridge.visitor().await, bridge.visitor().await);
    let (ended, running) = (visitor.asks("Hi").await.id, visitor.sends("Slow").await);
    sends_rating(&mut stranger, ended, Some(Rating::Up), "").await;
    assert_eq!(stranger.is_refused().await.0, Refusal::NotFound);
    sends_rating(&mut visitor, running, Some(Rating::Up), "").await;
    assert_eq!(visitor.is_refused().await.0, Refusal::NotFound);
    sends_rating(&mut visitor, ended, Some(Rating::Up), &"山".repeat(2001)).await;
    assert_has(&visitor.is_refused().await.1, "at most 2000 characters");
    assert_eq!(bridge.export("feedback", &[]), [] as [Value; 0]);

    rates(&mut visitor, ended, Some(Rating::Up), &"山".repeat(2000)).await;
    assert_eq!(bridge.export("feedback", &[]).len(), 1);
}
