//! The bodies of `/api/conversations`.

use crate::ConversationId;
use serde::{Deserialize, Serialize};

/// The longest title that a person may choose, in characters.
pub const TITLE_CHARS: usize = 200;
/// The longest search, in characters.
pub const QUERY_CHARS: usize = 200;

/// A page of a person's conversations, the last used first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Listing {
    pub conversations: Vec<Summary>,
    /// Asks for the next page, as `after`. Absent on the last.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub id: ConversationId,
    pub title: String,
    /// Unix milliseconds.
    pub updated_at: u64,
    /// Plain text around what a search found. Every second piece is a match.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub snippet: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rename {
    pub title: String,
}
