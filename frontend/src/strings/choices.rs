//! The words of the pickers and of the list of commands.

pub const AGENT: &str = "Assistant";
pub const MODEL: &str = "Model";
pub const MODE: &str = "Mode";
pub const AGENT_FIXED: &str = "A conversation keeps its assistant. Start a new chat to choose another.";
pub const AGENT_GONE: &str =
    "The assistant of this conversation is no longer available. You can still read it, or start a new chat.";
pub const NOT_SENT: &str = "This message was not sent. You can send it in a new chat.";
pub const NOT_OFFERED: &str = "That choice is no longer available. Reload the page to see what is.";
pub const COMMANDS: &str = "Commands";
pub const COMMANDS_HINT: &str = "Matching commands are listed. Use the arrow keys to choose one, and Enter to take it.";

pub const HELP: &str = "List the commands";
pub const STATUS: &str = "Show the size and age of this conversation";
pub const CLEAR: &str = "Delete this conversation and its files";
