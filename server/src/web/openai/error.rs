//! A refusal or a failure in OpenAI's shape, with our stable code.

use crate::{progress::Progress, refused::Refused, web::denial::Denied};
use axum::{
    Json,
    http::{HeaderMap, HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use chat_bridge_protocol::{Outcome, TurnState};
use serde_json::{Value, json};
use tokio::task::JoinError;

pub struct Error {
    status: StatusCode,
    headers: Box<HeaderMap>,
    cause: Progress,
    param: Option<&'static str>,
}

impl Error {
    pub fn bad(param: &'static str, message: impl Into<String>) -> Self {
        Self::from(Refused::bad(message)).about(param)
    }

    /// The agent never got the message, so the client may send it again.
    pub fn stopping() -> Self {
        let mut cause = Progress::from(TurnState::Ended(Outcome::Interrupted));
        cause.message = Some("The server is stopping, and the agent did not get the message. Send it again.".into());
        Self { status: StatusCode::SERVICE_UNAVAILABLE, headers: Box::default(), cause, param: None }
    }

    pub fn about(self, param: &'static str) -> Self {
        Self { param: Some(param), ..self }
    }

    pub fn with_status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }

    /// The `finish_reason` of a turn that ended with an answer.
    pub fn unless_answered(outcome: Outcome) -> Result<&'static str, Self> {
        let status = match outcome {
            Outcome::Finished => return Ok("stop"),
            Outcome::Cut => return Ok("length"),
            Outcome::Declined => return Ok("content_filter"),
            Outcome::Empty | Outcome::Failed(_) => StatusCode::BAD_GATEWAY,
            Outcome::Stopped => StatusCode::CONFLICT,
            Outcome::TimedOut => StatusCode::GATEWAY_TIMEOUT,
            Outcome::Interrupted => StatusCode::SERVICE_UNAVAILABLE,
            Outcome::OutOfTokens => StatusCode::TOO_MANY_REQUESTS,
        };
        // The official clients would ask again by themselves, and the agent may have run tools already.
        let mut headers = Box::<HeaderMap>::default();
        headers.insert("x-should-retry", HeaderValue::from_static("false"));
        Err(Self { status, headers, cause: TurnState::Ended(outcome).into(), param: None })
    }

    pub fn body(&self) -> Value {
        let kind = match self.status {
            StatusCode::UNAUTHORIZED => "authentication_error",
            StatusCode::TOO_MANY_REQUESTS => "rate_limit_error",
            status if status.is_client_error() => "invalid_request_error",
            _ => "server_error",
        };
        json!({"error": {"message": self.cause.message, "type": kind, "param": self.param, "code": self.cause.code}})
    }
}

impl From<Refused> for Error {
    fn from(refused: Refused) -> Self {
        let cause = Refused::new(refused.code, &refused.message).into();
        let (mut reply, _) = Denied::from(refused).into_response().into_parts();
        reply.headers.remove(header::CONTENT_LENGTH);
        Self { status: reply.status, headers: Box::new(reply.headers), cause, param: None }
    }
}

impl From<JoinError> for Error {
    fn from(error: JoinError) -> Self {
        Refused::from(anyhow::Error::from(error)).into()
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let body = Json(self.body());
        (self.status, *self.headers, body).into_response()
    }
}
