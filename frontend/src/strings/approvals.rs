//! The words on approval cards.

use super::humanise;
use super::{Words, t};
use chat_bridge_protocol::{ApprovalState, Decision, ToolKind};

pub const CARD: Words = Words("Approval");
pub const ARRIVED: Words = Words("A request is waiting for approval.");
pub const ADMIN_DECIDES: Words = Words("Waiting for an administrator to decide.");
pub const ALWAYS_HINT: Words =
    Words("“Always” lets it use this tool in any way, without asking, in this conversation only.");

pub fn request(kind: ToolKind, name: Option<&str>) -> String {
    match (kind, name) {
        (ToolKind::Read, _) => t("The assistant asks to read a file").into(),
        (ToolKind::Edit, _) => t("The assistant asks to change a file").into(),
        (ToolKind::Delete, _) => t("The assistant asks to delete a file").into(),
        (ToolKind::Move, _) => t("The assistant asks to move a file").into(),
        (ToolKind::Search, _) => t("The assistant asks to run a search").into(),
        (ToolKind::Execute, _) => t("The assistant asks to run a command").into(),
        (ToolKind::Fetch, _) => t("The assistant asks to open a web page").into(),
        (_, Some(name)) => say!("The assistant asks to use {tool}", tool = humanise(name)),
        (_, None) => t("The assistant asks to use a tool").into(),
    }
}

pub fn decision(decision: Decision) -> &'static str {
    match decision {
        Decision::Allow => t("Allow"),
        Decision::Always => t("Always"),
        Decision::Deny => t("Deny"),
    }
}

pub fn ending(state: ApprovalState) -> &'static str {
    match state {
        ApprovalState::Waiting => "",
        ApprovalState::Allowed => t("Allowed"),
        ApprovalState::AllowedAlways => t("Allowed for the rest of this conversation"),
        ApprovalState::Denied => t("Denied"),
        ApprovalState::TimedOut => t("Not allowed: nobody decided in time"),
        ApprovalState::Withdrawn => t("Withdrawn: the answer ended first"),
    }
}

pub fn desk(count: usize) -> String {
    say!("Waiting for your approval: {count}", count)
}

pub fn whose(person: &str) -> String {
    say!("In a conversation with {person}", person)
}
