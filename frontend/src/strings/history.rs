//! The words of the list of conversations.

use chat_bridge_protocol::Refusal;

pub const HISTORY: &str = "Your conversations";
pub const HIDE: &str = "Hide your conversations";
pub const SEARCH: &str = "Search conversations";
pub const NONE_YET: &str = "Your conversations will appear here.";
pub const NONE_FOUND: &str = "No conversation matches your search.";
pub const MORE: &str = "Show more";
pub const UNTITLED: &str = "Untitled";
pub const TODAY: &str = "Today";
pub const YESTERDAY: &str = "Yesterday";
pub const WEEK: &str = "Previous 7 days";
pub const MONTH: &str = "Previous 30 days";
pub const RENAME: &str = "Rename";
pub const EXPORT: &str = "Export";
pub const DELETE: &str = "Delete";
pub const TITLE: &str = "Title";
pub const SAVE: &str = "Save";
pub const CANCEL: &str = "Cancel";
pub const CONFIRM_DELETE: &str = "Delete this conversation and its files? This cannot be undone.";
pub const MISSING: &str = "Conversation not found";
pub const MISSING_TEXT: &str = "It may have been deleted, or it belongs to someone else.";
pub const START_NEW: &str = "Start a new chat";

pub fn options(title: &str) -> String {
    format!("Options for {title}")
}

pub fn found(count: usize) -> String {
    format!("Conversations shown: {count}")
}

pub fn problem(refusal: Refusal) -> &'static str {
    match refusal {
        Refusal::NotFound => "That conversation no longer exists.",
        Refusal::Unknown => "The chat could not be reached. Check your connection and try again.",
        _ => "That did not work. Try again in a moment.",
    }
}
