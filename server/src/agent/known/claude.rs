//! Claude Code, behind its ACP adapter.

use super::Known;
use crate::{
    agent::{
        environment,
        process::{Env, Launch},
        sandbox::{Item, Needs},
    },
    config::Acp,
};
use serde_json::json;
use std::{fs, io, path::Path};

pub static CLAUDE: Known = Known {
    names: &["claude-agent-acp", "claude-code-acp"],
    project_files: &[".claude", ".mcp.json", "CLAUDE.md", "CLAUDE.local.md"],
    needs,
    // It tries even a refused key ten times, which takes minutes.
    defaults: |_| &[("CLAUDE_CODE_MAX_RETRIES", "6")],
    restrain,
    tools: "all of its own, each only after asking",
    lacks_login,
};

const SETTINGS: &[&str] =
    &["CLAUDE.md", "agents", "commands", "hooks", "output-styles", "plugins", "rules", "settings.json", "skills"];
/// The rest of `.claude.json` is about the admin's own projects.
const ACCOUNT: &[&str] = &["primaryApiKey", "oauthAccount", "customApiKeyResponses", "mcpServers"];

/// Found in the names of the variables and settings that hold a login, or lead to one.
const LOGINS: &[&str] = &[
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH",
    "CLAUDE_CODE_OAUTH",
    "CLAUDE_CODE_USE_",
    "apiKeyHelper",
    "claudeAiOauth",
    "primaryApiKey",
];

/// Left alone, it reads files, runs commands such as `cat` and starts subagents. A rule that asks beats every rule
/// and mode that allows, and gives way to one that denies.
fn restrain(launch: &mut Launch, _: &Acp, _: &Path) -> io::Result<()> {
    launch.session_meta = Some(json!({"claudeCode": {"options": {"settings": {"permissions": {"ask": ["*"]}}}}}));
    // `@path` in a message would send that file to the model.
    launch.env.insert("CLAUDE_CODE_DISABLE_FILE_MENTIONS".into(), "1".into());
    Ok(())
}

fn lacks_login(env: &Env) -> bool {
    let Needs { items, .. } = needs(env);
    let files = items.iter().filter_map(|item| fs::read_to_string(item.origin()?).ok());
    let mut texts = env.keys().map(|name| name.to_string_lossy().into_owned()).chain(files);
    !texts.any(|text| LOGINS.iter().any(|name| text.contains(name)))
}

fn needs(env: &Env) -> Needs {
    let from = environment::folder(env, "CLAUDE_CONFIG_DIR", ".claude");
    let mut items = Item::all(&from, ".claude", &[".credentials.json"], SETTINGS);
    let account = environment::folder(env, "CLAUDE_CONFIG_DIR", "").join(".claude.json");
    items.push(Item::excerpt(account, ".claude.json", ACCOUNT));
    items.extend([".claude/.config.json", ".claude/settings.local.json"].map(Item::absent));
    Needs { items, unset: &["CLAUDE_CONFIG_DIR"], tmp_variables: &["CLAUDE_CODE_TMPDIR"], ..Needs::default() }
}
