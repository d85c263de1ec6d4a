//! The variables that an agent inherits: the server's, without the server's own secrets.

use super::process::Env;
use crate::config::Config;
use memchr::memmem;
use std::{ffi::OsStr, path::PathBuf};

/// The logins of opencode-chat-bridge's other connectors, which a `.env` that was written for it still holds.
const CONNECTOR_TOKENS: &[&str] = &[
    "DISCORD_BOT_TOKEN",
    "DISCORD_TOKEN",
    "MATRIX_ACCESS_TOKEN",
    "MATRIX_PASSWORD",
    "MATTERMOST_TOKEN",
    "SLACK_APP_TOKEN",
    "SLACK_BOT_TOKEN",
    "TELEGRAM_BOT_TOKEN",
];
/// A shorter secret can occur by chance in any variable, such as `PATH`.
const DISTINCTIVE_BYTES: usize = 8;

pub fn inherited(config: &Config) -> Env {
    let mut env = config.env.clone();
    env.retain(|name, _| !CONNECTOR_TOKENS.iter().any(|token| name == token));
    env.extend(config.acp.env.iter().map(|(name, value)| (name.into(), value.into())));
    // By value, since the admin chooses the variable's name and may have built others from it.
    for secret in config.secrets() {
        env.retain(|_, value| match secret.len() < DISTINCTIVE_BYTES {
            true => value.as_encoded_bytes().trim_ascii() != secret.as_bytes(),
            false => memmem::find(value.as_encoded_bytes(), secret.as_bytes()).is_none(),
        });
    }
    env
}

/// The path in a variable, unless that is unset or empty.
pub fn path(env: &Env, name: &str) -> Option<PathBuf> {
    env.get(OsStr::new(name)).filter(|value| !value.is_empty()).map(PathBuf::from)
}

pub fn home(env: &Env) -> PathBuf {
    path(env, "HOME").or_else(dirs::home_dir).unwrap_or_else(|| "/".into())
}

/// The folder that a variable names, or else `usual` in the home folder.
pub fn folder(env: &Env, name: &str, usual: &str) -> PathBuf {
    path(env, name).unwrap_or_else(|| home(env).join(usual))
}
