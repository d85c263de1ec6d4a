//! An agent's request to use a tool, and what became of it.

use crate::ToolKind;
use serde::{Deserialize, Serialize};

/// Names an approval. Knowing it grants nothing.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ApprovalId(pub String);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Approval {
    pub id: ApprovalId,
    pub kind: ToolKind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Exactly what will run. Empty for a person who does not decide, unless the admin shows arguments.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub details: Vec<Detail>,
    /// An admin decides, not the person in the conversation.
    pub by_admin: bool,
    /// [`Decision::Always`] is on offer.
    pub may_remember: bool,
    pub state: ApprovalState,
}

/// Plain text, whole. Characters that are invisible or reorder text are written as `\u{202e}`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Detail {
    Command(String),
    /// `diff` is a unified diff without file headers: its lines start with `+`, `-`, a space, `@@` or `\`.
    Diff {
        path: String,
        diff: String,
    },
    Argument {
        name: String,
        value: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ApprovalState {
    Waiting,
    Allowed,
    AllowedAlways,
    Denied,
    /// Refused because nobody decided in time.
    TimedOut,
    /// Refused because the turn ended first.
    Withdrawn,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Allow,
    /// Also allows later calls of the same tool, in this conversation only.
    Always,
    Deny,
}

/// An approval as admins see it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WaitingApproval {
    /// Whose conversation it is in.
    pub person: String,
    pub approval: Approval,
}
