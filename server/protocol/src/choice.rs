//! What a person may choose for a conversation, and what they chose.

use serde::{Deserialize, Serialize};

/// A model or a mode.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Named {
    pub id: String,
    pub name: String,
}

/// One of an agent's own slash commands.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SlashCommand {
    /// Without the slash.
    pub name: String,
    pub description: String,
}

/// An agent, with what the admin offers of it. The first model and the first mode are its defaults.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AgentOffer {
    pub id: String,
    pub name: String,
    pub models: Vec<Named>,
    pub modes: Vec<Named>,
    pub commands: Vec<SlashCommand>,
}

/// Who answers in a conversation. No model or no mode means the agent's default.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Choice {
    pub agent: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mode: Option<String>,
    /// The admin has removed the agent, so the conversation can only be read.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub gone: bool,
}

/// A change of [`Choice`]. What it leaves out stays, except that another agent starts with its own defaults.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Wish {
    pub agent: Option<String>,
    pub model: Option<String>,
    pub mode: Option<String>,
}
