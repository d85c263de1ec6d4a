use super::*;

async fn begin(program: &Program, steps: Value) -> String {
    format!("/api/tasks/{}", text(&program.posts("/api/tasks", json!({"steps": steps})).await["id"]))
}

async fn ended(program: &Program, path: &str) -> Value {
    program.gets(&format!("{path}?wait=true")).await
}

#[tokio::test]
async fn independent_steps_run_together_and_results_stay_text() {
    let (bridge, ci) = start(json!({"agents": {"sales": {"commands": ["review"]}}})).await;
    bridge.agent.on("Price", script().wait("both").say("/clear"));
    bridge.agent.on("Terms", script().wait("both").say("\"$1\" {{price.result}}"));
    let steps = json!([
        {"id": "offer", "prompt": "Join {{ terms.result }} and {{price.result}} for {{name}}", "dependsOn": ["echo"]},
        {"id": "price", "prompt": "Price"},
        {"id": "terms", "prompt": "Terms", "agent": "legal", "model": "large"},
        {"id": "echo", "prompt": "{{price.result}}"},
    ]);
    let path = begin(&ci, steps).await;
    let (price, terms) = (bridge.agent.prompt("Price").await, bridge.agent.prompt("Terms").await);
    assert_ne!(price.pid, terms.pid);
    let task = ci.gets(&path).await;
    assert_eq!(
        (text(&task["state"]), column(&task["steps"], "state")),
        ("running", vec!["queued", "running", "running", "queued"])
    );

    bridge.agent.release("both");
    let (task, joined) = (ended(&ci, &path).await, "Join \"$1\" {{price.result}} and /clear for {{name}}");
    assert_eq!(bridge.agent.messages()[2..], ["The user writes:\n/clear", joined]);
    assert_eq!([&task["state"], &task["steps"][0]["result"]], ["done", &format!("You said: {joined}")]);
    assert_eq!(task["steps"][0]["dependsOn"], json!(["price", "terms", "echo"]));
    assert_eq!(column(&ci.gets("/api/tasks").await["tasks"], "state"), ["done"]);

    let ops = Program::new(&bridge, OPS).await;
    assert_eq!(ops.gets("/api/tasks").await["tasks"], json!([]));
    for line in [format!("GET {path}?wait=true"), format!("POST {path}/cancel"), format!("DELETE {path}")] {
        assert_has(&ops.is_refused(&line, Value::Null).await, "404 NOT_FOUND");
    }
    assert_eq!(ci.call(&format!("DELETE {path}"), Value::Null).await.0, 204);
    assert_eq!(ci.gets("/api/tasks").await["tasks"], json!([]));
    assert_eq!(ci.gets("/api/conversations").await["conversations"], json!([]));
}

#[tokio::test]
async fn a_mistake_is_refused_before_anything_runs() {
    let (bridge, ci) = start(json!({})).await;
    let step = |id: &str, needs: &[&str]| json!({"id": id, "prompt": "Go", "dependsOn": needs});
    for (steps, wanted) in [
        (vec![step("z", &["a"]), step("a", &["b"]), step("b", &["ok", "a"])], "cycle: a -> b -> a."),
        (vec![json!({"id": "a", "prompt": "{{a.result}}"})], "cycle: a -> a."),
        (vec![step("a", &["nobody"])], r#"Step "a": No step has the id "nobody""#),
        (vec![json!({"id": "a", "prompt": "{{typo.result}}"})], r#"No step has the id "typo""#),
        (vec![step("ok", &[])], r#"Two steps have the id "ok""#),
        (vec![step("a b", &[])], "letters, digits"),
        (vec![json!({"id": "a", "prompt": "Go", "agent": "nobody"})], r#"NOT_OFFERED: Step "a""#),
        (vec![json!({"id": "a", "prompt": "Go", "depends_on": []})], "unknown field `depends_on`"),
        ((0..100).map(|n| step(&n.to_string(), &[])).collect(), "1 to 100 steps"),
    ] {
        let steps = [vec![step("ok", &[])], steps].concat();
        assert_has(&ci.is_refused("POST /api/tasks", json!({"steps": steps})).await, wanted);
    }
    assert_eq!((ci.gets("/api/tasks").await["tasks"].clone(), bridge.agent.prompts().len()), (json!([]), 0));
}

#[tokio::test]
async fn failing_and_cancelling_cascade_and_spare_the_rest() {
    let (bridge, ci) = start(json!({"limits": {"messageBytes": 100}})).await;
    bridge.agent.on("Decline", script().say("No").end("refusal"));
    bridge.agent.on("Long", script().wait("never"));
    bridge.agent.on("Other", script().wait("other").repeat("x", 101));
    let steps = json!([
        {"id": "bad", "prompt": "Decline"},
        {"id": "child", "prompt": "{{bad.result}}"},
        {"id": "grandchild", "prompt": "Never", "dependsOn": ["child"]},
        {"id": "long", "prompt": "Long"},
        {"id": "later", "prompt": "Never", "dependsOn": ["long"]},
        {"id": "other", "prompt": "Other"},
        {"id": "huge", "prompt": "{{other.result}}"},
    ]);
    let path = begin(&ci, steps).await;
    bridge.agent.prompt("Long").await;
    ci.posts(&format!("{path}/cancel?step=long"), Value::Null).await;
    bridge.agent.release("other");
    let (task, blocked) = (ended(&ci, &path).await, "DEPENDENCY_NOT_DONE");
    let states = ["error", "cancelled", "cancelled", "cancelled", "cancelled", "done", "error"];
    assert_eq!((text(&task["state"]), column(&task["steps"], "state")), ("error", states.into()));
    assert_eq!(
        column(&task["steps"], "code"),
        ["DECLINED", blocked, blocked, "STOPPED", blocked, "-", "MESSAGE_TOO_LONG"]
    );

    let path = begin(&ci, json!([{"id": "a", "prompt": "Long"}, {"id": "b", "prompt": "{{a.result}}"}])).await;
    eventually("the step to run", || bridge.agent.prompts().len() == 4).await;
    ci.posts(&format!("{path}/cancel"), Value::Null).await;
    let task = ci.gets(&path).await;
    assert_eq!((text(&task["state"]), column(&task["steps"], "code")), ("cancelled", vec!["STOPPED"; 2]));
    eventually("the agent to be told", || bridge.agent.calls("session/cancel").len() == 2).await;
    assert_eq!(bridge.agent.prompts().len(), 4);
}

#[tokio::test]
async fn a_task_goes_on_after_a_restart_and_repeats_only_what_it_may() {
    for signal in [Signal::KILL, Signal::TERM] {
        let (mut bridge, ci) = start(json!({})).await;
        for message in ["Read", "Deploy"] {
            bridge.agent.on(message, script().wait("restarted").say("over"));
        }
        let steps = json!([
            {"id": "first", "prompt": "First"},
            {"id": "read", "prompt": "Read", "dependsOn": ["first"], "repeatable": true},
            {"id": "deploy", "prompt": "Deploy", "dependsOn": ["first"]},
            {"id": "last", "prompt": "{{first.result}}, {{read.result}}"},
        ]);
        let path = begin(&ci, steps).await;
        eventually("two steps to run", || bridge.agent.prompts().len() == 3).await;
        bridge.stop(signal).await;
        bridge.agent.release("restarted");
        bridge.start().await;
        let task = ended(&ci, &path).await;
        assert_eq!(column(&task["steps"], "state"), ["done", "done", "error", "done"]);
        assert_eq!(task["steps"][2]["code"], "INTERRUPTED");

        bridge.restart().await;
        assert_eq!(ended(&ci, &path).await, task);
        assert_eq!(bridge.agent.messages()[3..], ["Read", "You said: First, over"]);
    }
}

#[tokio::test]
async fn steps_wait_for_the_message_limit_and_old_tasks_go() {
    let (bridge, ci) = start(json!({"limits": {"messagesPerMinute": 2}, "retentionDays": 2.0 / 86_400.0})).await;
    let steps = json!([{"id": "a", "prompt": "One"}, {"id": "b", "prompt": "Two"}]);
    let path = begin(&ci, steps.clone()).await;
    wait::found("the first step", async || ci.gets(&path).await["steps"][0].get("result").cloned()).await;
    assert_eq!(column(&ci.gets(&path).await["steps"], "conversation")[1], "-");
    assert_has(&ci.is_refused("POST /api/tasks", json!({"steps": steps})).await, "429 TOO_MANY_MESSAGES");
    ci.posts(&format!("{path}/cancel"), Value::Null).await;
    assert_eq!(column(&ci.gets(&path).await["steps"], "code"), ["-", "STOPPED"]);
    assert_eq!(bridge.agent.messages(), ["One"]);
    wait::found("the task to go", async || (ci.gets("/api/tasks").await["tasks"] == json!([])).then_some(())).await;
}

#[tokio::test]
async fn a_step_fails_if_its_tool_is_refused_and_no_text_follows() {
    for approvals in ["refuse", "ask"] {
        let (bridge, ci) = start(json!({"approvals": approvals, "timeouts": {"approvalSeconds": 0.2}})).await;
        bridge.agent.on("Mute", script().say("I will").asks_to_run("rm -r old"));
        bridge.agent.on("Tell", script().asks_to_run("rm -r old").say("I may not"));
        let steps = json!([
            {"id": "a", "prompt": "Mute"}, {"id": "b", "prompt": "{{a.result}}"}, {"id": "c", "prompt": "Tell"},
        ]);
        let task = ended(&ci, &begin(&ci, steps).await).await;
        assert_eq!(column(&task["steps"], "code"), ["TOOL_REFUSED", "DEPENDENCY_NOT_DONE", "-"]);
    }
}

#[tokio::test]
async fn a_stored_turn_is_followed_after_a_restart_and_runs_only_while_its_key_is_there() {
    for keeps_key in [true, false] {
        let (mut bridge, ci) = start(json!({"limits": {"turnsAtOnce": 1}})).await;
        bridge.agent.on("Long", script().wait("never"));
        let steps = json!([
            {"id": "a", "prompt": "First"}, {"id": "long", "prompt": "Long"}, {"id": "b", "prompt": "{{a.result}}"},
        ]);
        let path = begin(&ci, steps).await;
        bridge.agent.prompt("Long").await;
        wait::found("the last turn", async || ci.gets(&path).await["steps"][2].get("turn").cloned()).await;
        let first = conversation_path(&ci.gets(&path).await["steps"][0]);
        assert_eq!(ci.call(&format!("DELETE {first}"), Value::Null).await.0, 204);
        bridge.stop(Signal::KILL).await;
        if !keeps_key {
            let config = std::fs::read_to_string(bridge.path("chat-bridge.json")).unwrap();
            bridge.write("chat-bridge.json", &config.replace(r#""ci""#, r#""other""#));
            bridge.start().await;
            let ops = Program::new(&bridge, OPS).await;
            ops.posts("/api/ask", json!({"text": "Behind it"})).await;
            bridge.stop(Signal::TERM).await;
            bridge.write("chat-bridge.json", &config);
        }
        bridge.start().await;
        let task = ended(&ci, &path).await;
        let (code, last) = if keeps_key { ("-", "You said: First") } else { ("NOT_ALLOWED", "Behind it") };
        assert_eq!(column(&task["steps"], "code"), ["-", "INTERRUPTED", code]);
        assert_eq!(bridge.agent.messages(), ["First", "Long", last]);
    }
}

#[tokio::test]
async fn deleting_a_conversation_cancels_its_step_and_the_question_that_waits() {
    let (bridge, ci) = start(json!({})).await;
    bridge.agent.on("Long", script().wait("never"));
    let path = begin(&ci, json!([{"id": "a", "prompt": "Long"}])).await;
    bridge.agent.prompt("Long").await;
    let step = ci.gets(&path).await["steps"][0].clone();
    let delete = async {
        let own = conversation_path(&step);
        wait::found("the question", async || ci.gets(&own).await["turns"].get(1).cloned()).await;
        ci.call(&format!("DELETE {own}"), Value::Null).await
    };
    let (turn, _) =
        tokio::join!(ci.posts("/api/ask", json!({"conversation": step["conversation"], "text": "Next"})), delete);
    assert_eq!([&turn["code"], &ended(&ci, &path).await["steps"][0]["code"]], ["STOPPED"; 2]);
}

#[tokio::test]
async fn erasing_a_key_stops_and_removes_its_tasks() {
    let (bridge, ci) = start(json!({})).await;
    bridge.agent.on("Long", script().wait("never"));
    begin(&ci, json!([{"id": "a", "prompt": "Long"}, {"id": "b", "prompt": "Find the heron in {{a.result}}"}])).await;
    bridge.agent.prompt("Long").await;
    let admin = async |path| {
        let request = bridge.request(Method::POST, path).bearer_auth(OPS).json(&json!({"person": "key:ci"}));
        request.send().await.unwrap().error_for_status().unwrap().bytes().await.unwrap()
    };
    let mut archive = zip::ZipArchive::new(std::io::Cursor::new(admin("/api/admin/export").await)).unwrap();
    assert_has(&std::io::read_to_string(archive.by_name("records/task_steps.jsonl").unwrap()).unwrap(), "heron");
    admin("/api/admin/erase").await;
    assert_eq!(ci.gets("/api/tasks").await["tasks"], json!([]));
    assert_eq!(files::holding(&bridge.home(), "heron"), [""; 0].map(std::path::PathBuf::from));
}
