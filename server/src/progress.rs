//! How far a turn or a task's step is, in the few states that a program needs.

use crate::refused::Refused;
use chat_bridge_protocol::{FailureCode, Outcome, TurnState};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum State {
    #[default]
    Queued,
    Running,
    Done,
    Error,
    Cancelled,
}

impl State {
    pub fn is_ended(self) -> bool {
        !matches!(self, Self::Queued | Self::Running)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Progress {
    pub state: State,
    /// The stable name of the cause, when the state is `error` or `cancelled`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    /// The cause, in English.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

impl Progress {
    pub fn new(state: State, code: impl Into<String>, message: impl Into<String>) -> Self {
        Self { state, code: Some(code.into()), message: Some(message.into()) }
    }

    pub fn stopped() -> Self {
        Self::new(State::Cancelled, "STOPPED", "It was cancelled.")
    }
}

impl From<State> for Progress {
    fn from(state: State) -> Self {
        Self { state, ..Self::default() }
    }
}

impl From<Refused> for Progress {
    fn from(refused: Refused) -> Self {
        Self::new(State::Error, name_of(refused.code), refused.message)
    }
}

impl From<TurnState> for Progress {
    fn from(state: TurnState) -> Self {
        let outcome = match state {
            TurnState::Queued | TurnState::InLine(_) => return State::Queued.into(),
            TurnState::Starting | TurnState::Working | TurnState::Quiet => return State::Running.into(),
            TurnState::Ended(outcome) => outcome,
        };
        let (code, message) = match outcome {
            Outcome::Finished => return State::Done.into(),
            Outcome::Stopped => return Self::stopped(),
            Outcome::Failed(code) => return Self::new(State::Error, name_of(code), explain(code)),
            Outcome::Empty => ("EMPTY", "The agent finished without a word. The admin can check its login and log."),
            Outcome::Cut => ("CUT", "The answer reached a limit on its length."),
            Outcome::Declined => ("DECLINED", "The model declined to answer."),
            Outcome::TimedOut => ("TIMED_OUT", "The agent was silent for too long (timeouts.silenceSeconds)."),
            Outcome::Interrupted => ("INTERRUPTED", "The server stopped during the turn."),
            Outcome::OutOfTokens => ("OUT_OF_TOKENS", "Today's tokens are used up (limits.tokensPerDay)."),
        };
        Self::new(State::Error, code, message)
    }
}

fn explain(code: FailureCode) -> &'static str {
    match code {
        FailureCode::BinaryNotFound => "The agent's program was not found.",
        FailureCode::AuthInvalid => "The agent is not signed in to its model's provider.",
        FailureCode::UpstreamUnavailable => "The model's provider did not answer.",
        FailureCode::ConnectionRefused => "The agent could not be reached.",
        FailureCode::StreamTerminated => "The agent ended during the turn.",
        FailureCode::ProtocolMismatch => "The agent's reply could not be understood.",
        FailureCode::ModelNotSet => "The admin has not chosen a model that is on offer.",
        FailureCode::AgentBusy => "Every agent process is in use (limits.agentProcesses).",
        FailureCode::StorageFailed => "The server cannot use its storage right now.",
        FailureCode::Unknown => "The agent failed. The server's log has the cause.",
    }
}

/// What a variant without fields is called in JSON.
pub fn name_of(variant: impl Serialize) -> String {
    serde_json::to_value(variant).ok().and_then(|name| name.as_str().map(String::from)).unwrap_or_default()
}
