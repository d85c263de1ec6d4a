//! `sessionPicker`.

use schemars::JsonSchema;
use serde::Deserialize;
use std::time::Duration;

/// The commands that list and attach the agent's saved sessions.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct SessionPicker {
    enabled: bool,
    /// If this lists any, it must list `web`.
    connectors: Vec<String>,
    /// How often a mirrored session is read. 60 by default, and at least 10.
    mirror_interval_seconds: Option<f64>,
}

impl SessionPicker {
    pub fn is_on(&self) -> bool {
        self.enabled && (self.connectors.is_empty() || self.connectors.iter().any(|name| name == "web"))
    }

    pub fn mirror_interval(&self) -> Duration {
        let seconds = self.mirror_interval_seconds.filter(|seconds| *seconds > 0.0).unwrap_or(60.0);
        Duration::from_secs_f64(seconds.clamp(10.0, 86_400.0))
    }
}
