//! The words for plans, thoughts, edits, forms and context use.

use chat_bridge_protocol::{FormState, StepState};

pub const PLAN: &str = "Plan";
pub const THOUGHTS: &str = "Thoughts";
pub const EDIT_CUT: &str = "The rest of this change is too long to show.";
pub const QUESTION: &str = "Question from the assistant";
pub const SUBMIT: &str = "Send answer";
pub const SKIP: &str = "Skip";
pub const CONTEXT_HINT: &str =
    "When its memory is full, the assistant may forget the start of this chat. A new chat starts empty.";

pub fn plan_progress(done: usize, steps: usize) -> String {
    format!("{done} of {steps} done")
}

pub fn step_state(state: StepState) -> &'static str {
    match state {
        StepState::Pending => "To do",
        StepState::InProgress => "In progress",
        StepState::Completed => "Done",
        StepState::Cancelled => "Dropped",
    }
}

pub fn context_use(percent: u64) -> String {
    format!("Memory {percent}% full")
}

pub fn optional(label: &str) -> String {
    format!("{label} (optional)")
}

pub fn yes_or_no(yes: bool) -> &'static str {
    if yes { "Yes" } else { "No" }
}

pub fn form_state(state: FormState) -> &'static str {
    match state {
        FormState::Waiting | FormState::Answered => "Answered",
        FormState::Declined => "Skipped",
        FormState::Closed => "Closed without an answer",
    }
}
