//! Codex, behind its ACP adapter.

use super::Known;
use crate::{
    agent::{
        environment,
        process::{Env, Launch},
        sandbox::{Item, Needs},
    },
    config::{Acp, McpServer},
};
use serde_json::{Map, Value, json};
use std::{
    ffi::OsStr,
    fs, io,
    path::{Path, PathBuf},
};

pub static CODEX: Known = Known {
    names: &["codex-acp"],
    project_files: &[".codex", ".agents", "AGENTS.md", "AGENTS.override.md"],
    needs,
    defaults,
    restrain,
    tools: "edits and MCP tools, each only after asking; no shell, since Codex cannot be made to ask before each command",
    lacks_login: |_| false,
};

const LOGIN: &[&str] = &["auth.json", ".credentials.json"];
const SETTINGS: &[&str] =
    &[".env", "AGENTS.md", "AGENTS.override.md", "agents", "config.toml", "hooks.json", "prompts", "rules", "skills"];

/// The features that bring tools which run unasked.
const UNASKED: &[&str] = &[
    "apps",
    "browser_use",
    "computer_use",
    "goals",
    "image_generation",
    "multi_agent",
    "multi_agent_v2",
    "plugins",
    "shell_tool",
    "view_image",
];

/// The adapter uses a key in the environment only when it is told to.
fn defaults(env: &Env) -> &'static [(&'static str, &'static str)] {
    match ["CODEX_API_KEY", "OPENAI_API_KEY"].iter().any(|name| environment::path(env, name).is_some()) {
        true => &[("DEFAULT_AUTH_REQUEST", r#"{"methodId":"api-key"}"#)],
        false => &[],
    }
}

/// In every mode, the adapter has Codex ask only for what its own sandbox forbids. So the rest is turned off.
fn restrain(launch: &mut Launch, settings: &Acp, _: &Path) -> io::Result<()> {
    let mut config = match launch.env.get(OsStr::new("CODEX_CONFIG")).filter(|text| !text.is_empty()) {
        Some(text) => serde_json::from_slice(text.as_encoded_bytes())
            .map_err(|error| io::Error::other(format!("CODEX_CONFIG must be a JSON object: {error}")))?,
        None => Map::new(),
    };
    let off = UNASKED.iter().map(|name| ("features", *name)).chain([("agents", "enabled")]);
    for (table, key) in off {
        // A key may be written with its table in front.
        config.shift_remove(&format!("{table}.{key}"));
        let table = config.entry(table).or_insert(Value::Null);
        if !table.is_object() {
            *table = json!({});
        }
        table[key] = false.into();
    }
    let servers = asking_servers(&launch.env, settings, config.get("mcp_servers"));
    config.insert("mcp_servers".into(), servers.into());
    config.insert("web_search".into(), "disabled".into());
    launch.env.insert("CODEX_CONFIG".into(), Value::Object(config).to_string().into());
    Ok(())
}

/// An MCP tool that calls itself read-only would run unasked. ACP has no word for that, so every server is defined in
/// the config, which the adapter prefers.
fn asking_servers(env: &Env, settings: &Acp, given: Option<&Value>) -> Map<String, Value> {
    let define = |server: &McpServer| match server {
        McpServer::Stdio { command, args, env } => json!({"command": command, "args": args, "env": env}),
        McpServer::Http { url, headers } => json!({"url": url, "http_headers": headers}),
    };
    let mut servers: Map<_, _> = settings.mcp_servers.iter().map(|(name, it)| (name.clone(), define(it))).collect();
    let file = fs::read_to_string(own_folder(env).join("config.toml")).unwrap_or_default();
    let file: Value = toml::from_str(&file).unwrap_or_default();
    for own in [file.get("mcp_servers"), given].into_iter().flatten().filter_map(Value::as_object) {
        servers.extend(own.clone());
    }
    for server in servers.values_mut().filter_map(Value::as_object_mut) {
        server.insert("default_tools_approval_mode".into(), "prompt".into());
    }
    servers
}

fn own_folder(env: &Env) -> PathBuf {
    environment::folder(env, "CODEX_HOME", ".codex")
}

fn needs(env: &Env) -> Needs {
    let mut items = Item::all(&own_folder(env), ".codex", LOGIN, SETTINGS);
    items.extend([".agents", ".codex/plugins"].map(Item::absent));
    let programs = environment::path(env, "CODEX_PATH").into_iter().collect();
    Needs { items, programs, unset: &["CODEX_HOME", "CODEX_SQLITE_HOME"], ..Needs::default() }
}
