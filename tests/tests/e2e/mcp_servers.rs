//! The MCP servers in `chat-bridge.json` reach every session.

use crate::{opencode_policy::calls, prelude::*};

#[tokio::test]
async fn new_resumed_and_loaded_sessions_are_given_the_servers() {
    let servers = json!({
        "notes": {"command": "sh", "args": ["notes.sh", "--all"], "env": {"KEY": "1"}},
        "wiki": {"url": "http://wiki.test/mcp", "headers": {"Authorization": "Bearer {env:WIKI_TOKEN}"}},
    });
    for (restores, method) in [(Trait::Resume, "session/resume"), (Trait::Load, "session/load")] {
        let setup = Setup::scripted_with(&[restores, Trait::McpOverHttp]).env("WIKI_TOKEN", "abc").file("notes.sh", "");
        let mut bridge = setup.config(json!({"acp": {"mcpServers": servers}})).start().await;
        let mut visitor = bridge.visitor().await;
        visitor.asks("One").await;
        let given = bridge.agent.calls("session/new").pop().unwrap()["mcpServers"].clone();
        let expected = json!([
            {"name": "notes", "command": "/usr/bin/sh", "args": [bridge.path("notes.sh"), "--all"],
                "env": [{"name": "KEY", "value": "1"}]},
            {"type": "http", "name": "wiki", "url": "http://wiki.test/mcp",
                "headers": [{"name": "Authorization", "value": "Bearer abc"}]},
        ]);
        assert_eq!(given, expected);

        bridge.restart().await;
        visitor.reloads().await;
        visitor.asks("Two").await;
        assert_eq!(bridge.agent.calls(method)[0]["mcpServers"], expected);
    }
}

#[tokio::test]
async fn an_agent_without_http_is_not_given_such_a_server_and_the_admin_is_told() {
    let servers = json!({"wiki": {"url": "http://wiki.test/mcp"}});
    let bridge = Setup::scripted().config(json!({"acp": {"mcpServers": servers}})).start().await;
    bridge.prints(r#""wiki" is not used"#).await;
    bridge.visitor().await.asks("One").await;
    assert_eq!(bridge.agent.calls("session/new").pop().unwrap()["mcpServers"], json!([]));
}

#[tokio::test]
async fn a_server_that_is_written_wrongly_stops_the_start() {
    for (servers, wanted) in [
        (json!({"wiki": {"command": "wiki", "url": "http://wiki.test"}}), "either"),
        (json!({"wiki": {"url": "wiki.test"}}), "http://"),
        (json!({"wiki": {"comand": "wiki"}}), "command"),
        (json!({"page_admin": {"command": "wiki"}}), "rename"),
    ] {
        let output = Setup::scripted().config(json!({"acp": {"mcpServers": servers}})).refuses_to_start().await;
        ["mcpServers", wanted].iter().for_each(|wanted| assert_has(&output, wanted));
    }
}

#[tokio::test]
async fn opencode_uses_those_that_its_policy_names_also_from_the_sandbox() {
    let server = json!({"command": binary("weather-mcp")});
    let setup = Setup::opencode(json!({"permission": {"weather_*": "allow", "bash": "allow"}}));
    let mut bridge = setup.config(json!({"acp": {"mcpServers": {"weather": server, "almanac": server}}})).start().await;
    bridge.prints(r#"add "almanac_*": "allow""#).await;
    let mut visitor = bridge.visitor().await;
    for city in ["Oslo", "Lima"] {
        let turn = calls(&bridge, &mut visitor, "weather_get_forecast", json!({"city": city})).await;
        assert_has(&turn.answer(), &format!("Sunny in {city}"));
        assert_eq!(bridge.model.request("Use the tool").tools(), ["bash", "weather_get_forecast"]);
        if city == "Oslo" {
            bridge.restart().await;
            visitor.reloads().await;
        }
    }
}
