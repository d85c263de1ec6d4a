//! `chat-bridge doctor` names each failure with its code and fix, and leaves no trace.

use crate::prelude::*;

const QUESTION: &str = "Reply with the single word OK.";

/// Runs it with `--json`. Gives the report, and each failure as `AGENT CHECK CODE`.
pub async fn doctor(setup: &Setup, arguments: &[&str]) -> (Value, Vec<String>) {
    let (passed, output) = setup.run(&[&["doctor", "--json"], arguments].concat()).await;
    let report: Value = serde_json::from_str(&output).expect(&output);
    let mut failures = Vec::new();
    for part in [&report].into_iter().chain(report["agents"].as_array().unwrap()) {
        for check in part["checks"].as_array().unwrap().iter().filter(|check| check["status"] == "failed") {
            assert!(check["fix"].as_str().is_some_and(|fix| !fix.is_empty()), "{check}");
            let words = [&part["agent"], &check["check"], &check["code"]].map(|word| word.as_str().unwrap_or("server"));
            failures.push(words.join(" "));
        }
    }
    assert_eq!((passed, &report["ok"]), (failures.is_empty(), &json!(passed)), "{output}");
    (report, failures)
}

/// What the first agent's check of this name says.
pub fn detail<'a>(report: &'a Value, name: &str) -> &'a str {
    let found = report["agents"][0]["checks"].as_array().unwrap().iter().find(|check| check["check"] == name);
    found.and_then(|check| check["detail"].as_str()).unwrap_or_else(|| panic!("no {name} in {report}"))
}

#[tokio::test]
async fn a_sound_setup_passes_without_a_server_and_nothing_is_left() {
    let setup = Setup::scripted_with(&[Trait::Modes, Trait::Delete]);
    let (report, failures) = doctor(&setup, &[]).await;
    assert_eq!(failures, [""; 0]);
    assert_has(detail(&report, "handshake"), "scripted-agent 1.0.0");
    assert_has(detail(&report, "sandbox"), "Landlock");
    assert_has(detail(&report, "tools"), "\"default\"");
    assert!(setup.agent.prompts().is_empty());

    setup.agent.on(QUESTION, script().asks_to_run("touch marker").say("OK"));
    assert_has(detail(&doctor(&setup, &["--prompt"]).await.0, "prompt"), "answered \"OK\"");
    assert_eq!(setup.agent.replies()[0]["result"]["outcome"]["outcome"], "cancelled");
    assert_eq!(setup.agent.calls("session/delete").len(), setup.agent.calls("session/new").len());
    assert!(setup.processes().is_empty());
    assert_eq!(setup.home().read_dir().unwrap().count(), 0);
}

#[tokio::test]
async fn each_agent_is_diagnosed_whatever_ails_the_others() {
    let setup = Setup::bare();
    let agent = |habits: Value| json!({"command": binary("scripted-agent"), "args": habits});
    let setup = setup.config(json!({"web": {"socket": "web.sock"}, "agents": {
        "absent": {"command": "no-such-agent"},
        "ends": {"command": ["sh", "-c", r"printf 'no \033[2Jluck' >&2"]},
        "alien": agent(json!([Trait::WrongVersion])),
        "stranger": agent(json!([Trait::SignedOut])),
        "sound": agent(json!([])),
    }}));
    let expected = [
        "server config CONFIG_INVALID",
        "absent binary BINARY_NOT_FOUND",
        "ends handshake STREAM_TERMINATED",
        "alien handshake PROTOCOL_MISMATCH",
        "stranger login AUTH_INVALID",
    ];
    assert_eq!(doctor(&setup, &[]).await.1, expected);
    let (passed, text) = setup.run(&["doctor"]).await;
    assert!(!passed);
    for wanted in ["visitors are anonymous", "Fix: Install the agent, or set agents.absent.command", "no mode that"] {
        assert_has(&text, wanted);
    }
    assert_has(&text, "no  [2Jluck");
}

#[tokio::test]
async fn a_prompt_shows_what_is_wrong_with_the_model() {
    let setup = Setup::scripted().config(json!({"timeouts": {"silenceSeconds": 2}}));
    for (script, failure) in [
        (script().fail(-32603, "401 invalid x-api-key"), "default login AUTH_INVALID"),
        (script().fail(-32603, "Cannot connect to API"), "default prompt CONNECTION_REFUSED"),
        (script(), "default prompt UPSTREAM_UNAVAILABLE"),
        (script().wait("never"), "default prompt UPSTREAM_UNAVAILABLE"),
    ] {
        setup.agent.on(QUESTION, script);
        assert_eq!(doctor(&setup, &["--prompt"]).await.1, [failure]);
    }
}

#[tokio::test]
async fn a_bad_config_or_data_folder_is_named() {
    let data = || Setup::scripted().config(json!({"dataDir": "data"}));
    for (setup, failure, cause) in [
        (Setup::bare().config(json!({"aprovals": "ask"})), "server config CONFIG_INVALID", "approvals"),
        (data().file("data", ""), "server data STORAGE_FAILED", "not a folder"),
        (data().file("data/chat-bridge.db", &"junk".repeat(500)), "server data DATABASE_UNUSABLE", "not a database"),
        (data().file(".git/HEAD", ""), "default config CONFIG_INVALID", "git work tree"),
        (Setup::bare(), "default binary BINARY_NOT_FOUND", "built-in guide"),
    ] {
        let (report, failures) = doctor(&setup, &[]).await;
        assert_eq!(failures, [failure]);
        assert_has(&report.to_string(), cause);
    }
}

#[tokio::test]
async fn a_running_server_is_not_disturbed() {
    let bridge = Setup::scripted().config(json!({"dataDir": "data"})).start().await;
    bridge.agent.on("Go", script().say("Half").wait("checked").say(" and half"));
    let mut visitor = bridge.visitor().await;
    let turn = visitor.sends("Go").await;
    visitor.sees("Half").await;
    let folders = || ["data", "data/workspaces"].map(|dir| bridge.path(dir).read_dir().unwrap().count());
    let before = folders();

    let (report, failures) = doctor(&bridge, &["--prompt"]).await;
    assert_eq!((failures, folders()), (vec![], before));
    assert_has(&report["checks"].to_string(), "conversations: 1");
    bridge.agent.release("checked");
    assert_eq!(visitor.sees_end(turn).await.answer(), "Half and half");
    assert_eq!(bridge.health().await.1["status"], "ok");
}

#[tokio::test]
async fn opencode_tells_its_effective_tools_beside_a_server_that_shares_its_home() {
    let server = |command: Value| json!({"type": "local", "command": [command]});
    let setup = Setup::opencode(json!({
        "mcp": {"weather": server(json!(binary("weather-mcp"))), "tickets": server(json!("/no/such/server"))},
        "permission": {"read": "allow", "edit": "ask", "gerp": "allow", "weather_*": "allow", "tickets_*": "allow"},
    }));
    setup.write(setup.home().join(".config/opencode/opencode.json"), r#"{"permission": {"bash": "allow"}}"#);
    let bridge = setup.start().await;
    let (report, failures) = doctor(&bridge, &["--prompt"]).await;
    assert_eq!(failures, ["default tools MCP_UNAVAILABLE"], "{report}");
    assert_eq!(detail(&report, "tools"), r#"edit (ask), read, the MCP server "weather""#);
    assert_eq!(detail(&report, "model"), "local/scripted");
    assert_has(detail(&report, "prompt"), "You said");
    assert_has(&report.to_string(), "gerp");
    assert_eq!(bridge.visitor().await.asks("Hello").await.answer(), "You said: Hello");
}
