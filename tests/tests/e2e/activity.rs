//! Plans, thoughts, edits, context use and forms: what is shown of them, and what never leaves the server.

use crate::{opencode_policy::calls, prelude::*};

pub fn plan(steps: &[(&str, &str)]) -> Value {
    let entry = |(content, status): &(&str, &str)| json!({"content": content, "status": status, "priority": "low"});
    json!({"sessionUpdate": "plan", "entries": Vec::from_iter(steps.iter().map(entry))})
}

pub fn thought(text: &str) -> Value {
    json!({"sessionUpdate": "agent_thought_chunk", "content": {"type": "text", "text": text}})
}

pub fn edit(path: &str, old: &str, new: &str) -> Value {
    json!({"status": "completed", "content": [{"type": "diff", "path": path, "oldText": old, "newText": new}]})
}

pub fn booking() -> Value {
    let properties = json!({
        "title": {"type": "string", "title": "Subject", "description": "Shown in <the> calendar", "maxLength": 20},
        "room": {"type": "string", "title": "Room", "oneOf": [{"const": "a", "title": "Atrium"}, {"const": "b", "title": "Basement"}]},
        "seats": {"type": "integer", "title": "Seats", "minimum": 1, "maximum": 12, "default": 4},
        "extras": {"type": "array", "title": "Extras", "items": {"type": "string", "enum": ["Coffee", "Screen"]}},
        "repeat": {"type": "boolean", "title": "Every week"},
    });
    let schema = json!({"type": "object", "properties": properties, "required": ["title", "room"]});
    json!({"mode": "form", "message": "Which room shall I book?", "requestedSchema": schema})
}

fn parts<T>(turn: &Turn, pick: impl Fn(&Part) -> Option<T>) -> Vec<T> {
    turn.parts.iter().filter_map(|(_, part)| pick(part)).collect()
}

fn plans(turn: &Turn) -> Vec<Vec<(String, StepState)>> {
    let pairs = |steps: &[PlanStep]| steps.iter().map(|step| (step.text.clone(), step.state)).collect();
    parts(turn, |part| if let Part::Plan(steps) = part { Some(pairs(steps)) } else { None })
}

fn forms(turn: &Turn) -> Vec<Form> {
    parts(turn, |part| if let Part::Form(form) = part { Some(form.clone()) } else { None })
}

async fn asks_for_a_room(settings: Value) -> (TestBridge, Visitor, TurnId) {
    let bridge = Setup::scripted().config(settings).start().await;
    bridge.agent.on("Book", script().request("elicitation/create", booking()).say("Over"));
    let mut visitor = bridge.visitor().await;
    let turn = visitor.sends("Book").await;
    visitor.sees_turn("a form", turn, |turn| !forms(turn).is_empty()).await;
    (bridge, visitor, turn)
}

fn fill(turn: TurnId, values: Value) -> ClientFrame {
    ClientFrame::Fill { turn, part: PartId(0), values: serde_json::from_value(values).unwrap() }
}

pub async fn told(bridge: &TestBridge) -> Value {
    eventually("the agent's answer", || !bridge.agent.replies().is_empty()).await;
    bridge.agent.replies().last().unwrap()["result"].clone()
}

#[tokio::test]
async fn a_plan_changes_in_place_and_survives_a_restart() {
    let mut bridge = TestBridge::scripted().await;
    let work = script().update(plan(&[("Look", "in_progress")])).say("One ");
    bridge.agent.on("Go", work.update(plan(&[("Look", "completed"), ("Tell", "some day")])).say("text"));
    let mut visitor = bridge.visitor().await;
    let turn = visitor.asks("Go").await;
    assert_eq!(plans(&turn), [[("Look".into(), StepState::Completed), ("Tell".into(), StepState::Pending)]]);
    assert_eq!(turn.parts[1].1, Part::Text("One text".into()));
    bridge.restart().await;
    visitor.reloads().await;
    assert_eq!(visitor.sees_end(turn.id).await, turn);
}

#[tokio::test]
async fn thoughts_and_edits_stay_on_the_server_until_the_admin_shows_them() {
    let work = (0..3).fold(script(), |work, _| work.update(thought(&"pondering ".repeat(150))));
    let work = work.tool("e", "edit", "edit").tool_update("e", edit("/srv/private/menu.txt", "soup\n", "stew\n"));
    let mut bridge = TestBridge::scripted().await;
    bridge.agent.on("Go", work.say("Done"));
    let mut visitor = bridge.visitor().await;
    visitor.asks("Go").await;
    for secret in ["pondering", "stew", "menu.txt"] {
        visitor.was_never_sent(secret);
    }

    bridge.merge("chat-bridge.json", json!({"toolMessages": {"showThoughts": true, "showArguments": true}}));
    bridge.restart().await;
    visitor.reloads().await;
    let turn = visitor.asks("Go").await;
    let thoughts = parts(&turn, |part| if let Part::Thought(text) = part { Some(text.clone()) } else { None });
    assert_eq!(thoughts.concat(), "pondering ".repeat(450));
    assert_eq!(
        turn.tools()[0].edits,
        [Edit { path: "menu.txt".into(), diff: "@@ -1 +1 @@\n-soup\n+stew\n".into(), cut: false }]
    );
    visitor.was_never_sent("/srv/private");

    bridge.merge("chat-bridge.json", json!({"toolMessages": {"showThoughts": false}}));
    bridge.restart().await;
    visitor.reloads().await;
    assert!(!visitor.sees_end(turn.id).await.parts.iter().any(|(_, part)| matches!(part, Part::Thought(_))));
}

#[tokio::test]
async fn a_huge_edit_is_cut_at_a_line_and_says_so() {
    let bridge = Setup::scripted().config(json!({"toolMessages": {"showArguments": true}})).start().await;
    bridge.agent.on("Go", script().tool_update("e", edit("big.txt", "", &"Zeile ä\n".repeat(50_000))).say("Done"));
    let turn = bridge.visitor().await.asks("Go").await;
    let Edit { diff, cut, .. } = &turn.tools()[0].edits[0];
    assert!(*cut && diff.len() <= 64 * 1024 && diff.ends_with("+Zeile ä\n"));
}

#[tokio::test]
async fn context_use_reaches_every_tab_and_goes_with_clear() {
    let bridge = TestBridge::scripted().await;
    bridge.agent.on("Go", script().update(json!({"sessionUpdate": "usage_update", "used": 50, "size": 200})).say("Hi"));
    let mut visitor = bridge.visitor().await;
    visitor.asks("Go").await;
    let mut tab = visitor.another_tab().await;
    tab.until("the context", |seen| seen.context == Some(ContextUse { used: 50, size: 200 })).await;
    visitor.clears().await;
    tab.until("no context", |seen| seen.context.is_none()).await;
}

#[tokio::test]
async fn a_form_is_checked_and_answered_once_by_its_owner() {
    let (bridge, mut visitor, turn) = asks_for_a_room(json!({})).await;
    let good = json!([["Lunch"], ["b"], ["6"], ["Screen"], ["true"]]);
    let mut other = bridge.visitor().await;
    other.send(&fill(turn, good.clone())).await;
    assert_eq!(other.is_refused().await.0, Refusal::NoSuchApproval);
    for (values, reason) in [
        (json!([[""], ["b"], [], [], []]), "\"Subject\" is missing"),
        (json!([["Lunch"], ["c"], [], [], []]), "not one of its options"),
        (json!([["Lunch"], ["b"], ["13"], [], []]), "outside its bounds"),
        (json!([["Lunch"], ["b"], ["1.5"], [], []]), "no whole number"),
        (json!([["Lunch"]]), "5 lists"),
    ] {
        visitor.send(&fill(turn, values)).await;
        assert_has(&visitor.is_refused().await.1, reason);
    }
    visitor.reloads().await;
    visitor.send(&fill(turn, good.clone())).await;
    let content = json!({"title": "Lunch", "room": "b", "seats": 6, "extras": ["Screen"], "repeat": true});
    assert_eq!(told(&bridge).await, json!({"action": "accept", "content": content}));
    assert_eq!(forms(&visitor.sees_end(turn).await)[0].state, FormState::Answered);
    visitor.send(&fill(turn, good)).await;
    assert_eq!(visitor.is_refused().await.0, Refusal::NoSuchApproval);
}

#[tokio::test]
async fn a_form_ends_with_skip_stop_or_its_time() {
    let (bridge, mut visitor, turn) = asks_for_a_room(json!({})).await;
    visitor.send(&fill(turn, Value::Null)).await;
    assert_eq!(told(&bridge).await["action"], "decline");

    let (bridge, mut visitor, turn) = asks_for_a_room(json!({})).await;
    visitor.stops().await;
    assert_eq!(forms(&visitor.sees_end(turn).await)[0].state, FormState::Closed);
    assert_eq!(told(&bridge).await["action"], "cancel");

    let (bridge, mut visitor, turn) = asks_for_a_room(json!({"timeouts": {"approvalSeconds": 0.05}})).await;
    let turn = visitor.sees_end(turn).await;
    assert_eq!((forms(&turn)[0].state, turn.state), (FormState::Closed, TurnState::Ended(Outcome::Finished)));
    assert_eq!(told(&bridge).await["action"], "cancel");
}

#[tokio::test]
async fn a_form_that_would_grant_a_tool_is_not_shown() {
    let bridge = TestBridge::scripted().await;
    let mut request = booking();
    request["_meta"] = json!({"codex_approval_kind": "mcp_tool_call"});
    bridge.agent.on("Go", script().request("elicitation/create", request).say("Over"));
    assert_eq!(forms(&bridge.visitor().await.asks("Go").await), []);
    assert_eq!(told(&bridge).await["action"], "cancel");
}

#[tokio::test]
async fn real_opencode_shows_its_to_do_list_and_its_edit() {
    let setup = Setup::opencode(json!({"permission": {"todowrite": "allow", "edit": "allow"}}));
    let bridge = setup.config(json!({"toolMessages": {"showArguments": true}})).start().await;
    let mut visitor = bridge.visitor().await;
    let todos = json!({"todos": [{"content": "Write the menu", "status": "in_progress", "priority": "high"}]});
    let turn = calls(&bridge, &mut visitor, "todowrite", todos).await;
    assert_eq!(plans(&turn), [[("Write the menu".into(), StepState::InProgress)]]);

    calls(&bridge, &mut visitor, "write", json!({"filePath": "menu.txt", "content": "soup\n"})).await;
    let change = json!({"filePath": "menu.txt", "oldString": "soup", "newString": "stew"});
    let turn = calls(&bridge, &mut visitor, "edit", change).await;
    assert_eq!(
        turn.tools()[0].edits,
        [Edit { path: "menu.txt".into(), diff: "@@ -1 +1 @@\n-soup\n+stew\n".into(), cut: false }]
    );
}
