//! Several agents, and the models and modes that the admin offers.

use crate::prelude::*;
use chat_bridge_tests::setup::binary;

/// A scripted agent that tells its name through the environment.
pub fn agent(setup: &Setup, name: &str, traits: &[Trait]) -> Value {
    let start = [json!(binary("scripted-agent")), json!(setup.agent.address)];
    let command: Vec<_> = start.into_iter().chain(traits.iter().map(|it| json!(it))).collect();
    json!({"command": command, "env": {"WHO": name}})
}

fn two_agents() -> Setup {
    let setup = Setup::bare();
    let [sales, legal] = ["sales", "legal"].map(|name| agent(&setup, name, &[Trait::Resume, Trait::Delete]));
    setup.config(json!({"agents": {"sales": sales, "legal": legal}}))
}

/// A variable of the process that was sent this message.
async fn variable(bridge: &TestBridge, message: &str, name: &str) -> String {
    let pid = bridge.agent.prompt(message).await.pid;
    bridge.agent.processes().into_iter().find(|process| process.pid == pid).unwrap().env[name].clone()
}

async fn offers(bridge: &TestBridge) -> Vec<AgentOffer> {
    bridge.request(Method::POST, "/api/session").send().await.unwrap().json::<Welcome>().await.unwrap().agents
}

fn ids(offered: &[Named]) -> Vec<&str> {
    offered.iter().map(|it| it.id.as_str()).collect()
}

/// The models and modes that the session of this message was switched to, in order.
async fn switches(bridge: &TestBridge, message: &str) -> Vec<String> {
    let session = bridge.agent.prompt(message).await.session;
    let heard = bridge.agent.heard();
    let own = heard.iter().map(|call| &call["params"]).filter(|params| params["sessionId"] == *session);
    own.filter_map(|it| ["value", "modelId", "modeId"].iter().find_map(|key| it[key].as_str()))
        .map(Into::into)
        .collect()
}

#[tokio::test]
async fn a_conversation_keeps_its_agent_and_each_agent_has_its_own_home() {
    let profile = json!({"agents": {"legal": {"profileDir": "legal", "title": "Legal desk"}}});
    let mut bridge = two_agents().file("legal/law.txt", "").config(profile).start().await;
    bridge.prints("sales: scripted-agent").await;
    bridge.prints("legal: scripted-agent").await;
    assert_eq!(offers(&bridge).await.iter().map(|it| &it.name).collect::<Vec<_>>(), ["sales", "Legal desk"]);

    let mut visitor = bridge.visitor().await;
    visitor.asks("first").await;
    assert_eq!(variable(&bridge, "first", "WHO").await, "sales");
    assert_eq!(visitor.chooses(json!({"agent": "legal"})).await, Err(Refusal::AgentFixed));
    visitor.opens(None, true, None).await;
    let mut tab = visitor.another_tab().await;
    assert_eq!(visitor.chooses(json!({"agent": "nobody"})).await, Err(Refusal::NotOffered));
    assert_eq!(visitor.chooses(json!({"agent": "legal"})).await.unwrap().agent, "legal");
    tab.awaits("the choice", |_, frame| matches!(frame, ServerFrame::Chosen { .. })).await;
    assert_eq!(tab.choice.agent, "legal");

    visitor.asks("second").await;
    assert_ne!(variable(&bridge, "first", "HOME").await, variable(&bridge, "second", "HOME").await);
    let workspace = bridge.workspace_of("second").await;
    assert!(workspace.join("law.txt").exists() && !bridge.workspace_of("first").await.join("law.txt").exists());
    bridge.restart().await;
    visitor.reloads().await;
    assert!(visitor.asks("third").await.notices().is_empty());
    assert_eq!(variable(&bridge, "third", "WHO").await, "legal");
    visitor.clears().await;
    eventually("the workspace to go", || !workspace.exists()).await;
}

#[tokio::test]
async fn a_conversation_whose_agent_was_removed_opens_and_says_so() {
    let mut bridge = two_agents().start().await;
    let mut visitor = bridge.visitor().await;
    visitor.asks("heron").await;
    let workspace = bridge.workspace_of("heron").await;
    bridge.merge("chat-bridge.json", json!({"agents": {"sales": {"enabled": false}}}));
    bridge.restart().await;
    visitor.reloads().await;
    assert_eq!((visitor.questions(), visitor.choice.gone), (vec!["heron"], true));
    visitor.types("more").await;
    assert_eq!(visitor.is_refused().await.0, Refusal::AgentGone);
    assert_has(&visitor.asks("/status").await.answer(), "sales (removed)");

    visitor.clears().await;
    eventually("the workspace to go", || !workspace.exists()).await;
    visitor.asks("afresh").await;
    assert_eq!((variable(&bridge, "afresh", "WHO").await.as_str(), visitor.choice.gone), ("legal", false));
}

#[tokio::test]
async fn health_tells_of_every_agent() {
    let setup = two_agents();
    let broken = agent(&setup, "broken", &[Trait::SignedOut]);
    let bridge = setup.config(json!({"agents": {"broken": broken}})).start().await;
    bridge.prints("not working: AUTH_INVALID").await;
    let (http, health) = bridge.health().await;
    assert_eq!(
        (http, &health["status"], &health["agents"]["legal"]["status"]),
        (200, &json!("degraded"), &json!("ok"))
    );
    assert_eq!(health["agents"]["broken"]["code"], "AUTH_INVALID");
}

#[tokio::test]
async fn the_limit_on_processes_counts_all_agents() {
    let limits = json!({"limits": {"agentProcesses": 2}, "timeouts": {"silenceSeconds": 60}});
    let bridge = two_agents().config(limits).start().await;
    bridge.agent.on("hold", script().say("held").wait("go"));
    let mut holders = [bridge.visitor().await, bridge.visitor().await];
    for holder in &mut holders {
        holder.sends("hold").await;
        holder.sees("held").await;
    }
    let pids: Vec<_> = bridge.agent.prompts().iter().map(|prompt| prompt.pid).collect();
    let mut third = bridge.visitor().await;
    third.chooses(json!({"agent": "legal"})).await.unwrap();
    let turn = third.sends("third").await;
    third.sees_turn("the wait", turn, |turn| turn.state == TurnState::Starting).await;
    bridge.agent.release("go");
    assert_eq!(third.sees_end(turn).await.outcome(), Outcome::Finished);
    let running = || bridge.processes().iter().filter(|process| pids.contains(&process.pid)).count();
    eventually("a process of the other agent to give way", || running() == 1).await;
}

#[tokio::test]
async fn a_mistake_in_the_agents_stops_the_start() {
    for (settings, wanted) in [
        (json!({"agents": {"legal": {"command": "no-such-agent"}}}), "agents.legal.command"),
        (json!({"acp": {"command": "gemini"}}), "agents.default"),
        (json!({"agents": {"legal": {"enabled": false}, "sales": {"enabled": false}}}), "none could answer"),
        (json!({"limits": {"agentProcesses": 1}}), "each of the 2 agents"),
    ] {
        assert_has(&two_agents().config(settings).refuses_to_start().await, wanted);
    }
}

#[tokio::test]
async fn by_default_no_other_model_and_no_mode_is_offered() {
    let bridge = Setup::scripted_with(&[Trait::ModelOption]).start().await;
    let offer = offers(&bridge).await.remove(0);
    assert_eq!((ids(&offer.models), ids(&offer.modes)), (vec!["small"], vec![]));
    let mut visitor = bridge.visitor().await;
    for wish in [json!({"model": "large"}), json!({"mode": "bypassPermissions"})] {
        assert_eq!(visitor.chooses(wish).await, Err(Refusal::NotOffered));
    }
    visitor.asks("Hello").await;
    assert_eq!(switches(&bridge, "Hello").await, ["default"]);
}

#[tokio::test]
async fn a_script_chooses_a_listed_model_and_it_holds_until_it_is_unlisted() {
    for (kind, mode) in [(Trait::ModelOption, "default "), (Trait::ModelList, "")] {
        let setup = Setup::scripted_with(&[kind, Trait::Resume]);
        let mut bridge = setup.config(json!({"acp": {"models": ["large", "misspelt"]}})).start().await;
        bridge.prints("acp.models lists \"misspelt\"").await;
        assert_eq!(ids(&offers(&bridge).await[0].models), ["small", "large"]);
        let mut script = Visitor::with_headers(bridge.address, &[]).await;
        assert_eq!(script.chooses(json!({"model": "secret"})).await, Err(Refusal::NotOffered));
        assert_eq!(script.chooses(json!({"model": "large"})).await.unwrap().model.as_deref(), Some("large"));

        let mut visitor = bridge.visitor().await;
        visitor.asks("one").await;
        visitor.chooses(json!({"model": "large"})).await.unwrap();
        visitor.asks("two").await;
        bridge.restart().await;
        visitor.reloads().await;
        assert_has(&visitor.asks("/status").await.answer(), "large");
        visitor.asks("three").await;
        let expected = format!("{mode}large large {mode}");
        assert_eq!(switches(&bridge, "three").await.join(" "), expected.trim());

        bridge.merge("chat-bridge.json", json!({"acp": {"models": []}}));
        bridge.restart().await;
        visitor.reloads().await;
        visitor.asks("four").await;
        assert_eq!(visitor.choice.model, None);
        assert_eq!(switches(&bridge, "four").await.join(" "), format!("{expected}{mode}").trim());
    }
}

#[tokio::test]
async fn only_listed_modes_can_be_chosen() {
    let bridge = Setup::scripted_with(&[Trait::ModeOption]).config(json!({"acp": {"modes": ["plan"]}})).start().await;
    assert_eq!(ids(&offers(&bridge).await[0].modes), ["default", "plan"]);
    let mut visitor = bridge.visitor().await;
    assert_eq!(visitor.chooses(json!({"mode": "acceptEdits"})).await, Err(Refusal::NotOffered));
    for mode in ["plan", "default"] {
        visitor.chooses(json!({"mode": mode})).await.unwrap();
        visitor.asks(mode).await;
    }
    assert_eq!(switches(&bridge, "default").await, ["plan", "default"]);
}

#[tokio::test]
async fn opencode_answers_with_the_chosen_model_and_no_mode_adds_a_tool() {
    let setup = Setup::opencode(json!({
        "provider": {"local": {"models": {"second": {"tool_call": true}, "unlisted": {}}}},
        "permission": {"webfetch": "allow", "todowrite": "allow"},
        "agent": {"brief": {"prompt": "Be brief.", "permission": {"bash": "allow", "webfetch": "deny"}}},
    }));
    let mut bridge = setup.config(json!({"acp": {"models": ["local/second"], "modes": ["brief"]}})).start().await;
    assert_eq!(ids(&offers(&bridge).await[0].models), ["local/scripted", "local/second"]);
    let mut visitor = bridge.visitor().await;
    assert_eq!(visitor.chooses(json!({"model": "local/unlisted"})).await, Err(Refusal::NotOffered));
    assert_eq!(visitor.chooses(json!({"mode": "build"})).await, Err(Refusal::NotOffered));
    visitor.asks("one").await;
    visitor.chooses(json!({"model": "local/second", "mode": "brief"})).await.unwrap();
    visitor.asks("two").await;
    bridge.restart().await;
    visitor.reloads().await;
    visitor.asks("three").await;
    bridge.merge("chat-bridge.json", json!({"acp": {"models": [], "modes": []}}));
    bridge.restart().await;
    visitor.reloads().await;
    visitor.asks("four").await;

    let (usual, chosen) = (("scripted", "todowrite webfetch", false), ("second", "todowrite", true));
    for (message, expected) in [("one", usual), ("two", chosen), ("three", chosen), ("four", usual)] {
        let request = bridge.model.request(message);
        let seen = (request.0["model"].as_str().unwrap(), &*request.tools().join(" "), request.mentions("Be brief."));
        assert_eq!(seen, expected, "{message}");
    }
    assert_eq!(bridge.model.request("four").texts("user")[0], "one");
}

#[tokio::test]
async fn two_opencode_agents_have_a_policy_each() {
    let setup = Setup::opencode(json!({}));
    let mut web = opencode::config(&setup.model);
    web["permission"] = json!({"webfetch": "allow"});
    let setup = setup.file("web/opencode.json", &web.to_string());
    let bridge = setup.config(json!({"agents": {"plain": {}, "web": {"profileDir": "web"}}})).start().await;
    for (agent, tools) in [("plain", ""), ("web", "webfetch")] {
        let mut visitor = bridge.visitor().await;
        visitor.chooses(json!({"agent": agent})).await.unwrap();
        visitor.asks(agent).await;
        assert_eq!(bridge.model.request(agent).tools().join(" "), tools);
    }
}
