//! Metrics and the log.

use super::*;

const METRICS_KEY: &str = "prometheus-0123456789";

#[tokio::test]
async fn metrics_count_turns_and_open_only_to_their_key_unless_made_public() {
    let settings = json!({"metrics": {"key": METRICS_KEY}, "limits": {"messagesPerMinute": 3}});
    let mut bridge = Setup::scripted().config(settings).start().await;
    bridge.agent.on("Spend", spends(600).say("Spent"));
    bridge.agent.on("Fail", script().fail(-32603, "overloaded"));
    bridge.agent.on("Hang", script().say("Half").wait("never"));
    let mut visitor = bridge.visitor().await;
    visitor.asks("Spend").await;
    visitor.asks("Fail").await;
    visitor.sends("Hang").await;
    visitor.sees("Half").await;
    visitor.types("One too many").await;
    visitor.is_refused().await;

    let get =
        async |bridge: &TestBridge, path, key| bridge.request(Method::GET, path).bearer_auth(key).send().await.unwrap();
    assert_eq!(get(&bridge, "/metrics", "guess").await.status(), 403);
    assert_eq!(get(&bridge, "/api/admin/status", METRICS_KEY).await.status(), 403);
    let text = get(&bridge, "/metrics", METRICS_KEY).await.text().await.unwrap();
    for sample in [
        r#"turns_total{agent="default",outcome="finished"} 1"#,
        r#"turns_total{agent="default",outcome="UPSTREAM_UNAVAILABLE"} 1"#,
        r#"turn_seconds_bucket{agent="default",le="900"} 2"#,
        r#"turn_seconds_count{agent="default"} 2"#,
        r#"limit_hits_total{code="TOO_MANY_MESSAGES"} 1"#,
        r#"live_turns{state="running"} 1"#,
        r#"agent_up{agent="default"} 1"#,
        "tokens_total 600",
        "sockets 1",
    ] {
        assert_has(&text, &format!("\nchat_bridge_{sample}\n"));
    }
    assert_lacks(&text, "visitor:");

    bridge.merge("chat-bridge.json", json!({"metrics": {"public": true}}));
    bridge.restart().await;
    assert_eq!(get(&bridge, "/metrics", "guess").await.status(), 200);
}

#[tokio::test]
async fn the_log_is_json_without_messages_or_secrets_even_if_the_agent_prints_them() {
    let message = "My \"private\" thoughts on herons\nand on egrets too";
    let setup = with_admin().config(json!({"log": {"format": "json"}})).env("PROVIDER_API_KEY", "sk-providers-key");
    let bridge = setup.start().await;
    let loud = script().say("An answer about storks").stderr(&format!("request {}", json!({"text": message})));
    let loud = loud.stderr(&format!("keys sk-providers-key {ADMIN_KEY}")).raw("noise: and on egrets too\n", 1);
    bridge.agent.on(message, loud.fail(-32603, &format!("Refused: {message}")));
    let mut visitor = bridge.visitor().await;
    visitor.asks(message).await;
    for masked in ["keys [secret] [secret]", "Refused: My", "noise: [message]", "turn ended"] {
        bridge.logs(masked).await;
    }

    let log = bridge.log();
    for private in ["herons", "egrets", "storks", "sk-providers-key", ADMIN_KEY, visitor.token.as_ref().unwrap()] {
        assert_lacks(&log, private);
    }
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let ended = lines.iter().find(|line| line["message"] == "turn ended").unwrap();
    assert_eq!(
        json!([ended["level"], ended["conversation"], ended["turn"], ended["outcome"]]),
        json!(["info", visitor.conversation, 1, "UPSTREAM_UNAVAILABLE"])
    );
}
