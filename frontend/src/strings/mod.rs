//! Every word of the interface.

pub mod activity;

pub mod approvals;
pub mod limits;
pub mod login;

pub mod history;

pub mod answer;

pub mod files;

pub mod page;

pub mod choices;

use chat_bridge_protocol::{FailureCode, Notice, Outcome, Refusal, ToolKind, ToolState, TurnState};

pub const TITLE: &str = "Assistant";
pub const PLACEHOLDER: &str = "Type a message…";
pub const GREETING: &str = "How can I help?";
pub const CONVERSATION: &str = "Conversation";
pub const MESSAGE: &str = "Message";
pub const YOU_SAID: &str = "You said:";
pub const ANSWER: &str = "Answer:";
pub const SEND: &str = "Send";
pub const STOP: &str = "Stop";
pub const RETRY: &str = "Retry";
pub const WITHDRAW: &str = "Withdraw";
pub const NEW_CHAT: &str = "New chat";
pub const CLOSE: &str = "Close";
pub const TO_LATEST: &str = "Go to the latest message";
pub const EARLIER: &str = "Show earlier messages";
pub const SENDING: &str = "Sending…";
pub const WORKING: &str = "Working…";
pub const CONNECTING: &str = "Connecting…";
pub const RECONNECTING: &str = "No connection. Reconnecting…";

pub const GUIDE_HEADING: &str = "No model is connected yet";
pub const GUIDE_TEXT: &str = "Until one is, a built-in guide answers by searching the Chat Bridge manual.";
pub const GUIDE_QUESTIONS: [&str; 3] =
    ["How do I connect a model?", "How do I embed the chat in my page?", "How do I allow a tool?"];

/// What a turn that has not ended is waiting for, where that needs saying.
pub fn waiting(state: TurnState) -> String {
    let words = match state {
        TurnState::InLine(place) => return limits::in_line(place),
        TurnState::Queued => "Waiting its turn",
        TurnState::Starting => "Getting ready…",
        TurnState::Quiet => "Still working. This is taking longer than usual.",
        TurnState::Working | TurnState::Ended(_) => "",
    };
    words.into()
}

pub fn outcome(outcome: Outcome) -> Option<&'static str> {
    Some(match outcome {
        Outcome::Finished => return None,
        Outcome::Empty => "The assistant finished without an answer. If this keeps happening, tell your administrator.",
        Outcome::Cut => "The answer reached its length limit. Ask the assistant to continue.",
        Outcome::Declined => "The assistant declined to answer this.",
        Outcome::Stopped => "Stopped",
        Outcome::TimedOut => "The assistant was silent for too long, so this answer was ended.",
        Outcome::Interrupted => "This answer was interrupted because the chat service restarted.",
        Outcome::OutOfTokens => "You have used up today's allowance. It is renewed at midnight UTC.",
        Outcome::Failed(code) => failure(code),
    })
}

fn failure(code: FailureCode) -> &'static str {
    match code {
        FailureCode::BinaryNotFound => "The assistant could not be started. Please tell your administrator.",
        FailureCode::AuthInvalid => {
            "The assistant could not sign in to its AI service. Please tell your administrator."
        }
        FailureCode::UpstreamUnavailable => "The AI service is not available right now. Try again in a moment.",
        FailureCode::ConnectionRefused => "The assistant could not reach its AI service. Try again in a moment.",
        FailureCode::StreamTerminated => "The assistant stopped unexpectedly before it finished.",
        FailureCode::ProtocolMismatch => "The chat could not understand the assistant. Please tell your administrator.",
        FailureCode::ModelNotSet => "No AI model is set up for the assistant. Please tell your administrator.",
        FailureCode::AgentBusy => "The assistant is busy with other people. Try again in a moment.",
        FailureCode::StorageFailed => "The chat could not save its work. Please tell your administrator.",
        FailureCode::Unknown => "Something went wrong, and the assistant could not answer.",
    }
}

pub fn refusal(refusal: Refusal) -> &'static str {
    match refusal {
        Refusal::MessageTooLong => "This message is too long to send. Shorten it, or send it in parts.",
        Refusal::QueueFull => "Too many messages are waiting. Send this one when some have been answered.",
        Refusal::NotOffered => choices::NOT_OFFERED,
        Refusal::AgentFixed => choices::AGENT_FIXED,
        Refusal::AgentGone => choices::NOT_SENT,
        Refusal::NotFound => "This conversation is no longer available.",
        Refusal::NoSuchFile => files::GONE,
        Refusal::StorageFailed => "The chat could not save or load your messages. Try again in a moment.",
        Refusal::TooManyMessages => "You have sent as many messages as are allowed in a minute.",
        Refusal::OutOfTokens => "You have used up today's allowance.",
        Refusal::TooManySockets => {
            "Too many chats are open. Close some of yours, or wait: this one connects by itself."
        }
        Refusal::NoRoom => "The chat has run out of room for visitors. Please tell your administrator.",
        Refusal::NoSuchApproval => "That request had been settled already.",
        Refusal::NotAllowed => "Only an administrator may do that.",
        Refusal::WrongOrigin => "The chat is not set up for this address. Please tell your administrator.",
        _ => "The chat did not accept that. Try again, or reload the page.",
    }
}

pub fn notice(notice: &Notice) -> String {
    match notice {
        Notice::ContextRebuilt => {
            "The assistant was restarted and has reread this conversation. It may have missed some details.".into()
        }
        Notice::FileLeftOut { name, cause } => files::left_out(name, *cause),
        Notice::Refused { kind, name } => {
            let wish = match (kind, name) {
                (ToolKind::Read, _) => "read a file".into(),
                (ToolKind::Edit, _) => "change a file".into(),
                (ToolKind::Delete, _) => "delete a file".into(),
                (ToolKind::Move, _) => "move a file".into(),
                (ToolKind::Search, _) => "run a search".into(),
                (ToolKind::Execute, _) => "run a command".into(),
                (ToolKind::Fetch, _) => "open a web page".into(),
                (_, Some(name)) => format!("use {}", humanise(name)),
                (_, None) => "use a tool".into(),
            };
            format!("The assistant asked to {wish}, which is not allowed here.")
        }
    }
}

/// What a call does, or did once it has succeeded.
pub fn tool_action(kind: ToolKind, name: Option<&str>, state: ToolState) -> String {
    let (doing, did) = match kind {
        ToolKind::Read => ("Reading a file", "Read a file"),
        ToolKind::Edit => ("Changing a file", "Changed a file"),
        ToolKind::Delete => ("Deleting a file", "Deleted a file"),
        ToolKind::Move => ("Moving a file", "Moved a file"),
        ToolKind::Search => ("Searching", "Searched"),
        ToolKind::Execute => ("Running a command", "Ran a command"),
        ToolKind::Think => ("Thinking", "Thought it over"),
        ToolKind::Fetch => ("Opening a web page", "Opened a web page"),
        ToolKind::Other => ("Using", "Used"),
    };
    let verb = if state == ToolState::Completed { did } else { doing };
    match kind {
        ToolKind::Other => format!("{verb} {}", name.map_or("a tool".into(), humanise)),
        _ => verb.into(),
    }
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
    format!("“{phrase}”")
}

pub fn tool_state(state: ToolState) -> &'static str {
    match state {
        ToolState::Pending => "Waiting",
        ToolState::Running => "Running",
        ToolState::Completed => "Done",
        ToolState::Failed => "Failed",
        ToolState::Refused => "Not allowed",
        ToolState::Stopped => "Stopped",
        ToolState::NoResult => "No result reported",
    }
}

pub fn duration(milliseconds: u64) -> String {
    let seconds = milliseconds / 1000;
    match milliseconds {
        ..100 => "<0.1 s".into(),
        100..10_000 if milliseconds % 1000 >= 100 => format!("{seconds}.{} s", milliseconds % 1000 / 100),
        100..60_000 => format!("{seconds} s"),
        _ => format!("{} min {} s", seconds / 60, seconds % 60),
    }
}

pub fn steps_finished(finished: usize, unsuccessful: usize) -> String {
    let steps = if finished == 1 { "1 step finished".into() } else { format!("{finished} steps finished") };
    if unsuccessful == 0 { steps } else { format!("{steps}, {unsuccessful} without success") }
}

pub fn finished_so_far(finished: usize) -> String {
    format!("{finished} finished")
}

pub fn trace_part(part: usize, parts: usize) -> String {
    format!("Part {part} of {parts}")
}
