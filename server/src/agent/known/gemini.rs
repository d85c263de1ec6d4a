//! Gemini CLI.

use super::Known;
use crate::{
    agent::{
        environment,
        process::{Env, Launch},
        sandbox::{Item, Needs, entries},
    },
    config::Acp,
    workspace::{create_private, replace_file},
};
use cap_std::{ambient_authority, fs::Dir};
use std::{
    fs, io,
    path::{Path, PathBuf},
};
use toml::{Table, Value};

pub static GEMINI: Known = Known {
    names: &["gemini", "gemini-cli"],
    project_files: &[".gemini", ".agents", ".env", "GEMINI.md"],
    needs,
    defaults: |_| DEFAULTS,
    restrain,
    tools: "all of its own, each only after asking",
    lacks_login: |_| false,
};

const DEFAULTS: &[(&str, &str)] = &[
    // Otherwise it loads neither `~/.gemini/.env` nor any MCP server. Its config is kept out of workspaces anyway.
    ("GEMINI_CLI_TRUST_WORKSPACE", "true"),
    // The sandbox has no terminals.
    ("GEMINI_PTY_INFO", "child_process"),
];
/// Under a rule without a pattern, commands that it deems safe, such as `cat`, run unasked.
const ASK: &str = r#"[[rule]]
toolName = "*"
decision = "ask_user"
priority = 0

[[rule]]
toolName = "run_shell_command"
argsPattern = ".*"
decision = "ask_user"
priority = 1
"#;

const LOGIN: &[&str] = &["oauth_creds.json", "mcp-oauth-tokens.json"];
const SETTINGS: &[&str] = &[
    ".env",
    "GEMINI.md",
    "agents",
    "commands",
    "extensions",
    "gemini-credentials.json",
    "google_accounts.json",
    "policies",
    "settings.json",
    "skills",
    "trustedFolders.json",
];

fn own_folder(env: &Env) -> PathBuf {
    environment::folder(env, "GEMINI_CLI_HOME", "").join(".gemini")
}

/// Left alone, it reads and searches files and the web. Our rules outrank all of the admin's, so those that deny are
/// repeated; in a file of their own, since a mistake in one rule voids its whole file.
fn restrain(launch: &mut Launch, _: &Acp, folder: &Path) -> io::Result<()> {
    let path = folder.to_str().filter(|path| !path.contains(','));
    let path =
        path.ok_or_else(|| io::Error::other("Gemini CLI cannot take a path with a comma: set another dataDir"))?;
    create_private(folder)?;
    let dir = Dir::open_ambient_dir(folder, ambient_authority())?;
    replace_file(&dir, "ask.toml".as_ref(), ASK.as_bytes())?;
    replace_file(&dir, "deny.toml".as_ref(), denials(&own_folder(&launch.env).join("policies")).as_bytes())?;
    // It ignores the first if the machine has policies in /etc/gemini-cli.
    launch.args.extend(["--admin-policy", path, "--policy", path].map(String::from));
    Ok(())
}

fn denials(policies: &Path) -> String {
    let files = entries(policies).filter(|file| file.extension().is_some_and(|end| end == "toml"));
    let read =
        |file| fs::read_to_string(file).ok()?.parse::<Table>().ok()?.remove("rule")?.try_into::<Vec<Table>>().ok();
    let denials = files.filter_map(read).flatten().filter(|rule| rule.get("decision") == Some(&"deny".into()));
    let above_ours = |mut rule: Table| {
        rule.insert("priority".into(), 999.into());
        Value::Table(rule)
    };
    Table::from_iter([("rule".into(), Value::Array(denials.map(above_ours).collect()))]).to_string()
}

fn needs(env: &Env) -> Needs {
    let from = own_folder(env);
    let mut items = Item::all(&from, ".gemini", LOGIN, SETTINGS);
    // Vertex AI takes gcloud's login.
    let gcloud = environment::folder(env, "CLOUDSDK_CONFIG", ".config/gcloud");
    items.extend(Item::all(&gcloud, ".config/gcloud", &[], &["application_default_credentials.json"]));
    items.extend([".env", ".agents"].map(Item::absent));
    // It looks for this file above the workspace first, and gives up if it finds one that it cannot read.
    Needs { items, read: vec![from.join(".env")], unset: &["GEMINI_CLI_HOME", "CLOUDSDK_CONFIG"], ..Needs::default() }
}
