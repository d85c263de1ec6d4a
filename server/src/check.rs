//! What a diagnosis found. It may hold server paths and the agent's own words, so it is for admins only.

use schemars::JsonSchema;
use serde::Serialize;
use std::fmt::Display;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "CheckStatus")]
pub enum Status {
    Ok,
    Warning,
    Failed,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Check {
    /// What was checked, such as `binary`, `handshake`, `login` or `tools`.
    pub check: &'static str,
    pub status: Status,
    pub detail: String,
    /// Of a failure: its stable code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    /// Of a failure: what to do about it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
}

impl Check {
    pub fn ok(check: &'static str, detail: impl Display) -> Self {
        Self { check, status: Status::Ok, detail: format!("{detail:#}"), code: None, fix: None }
    }

    pub fn warning(check: &'static str, detail: impl Display) -> Self {
        Self { status: Status::Warning, ..Self::ok(check, detail) }
    }

    pub fn failed(check: &'static str, code: &str, cause: impl Display, fix: impl Into<String>) -> Self {
        Self { status: Status::Failed, code: Some(code.into()), fix: Some(fix.into()), ..Self::ok(check, cause) }
    }

    /// For a setting whose error says what is wrong with it.
    pub fn bad_config(cause: impl Display) -> Self {
        Self::failed("config", "CONFIG_INVALID", cause, "Correct that setting. docs/configuration.md has every key.")
    }

    pub fn has_failed(&self) -> bool {
        self.status == Status::Failed
    }
}

/// The checks of one agent, up to the first failure that makes the rest impossible.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Diagnosis {
    /// Its key in `agents`.
    pub agent: String,
    /// No check failed.
    pub ok: bool,
    pub checks: Vec<Check>,
}

impl Diagnosis {
    pub fn new(agent: &str, checks: Vec<Check>) -> Self {
        Self { agent: agent.into(), ok: !checks.iter().any(Check::has_failed), checks }
    }
}
