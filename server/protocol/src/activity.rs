//! What an agent shows of its work besides words and tool calls: its plan, its edits, and its questions.

use serde::{Deserialize, Serialize};

/// One line of the agent's plan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlanStep {
    pub text: String,
    pub state: StepState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepState {
    InProgress,
    Completed,
    Cancelled,
    #[serde(other)]
    Pending,
}

/// What a tool call changes in one file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    pub path: String,
    /// As in [`Detail::Diff`](crate::Detail::Diff).
    pub diff: String,
    /// Some of the change is left out.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cut: bool,
}

/// Tokens in the model's context, and how many fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ContextUse {
    pub used: u64,
    pub size: u64,
}

/// Questions from the agent to the person. All of it is plain text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Form {
    pub message: String,
    pub fields: Vec<FormField>,
    pub state: FormState,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FormField {
    pub name: String,
    pub label: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    pub kind: FieldKind,
    pub required: bool,
    /// Bounds a number, the characters of a text, or how many options are chosen.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max: Option<f64>,
    /// Pairs of value and label.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub options: Vec<(String, String)>,
    /// The default, and once the form is answered, the answer. Only [`FieldKind::Many`] has more than one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FieldKind {
    Text,
    Email,
    Url,
    Date,
    /// In RFC 3339.
    DateTime,
    Number,
    Integer,
    /// `true` or `false`.
    Switch,
    /// One of the options.
    One,
    /// Any number of the options.
    Many,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FormState {
    Waiting,
    Answered,
    Declined,
    /// The time ran out, or the turn ended first.
    Closed,
}
