//! Real OpenCode, offline, on the scripted model.

use crate::Model;
use serde_json::{Value, json};
use std::path::PathBuf;
use tokio::sync::{Semaphore, SemaphorePermit};

/// Keeps OpenCode from reaching for the network.
pub const OFFLINE: [(&str, &str); 5] = [
    ("OPENCODE_DISABLE_AUTOUPDATE", "1"),
    ("OPENCODE_DISABLE_DEFAULT_PLUGINS", "1"),
    ("OPENCODE_DISABLE_LSP_DOWNLOAD", "1"),
    ("OPENCODE_DISABLE_MODELS_FETCH", "1"),
    ("npm_config_offline", "true"),
];

/// One start keeps a core busy for seconds, so more at once would only bring deadlines nearer.
static SEATS: Semaphore = Semaphore::const_new(2);

pub(crate) async fn seat() -> SemaphorePermit<'static> {
    SEATS.acquire().await.expect("the semaphore is never closed")
}

/// The pinned copy that `tests/run` installs.
pub fn path() -> PathBuf {
    let path = crate::setup::build_dir().with_file_name("tools").join("opencode");
    assert!(path.exists(), "{} is missing: tests/run installs it", path.display());
    path
}

/// An `opencode.json` that names the scripted model, and no other provider.
pub fn config(model: &Model) -> Value {
    json!({
        "model": "local/scripted",
        "enabled_providers": ["local"],
        "provider": {"local": {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": format!("http://{}/v1", model.address), "apiKey": "scripted-api-key"},
            "models": {"scripted": {"tool_call": true, "limit": {"context": 200_000, "output": 8000}}},
        }},
    })
}
