//! Stop, silence, and the rule that a turn ends exactly once.

use crate::prelude::*;

/// Sends a message that the agent answers with "Half" and then `rest`, and stops it.
async fn stop_during(bridge: &TestBridge, rest: impl FnOnce(Script) -> Script) -> Visitor {
    bridge.agent.on("Long", rest(script().say("Half")));
    let mut visitor = bridge.visitor().await;
    let turn = visitor.sends("Long").await;
    visitor.sees("Half").await;
    visitor.stops().await;
    assert_eq!(visitor.sees_end(turn).await.outcome(), Outcome::Stopped);
    visitor
}

/// Nothing of the stopped turn leaks into the next, and it ended once.
async fn goes_on_cleanly(visitor: &mut Visitor) {
    assert_eq!(visitor.asks("Next").await.answer(), "You said: Next");
    let stopped = visitor.transcript.turns[0].clone();
    assert_eq!((stopped.answer().as_str(), stopped.outcome()), ("Half", Outcome::Stopped));
    let ends =
        |event: &&Event| matches!(event, Event::State { turn, state } if *turn == stopped.id && state.is_ended());
    assert_eq!(visitor.events().iter().filter(ends).count(), 1);
}

fn patient() -> Setup {
    Setup::scripted().config(json!({"timeouts": {"stopSeconds": 300}}))
}

#[tokio::test]
async fn stop_cancels_the_agent_and_keeps_what_was_said() {
    let bridge = patient().start().await;
    goes_on_cleanly(&mut stop_during(&bridge, |script| script.wait("never")).await).await;
    assert_eq!(bridge.agent.calls("session/cancel").len(), 1);
    assert_eq!(bridge.agent.prompt("Long").await.pid, bridge.agent.prompt("Next").await.pid);
}

#[tokio::test]
async fn chunks_after_a_stop_are_dropped() {
    let bridge = patient().start().await;
    let mut visitor = stop_during(&bridge, |script| script.await_cancel().say(" LATE").end("cancelled")).await;
    goes_on_cleanly(&mut visitor).await;
    visitor.was_never_sent("LATE");
}

#[tokio::test]
async fn a_stop_that_the_agent_answers_with_end_turn_or_an_error_is_still_a_stop() {
    let bridge = patient().start().await;
    goes_on_cleanly(&mut stop_during(&bridge, |script| script.await_cancel().end("end_turn")).await).await;
    goes_on_cleanly(&mut stop_during(&bridge, |script| script.await_cancel().fail(-32603, "Aborted")).await).await;
}

#[tokio::test]
async fn the_next_turn_waits_until_the_agent_confirms_the_stop() {
    let bridge = patient().start().await;
    let mut visitor = stop_during(&bridge, |script| script.await_cancel().wait("confirm").say(" LATE")).await;
    let next = visitor.sends("Waiting").await;
    visitor.reconnects().await;
    assert_eq!(bridge.agent.messages(), ["Long"]);
    bridge.agent.release("confirm");
    assert_eq!(visitor.sees_end(next).await.answer(), "You said: Waiting");
}

#[tokio::test]
async fn an_agent_that_ignores_the_stop_is_replaced() {
    let bridge = Setup::scripted().config(json!({"timeouts": {"stopSeconds": 0.2}})).start().await;
    let mut visitor = stop_during(&bridge, |script| script.ignore_cancel().wait("never")).await;
    goes_on_cleanly(&mut visitor).await;
    let deaf = bridge.agent.prompt("Long").await.pid;
    eventually("the deaf agent to end", || bridge.processes().iter().all(|process| process.pid != deaf)).await;
    assert_has(&visitor.asks("recall").await.answer(), "Long");
}

#[tokio::test]
async fn a_waiting_turn_can_be_withdrawn_and_never_reaches_the_agent() {
    let bridge = TestBridge::scripted().await;
    bridge.agent.on("First", script().say("Half").wait("rest"));
    let mut visitor = bridge.visitor().await;
    let first = visitor.sends("First").await;
    let regret = visitor.sends("Delete everything").await;
    visitor.send(&ClientFrame::Stop { turn: Some(regret) }).await;
    assert_eq!(visitor.sees_end(regret).await.outcome(), Outcome::Stopped);
    bridge.agent.release("rest");
    assert_eq!(visitor.sees_end(first).await.outcome(), Outcome::Finished);
    assert_eq!(visitor.asks("recall").await.answer(), "I recall: First\nrecall");
}

#[tokio::test]
async fn a_stale_stop_does_not_hit_the_next_turn() {
    let bridge = TestBridge::scripted().await;
    bridge.agent.on("Second", script().say("Half").wait("rest"));
    let mut visitor = bridge.visitor().await;
    let first = visitor.asks("First").await;
    let second = visitor.sends("Second").await;
    visitor.sees("Half").await;
    visitor.send(&ClientFrame::Stop { turn: Some(first.id) }).await;
    visitor.sends("Third").await;
    bridge.agent.release("rest");
    assert_eq!(visitor.sees_end(second).await.outcome(), Outcome::Finished);
    assert_eq!(visitor.transcript.turns[0], first);
}

#[tokio::test]
async fn stop_works_while_the_agent_is_still_starting() {
    let mut bridge = TestBridge::new(Setup::scripted_with(&[Trait::Mute])).await;
    bridge.listen().await;
    let mut visitor = bridge.visitor().await;
    let turn = visitor.sends("Anyone?").await;
    visitor.sees_turn("starting", turn, |turn| turn.state == TurnState::Starting).await;
    visitor.stops().await;
    assert_eq!(visitor.sees_end(turn).await.outcome(), Outcome::Stopped);
}

#[tokio::test]
async fn long_silence_is_said_and_taken_back() {
    let bridge = Setup::scripted().config(json!({"timeouts": {"quietSeconds": 0.3}})).start().await;
    bridge.agent.on("Think", script().wait("speak").say("Aha").wait("never"));
    let mut visitor = bridge.visitor().await;
    let turn = visitor.sends("Think").await;
    visitor.sees_turn("quiet", turn, |turn| turn.state == TurnState::Quiet).await;
    visitor.frames.clear();
    bridge.agent.release("speak");
    visitor.sees("Aha").await;
    visitor.stops().await;
    assert_eq!(visitor.sees_end(turn).await.outcome(), Outcome::Stopped);
    assert!(visitor.events().contains(&Event::State { turn, state: TurnState::Working }));
}

#[tokio::test]
async fn endless_silence_ends_the_turn_and_cancels_the_agent() {
    let timeouts = json!({"timeouts": {"quietSeconds": 0.2, "silenceSeconds": 0.5}});
    let bridge = Setup::scripted().config(timeouts).start().await;
    bridge.agent.on("Hang", script().wait("never"));
    assert_eq!(bridge.visitor().await.asks("Hang").await.outcome(), Outcome::TimedOut);
    eventually("the cancel", || !bridge.agent.calls("session/cancel").is_empty()).await;
}
