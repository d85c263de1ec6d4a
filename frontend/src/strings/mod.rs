//! Every word of the interface, in English. The files in `public/languages` translate them.

#[macro_use]
mod catalogue;

pub mod activity;

pub mod approvals;
pub mod limits;
pub mod login;

pub mod history;

pub mod answer;

pub mod files;

pub mod page;

pub mod choices;

pub use catalogue::{Words, language};

use catalogue::t;
use chat_bridge_protocol::{FailureCode, Notice, Outcome, Refusal, ToolKind, ToolState, TurnState};

pub const TITLE: Words = Words("Assistant");
pub const PLACEHOLDER: Words = Words("Type a message…");
pub const GREETING: Words = Words("How can I help?");
pub const CONVERSATION: Words = Words("Conversation");
pub const MESSAGE: Words = Words("Message");
pub const YOU_SAID: Words = Words("You said:");
pub const ANSWER: Words = Words("Answer:");
pub const SEND: Words = Words("Send");
pub const STOP: Words = Words("Stop");
pub const RETRY: Words = Words("Retry");
pub const WITHDRAW: Words = Words("Withdraw");
pub const NEW_CHAT: Words = Words("New chat");
pub const CLOSE: Words = Words("Close");
pub const TO_LATEST: Words = Words("Go to the latest message");
pub const EARLIER: Words = Words("Show earlier messages");
pub const NEW_ANSWER: Words = Words("New answer");
pub const SENDING: Words = Words("Sending…");
pub const WORKING: Words = Words("Working…");
pub const CONNECTING: Words = Words("Connecting…");
pub const RECONNECTING: Words = Words("No connection. Reconnecting…");

pub const NOT_KEPT: Words = Words("Your browser blocks storage here, so this chat is lost when the page reloads.");
pub const GUIDE_HEADING: Words = Words("No model is connected yet");
pub const GUIDE_TEXT: Words = Words("Until one is, a built-in guide answers by searching the Chat Bridge manual.");
/// In English, like the manual that the guide searches.
pub const GUIDE_QUESTIONS: [&str; 3] =
    ["How do I connect a model?", "How do I embed the chat in my page?", "How do I allow a tool?"];

/// What a turn that has not ended is waiting for, where that needs saying.
pub fn waiting(state: TurnState) -> String {
    let words = match state {
        TurnState::InLine(place) => return limits::in_line(place),
        TurnState::Queued => t("Waiting its turn"),
        TurnState::Starting => t("Getting ready…"),
        TurnState::Quiet => t("Still working. This is taking longer than usual."),
        TurnState::Working | TurnState::Ended(_) => "",
    };
    words.into()
}

pub fn outcome(outcome: Outcome) -> Option<&'static str> {
    Some(match outcome {
        Outcome::Finished => return None,
        Outcome::Empty => {
            t("The assistant finished without an answer. If this keeps happening, tell your administrator.")
        }
        Outcome::Cut => t("The answer reached its length limit. Ask the assistant to continue."),
        Outcome::Declined => t("The assistant declined to answer this."),
        Outcome::Stopped => t("Stopped"),
        Outcome::TimedOut => t("The assistant was silent for too long, so this answer was ended."),
        Outcome::Interrupted => t("This answer was interrupted because the chat service restarted."),
        Outcome::OutOfTokens => t("You have used up today's allowance. It is renewed at midnight UTC."),
        Outcome::Failed(code) => failure(code),
    })
}

fn failure(code: FailureCode) -> &'static str {
    match code {
        FailureCode::BinaryNotFound => t("The assistant could not be started. Please tell your administrator."),
        FailureCode::AuthInvalid => {
            t("The assistant could not sign in to its AI service. Please tell your administrator.")
        }
        FailureCode::UpstreamUnavailable => t("The AI service is not available right now. Try again in a moment."),
        FailureCode::ConnectionRefused => t("The assistant could not reach its AI service. Try again in a moment."),
        FailureCode::StreamTerminated => t("The assistant stopped unexpectedly before it finished."),
        FailureCode::ProtocolMismatch => {
            t("The chat could not understand the assistant. Please tell your administrator.")
        }
        FailureCode::ModelNotSet => t("No AI model is set up for the assistant. Please tell your administrator."),
        FailureCode::AgentBusy => t("The assistant is busy with other people. Try again in a moment."),
        FailureCode::StorageFailed => t("The chat could not save its work. Please tell your administrator."),
        FailureCode::Unknown => t("Something went wrong, and the assistant could not answer."),
    }
}

pub fn refusal(refusal: Refusal) -> &'static str {
    match refusal {
        Refusal::MessageTooLong => t("This message is too long to send. Shorten it, or send it in parts."),
        Refusal::QueueFull => t("Too many messages are waiting. Send this one when some have been answered."),
        Refusal::NotOffered => choices::NOT_OFFERED.text(),
        Refusal::AgentFixed => choices::AGENT_FIXED.text(),
        Refusal::AgentGone => choices::NOT_SENT.text(),
        Refusal::NotFound => t("This conversation is no longer available."),
        Refusal::NoSuchFile => files::GONE.text(),
        Refusal::StorageFailed => t("The chat could not save or load your messages. Try again in a moment."),
        Refusal::TooManyMessages => t("You have sent as many messages as are allowed in a minute."),
        Refusal::OutOfTokens => t("You have used up today's allowance."),
        Refusal::TooManySockets => {
            t("Too many chats are open. Close some of yours, or wait: this one connects by itself.")
        }
        Refusal::NoRoom => t("The chat has run out of room for visitors. Please tell your administrator."),
        Refusal::NoSuchApproval => t("That request had been settled already."),
        Refusal::NotAllowed => t("Only an administrator may do that."),
        Refusal::WrongOrigin => t("The chat is not set up for this address. Please tell your administrator."),
        _ => t("The chat did not accept that. Try again, or reload the page."),
    }
}

pub fn notice(notice: &Notice) -> String {
    match notice {
        Notice::ContextRebuilt => {
            t("The assistant was restarted and has reread this conversation. It may have missed some details.").into()
        }
        Notice::FileLeftOut { name, cause } => files::left_out(name, *cause),
        Notice::Refused { kind, name } => match (kind, name) {
            (ToolKind::Read, _) => t("The assistant asked to read a file, which is not allowed here.").into(),
            (ToolKind::Edit, _) => t("The assistant asked to change a file, which is not allowed here.").into(),
            (ToolKind::Delete, _) => t("The assistant asked to delete a file, which is not allowed here.").into(),
            (ToolKind::Move, _) => t("The assistant asked to move a file, which is not allowed here.").into(),
            (ToolKind::Search, _) => t("The assistant asked to run a search, which is not allowed here.").into(),
            (ToolKind::Execute, _) => t("The assistant asked to run a command, which is not allowed here.").into(),
            (ToolKind::Fetch, _) => t("The assistant asked to open a web page, which is not allowed here.").into(),
            (_, Some(name)) => {
                say!("The assistant asked to use {tool}, which is not allowed here.", tool = humanise(name))
            }
            (_, None) => t("The assistant asked to use a tool, which is not allowed here.").into(),
        },
    }
}

/// What a call does, or did once it has succeeded.
pub fn tool_action(kind: ToolKind, name: Option<&str>, state: ToolState) -> String {
    let is_done = state == ToolState::Completed;
    let (doing, did) = match kind {
        ToolKind::Read => (t("Reading a file"), t("Read a file")),
        ToolKind::Edit => (t("Changing a file"), t("Changed a file")),
        ToolKind::Delete => (t("Deleting a file"), t("Deleted a file")),
        ToolKind::Move => (t("Moving a file"), t("Moved a file")),
        ToolKind::Search => (t("Searching"), t("Searched")),
        ToolKind::Execute => (t("Running a command"), t("Ran a command")),
        ToolKind::Think => (t("Thinking"), t("Thought it over")),
        ToolKind::Fetch => (t("Opening a web page"), t("Opened a web page")),
        ToolKind::Other => match name.map(humanise) {
            Some(tool) if is_done => return say!("Used {tool}", tool),
            Some(tool) => return say!("Using {tool}", tool),
            None => (t("Using a tool"), t("Used a tool")),
        },
    };
    if is_done { did } else { doing }.into()
}

/// `weather_get_forecast` and `weatherGetForecast` both become “Weather get forecast”, with the quotes.
fn humanise(name: &str) -> String {
    let mut spaced = String::new();
    for letter in name.chars() {
        if letter.is_ascii_uppercase() && spaced.ends_with(|last: char| last.is_ascii_lowercase()) {
            spaced.push(' ');
        }
        spaced.push(letter);
    }
    let words: Vec<_> = spaced.split(['_', '-', '.', ' ']).filter(|word| !word.is_empty()).collect();
    let mut phrase = words.join(" ").to_ascii_lowercase();
    if let Some(first) = phrase.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    say!("“{phrase}”", phrase)
}

pub fn tool_state(state: ToolState) -> &'static str {
    match state {
        ToolState::Pending => t("Waiting"),
        ToolState::Running => t("Running"),
        ToolState::Completed => t("Done"),
        ToolState::Failed => t("Failed"),
        ToolState::Refused => t("Not allowed"),
        ToolState::Stopped => t("Stopped"),
        ToolState::NoResult => t("No result reported"),
    }
}

pub fn duration(milliseconds: u64) -> String {
    let seconds = milliseconds / 1000;
    let seconds = match milliseconds {
        ..100 => format!("<{}", tenths(1)),
        100..10_000 => tenths(milliseconds / 100),
        10_000..60_000 => seconds.to_string(),
        _ => return say!("{minutes} min {seconds} s", minutes = seconds / 60, seconds = seconds % 60),
    };
    say!("{seconds} s", seconds)
}

/// A tenth of `count`, written as the language does.
fn tenths(count: u64) -> String {
    match (count / 10, count % 10) {
        (whole, 0) => whole.to_string(),
        (whole, tenth) => say!("{whole}.{tenth}", whole, tenth),
    }
}

pub fn steps_finished(finished: usize, unsuccessful: usize) -> String {
    let steps = if finished == 1 { t("1 step finished").into() } else { say!("{finished} steps finished", finished) };
    if unsuccessful == 0 { steps } else { say!("{steps}, {unsuccessful} without success", steps, unsuccessful) }
}

pub fn finished_so_far(finished: usize) -> String {
    say!("{finished} finished", finished)
}

pub fn trace_part(part: usize, parts: usize) -> String {
    say!("Part {part} of {parts}", part, parts)
}
