//! The words of the pickers and of the list of commands.

use super::Words;

pub const AGENT: Words = Words("Assistant");
pub const MODEL: Words = Words("Model");
pub const MODE: Words = Words("Mode");
pub const AGENT_FIXED: Words = Words("A conversation keeps its assistant. Start a new chat to choose another.");
pub const AGENT_GONE: Words =
    Words("The assistant of this conversation is no longer available. You can still read it, or start a new chat.");
pub const NOT_SENT: Words = Words("This message was not sent. You can send it in a new chat.");
pub const NOT_OFFERED: Words = Words("That choice is no longer available. Reload the page to see what is.");
pub const COMMANDS: Words = Words("Commands");
pub const COMMANDS_HINT: Words =
    Words("Matching commands are listed. Use the arrow keys to choose one, and Enter to take it.");

pub const HELP: Words = Words("List the commands");
pub const STATUS: Words = Words("Show the size and age of this conversation");
pub const CLEAR: Words = Words("Delete this conversation and its files");
