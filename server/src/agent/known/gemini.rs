//! Gemini CLI.

use super::Known;
use crate::agent::{
    environment,
    process::Env,
    sandbox::{Item, Needs},
};

pub static GEMINI: Known =
    Known { names: &["gemini", "gemini-cli"], project_files: &[".gemini", ".agents", ".env", "GEMINI.md"], needs };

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

fn needs(env: &Env) -> Needs {
    let from = environment::folder(env, "GEMINI_CLI_HOME", "").join(".gemini");
    let mut items = Item::all(&from, ".gemini", LOGIN, SETTINGS);
    // Vertex AI takes gcloud's login.
    let gcloud = environment::folder(env, "CLOUDSDK_CONFIG", ".config/gcloud");
    items.extend(Item::all(&gcloud, ".config/gcloud", &[], &["application_default_credentials.json"]));
    items.extend([".env", ".agents"].map(Item::absent));
    // It looks for this file above the workspace first, and gives up if it finds one that it cannot read.
    Needs { items, read: vec![from.join(".env")], unset: &["GEMINI_CLI_HOME", "CLOUDSDK_CONFIG"], ..Needs::default() }
}
