//! What the API takes and gives. The doc comments are its OpenAPI description.

use super::shared::{self, OneOf};
use crate::{check::Diagnosis, conversation::BETWEEN_TEXTS, progress::Progress, store::TaskSummary};
use chat_bridge_protocol::{self as wire, ConversationId, Decision, FailureCode, FileId, Part, PartId, TurnId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Agents {
    /// The first is the default.
    pub agents: Vec<Agent>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Agent {
    pub id: String,
    pub name: String,
    /// `ok`, `starting`, `degraded` after a failed turn, or `down`.
    pub status: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<OneOf<FailureCode>>")]
    pub code: Option<FailureCode>,
    /// The ids of those on offer. The first is the default.
    pub models: Vec<String>,
    pub modes: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Examination {
    /// Without it, every agent.
    pub agent: Option<String>,
    /// Also sends the model one short message.
    #[serde(default)]
    pub prompt: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Findings {
    /// No check failed.
    pub ok: bool,
    pub agents: Vec<Diagnosis>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewConversation {
    pub agent: Option<String>,
    pub model: Option<String>,
    pub mode: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Conversation {
    #[schemars(with = "String")]
    pub id: ConversationId,
    /// Empty until the first message.
    pub title: String,
    pub agent: String,
    pub model: Option<String>,
    pub mode: Option<String>,
    /// At most 30, oldest first.
    pub turns: Vec<Turn>,
    /// There are earlier turns, which `before` asks for.
    pub more: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Question {
    #[serde(default)]
    pub text: String,
    /// Without it, a new conversation begins.
    #[schemars(with = "Option<String>")]
    pub conversation: Option<ConversationId>,
    /// Makes it harmless to send the question again. It needs `conversation`.
    pub id: Option<String>,
    /// The ids of uploads.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub files: Vec<FileId>,
    pub agent: Option<String>,
    pub model: Option<String>,
    pub mode: Option<String>,
    /// The reply is a stream of events.
    #[serde(default)]
    pub stream: bool,
    /// `false` replies as soon as the question is stored.
    pub wait: Option<bool>,
}

/// A question and its answer so far.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Turn {
    #[serde(flatten)]
    pub head: TurnHead,
    pub question: String,
    /// The answer, in Markdown.
    pub text: String,
    /// All else in the answer: tool calls, approvals, files and notices.
    pub parts: Vec<Numbered>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct TurnHead {
    #[schemars(with = "String")]
    pub conversation: ConversationId,
    #[schemars(with = "u32")]
    pub turn: TurnId,
    #[serde(flatten)]
    pub progress: Progress,
}

/// A part replaces an earlier one with the same number.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Numbered {
    #[schemars(with = "u32")]
    pub part: PartId,
    #[schemars(with = "shared::Part")]
    pub content: Part,
}

/// Goes at the end of the answer.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct MoreText {
    pub text: String,
}

impl Turn {
    pub fn new(conversation: &ConversationId, turn: wire::Turn) -> Self {
        let (mut texts, mut parts) = (Vec::new(), Vec::new());
        for (part, content) in turn.parts {
            match content {
                Part::Text(text) => texts.push(text),
                content => parts.push(Numbered { part, content }),
            }
        }
        let head = TurnHead { conversation: conversation.clone(), turn: turn.id, progress: turn.state.into() };
        Self { head, question: turn.text, text: texts.join(BETWEEN_TEXTS), parts }
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Approvals {
    #[schemars(with = "Vec<shared::WaitingApproval>")]
    pub waiting: Vec<wire::WaitingApproval>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Verdict {
    /// `always` also allows later calls of the same tool, in that conversation only.
    #[schemars(with = "OneOf<Decision>")]
    pub decision: Decision,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Tasks {
    pub tasks: Vec<TaskSummary>,
    /// Asks for the next page, as `after`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Task {
    #[serde(flatten)]
    pub summary: TaskSummary,
    pub steps: Vec<Step>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Step {
    pub id: String,
    pub agent: Option<String>,
    pub depends_on: Vec<String>,
    #[serde(flatten)]
    pub progress: Progress,
    /// Known once the step runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub conversation: Option<ConversationId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<u32>")]
    pub turn: Option<TurnId>,
    /// The answer of a step that is done, unless its conversation has been deleted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<String>,
    /// `result` is only the start. The turn has all of it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub result_cut: bool,
}
