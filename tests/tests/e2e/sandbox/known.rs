//! Gemini CLI, Claude Code and Codex are started with the settings under which each was seen to run no tool unasked.

use super::start::checking;
use crate::prelude::*;
use std::fs;

const OWN_RULES: &str = "[[rule]]\r\ntoolName = 'glob'\r\ndecision = 'allow'\r\npriority = 900\r\n\
    [[rule]]\r\ntoolName = 'web_fetch'\r\ndecision = 'deny'\r\npriority = 0\r\n";

/// A variable of the process that answers a colleague.
async fn variables(bridge: &TestBridge) -> impl Fn(&str) -> String + use<> {
    assert_eq!(bridge.visitor().await.asks("Hello").await.answer(), "You said: Hello");
    let env = bridge.agent.processes().pop().unwrap().env;
    move |name| env.get(name).cloned().unwrap_or_default()
}

#[tokio::test]
async fn gemini_gets_rules_that_ask_and_that_it_cannot_change() {
    let check = r#"export GIVEN="$*" && cat "$2/ask.toml" >/dev/null && ! touch "$2/mine.toml""#;
    let setup = checking("gemini", check).config(json!({"acp": {"args": []}}));
    setup.write(setup.home().join(".gemini/policies/own.toml"), OWN_RULES);
    let bridge = setup.start().await;
    let env = variables(&bridge).await;
    assert_eq!([env("GEMINI_CLI_TRUST_WORKSPACE"), env("GEMINI_PTY_INFO")], ["true", "child_process"]);
    let given = env("GIVEN");
    let folder = given.split(' ').nth(1).unwrap();
    assert_eq!(given, format!("--admin-policy {folder} --policy {folder}"));
    let [ask, deny] = ["ask", "deny"].map(|name| fs::read_to_string(format!("{folder}/{name}.toml")).unwrap());
    assert_has(&ask, "toolName = \"*\"\ndecision = \"ask_user\"");
    assert_has(&ask, "toolName = \"run_shell_command\"\nargsPattern = \".*\"\ndecision = \"ask_user\"");
    assert_has(&deny, "web_fetch");
    assert_has(&deny, "priority = 999");
    assert_lacks(&deny, "glob");
}

#[tokio::test]
async fn claude_asks_for_every_tool_in_new_and_resumed_sessions_unless_its_own_policy_is_wanted() {
    let mut bridge = checking("claude-agent-acp", "true").start().await;
    assert_has(&bridge.run(&["doctor"]).await.1, "warning  login      none was found");
    let mut visitor = bridge.visitor().await;
    visitor.asks("New").await;
    bridge.restart().await;
    visitor.reconnects().await;
    visitor.asks("Resumed").await;
    for method in ["session/new", "session/resume"] {
        let meta = &bridge.agent.calls(method).pop().unwrap()["_meta"];
        assert_eq!(meta["claudeCode"]["options"]["settings"], json!({"permissions": {"ask": ["*"]}}));
    }
    assert_eq!(variables(&bridge).await("CLAUDE_CODE_DISABLE_FILE_MENTIONS"), "1");

    bridge.merge("chat-bridge.json", json!({"acp": {"ownPolicy": true}}));
    bridge.restart().await;
    assert_eq!(variables(&bridge).await("CLAUDE_CODE_DISABLE_FILE_MENTIONS"), "");
    assert_eq!(bridge.agent.calls("session/new").pop().unwrap()["_meta"], Value::Null);
}

#[tokio::test]
async fn codex_loses_the_tools_that_never_ask_and_is_told_to_use_its_key() {
    let own = json!({"model": "mine", "features.shell_tool": true, "features": {"view_image": true, "hooks": true}});
    let setup = checking("codex-acp", "true").env("CODEX_CONFIG", own.to_string()).env("OPENAI_API_KEY", "key");
    setup.write(setup.home().join(".codex/config.toml"), "[mcp_servers.wiki]\ncommand = 'wiki'\n");
    let setup = setup.config(json!({"acp": {"mcpServers": {"tickets": {"command": "tickets"}}}}));
    let env = variables(&setup.start().await).await;
    assert_eq!(env("DEFAULT_AUTH_REQUEST"), r#"{"methodId":"api-key"}"#);
    let config: Value = serde_json::from_str(&env("CODEX_CONFIG")).unwrap();
    for off in ["/features/shell_tool", "/features/view_image", "/features/apps", "/agents/enabled"] {
        assert_eq!(config.pointer(off), Some(&json!(false)), "{off}");
    }
    for (name, server) in ["wiki", "tickets"].map(|name| (name, &config["mcp_servers"][name])) {
        assert_eq!([&server["command"], &server["default_tools_approval_mode"]], [name, "prompt"]);
    }
    let rest = [&config["web_search"], &config["model"], &config["features"]["hooks"], &config["features.shell_tool"]];
    assert_eq!(json!(rest), json!(["disabled", "mine", true, null]));
}

#[tokio::test]
async fn a_runtime_from_conda_reads_its_openssl_settings_and_no_private_key() {
    let setup = checking("helper", "cat $PREFIX/ssl/openssl.cnf && ! cat $PREFIX/ssl/private/key.pem");
    let prefix = setup.scratch().join("conda");
    ["bin/node", "ssl/openssl.cnf", "ssl/private/key.pem"].iter().for_each(|file| setup.write(prefix.join(file), ""));
    let setup = setup.env("PATH", format!("{}/bin:/usr/bin:/bin", prefix.display())).env("PREFIX", prefix);
    assert_eq!(setup.start().await.health().await.0, 200);
}
