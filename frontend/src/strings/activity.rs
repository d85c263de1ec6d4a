//! The words for plans, thoughts, edits, forms and context use.

use super::{Words, t};
use chat_bridge_protocol::{FormState, StepState};

pub const PLAN: Words = Words("Plan");
pub const THOUGHTS: Words = Words("Thoughts");
pub const EDIT_CUT: Words = Words("The rest of this change is too long to show.");
pub const QUESTION: Words = Words("Question from the assistant");
pub const SUBMIT: Words = Words("Send answer");
pub const SKIP: Words = Words("Skip");
pub const CONTEXT_HINT: Words =
    Words("When its memory is full, the assistant may forget the start of this chat. A new chat starts empty.");

pub fn plan_progress(done: usize, steps: usize) -> String {
    say!("{done} of {steps} done", done, steps)
}

pub fn step_state(state: StepState) -> &'static str {
    match state {
        StepState::Pending => t("To do"),
        StepState::InProgress => t("In progress"),
        StepState::Completed => t("Done"),
        StepState::Cancelled => t("Dropped"),
    }
}

pub fn context_use(percent: u64) -> String {
    say!("Memory {percent}% full", percent)
}

pub fn optional(label: &str) -> String {
    say!("{label} (optional)", label)
}

pub fn yes_or_no(yes: bool) -> &'static str {
    if yes { t("Yes") } else { t("No") }
}

pub fn form_state(state: FormState) -> &'static str {
    match state {
        FormState::Waiting | FormState::Answered => t("Answered"),
        FormState::Declined => t("Skipped"),
        FormState::Closed => t("Closed without an answer"),
    }
}
