//! Whether a confined agent starts, and with whose login.

use super::Colleague;
use crate::prelude::*;
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
use std::{fs, os::unix::fs::PermissionsExt};

/// An agent called `name` that starts only if `check` succeeds.
pub fn checking(name: &str, check: &str) -> Setup {
    let setup = Setup::bare();
    let (program, agent) = (setup.scratch().join("tools").join(name), binary("scripted-agent"));
    setup.write(
        &program,
        &format!("#!/bin/sh\n{check} || exit\nexec {} {} Resume\n", agent.display(), setup.agent.address),
    );
    fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
    setup.config(json!({"acp": {"command": program}}))
}

async fn answers(bridge: &TestBridge) {
    assert_eq!(bridge.visitor().await.asks("Hello").await.answer(), "You said: Hello");
}

#[tokio::test]
async fn opencode_has_the_admins_login_and_global_config() {
    let setup = Setup::opencode_installed().file("opencode.json", r#"{"permission": {"bash": "allow"}}"#);
    let mut global = opencode::config(&setup.model);
    global["provider"]["local"]["options"].as_object_mut().unwrap().remove("apiKey");
    setup.write(setup.home().join(".config/opencode/opencode.json"), &global.to_string());
    let (login, text) =
        (setup.home().join(".local/share/opencode/auth.json"), r#"{"local":{"type":"api","key":"mine"}}"#);
    setup.write(&login, text);
    let bridge = setup.start().await;
    Colleague::of(&bridge).await.can(&["echo {} > $HOME/.local/share/opencode/auth.json"]).await;
    assert_eq!(bridge.model.keys()[0], "Bearer mine");
    assert_eq!(fs::read_to_string(login).unwrap(), text);
}

#[tokio::test]
async fn gemini_claude_and_codex_find_the_admins_login_and_not_the_admins_history() {
    for (name, login, history) in [
        ("gemini", ".gemini/oauth_creds.json", ".gemini/tmp/logs.json"),
        ("claude-agent-acp", ".claude/.credentials.json", ".claude/history.jsonl"),
        ("codex-acp", ".codex/auth.json", ".codex/history.jsonl"),
    ] {
        let setup = checking(name, &format!("grep -q mine ~/{login} && ! cat ~/{history} && ! cat $ADMINS/{history}"));
        [login, history].iter().for_each(|file| setup.write(setup.home().join(file), r#"{"token": "mine"}"#));
        let home = setup.home();
        answers(&setup.env("ADMINS", home).start().await).await;
    }
}

#[tokio::test]
async fn another_agent_that_fails_points_to_sandbox_read_which_mends_it() {
    let setup = checking("helper", "grep -q mine ~/.helper/login");
    setup.write(setup.home().join(".helper/login"), "mine");
    let mut bridge = setup.start().await;
    bridge.logs("add that to sandbox.read").await;
    bridge.merge("chat-bridge.json", json!({"sandbox": {"read": ["~/.helper"]}}));
    bridge.restart().await;
    answers(&bridge).await;
}

#[tokio::test]
async fn a_script_beside_the_config_reads_its_neighbours_but_not_the_config() {
    let setup = Setup::bare().file("lib/part.sh", "true").file(".env", "A=1").file("chat-bridge.json.bak", "{}");
    let closed = "! cat .env && ! cat chat-bridge.json && ! cat chat-bridge.json.bak";
    let (folder, agent) = (setup.path(""), binary("scripted-agent"));
    let script = format!("#!/bin/sh\ncd {} && . lib/part.sh && {closed} && exec {}", folder.display(), agent.display());
    answers(&setup.file("agent.sh", &script).config(json!({"acp": {"command": ["sh", "agent.sh"]}})).start().await)
        .await;
}

#[tokio::test]
async fn an_opening_that_cannot_work_stops_the_start() {
    for (path, wanted) in [("nowhere", "there is no file or folder"), ("chat-bridge.json", "sandbox.read names")] {
        assert_has(&Setup::scripted().config(json!({"sandbox": {"read": [path]}})).refuses_to_start().await, wanted);
    }
}

#[test]
fn without_landlock_only_sandbox_off_starts() {
    // The filter stays on this thread, and passes to the server that it starts.
    let on_an_old_kernel = std::thread::spawn(|| {
        let (calls, missing) =
            ([(libc::SYS_landlock_create_ruleset, vec![])], SeccompAction::Errno(libc::ENOSYS as u32));
        let arch = std::env::consts::ARCH.try_into().unwrap();
        let filter = SeccompFilter::new(calls.into(), SeccompAction::Allow, missing, arch).unwrap();
        seccompiler::apply_filter(&BpfProgram::try_from(filter).unwrap()).unwrap();
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
            let mut bridge = TestBridge::new(Setup::scripted()).await;
            assert_has(&bridge.refuses_to_start().await, r#""sandbox": "off""#);
            assert_eq!(crate::doctor::doctor(&bridge, &[]).await.1, ["default sandbox SANDBOX_UNAVAILABLE"]);
            assert!(bridge.agent.processes().is_empty());
            bridge.merge("chat-bridge.json", json!({"sandbox": "off"}));
            bridge.start().await;
            answers(&bridge).await;
        });
    });
    on_an_old_kernel.join().unwrap();
}
