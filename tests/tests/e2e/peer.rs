//! The files and variables of opencode-chat-bridge work as they are.

use crate::prelude::*;
use std::fs;

#[tokio::test]
async fn its_config_is_accepted_and_what_goes_unused_is_said() {
    let setup = Setup::scripted();
    let port = setup.address.port().to_string();
    let config = json!({
        "$schema": "./schema.json",
        "botName": "{env:TEAM} {env:UNSET}bot",
        "trigger": "!ask",
        "rateLimitSeconds": 5,
        "sessionStorePath": "./.opencode/chat-sessions.json",
        "defaultAgent": null,
        "verboseErrors": false,
        "acp": {"backendId": "", "profileDir": ""},
        "toolMessages": {"mode": "trace", "showCalls": true, "maxTraceEntries": 7},
        "sessionPicker": {"enabled": true, "connectors": ["web"], "mirrorIntervalSeconds": 60},
        "web": {"enabled": false, "port": "{env:PORT}", "host": "", "allowedOrigins": ["*"], "publicUrl": ""},
        "matrix": {"enabled": true, "homeserver": "https://matrix.example"},
        "slack": {"enabled": false},
    });
    let bridge = setup.config(config).without_env("WEB_PORT").env("PORT", port).env("TEAM", "Kitchen").start().await;
    bridge.prints("matrix").await;
    let welcome: Welcome = bridge.request(Method::POST, "/api/session").send().await.unwrap().json().await.unwrap();
    assert_eq!((welcome.tool_mode, welcome.max_trace_entries), (ToolMode::Trace, 7));
    let mut visitor = bridge.visitor().await;
    assert_has(&visitor.asks("/help").await.answer(), "Kitchen bot");
    for text in ["No trigger", "No pause between messages"] {
        assert_eq!(visitor.asks(text).await.outcome(), Outcome::Finished);
    }
}

#[tokio::test]
async fn variables_beat_dot_env_which_beats_the_file_and_the_agent_inherits_them() {
    let bridge = Setup::scripted()
        .config(json!({"trigger": "fromfile", "web": {"publicUrl": "https://file.example"}}))
        .file(".env", "# Keys\nWEB_PUBLIC_URL=https://dotenv.example\nWEB_TRIGGER=fromdotenv\nKEY=\"a b\"\nLOCAL=no\n")
        .file(".env.local", "LOCAL=yes\n")
        .env("WEB_TRIGGER", "fromshell")
        .start()
        .await;
    bridge.prints("https://dotenv.example/widget.js").await;
    assert_has(&bridge.visitor().await.asks("/help").await.answer(), "fromshell");
    let env = &bridge.agent.processes()[0].env;
    assert_eq!([&env["KEY"], &env["LOCAL"]], ["a b", "yes"]);
}

#[tokio::test]
async fn retention_removes_old_workspaces_and_never_transcripts() {
    let mut bridge = Setup::scripted().env("SESSION_BASE_DIR", "sessions").start().await;
    let mut visitor = bridge.visitor().await;
    visitor.asks("heron").await;
    let workspace = bridge.workspace_of("heron").await;
    assert!(workspace.starts_with(bridge.path("sessions/web")));
    bridge.write(".env", "SESSION_RETENTION_DAYS=7");
    bridge.restart().await;
    assert!(workspace.exists());

    bridge.write(".env", "SESSION_RETENTION_MINS=0.001");
    bridge.restart().await;
    eventually("the workspace to go", || !workspace.exists()).await;
    visitor.reloads().await;
    assert_eq!(visitor.questions(), ["heron"]);
    assert_has(&visitor.asks("recall").await.answer(), "heron");
}

#[tokio::test]
async fn bridge_debug_traces_both_directions() {
    for debug in ["1", ""] {
        let bridge = Setup::scripted().env("BRIDGE_DEBUG", debug).start().await;
        bridge.visitor().await.asks("heron").await;
        let trace = fs::read_to_string(bridge.path("logs/bridge-debug.log")).unwrap_or_default();
        assert_eq!(["session/prompt", "You said: heron"].map(|line| trace.contains(line)), [debug == "1"; 2]);
        assert_lacks(&bridge.log(), "heron");
    }
}
