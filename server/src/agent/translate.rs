//! Turns ACP's session updates into ours, so that nothing above `agent` knows its types.

use super::media::{self, Media};
use agent_client_protocol::v1::schema::{self as acp, ContentBlock, SessionUpdate, ToolCallContent, ToolCallStatus};
use chat_bridge_protocol::{ContextUse, Form, Outcome, PlanStep, StepState, ToolKind, ToolState};
use serde_json::Value;
use tokio::sync::oneshot;

/// Something that the agent did in a session.
pub enum Update {
    /// More of the answer. A new `message` id starts a new paragraph.
    Text {
        text: String,
        message: Option<String>,
    },
    /// What the person said, in a replay.
    Asked(String),
    Media(Media),
    Tool(Box<ToolPatch>),
    /// The agent waits to hear whether it may use a tool. Dropping `answer` cancels the request.
    Permission {
        call: Box<ToolPatch>,
        answer: oneshot::Sender<bool>,
    },
    /// The agent waits for the form as it was settled. Dropping `answer` cancels it.
    Form {
        form: Box<Form>,
        answer: oneshot::Sender<Form>,
    },
    Plan(Vec<PlanStep>),
    Thought(String),
    Usage(ContextUse),
    /// Nothing to show, but a sign of life.
    Alive,
}

/// What is newly known about a tool call.
#[derive(Debug, Default)]
pub struct ToolPatch {
    pub call_id: String,
    /// The agent announces the call, and does not revise it.
    pub announced: bool,
    pub name: Option<String>,
    pub title: Option<String>,
    pub kind: Option<ToolKind>,
    pub state: Option<ToolState>,
    pub input: Option<Value>,
    /// All output so far.
    pub output: Option<String>,
    pub changes: Vec<FileChange>,
    pub media: Vec<Media>,
}

#[derive(Debug)]
pub struct FileChange {
    pub path: String,
    /// Empty for a new file.
    pub old: String,
    pub new: String,
}

/// The agent's reply to a prompt.
pub struct Reply {
    pub outcome: Outcome,
    /// What the turn cost, if the agent says.
    pub tokens: Option<u64>,
}

/// One of the agent's own slash commands.
#[derive(Clone, Debug)]
pub struct AgentCommand {
    pub name: String,
    pub description: String,
}

pub enum Translated {
    Update(Update),
    Commands(Vec<AgentCommand>),
}

/// Kinds that we do not know or cannot read still show that the agent is alive.
pub fn update(json: &str) -> Translated {
    let Ok(value) = serde_json::from_str::<Value>(json) else { return Translated::Update(Update::Alive) };
    let announced = value["sessionUpdate"] == "tool_call";
    // Both are read as revisions, in which every field is optional: agents leave out required ones.
    if announced || value["sessionUpdate"] == "tool_call_update" {
        let patch = serde_json::from_value(value).map(|call| Box::new(ToolPatch { announced, ..tool(call) }));
        return Translated::Update(patch.map_or(Update::Alive, Update::Tool));
    }
    if value["sessionUpdate"] == "plan" {
        return Translated::Update(plan(&value["entries"]).map_or(Update::Alive, Update::Plan));
    }
    Translated::Update(match serde_json::from_value(value) {
        Ok(SessionUpdate::AgentThoughtChunk(acp::ContentChunk { content: ContentBlock::Text(it), .. })) => {
            Update::Thought(it.text)
        }
        Ok(SessionUpdate::UserMessageChunk(acp::ContentChunk { content: ContentBlock::Text(it), .. })) => {
            Update::Asked(it.text)
        }
        Ok(SessionUpdate::AgentMessageChunk(chunk)) => match chunk.content {
            ContentBlock::Text(it) => {
                Update::Text { text: it.text, message: chunk.message_id.map(|id| id.to_string()) }
            }
            other => media::of(other).map_or(Update::Alive, Update::Media),
        },
        Ok(SessionUpdate::UsageUpdate(usage)) => Update::Usage(ContextUse { used: usage.used, size: usage.size }),
        Ok(SessionUpdate::AvailableCommandsUpdate(update)) => {
            let commands = update.available_commands.into_iter();
            return Translated::Commands(
                commands.map(|command| AgentCommand { name: command.name, description: command.description }).collect(),
            );
        }
        _ => Update::Alive,
    })
}

/// Reads a list of `content` and `status`.
pub fn plan(entries: &Value) -> Option<Vec<PlanStep>> {
    let step = |entry: &Value| {
        let state = serde_json::from_value(entry["status"].clone()).unwrap_or(StepState::Pending);
        Some(PlanStep { text: entry["content"].as_str()?.into(), state })
    };
    Some(entries.as_array()?.iter().filter_map(step).collect())
}

pub fn tool(call: acp::ToolCallUpdate) -> ToolPatch {
    let fields = call.fields;
    let (mut texts, mut changes, mut media) = (Vec::new(), Vec::new(), Vec::new());
    for content in fields.content.into_iter().flatten() {
        match content {
            ToolCallContent::Content(content) => match content.content {
                ContentBlock::Text(block) => texts.push(block.text),
                other => match media::of(other) {
                    // What a tool has read is its output, which the admin may be hiding.
                    Some(Media::Text { text, .. }) => texts.push(text),
                    other => media.extend(other),
                },
            },
            ToolCallContent::Diff(diff) => changes.push(FileChange {
                path: diff.path.to_string_lossy().into(),
                old: diff.old_text.unwrap_or_default(),
                new: diff.new_text,
            }),
            _ => {}
        }
    }
    let raw_output = || fields.raw_output.as_ref().and_then(|raw| raw.get("output").unwrap_or(raw).as_str());
    let outputs = texts.iter().map(String::as_str).chain(raw_output().filter(|_| texts.is_empty()));
    media.extend(outputs.flat_map(media::in_output));
    ToolPatch {
        call_id: call.tool_call_id.to_string(),
        announced: false,
        name: fields.name,
        title: fields.title,
        kind: fields.kind.map(|kind| match kind {
            acp::ToolKind::Read => ToolKind::Read,
            acp::ToolKind::Edit => ToolKind::Edit,
            acp::ToolKind::Delete => ToolKind::Delete,
            acp::ToolKind::Move => ToolKind::Move,
            acp::ToolKind::Search => ToolKind::Search,
            acp::ToolKind::Execute => ToolKind::Execute,
            acp::ToolKind::Think => ToolKind::Think,
            acp::ToolKind::Fetch => ToolKind::Fetch,
            _ => ToolKind::Other,
        }),
        state: fields.status.and_then(|status| match status {
            ToolCallStatus::Pending => Some(ToolState::Pending),
            ToolCallStatus::InProgress => Some(ToolState::Running),
            ToolCallStatus::Completed => Some(ToolState::Completed),
            ToolCallStatus::Failed => Some(ToolState::Failed),
            _ => None,
        }),
        input: fields.raw_input.map(|input| match input {
            Value::String(text) => serde_json::from_str(&text).unwrap_or(Value::String(text)),
            other => other,
        }),
        changes,
        media,
        output: texts.into_iter().reduce(|all, next| all + "\n" + &next).or_else(|| raw_output().map(str::to_owned)),
    }
}

/// Reads a prompt's result. A reason that we do not know is an ordinary end.
pub fn reply(result: &Value) -> Reply {
    let outcome = match result["stopReason"].as_str() {
        Some("cancelled") => Outcome::Stopped,
        Some("max_tokens" | "max_turn_requests") => Outcome::Cut,
        Some("refusal") => Outcome::Declined,
        _ => Outcome::Finished,
    };
    Reply { outcome, tokens: result["usage"]["totalTokens"].as_u64() }
}
