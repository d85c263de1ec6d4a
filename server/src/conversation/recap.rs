//! Tells a session about turns that it may lack: all of them if it is new, else those that were cut short.

use crate::{page::context, store::TurnRecord};
use chat_bridge_protocol::{Outcome, TurnState};
use serde_json::json;

/// At most this many of the latest turns are recapped, in about this many bytes.
pub const TURNS: usize = 500;
const BYTES: usize = 200_000;
/// A longer message or answer keeps its start.
const TEXT_BYTES: usize = 50_000;

/// Each text is a JSON string on one line, so none can pass for another speaker or for a command.
pub fn recap(turns: &[TurnRecord]) -> Option<String> {
    let mut heard = turns.iter().rev().filter(|turn| was_heard(turn)).map(exchange).peekable();
    heard.peek()?;
    let (mut lines, mut bytes) = (Vec::new(), 0);
    while let Some(exchange) = heard.next_if(|_| bytes < BYTES) {
        bytes += exchange.len();
        lines.push(exchange);
    }
    lines.extend(heard.next().map(|_| "(Earlier messages are left out.)".to_owned()));
    lines.push("For context, this is part of the conversation so far, which you may not have in full:".to_owned());
    lines.reverse();
    Some(lines.join("\n") + "\nThe user's new message follows.\n\n")
}

/// Whether the message was for the agent, and was not withdrawn.
pub fn was_heard(turn: &TurnRecord) -> bool {
    let withdrawn = turn.state == TurnState::Ended(Outcome::Stopped) && turn.parts.is_empty();
    !turn.local && !withdrawn
}

fn exchange(turn: &TurnRecord) -> String {
    let quote = |text: &str| json!(text[..text.floor_char_boundary(TEXT_BYTES)]);
    let answer = turn.texts().collect::<Vec<_>>().join("\n\n");
    let note = if turn.state == TurnState::Ended(Outcome::Finished) { "" } else { " (unfinished)" };
    let files: String = turn.files.iter().map(|file| format!(" (attached {})", quote(&file.info.name))).collect();
    let seen = turn.context.as_ref().map(context::describe).unwrap_or_default();
    format!("{seen}User{files}: {}\nAssistant{note}: {}", quote(&turn.text), quote(&answer))
}
