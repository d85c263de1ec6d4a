//! Failures of the agent: a stable code for the colleague, and the cause for the log.

use agent_client_protocol::{Error, ErrorCode};
use chat_bridge_protocol::FailureCode;
use std::fmt;

#[derive(Clone, Debug)]
pub struct Fault {
    pub code: FailureCode,
    /// May hold paths and the agent's own words, so it stays on the server.
    pub cause: String,
}

impl Fault {
    pub fn new(code: FailureCode, cause: impl fmt::Display) -> Self {
        Self { code, cause: format!("{cause:#}") }
    }

    /// Such as `AUTH_INVALID`.
    pub fn code_name(&self) -> String {
        serde_json::to_value(self.code).unwrap_or_default().as_str().unwrap_or_default().into()
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A line break in the agent's words must not start a log line of its own.
        write!(f, "{}: {}", self.code_name(), self.cause.replace(char::is_control, " "))
    }
}

impl std::error::Error for Fault {}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        let data = error.data.as_ref().map(|data| format!(" {data}")).unwrap_or_default();
        let mut cause = format!("{}{data}", error.message);
        cause.truncate(cause.floor_char_boundary(2000));
        let code = match error.code {
            ErrorCode::AUTH_REQUIRED => FailureCode::AuthInvalid,
            ErrorCode::PARSE_ERROR | ErrorCode::INVALID_REQUEST | ErrorCode::METHOD_NOT_FOUND => {
                FailureCode::ProtocolMismatch
            }
            ErrorCode::INVALID_PARAMS => FailureCode::ProtocolMismatch,
            _ => classify(&cause),
        };
        Self { code, cause: crate::logging::unquoted(&cause).into() }
    }
}

/// Agents report every failure of their model as an internal error, so only the provider's words tell them apart.
fn classify(message: &str) -> FailureCode {
    let words = message.to_lowercase().replace(|c: char| !c.is_alphanumeric(), " ");
    let words = format!(" {words} ");
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
    if says(&[" 401 ", " 403 ", "unauthori", "unauthentic", "authentication", "api key", "apikey", "autherror"]) {
        FailureCode::AuthInvalid
    } else if says(&["cannot connect", "unable to connect", "connection refused", "connectionrefused", "econnrefused"])
    {
        FailureCode::ConnectionRefused
    } else {
        FailureCode::UpstreamUnavailable
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn providers_words_pick_the_code() {
        assert_eq!(classify("invalid x-api-key"), FailureCode::AuthInvalid);
        assert_eq!(classify("status=401"), FailureCode::AuthInvalid);
        assert_eq!(classify("Cannot connect to API"), FailureCode::ConnectionRefused);
        assert_eq!(classify("overloaded, request 74013"), FailureCode::UpstreamUnavailable);
    }
}
