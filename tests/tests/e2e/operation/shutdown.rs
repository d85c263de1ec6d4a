//! A shutdown lets running turns finish, though not for ever.

use super::*;

#[tokio::test]
async fn a_running_turn_finishes_with_its_approval_while_new_ones_wait_for_the_next_start() {
    let settings = json!({"approvals": "ask", "timeouts": {"shutdownSeconds": 600}});
    let mut bridge = Setup::scripted().config(settings).start().await;
    bridge.agent.on("Go", script().say("Half").wait("stopping").asks_to_run("make").say(" and whole"));
    let mut ada = bridge.visitor().await;
    let running = ada.sends("Go").await;
    ada.sees("Half").await;
    processes::signal(bridge.pid(), Signal::TERM);
    bridge.logs("stopping").await;
    let (http, health) = bridge.health().await;
    assert_eq!((http, &health["status"]), (503, &json!("stopping")));

    let mut bob = bridge.visitor().await;
    let late = bob.sends("Late").await;
    bridge.agent.release("stopping");
    let card = ada.sees_card(running).await;
    ada.decides(&card, Decision::Allow).await;
    let turn = ada.sees_end(running).await;
    assert_eq!((turn.outcome(), turn.answer().as_str()), (Outcome::Finished, "Half and whole"));
    assert!(bridge.exited().await.success());
    assert_eq!(bridge.agent.messages(), ["Go"]);
    assert_eq!(["chat-bridge.db", "chat-bridge.db-wal"].map(|name| files::named(&bridge.home(), name).len()), [1, 0]);

    bridge.start().await;
    bob.reloads().await;
    assert_eq!(bob.sees_end(late).await.answer(), "You said: Late");
}

#[tokio::test]
async fn the_wait_ends_at_its_bound_or_with_a_second_signal() {
    for (seconds, again) in [(0.1, false), (600.0, true)] {
        let mut bridge = Setup::scripted().config(json!({"timeouts": {"shutdownSeconds": seconds}})).start().await;
        bridge.agent.on("Go", script().say("Half").wait("never"));
        let mut visitor = bridge.visitor().await;
        visitor.sends("Go").await;
        visitor.sees("Half").await;
        processes::signal(bridge.pid(), Signal::INT);
        bridge.logs("stopping").await;
        let status = if again { bridge.stop(Signal::INT).await } else { bridge.exited().await };
        assert!(status.success());
        assert_has(&bridge.log(), "interrupted (timeouts.shutdownSeconds) turns=1");
    }
}
