//! Claude Code, behind its ACP adapter.

use super::Known;
use crate::agent::{
    environment,
    process::Env,
    sandbox::{Item, Needs},
};

pub static CLAUDE: Known = Known {
    names: &["claude-agent-acp", "claude-code-acp"],
    project_files: &[".claude", ".mcp.json", "CLAUDE.md", "CLAUDE.local.md"],
    needs,
};

const SETTINGS: &[&str] =
    &["CLAUDE.md", "agents", "commands", "hooks", "output-styles", "plugins", "rules", "settings.json", "skills"];
/// The rest of `.claude.json` is about the admin's own projects.
const ACCOUNT: &[&str] = &["primaryApiKey", "oauthAccount", "customApiKeyResponses", "mcpServers"];

fn needs(env: &Env) -> Needs {
    let from = environment::folder(env, "CLAUDE_CONFIG_DIR", ".claude");
    let mut items = Item::all(&from, ".claude", &[".credentials.json"], SETTINGS);
    let account = environment::folder(env, "CLAUDE_CONFIG_DIR", "").join(".claude.json");
    items.push(Item::excerpt(account, ".claude.json", ACCOUNT));
    items.extend([".claude/.config.json", ".claude/settings.local.json"].map(Item::absent));
    Needs { items, unset: &["CLAUDE_CONFIG_DIR"], tmp_variables: &["CLAUDE_CODE_TMPDIR"], ..Needs::default() }
}
