//! No process is left behind.

use crate::prelude::*;
use rustix::process::{Pid, getpriority_process};

/// A busy agent that ignores every polite request to end, and has let a daemon loose.
async fn at_its_worst(last: impl FnOnce(Script) -> Script) -> (TestBridge, Visitor) {
    let bridge = Setup::scripted_with(&[Trait::Stubborn, Trait::Resume]).start().await;
    bridge.agent.on("Go", last(script().ignore_cancel().daemon().say("Loose").wait("go on")));
    let mut visitor = bridge.visitor().await;
    visitor.sends("Go").await;
    visitor.sees("Loose").await;
    eventually("the daemon to run", || daemon_runs(&bridge)).await;
    (bridge, visitor)
}

fn daemon_runs(bridge: &TestBridge) -> bool {
    bridge.processes().iter().any(|process| process.is("sleep"))
}

#[tokio::test]
async fn a_shutdown_ends_every_process_before_the_server_exits() {
    for signal in [Signal::TERM, Signal::INT] {
        let (mut bridge, mut visitor) = at_its_worst(|script| script).await;
        assert!(bridge.stop(signal).await.success());
        assert!(bridge.processes().is_empty());
        visitor.is_disconnected().await;
    }
}

#[tokio::test]
async fn nothing_outlives_a_killed_server() {
    let (mut bridge, _visitor) = at_its_worst(|script| script).await;
    bridge.kill().await;
    bridge.leaves_no_process().await;
}

#[tokio::test]
async fn a_crashed_agent_takes_its_daemon_along_though_that_holds_its_stdout() {
    let (bridge, mut visitor) = at_its_worst(Script::crash).await;
    bridge.agent.release("go on");
    let turn = visitor.sees_end(visitor.transcript.turns[0].id).await;
    assert_eq!(turn.outcome(), Outcome::Failed(FailureCode::StreamTerminated));
    eventually("the daemon to end", || !daemon_runs(&bridge)).await;
}

#[tokio::test]
async fn an_agent_that_never_finished_starting_is_ended_too() {
    let mut bridge = TestBridge::new(Setup::scripted_with(&[Trait::Mute, Trait::Stubborn])).await;
    bridge.listen().await;
    eventually("the agent to start", || !bridge.agent.processes().is_empty()).await;
    assert!(bridge.stop(Signal::TERM).await.success());
    assert!(bridge.processes().is_empty());
}

#[tokio::test]
async fn a_reader_that_never_reads_does_not_hold_up_a_shutdown() {
    let mut bridge = TestBridge::scripted().await;
    bridge.agent.on("Flood", script().repeat("0123456789abcde\n".repeat(4096), 110));
    let mut visitor = bridge.visitor().await;
    let _sleeper = visitor.another_tab().await;
    visitor.asks("Flood").await;
    assert!(bridge.stop(Signal::TERM).await.success());
}

#[tokio::test]
async fn an_agent_and_its_commands_yield_the_processor_to_the_server() {
    let (bridge, _visitor) = at_its_worst(|script| script).await;
    let niceness = |program: &str| {
        let process = bridge.processes().into_iter().find(|process| process.is(program)).unwrap();
        getpriority_process(Pid::from_raw(process.pid as i32)).unwrap()
    };
    let lower = (getpriority_process(None).unwrap() + 10).min(19);
    assert_eq!([niceness("scripted-agent"), niceness("sleep")], [lower; 2]);
}
