//! A tool on "ask" runs only after someone who may decide has seen exactly what it does.

use crate::prelude::*;

async fn asking(settings: Value) -> TestBridge {
    let bridge = Setup::scripted().config(json!({"approvals": "ask"})).config(settings).start().await;
    bridge.agent.on("Go", script().asks_to_run("rm -r old").say("Over"));
    bridge
}

/// The option that the agent was given for each request, or `cancelled`.
async fn answers(bridge: &TestBridge, count: usize) -> Vec<String> {
    eventually("the agent's answers", || bridge.agent.replies().len() >= count).await;
    let answer = |reply: &Value| {
        let outcome = &reply["result"]["outcome"];
        outcome["optionId"].as_str().or(outcome["outcome"].as_str()).unwrap().to_owned()
    };
    bridge.agent.replies().iter().map(answer).collect()
}

#[tokio::test]
async fn a_card_survives_a_reload_and_is_settled_once_across_tabs() {
    let bridge = asking(json!({"toolMessages": {"mode": "off"}})).await;
    let mut first = bridge.visitor().await;
    let turn = first.sends("Go").await;
    let card = first.sees_card(turn).await;
    assert_eq!(card.details, [Detail::Command("rm -r old".into())]);
    first.reloads().await;
    assert_eq!(first.sees_card(turn).await, card);

    let mut second = first.another_tab().await;
    first.decides(&card, Decision::Allow).await;
    assert_eq!(first.sees_end(turn).await.approvals()[0].state, ApprovalState::Allowed);
    second.decides(&card, Decision::Deny).await;
    assert_eq!(second.is_refused().await.0, Refusal::NoSuchApproval);
    assert_eq!(second.sees_end(turn).await.approvals()[0].state, ApprovalState::Allowed);
    assert_eq!(answers(&bridge, 1).await, ["yes"]);
}

#[tokio::test]
async fn nobody_else_can_decide_and_deny_refuses() {
    let bridge = asking(json!({})).await;
    let (mut owner, mut other) = (bridge.visitor().await, bridge.visitor().await);
    let turn = owner.sends("Go").await;
    let card = owner.sees_card(turn).await;
    other.decides(&card, Decision::Allow).await;
    assert_eq!(other.is_refused().await.0, Refusal::NoSuchApproval);
    owner.decides(&card, Decision::Deny).await;
    let turn = owner.sees_end(turn).await;
    assert_eq!((turn.approvals()[0].state, turn.tools()[0].state), (ApprovalState::Denied, ToolState::Refused));
    assert_eq!(answers(&bridge, 1).await, ["no"]);
}

#[tokio::test]
async fn stop_and_a_restart_end_a_card_as_a_refusal() {
    let mut bridge = asking(json!({})).await;
    let mut visitor = bridge.visitor().await;
    let turn = visitor.sends("Go").await;
    let card = visitor.sees_card(turn).await;
    visitor.stops().await;
    assert_eq!(visitor.sees_end(turn).await.approvals()[0].state, ApprovalState::Withdrawn);
    visitor.decides(&card, Decision::Allow).await;
    assert_eq!(visitor.is_refused().await.0, Refusal::NoSuchApproval);
    assert_eq!(answers(&bridge, 1).await, ["cancelled"]);

    let turn = visitor.sends("Go").await;
    visitor.sees_card(turn).await;
    eventually("the card to be stored", || bridge.audit(&[]).iter().any(|row| row["outcome"] == "waiting")).await;
    bridge.restart().await;
    visitor.reloads().await;
    assert_eq!(visitor.sees_end(turn).await.approvals()[0].state, ApprovalState::Withdrawn);
}

#[tokio::test]
async fn a_card_times_out_as_a_refusal_and_waiting_for_it_is_no_silence() {
    let bridge = asking(json!({"timeouts": {"approvalSeconds": 4, "quietSeconds": 1, "silenceSeconds": 3}})).await;
    let turn = bridge.visitor().await.asks("Go").await;
    assert_eq!((turn.approvals()[0].state, turn.outcome()), (ApprovalState::TimedOut, Outcome::Finished));
    assert_eq!(answers(&bridge, 1).await, ["no"]);
}

#[tokio::test]
async fn always_stays_in_its_conversation_and_is_never_handed_to_the_agent() {
    let bridge = asking(json!({})).await;
    let mut visitor = bridge.visitor().await;
    let turn = visitor.sends("Go").await;
    let card = visitor.sees_card(turn).await;
    visitor.decides(&card, Decision::Always).await;
    visitor.sees_end(turn).await;
    assert_eq!(visitor.asks("Go").await.approvals(), Vec::<&Approval>::new());
    assert_eq!(answers(&bridge, 2).await, ["yes", "yes"]);

    let mut elsewhere = visitor.another_tab().await;
    elsewhere.opens(None, true, None).await;
    let turn = elsewhere.sends("Go").await;
    elsewhere.sees_card(turn).await;
    visitor.clears().await;
    let turn = visitor.sends("Go").await;
    visitor.sees_card(turn).await;
}

#[tokio::test]
async fn real_opencode_shows_the_command_the_diff_and_mcp_arguments_and_runs_only_what_is_allowed() {
    let weather = json!({"type": "local", "command": [binary("weather-mcp")]});
    let policy = json!({"bash": "ask", "edit": "ask", "read": "allow", "weather_*": "ask"});
    let bridge = Setup::opencode(json!({"mcp": {"weather": weather}, "permission": policy}))
        .config(json!({"approvals": "ask"}))
        .start()
        .await;
    let mut visitor = bridge.visitor().await;
    let mut uses = async |tool: &str, arguments: Value, decision: Decision| {
        bridge.model.on("Use the tool", model::Reply::call(tool, arguments));
        let turn = visitor.sends("Use the tool").await;
        let card = visitor.sees_card(turn).await;
        visitor.decides(&card, decision).await;
        (card.details, visitor.sees_end(turn).await.answer())
    };

    let (shown, _) = uses("bash", json!({"command": "touch denied"}), Decision::Deny).await;
    assert_eq!(shown, [Detail::Command("touch denied".into())]);
    let (shown, _) = uses("write", json!({"filePath": "notes.txt", "content": "one\n"}), Decision::Allow).await;
    assert_eq!(shown, [Detail::Diff { path: "notes.txt".into(), diff: "@@ -0,0 +1 @@\n+one\n".into() }]);
    let change = json!({"filePath": "notes.txt", "oldString": "one", "newString": "two"});
    let (shown, _) = uses("edit", change, Decision::Allow).await;
    assert_eq!(shown, [Detail::Diff { path: "notes.txt".into(), diff: "@@ -1 +1 @@\n-one\n+two\n".into() }]);
    let (shown, _) = uses("weather_get_forecast", json!({"city": "Oslo"}), Decision::Allow).await;
    assert_eq!(shown, [Detail::Argument { name: "city".into(), value: "Oslo".into() }]);
    let (_, answer) = uses("bash", json!({"command": "ls; cat notes.txt"}), Decision::Allow).await;
    assert_eq!(answer, "Result: notes.txt\ntwo\n");
}

#[tokio::test]
async fn with_admins_the_colleague_waits_and_an_admin_decides() {
    const SECRET: &str = "a secret that only the proxy knows";
    let identity = json!({"proxy": "header", "userHeader": "X-User", "secret": SECRET});
    let bridge = asking(json!({"approvals": "admins", "admins": ["admin"], "identity": identity})).await;
    let signs_in = async |user| {
        let mut person = Visitor::with_headers(bridge.address, &[("x-user", user), ("x-proxy-secret", SECRET)]).await;
        person.opens(None, false, None).await;
        person
    };
    let mut colleague = signs_in("colleague").await;
    let turn = colleague.sends("Go").await;
    let card = colleague.sees_card(turn).await;
    colleague.decides(&card, Decision::Allow).await;
    assert_eq!((card.by_admin, colleague.is_refused().await.0), (true, Refusal::NotAllowed));

    let mut admin = signs_in("admin").await;
    let list = admin.awaits("the list", |_, frame| matches!(frame, ServerFrame::Approvals { .. })).await;
    let approval = Approval { details: vec![Detail::Command("rm -r old".into())], ..card.clone() };
    assert_eq!(
        list,
        ServerFrame::Approvals { waiting: vec![WaitingApproval { person: "colleague".into(), approval }] }
    );
    admin.decides(&card, Decision::Allow).await;
    admin.awaits("an empty list", |_, frame| *frame == ServerFrame::Approvals { waiting: Vec::new() }).await;
    assert_eq!(colleague.sees_end(turn).await.approvals()[0].state, ApprovalState::Allowed);
    assert_eq!(answers(&bridge, 1).await, ["yes"]);
    colleague.was_never_sent("rm -r old");

    let export = bridge.request(Method::GET, "/api/audit").header("x-user", "admin").header("x-proxy-secret", SECRET);
    let lines = export.send().await.unwrap().text().await.unwrap();
    let row: Value = serde_json::from_str(lines.lines().last().unwrap()).unwrap();
    assert_eq!([&row["person"], &row["outcome"], &row["decidedBy"]], ["user:colleague", "allowed", "user:admin"]);
}

#[tokio::test]
async fn approvals_by_admins_need_an_admin() {
    assert_has(
        &Setup::scripted()
            .config(json!({"approvals": "admins", "web": {"socket": "web.sock"}}))
            .refuses_to_start()
            .await,
        "admins names nobody",
    );
}
