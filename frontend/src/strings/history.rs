//! The words of the list of conversations.

use super::{Words, t};
use chat_bridge_protocol::Refusal;

pub const HISTORY: Words = Words("Your conversations");
pub const HIDE: Words = Words("Hide your conversations");
pub const SEARCH: Words = Words("Search conversations");
pub const NONE_YET: Words = Words("Your conversations will appear here.");
pub const NONE_FOUND: Words = Words("No conversation matches your search.");
pub const MORE: Words = Words("Show more");
pub const UNTITLED: Words = Words("Untitled");
pub const TODAY: Words = Words("Today");
pub const YESTERDAY: Words = Words("Yesterday");
pub const WEEK: Words = Words("Previous 7 days");
pub const MONTH: Words = Words("Previous 30 days");
pub const RENAME: Words = Words("Rename");
pub const EXPORT: Words = Words("Export");
pub const DELETE: Words = Words("Delete");
pub const TITLE: Words = Words("Title");
pub const SAVE: Words = Words("Save");
pub const CANCEL: Words = Words("Cancel");
pub const CONFIRM_DELETE: Words = Words("Delete this conversation and its files? This cannot be undone.");
pub const MISSING: Words = Words("Conversation not found");
pub const MISSING_TEXT: Words = Words("It may have been deleted, or it belongs to someone else.");
pub const START_NEW: Words = Words("Start a new chat");

pub fn options(title: &str) -> String {
    say!("Options for {title}", title)
}

pub fn found(count: usize) -> String {
    say!("Conversations shown: {count}", count)
}

pub fn problem(refusal: Refusal) -> &'static str {
    match refusal {
        Refusal::NotFound => t("That conversation no longer exists."),
        Refusal::Unknown => t("The chat could not be reached. Check your connection and try again."),
        _ => t("That did not work. Try again in a moment."),
    }
}
