//! `log` and `metrics`, and whether an admin link is printed.

use super::{Config, identity};
use schemars::JsonSchema;
use serde::Deserialize;
use std::net::IpAddr;

/// What the server writes to standard error.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Log {
    /// `json` writes one object a line.
    pub format: LogFormat,
    /// The least that is written.
    pub level: LogLevel,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum LogFormat {
    #[default]
    Text,
    Json,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum LogLevel {
    #[default]
    Info,
    Warn,
    Error,
}

/// Who may read `/metrics` besides admins.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Metrics {
    /// What Prometheus sends as `Authorization: Bearer KEY`. It opens nothing else.
    #[serde(deserialize_with = "identity::secret")]
    pub key: Option<String>,
    /// Lets in everyone who reaches the server.
    pub public: bool,
}

impl Config {
    /// Without a login, whoever sees the output of a server on loopback is its admin.
    pub fn has_admin_link(&self) -> bool {
        let host = &self.web.host;
        let is_loopback = host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback());
        is_loopback && self.web.socket.is_none() && !self.identity.is_on()
    }
}
