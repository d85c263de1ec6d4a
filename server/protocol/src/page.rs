//! What the page around an embedded chat adds: what the person is looking at, and tools that run in the page.

use serde::{Deserialize, Serialize};

/// The most that a context's label and text hold together.
pub const CONTEXT_BYTES: usize = 32 * 1024;
/// The most that a page's tools hold together, and the most of one result that reaches the agent.
pub const PAGE_TOOL_BYTES: usize = 64 * 1024;

/// What the person was looking at when they sent a message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PageContext {
    pub label: String,
    pub text: String,
}

impl PageContext {
    pub fn bytes(&self) -> usize {
        self.label.len() + self.text.len()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PageTool {
    pub name: String,
    pub description: String,
    /// The JSON Schema of its arguments, as JSON text.
    pub schema: String,
}

impl PageTool {
    pub fn bytes(&self) -> usize {
        self.name.len() + self.description.len() + self.schema.len()
    }
}

/// The agent's call of a page tool. It is sent once, to one socket.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PageCall {
    pub id: String,
    pub name: String,
    /// An object, as JSON text.
    pub arguments: String,
    /// When the agent stops waiting, in Unix milliseconds. A call that arrives later must not run.
    pub until: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PageResult {
    pub id: String,
    pub text: String,
    #[serde(default)]
    pub failed: bool,
}
