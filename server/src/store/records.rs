//! What is stored. Released databases hold these shapes, so a change needs a default or a migration.

use super::StoredFile;
use chat_bridge_protocol::{
    Approval, ConversationId, Edit, FileInfo, Form, Notice, PageContext, PlanStep, ToolKind, ToolState, TurnId,
    TurnState,
};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::{
    path::PathBuf,
    sync::Arc,
    time::{SystemTime, UNIX_EPOCH},
};

/// The time in Unix milliseconds.
pub fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64
}

/// A name that nobody can guess and that is safe in a path.
pub fn random_id() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

/// The person to whom conversations belong.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Owner(pub String);

impl Owner {
    pub(super) const ANONYMOUS: &str = "visitor:";

    /// A new visitor without a login.
    pub fn anonymous() -> Self {
        Self(format!("{}{}", Self::ANONYMOUS, random_id()))
    }

    pub fn is_anonymous(&self) -> bool {
        self.0.starts_with(Self::ANONYMOUS)
    }

    /// Tells people apart without naming them, and is safe in a path.
    pub fn key(&self) -> String {
        format!("{:x}", Sha256::digest(&self.0))[..32].to_owned()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct ConversationRecord {
    pub id: ConversationId,
    pub owner: Owner,
    /// What the owner was called at their last message.
    pub owner_name: Option<String>,
    /// The name of its workspace, which may not exist yet.
    pub workspace: String,
    pub session: Option<SessionRef>,
    pub choice: ChoiceRecord,
    pub last_turn: TurnId,
    /// The session is known to hold everything up to this turn.
    pub told: TurnId,
    pub created_at: u64,
    pub updated_at: u64,
}

impl ConversationRecord {
    pub fn new(owner: Owner) -> Self {
        Self {
            id: ConversationId(random_id()),
            owner,
            owner_name: None,
            workspace: random_id(),
            session: None,
            choice: ChoiceRecord::default(),
            last_turn: TurnId(0),
            told: TurnId(0),
            created_at: now(),
            updated_at: now(),
        }
    }
}

/// What the person chose, which may no longer be on offer. `None` is the default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ChoiceRecord {
    pub agent: Option<String>,
    pub model: Option<String>,
    pub mode: Option<String>,
    /// The agent has been sent a message, and so stays.
    pub fixed: bool,
}

/// A session of the agent's. It resumes only under the same backend and in the same folder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SessionRef {
    pub id: String,
    /// The name of its agent.
    pub agent: String,
    pub backend: String,
    pub folder: PathBuf,
    /// Set if the session picker attached it. It is then never deleted with the conversation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub borrowed: Option<Box<Borrowed>>,
}

impl SessionRef {
    /// The session that belongs to the conversation that holds this one.
    pub fn own(self) -> Option<Self> {
        match self.borrowed {
            Some(borrowed) => borrowed.instead_of,
            None => Some(self),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Borrowed {
    /// That of the person's conversation whose session it is. `None` if it began outside, which is for admins alone.
    pub workspace: Option<String>,
    /// The conversation's own session, and the turn up to which that holds everything.
    pub instead_of: Option<SessionRef>,
    pub told: TurnId,
}

#[derive(Clone, Debug)]
pub struct TurnRecord {
    pub id: TurnId,
    pub message_id: String,
    pub text: String,
    pub files: Vec<StoredFile>,
    pub context: Option<PageContext>,
    /// The bridge answered it, and the agent never hears of it.
    pub local: bool,
    pub state: TurnState,
    pub created_at: u64,
    /// A part's id is its index.
    pub parts: Vec<PartRecord>,
}

impl TurnRecord {
    /// The pieces of the answer's text.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().filter_map(|part| match part {
            PartRecord::Text(text) => Some(text.as_str()),
            _ => None,
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum PartRecord {
    /// Markdown source.
    Text(String),
    Tool(ToolRecord),
    Plan(Vec<PlanStep>),
    Thought(String),
    Form(Box<Form>),
    File(FileInfo),
    Notice(Notice),
    Approval(Box<ApprovalRecord>),
}

/// A tool call, including what the person may not see.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolRecord {
    /// What `showOutputFor` is matched against. It may hold arguments.
    pub label: String,
    /// The label, if it is known to hold none.
    pub name: Option<String>,
    pub kind: ToolKind,
    pub state: ToolState,
    pub started_at: u64,
    pub duration_ms: Option<u64>,
    pub arguments: Vec<(String, String)>,
    pub output: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub edits: Vec<Edit>,
    /// All arguments, as JSON. Only the audit record stores them.
    #[serde(skip)]
    pub input: Option<Arc<str>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ApprovalRecord {
    pub approval: Approval,
    /// The tool call's.
    pub label: String,
    #[serde(skip)]
    pub input: Option<Arc<str>>,
    pub asked_at: u64,
    pub decided_by: Option<Owner>,
    /// An earlier "always" covers it, so no card is shown.
    pub remembered: bool,
}

/// What a conversation no longer needs. It is stored until it is gone, so that a crash leaves nothing behind.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Leftover {
    pub id: String,
    pub owner: Owner,
    pub workspace: Option<String>,
    pub session: Option<SessionRef>,
}
