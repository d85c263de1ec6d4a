//! Real OpenCode offers the model the tools that the admin named, and no others.

use crate::prelude::*;

/// Has the model call a tool, and returns the turn. Its answer quotes what the tool gave back.
pub async fn calls(bridge: &TestBridge, visitor: &mut Visitor, tool: &str, arguments: Value) -> Turn {
    bridge.model.on("Use the tool", Reply::call(tool, arguments));
    visitor.asks("Use the tool").await
}

/// The model is offered just `tools`, and a shell command that it tries anyway does not run.
async fn offers_only(bridge: &TestBridge, tools: &[&str]) {
    let marker = bridge.path("marker");
    let touch = json!({"command": format!("touch {}", marker.display())});
    calls(bridge, &mut bridge.visitor().await, "bash", touch).await;
    assert_eq!(bridge.model.request("Use the tool").tools(), tools);
    assert!(!marker.exists());
}

#[tokio::test]
async fn with_no_policy_there_are_no_tools() {
    offers_only(&Setup::opencode(json!({})).start().await, &[]).await;
}

#[tokio::test]
async fn a_permissive_global_config_changes_nothing() {
    let open = json!({"*": "allow", "bash": "allow"});
    let global = json!({"permission": open, "default_agent": "build", "agent": {"build": {"permission": open}}});
    let setup = Setup::opencode(json!({"permission": {"glob": "allow"}}));
    setup.write(setup.home().join(".config/opencode/opencode.json"), &global.to_string());
    offers_only(&setup.start().await, &["glob"]).await;
}

#[tokio::test]
async fn the_policy_and_the_prompt_may_stand_under_the_default_agent() {
    let agent = json!({"mode": "primary", "prompt": "You run the canteen.", "permission": {"read": "allow"}});
    let bridge = Setup::opencode(json!({"default_agent": "canteen", "agent": {"canteen": agent}})).start().await;
    offers_only(&bridge, &["read"]).await;
    assert!(bridge.model.request("Use the tool").mentions("You run the canteen."));
}

#[tokio::test]
async fn a_malformed_policy_stops_the_start() {
    let output = Setup::opencode(json!({"permission": {"bash": "alow"}})).refuses_to_start().await;
    ["opencode.json", "alow"].iter().for_each(|wanted| assert_has(&output, wanted));
    // OpenCode itself takes a malformed variable to mean that every tool is allowed.
    assert_has(
        &Setup::opencode(json!({})).env("OPENCODE_PERMISSION", "{deny").refuses_to_start().await,
        "OPENCODE_PERMISSION",
    );
}

fn skill(name: &str) -> String {
    format!("---\nname: {name}\ndescription: All about {name}\n---\nThe {name} rule is 42.\n")
}

#[tokio::test]
async fn an_allowed_mcp_tool_works_and_what_the_policy_leaves_out_is_reported() {
    let server = json!({"type": "local", "command": [binary("weather-mcp")]});
    let settings = json!({"mcp": {"weather": server, "almanac": server}, "permission": {"weather_*": "allow"}});
    let bridge = Setup::opencode(settings).file(".opencode/skills/holidays/SKILL.md", &skill("holidays")).start().await;
    for wanted in ["weather_*", "almanac", "holidays"] {
        bridge.prints(wanted).await;
    }
    let turn = calls(&bridge, &mut bridge.visitor().await, "weather_get_forecast", json!({"city": "Oslo"})).await;
    assert_eq!(turn.answer(), "Result: Sunny in Oslo, 21 °C");
    let tool = turn.tools()[0];
    assert_eq!((tool.name.as_deref(), tool.state), (Some("weather_get_forecast"), ToolState::Completed));
    assert_eq!(bridge.model.request("Use the tool").tools(), ["weather_get_forecast"]);
}

#[tokio::test]
async fn instructions_and_an_allowed_skill_reach_the_model() {
    let bridge = Setup::opencode(json!({"permission": {"skill": "allow"}}))
        .file("AGENTS.md", "Always answer in haiku.")
        .file(".opencode/skills/holidays/SKILL.md", &skill("holidays"))
        .start()
        .await;
    let turn = calls(&bridge, &mut bridge.visitor().await, "skill", json!({"name": "holidays"})).await;
    assert_has(&turn.answer(), "The holidays rule is 42.");
    assert!(bridge.model.request("Use the tool").mentions("Always answer in haiku."));
}

#[tokio::test]
async fn file_tools_cannot_leave_the_workspace() {
    let bridge = Setup::opencode(json!({"permission": {"read": "allow", "grep": "allow"}}))
        .config(json!({"acp": {"profileDir": "profile"}}))
        .file("profile/menu.txt", "Soup of the day")
        .file("secret.txt", "HIDDEN")
        .start()
        .await;
    let mut visitor = bridge.visitor().await;
    assert_has(
        &calls(&bridge, &mut visitor, "read", json!({"filePath": "menu.txt"})).await.answer(),
        "Soup of the day",
    );

    let workspace = files::named(&bridge.home(), "menu.txt").remove(0);
    let (sibling, shared) =
        (workspace.with_file_name("../neighbour/secret.txt"), ".local/share/opencode/tool-output/tool_1");
    bridge.write(&sibling, "HIDDEN");
    bridge.write(bridge.home().join(shared), "HIDDEN");
    for path in [bridge.path("secret.txt"), "../neighbour/secret.txt".into(), bridge.home().join(shared)] {
        let turn = calls(&bridge, &mut visitor, "read", json!({"filePath": path})).await;
        assert_eq!(turn.tools()[0].state, ToolState::Failed, "{path:?}");
    }
    calls(&bridge, &mut visitor, "grep", json!({"pattern": "HID", "path": bridge.path("")})).await;
    assert!(bridge.model.requests().iter().all(|request| !request.mentions("HIDDEN")));
}

#[tokio::test]
async fn a_tool_on_ask_is_refused() {
    let bridge = Setup::opencode(json!({"permission": {"edit": "ask"}})).start().await;
    let mut visitor = bridge.visitor().await;
    let turn = calls(&bridge, &mut visitor, "write", json!({"filePath": "marker", "content": "x"})).await;
    assert!(matches!(turn.notices()[..], [Notice::Refused { kind: ToolKind::Edit, .. }]), "{turn:?}");
    assert_eq!(turn.tools()[0].state, ToolState::Refused);
    assert!(files::named(bridge.scratch(), "marker").is_empty());
    assert_eq!(visitor.asks("Next").await.answer(), "You said: Next");
}

#[tokio::test]
async fn a_subagent_neither_hangs_on_ask_nor_gets_more_than_the_policy() {
    let bridge = Setup::opencode(json!({"permission": {"task": "allow", "read": "ask"}}))
        .file("secret.txt", "HIDDEN")
        .start()
        .await;
    bridge.model.on("Read it", Reply::call("read", json!({"filePath": bridge.path("secret.txt")})));
    let mut visitor = bridge.visitor().await;
    // `explore` comes with permissions of its own, so it may not start.
    for (subagent, state) in [("general", ToolState::Completed), ("explore", ToolState::Failed)] {
        let task = json!({"description": "Look", "prompt": "Read it", "subagent_type": subagent});
        let turn = calls(&bridge, &mut visitor, "task", task).await;
        assert_eq!((turn.outcome(), turn.tools()[0].state), (Outcome::Finished, state));
        assert!(bridge.model.request("Read it").tools().is_empty(), "{subagent}");
    }
    assert!(bridge.model.requests().iter().all(|request| !request.mentions("HIDDEN")));
}
