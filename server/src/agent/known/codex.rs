//! Codex, behind its ACP adapter.

use super::Known;
use crate::agent::{
    environment,
    process::Env,
    sandbox::{Item, Needs},
};

pub static CODEX: Known =
    Known { names: &["codex-acp"], project_files: &[".codex", ".agents", "AGENTS.md", "AGENTS.override.md"], needs };

const LOGIN: &[&str] = &["auth.json", ".credentials.json"];
const SETTINGS: &[&str] =
    &[".env", "AGENTS.md", "AGENTS.override.md", "agents", "config.toml", "hooks.json", "prompts", "rules", "skills"];

fn needs(env: &Env) -> Needs {
    let mut items = Item::all(&environment::folder(env, "CODEX_HOME", ".codex"), ".codex", LOGIN, SETTINGS);
    items.extend([".agents", ".codex/plugins"].map(Item::absent));
    let programs = environment::path(env, "CODEX_PATH").into_iter().collect();
    Needs { items, programs, unset: &["CODEX_HOME", "CODEX_SQLITE_HOME"], ..Needs::default() }
}
