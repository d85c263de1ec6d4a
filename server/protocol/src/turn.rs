//! A turn: one message and everything that came of it.

use crate::{Approval, Edit, FileInfo, Form, LeftOut, PlanStep};
use serde::{Deserialize, Serialize};

/// Counts up within a conversation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct TurnId(pub u32);

/// Orders the parts of a turn. Parts that the person may not see leave gaps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct PartId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TurnState {
    /// Waits for an earlier turn.
    Queued,
    /// Waits for other people's turns, at this place in the line, counted from 1.
    InLine(u32),
    /// Waits for the agent to be ready.
    Starting,
    Working,
    /// Still working, but the agent has said nothing for a long while.
    Quiet,
    Ended(Outcome),
}

impl TurnState {
    pub fn is_ended(self) -> bool {
        matches!(self, Self::Ended(_))
    }
}

/// How a turn ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Finished,
    /// The agent finished without a word.
    Empty,
    /// The answer reached a limit of the model's or ours.
    Cut,
    /// The model declined to answer.
    Declined,
    Stopped,
    /// The agent stayed silent for too long.
    TimedOut,
    /// The server stopped during the turn.
    Interrupted,
    /// The person's tokens for the day ran out while the turn waited.
    OutOfTokens,
    Failed(FailureCode),
}

/// Why the agent could not answer. The log carries the same name beside the cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum FailureCode {
    BinaryNotFound,
    AuthInvalid,
    UpstreamUnavailable,
    ConnectionRefused,
    StreamTerminated,
    ProtocolMismatch,
    /// The admin has not chosen a model, or the chosen one is not on offer.
    ModelNotSet,
    /// Every allowed agent process is in use.
    AgentBusy,
    /// The database or the workspace could not be written.
    StorageFailed,
    #[serde(other)]
    Unknown,
}

/// One piece of an answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    /// In the reader's [`Format`](crate::Format).
    Text(String),
    Tool(Tool),
    Plan(Vec<PlanStep>),
    /// Plain text, if the admin shows thoughts. Neighbours are one thought.
    Thought(String),
    Form(Form),
    File(FileInfo),
    Notice(Notice),
    /// Shown in every tool mode.
    Approval(Approval),
}

/// A tool call, as far as the person may see it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Tool {
    pub kind: ToolKind,
    /// Such as `weather_get_forecast`. Absent when the agent's title could give arguments away.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub state: ToolState,
    /// Unix milliseconds.
    pub started_at: u64,
    /// Known once the call is over.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<u64>,
    /// Up to three shortened name and value pairs, if the admin shows arguments.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub arguments: Vec<(String, String)>,
    /// Plain text, if the admin shows this tool's output.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    /// If the admin shows arguments.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub edits: Vec<Edit>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolKind {
    Read,
    Edit,
    Delete,
    Move,
    Search,
    Execute,
    Think,
    Fetch,
    #[default]
    #[serde(other)]
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolState {
    Pending,
    Running,
    Completed,
    Failed,
    /// It needed a permission that was not given.
    Refused,
    /// The turn was cut short while it ran.
    Stopped,
    /// The turn finished and the agent never said what became of it.
    NoResult,
}

impl ToolState {
    pub fn is_open(self) -> bool {
        matches!(self, Self::Pending | Self::Running)
    }
}

/// Something that the bridge itself has to say. Clients word it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Notice {
    /// The agent asked to use a tool and was refused. Shown in every tool mode.
    Refused {
        kind: ToolKind,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        name: Option<String>,
    },
    /// A file that the agent pointed to is not in the answer.
    FileLeftOut { name: String, cause: LeftOut },
    /// The agent's session was lost; a new one was given the transcript.
    ContextRebuilt,
}
