//! The words on approval cards.

use super::humanise;
use chat_bridge_protocol::{ApprovalState, Decision, ToolKind};

pub const CARD: &str = "Approval";
pub const ARRIVED: &str = "A request is waiting for approval.";
pub const ADMIN_DECIDES: &str = "Waiting for an administrator to decide.";
pub const ALWAYS_HINT: &str = "“Always” lets it use this tool in any way, without asking, in this conversation only.";

pub fn request(kind: ToolKind, name: Option<&str>) -> String {
    match (kind, name) {
        (ToolKind::Read, _) => "The assistant asks to read a file".into(),
        (ToolKind::Edit, _) => "The assistant asks to change a file".into(),
        (ToolKind::Delete, _) => "The assistant asks to delete a file".into(),
        (ToolKind::Move, _) => "The assistant asks to move a file".into(),
        (ToolKind::Search, _) => "The assistant asks to run a search".into(),
        (ToolKind::Execute, _) => "The assistant asks to run a command".into(),
        (ToolKind::Fetch, _) => "The assistant asks to open a web page".into(),
        (_, Some(name)) => format!("The assistant asks to use {}", humanise(name)),
        (_, None) => "The assistant asks to use a tool".into(),
    }
}

pub fn decision(decision: Decision) -> &'static str {
    match decision {
        Decision::Allow => "Allow",
        Decision::Always => "Always",
        Decision::Deny => "Deny",
    }
}

pub fn ending(state: ApprovalState) -> &'static str {
    match state {
        ApprovalState::Waiting => "",
        ApprovalState::Allowed => "Allowed",
        ApprovalState::AllowedAlways => "Allowed for the rest of this conversation",
        ApprovalState::Denied => "Denied",
        ApprovalState::TimedOut => "Not allowed: nobody decided in time",
        ApprovalState::Withdrawn => "Withdrawn: the answer ended first",
    }
}

pub fn desk(count: usize) -> String {
    format!("Waiting for your approval: {count}")
}

pub fn whose(person: &str) -> String {
    format!("In a conversation with {person}")
}
