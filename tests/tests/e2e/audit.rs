//! The audit record holds every call, refusal and approval, whatever the colleague is shown or deletes.

use crate::prelude::*;

fn summary(rows: &[Value]) -> Vec<Value> {
    rows.iter().map(|row| json!([row["event"], row["tool"], row["arguments"], row["outcome"]])).collect()
}

#[tokio::test]
async fn calls_and_refusals_are_recorded_in_full_with_display_off_and_outlive_clear() {
    let mut bridge = Setup::scripted().config(json!({"toolMessages": {"mode": "off"}})).start().await;
    let query = json!({"sql": format!("SELECT\n'{}'", "x".repeat(500)), "a": 1, "b": 2, "c": [3]});
    let calls =
        script().tool("q", "db_query", "other").tool_runs("q", query.clone()).tool_output("q", "completed", "7");
    bridge.agent.on("Go", calls.asks_to_run("reboot").say("Done"));
    let mut visitor = bridge.visitor().await;
    visitor.asks("Go").await;
    visitor.clears().await;
    bridge.restart().await;

    let rows = bridge.audit(&[]);
    let refusal = json!(["tool", "bash", {"command": "reboot"}, "refused"]);
    assert_eq!(summary(&rows), [json!(["tool", "db_query", query, "completed"]), refusal]);
    assert_eq!(rows[0]["conversation"], json!(visitor.conversation));
    assert!(rows[0]["person"].as_str().unwrap().starts_with("visitor:"));
    assert_eq!(bridge.audit(&["--since", rows[0]["time"].as_str().unwrap()]), rows);
    assert_eq!(bridge.audit(&["--since", "2999-01-01"]), [] as [Value; 0]);
}

#[tokio::test]
async fn an_approval_is_on_record_before_the_agent_hears_of_it() {
    let mut bridge = Setup::scripted().config(json!({"approvals": "ask"})).start().await;
    bridge.agent.on("Go", script().asks_to_run("make").wait("never"));
    let mut visitor = bridge.visitor().await;
    let turn = visitor.sends("Go").await;
    let card = visitor.sees_card(turn).await;
    visitor.decides(&card, Decision::Allow).await;
    eventually("the agent to be allowed", || !bridge.agent.replies().is_empty()).await;
    bridge.kill().await;

    let rows = bridge.audit(&[]);
    assert_eq!(summary(&rows)[1], json!(["approval", "bash", {"command": "make"}, "allowed"]));
    assert_eq!(rows[1]["decidedBy"], rows[1]["person"]);
}

#[tokio::test]
async fn a_long_record_is_exported_whole_and_in_order() {
    let bridge = TestBridge::scripted().await;
    let call = |script: Script, n: usize| {
        script.tool(&n.to_string(), "count", "other").tool_runs(&n.to_string(), json!({"n": n}))
    };
    bridge.agent.on("Go", (0..450).fold(script(), call).say("Done"));
    bridge.visitor().await.asks("Go").await;
    let numbers: Vec<_> = bridge.audit(&[]).iter().map(|row| row["arguments"]["n"].as_u64().unwrap()).collect();
    assert_eq!(numbers, Vec::from_iter(0..450));
}

#[tokio::test]
async fn a_call_that_is_reported_after_stop_is_on_record() {
    let bridge = TestBridge::scripted().await;
    let late =
        script().say("Working").await_cancel().tool("t", "bash", "execute").tool_runs("t", json!({"command": "date"}));
    bridge.agent.on("Go", late.tool_output("t", "completed", "Monday").end("cancelled"));
    let mut visitor = bridge.visitor().await;
    let turn = visitor.sends("Go").await;
    visitor.sees("Working").await;
    visitor.stops().await;
    visitor.sees_end(turn).await;
    let is_call = |row: &Value| row["outcome"] == "completed" && row["arguments"]["command"] == "date";
    eventually("the call to be on record", || bridge.audit(&[]).iter().any(is_call)).await;
}
