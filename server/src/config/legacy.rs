//! Keys of opencode-chat-bridge that have a newer spelling here, or no effect.

use super::Config;
use chat_bridge_protocol::ToolMode;
use schemars::JsonSchema;
use serde::Deserialize;

/// Has no effect: Chat Bridge serves the web only.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Connector {
    enabled: bool,
}

/// Has no effect.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SessionPicker {
    enabled: bool,
    connectors: Vec<String>,
    #[serde(rename = "mirrorIntervalSeconds")]
    _mirror_interval_seconds: Option<f64>,
}

impl Config {
    pub(super) fn apply_older_spellings(&mut self) {
        let tools = &mut self.tool_messages;
        if !tools.show_calls {
            tools.mode = ToolMode::Off;
        }
        tools.written_show_output_for = tools.written_show_output_for.take().or(self.stream_tools.take());
    }

    /// Keys that did nothing for the web chat before either are passed over in silence.
    pub(super) fn note_unused_keys(&mut self) {
        let connectors = [
            ("discord", &self.discord),
            ("irc", &self.irc),
            ("matrix", &self.matrix),
            ("mattermost", &self.mattermost),
            ("slack", &self.slack),
            ("telegram", &self.telegram),
            ("whatsapp", &self.whatsapp),
        ];
        for (name, _) in connectors.iter().filter(|(_, connector)| connector.enabled) {
            self.notes.push(format!("{name} is enabled but unused: Chat Bridge serves the web only."));
        }
        let SessionPicker { enabled, connectors, .. } = &self.session_picker;
        if *enabled && (connectors.is_empty() || connectors.iter().any(|name| name == "web")) {
            self.notes.push("sessionPicker is enabled but unused: there is no session picker.".into());
        }
        if self.verbose_errors {
            self.notes.push("verboseErrors is unused: the cause of a failure is always in the log.".into());
        }
        if self.default_agent.is_some() {
            self.notes.push("defaultAgent is unused: set default_agent in opencode.json.".into());
        }
    }
}
