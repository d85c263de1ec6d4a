use super::*;
use crate::uploads::upload;

#[tokio::test]
async fn the_api_is_off_without_keys_and_a_wrong_key_is_told_so() {
    let off = Setup::scripted().start().await;
    let on = with_keys().start().await;
    for (bridge, path, key, code) in [
        (&off, "/api/agents", CI, Refusal::NotFound),
        (&on, "/api/agents", "", Refusal::SignedOut),
        (&on, "/api/agents", "wrong", Refusal::SignedOut),
        (&on, "/api/conversations", "wrong", Refusal::SignedOut),
    ] {
        let denial: Denial =
            bridge.request(Method::GET, path).bearer_auth(key).send().await.unwrap().json().await.unwrap();
        assert_eq!(denial.code, code);
        assert_has(&denial.message, "apiKeys");
    }
}

#[tokio::test]
async fn a_program_holds_a_conversation_that_no_other_key_reaches() {
    let (bridge, ci) = start(json!({})).await;
    let agents = &ci.gets("/api/agents").await["agents"];
    assert_eq!(column(agents, "id"), ["sales", "legal"]);
    assert_has(&agents[1]["models"].to_string(), "large");

    let created = ci.posts("/api/conversations", json!({"agent": "legal", "model": "large"})).await;
    assert_eq!(column(&ci.gets("/api/conversations").await["conversations"], "id"), [text(&created["id"])]);
    let file =
        upload(bridge.address, &[("authorization", &format!("Bearer {CI}"))], "law.txt", b"heron").await.unwrap();
    let question = json!({"conversation": created["id"], "id": "once", "text": "Grüße", "files": [file.id]});
    let turn = ci.posts("/api/ask", question.clone()).await;
    assert_eq!([&turn["state"], &turn["text"]], ["done", "You said: Grüße"]);
    assert_has(&json!(bridge.agent.calls("session/prompt")).to_string(), "heron");
    assert_eq!(
        ci.gets(&format!("/api/files?conversation={}", text(&created["id"]))).await["attached"][0]["name"],
        "law.txt"
    );

    // The first turn leaves memory.
    for n in 0..35 {
        ci.posts("/api/ask", json!({"conversation": created["id"], "text": format!("q{n}")})).await;
    }
    assert_eq!(ci.posts("/api/ask", question).await, turn);
    assert_eq!(bridge.agent.prompts().len(), 36);
    let path = conversation_path(&turn);
    let latest = ci.gets(&path).await;
    assert_eq!([&latest["title"], &latest["agent"], &latest["model"]], ["Grüße", "legal", "large"]);
    assert_eq!((column(&latest["turns"], "question")[29], &latest["more"]), ("q34", &json!(true)));
    let earlier = ci.gets(&format!("{path}?before={}", latest["turns"][0]["turn"])).await;
    assert_eq!((column(&earlier["turns"], "question").len(), &earlier["turns"][0]), (6, &turn));

    let (ops, own) = (Program::new(&bridge, OPS).await, turn_path(&turn));
    let lines =
        [format!("GET {path}"), format!("GET {own}"), format!("GET {own}/events"), format!("POST {path}/cancel")];
    let more = json!({"conversation": created["id"], "text": "More"});
    for program in [&ops, &ci] {
        if std::ptr::eq(program, &ci) {
            assert_eq!(ci.call(&format!("DELETE {path}"), Value::Null).await.0, 204);
        }
        for line in &lines {
            assert_has(&program.is_refused(line, Value::Null).await, "404 NOT_FOUND");
        }
        assert_has(&program.is_refused("POST /api/ask", more.clone()).await, "404 NOT_FOUND");
        assert_eq!(program.gets("/api/conversations").await["conversations"], json!([]));
    }
}

#[tokio::test]
async fn mistakes_limits_and_failures_carry_codes() {
    let (bridge, ci) = start(json!({"limits": {"messageBytes": 100, "messagesPerMinute": 2}})).await;
    for (line, body, wanted) in [
        ("POST /api/ask", json!({"txt": "Hi"}), "400 BAD_FRAME: The body cannot be read: unknown field `txt`"),
        ("POST /api/ask", json!({"text": " "}), "400 BAD_FRAME: The message is blank"),
        ("POST /api/ask", json!({"text": "/clear"}), "400 BAD_FRAME: /clear"),
        ("POST /api/ask", json!({"text": "Hi", "id": "1"}), "400 BAD_FRAME: `id` needs"),
        ("POST /api/ask", json!({"text": "x".repeat(101)}), "413 MESSAGE_TOO_LONG"),
        ("POST /api/ask", json!({"text": "Hi", "agent": "nobody"}), "400 NOT_OFFERED"),
        ("POST /api/conversations", json!({"agent": "legal", "model": "secret"}), "400 NOT_OFFERED"),
        ("GET /api/conversations/c/turns/x", Value::Null, "400 BAD_FRAME: The path"),
        ("GET /api/conversations/c?before=x", Value::Null, "400 BAD_FRAME: The query"),
        ("POST /api/approvals/a", json!({"decision": "allow"}), "404 NO_SUCH_APPROVAL"),
    ] {
        assert_has(&ci.is_refused(line, body).await, wanted);
    }
    assert_eq!(ci.gets("/api/conversations").await["conversations"], json!([]));

    bridge.agent.on("Crash", script().crash());
    assert_has(&ci.is_refused("POST /api/ask", json!({"text": "Crash"})).await, "502 STREAM_TERMINATED");
    let marked = ci.request("POST /api/ask").body("\u{feff}{\"text\": \"Hi\"}\r\n").send().await.unwrap();
    assert_eq!(marked.json::<Value>().await.unwrap()["text"], "You said: Hi");
    assert_has(&ci.is_refused("POST /api/ask", json!({"text": "Hi"})).await, "429 TOO_MANY_MESSAGES");
}

#[tokio::test]
async fn approvals_go_to_the_key_that_may_decide_and_into_the_audit_record() {
    for (approvals, decider, refusal) in
        [("ask", "key:ci", "404 NO_SUCH_APPROVAL"), ("admins", "key:ops", "403 NOT_ALLOWED")]
    {
        let (bridge, ci) = start(json!({"approvals": approvals})).await;
        let ops = Program::new(&bridge, OPS).await;
        let (entitled, other) = if approvals == "ask" { (&ci, &ops) } else { (&ops, &ci) };
        bridge.agent.on("Go", script().asks_to_run("rm -r old").say("Over"));
        for (decision, state) in [("allow", "allowed"), ("deny", "denied")] {
            let decide = async {
                let line = format!("POST /api/approvals/{}", approval(entitled).await);
                assert_eq!(other.gets("/api/approvals").await["waiting"], json!([]));
                assert_has(&other.is_refused(&line, json!({"decision": "allow"})).await, refusal);
                assert_eq!(entitled.call(&line, json!({"decision": decision})).await.0, 204);
            };
            let (turn, ()) = tokio::join!(ci.posts("/api/ask", json!({"text": "Go"})), decide);
            assert_eq!([&turn["parts"][1]["content"]["approval"]["state"], &turn["text"]], [state, "Over"]);
        }
        let audit = json!(bridge.audit(&[])).to_string();
        assert_has(&audit, r#""person":"key:ci""#);
        assert_has(&audit, &format!(r#"By":"{decider}""#));
    }
}

#[tokio::test]
async fn cancel_ends_the_running_turn_and_those_that_wait_and_a_form_holds_nothing_up() {
    let (bridge, ci) = start(json!({})).await;
    bridge.agent.on("Long", script().say("Working").wait("never"));
    let running = ci.posts("/api/ask", json!({"text": "Long", "wait": false})).await;
    let next = json!({"conversation": running["conversation"], "text": "Next", "wait": false});
    let (second, third) = (ci.posts("/api/ask", next.clone()).await, ci.posts("/api/ask", next).await);
    bridge.agent.prompt("Long").await;
    let path = conversation_path(&running);
    ci.posts(&format!("{path}/cancel?turn={}", second["turn"]), Value::Null).await;
    assert_eq!(column(&ci.gets(&path).await["turns"], "state"), ["running", "cancelled", "queued"]);
    ci.posts(&format!("{path}/cancel"), Value::Null).await;
    assert_eq!(column(&ci.gets(&path).await["turns"], "code"), ["STOPPED"; 3]);
    assert_eq!(ci.gets(&turn_path(&third)).await["state"], "cancelled");
    assert_eq!(bridge.agent.messages(), ["Long"]);

    let schema = json!({"type": "object", "properties": {"name": {"type": "string"}}});
    let form = json!({"mode": "form", "message": "Who?", "requestedSchema": schema});
    bridge.agent.on("Form", script().request("elicitation/create", form).say("Then not"));
    let path = turn_path(&ci.posts("/api/ask", json!({"text": "Form", "wait": false})).await);
    let turn = wait::found("the end", async || Some(ci.gets(&path).await).filter(|it| it["state"] == "done")).await;
    assert_eq!([&turn["parts"][0]["content"]["form"]["state"], &turn["text"]], ["declined", "Then not"]);
}

#[tokio::test]
async fn a_question_changes_the_model_only_if_it_is_taken_and_no_turn_is_ahead() {
    let (bridge, ci) = start(json!({})).await;
    bridge.agent.on("Long", script().wait("go").say("Over"));
    let created = ci.posts("/api/conversations", json!({"agent": "legal"})).await;
    let question = |id, text, model| json!({"conversation": created["id"], "id": id, "text": text, "model": model});
    let mut first = question("1", "Long", None::<&str>);
    first["wait"] = json!(false);
    let path = conversation_path(&ci.posts("/api/ask", first).await);
    assert_has(&ci.is_refused("POST /api/ask", question("2", "Hi", Some("large"))).await, "while turns wait or run");
    bridge.agent.release("go");
    assert_eq!(ci.posts("/api/ask", question("1", "Long", Some("large"))).await["text"], "Over");
    assert_has(&ci.is_refused("POST /api/ask", question("2", " ", Some("large"))).await, "blank");
    assert_eq!(ci.gets(&path).await["model"], created["model"]);
    ci.posts("/api/ask", question("2", "Hi", Some("large"))).await;
    assert_eq!(ci.gets(&path).await["model"], "large");
}

#[tokio::test]
async fn only_an_admin_key_diagnoses_and_a_failure_has_its_code_and_fix() {
    let (bridge, ci) = start(json!({})).await;
    let ops = Program::new(&bridge, OPS).await;
    assert_has(&ci.is_refused("POST /api/diagnose", Value::Null).await, "403 NOT_ALLOWED");
    assert_has(&ops.is_refused("POST /api/diagnose", json!({"agent": "nobody"})).await, "400 NOT_OFFERED");
    let found = ops.posts("/api/diagnose", Value::Null).await;
    assert_eq!((&found["ok"], column(&found["agents"], "agent")), (&json!(true), vec!["sales", "legal"]));
    assert!(bridge.agent.prompts().is_empty());

    bridge.agent.on("Reply with the single word OK.", script().fail(-32000, "Authentication required"));
    let found = ops.posts("/api/diagnose", json!({"agent": "legal", "prompt": true})).await;
    assert_eq!((&found["ok"], column(&found["agents"], "agent")), (&json!(false), vec!["legal"]));
    let failure = found["agents"][0]["checks"].as_array().unwrap().iter().find(|it| it["status"] == "failed").unwrap();
    assert_eq!(failure["code"], "AUTH_INVALID");
    assert_has(text(&failure["fix"]), "Log in");
}
