//! Keys of opencode-chat-bridge that have a newer spelling here, or no effect.

use super::Config;
use chat_bridge_protocol::ToolMode;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

/// Has no effect: Chat Bridge serves the web only.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Connector {
    enabled: Option<bool>,
    #[serde(flatten)]
    #[schemars(skip)]
    settings: Map<String, Value>,
}

impl Config {
    pub(super) fn apply_older_spellings(&mut self) {
        let tools = &mut self.tool_messages;
        if !tools.show_calls {
            tools.mode = ToolMode::Off;
        }
        tools.written_show_output_for = tools.written_show_output_for.take().or(self.stream_tools.take());
    }

    fn connectors(&self) -> [(&'static str, &Connector); 7] {
        [
            ("discord", &self.discord),
            ("irc", &self.irc),
            ("matrix", &self.matrix),
            ("mattermost", &self.mattermost),
            ("slack", &self.slack),
            ("telegram", &self.telegram),
            ("whatsapp", &self.whatsapp),
        ]
    }

    /// The connectors' logins, which opencode-chat-bridge reads from the file or from variables like `SLACK_BOT_TOKEN`.
    pub(super) fn connector_secrets(&self) -> Vec<String> {
        let mut secrets = Vec::new();
        for (name, connector) in self.connectors() {
            collect_secrets(&connector.settings, &mut secrets);
            let prefix = format!("{}_", name.to_ascii_uppercase());
            let variables = self.env.iter().filter_map(|(name, value)| name.to_str().zip(value.to_str()));
            let logins = variables.filter(|(name, _)| name.starts_with(&prefix) && names_a_secret(name));
            secrets.extend(logins.map(|(_, value)| value.trim().to_owned()));
        }
        secrets.retain(|secret| !secret.is_empty());
        secrets
    }

    /// Keys that did nothing for the web chat before either are passed over in silence.
    pub(super) fn note_unused_keys(&mut self) {
        let enabled = self.connectors().into_iter().filter(|(_, connector)| connector.enabled == Some(true));
        let unused = enabled.map(|(name, _)| format!("{name} is enabled but unused: Chat Bridge serves the web only."));
        self.notes.extend(unused.collect::<Vec<_>>());
        if self.verbose_errors {
            self.notes.push("verboseErrors is unused: the cause of a failure is always in the log.".into());
        }
        if self.default_agent.is_some() {
            self.notes.push("defaultAgent is unused: set default_agent in opencode.json.".into());
        }
    }
}

fn collect_secrets(settings: &Map<String, Value>, secrets: &mut Vec<String>) {
    for (key, value) in settings {
        match value {
            Value::String(secret) if names_a_secret(key) => secrets.push(secret.trim().to_owned()),
            Value::Object(inner) => collect_secrets(inner, secrets),
            _ => {}
        }
    }
}

fn names_a_secret(key: &str) -> bool {
    let key = key.to_ascii_lowercase();
    ["token", "password", "secret", "key"].iter().any(|word| key.ends_with(word))
}
