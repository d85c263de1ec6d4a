//! A refusal as an HTTP reply.

use crate::refused::Refused;
use axum::{
    Json,
    http::{StatusCode, header},
    response::{AppendHeaders, IntoResponse, Response},
};
use chat_bridge_protocol::{Denial, Refusal};

pub struct Denied(pub Denial);

impl From<Refused> for Denied {
    fn from(Refused { code, message, retry_after }: Refused) -> Self {
        Self(Denial { code, message, contact: None, retry_after })
    }
}

impl From<anyhow::Error> for Denied {
    fn from(error: anyhow::Error) -> Self {
        Refused::from(error).into()
    }
}

impl IntoResponse for Denied {
    fn into_response(self) -> Response {
        let status = match self.0.code {
            Refusal::SignedOut => StatusCode::UNAUTHORIZED,
            Refusal::NotAllowed | Refusal::WrongOrigin => StatusCode::FORBIDDEN,
            Refusal::NotFound | Refusal::NoSuchApproval | Refusal::NoSuchFile => StatusCode::NOT_FOUND,
            Refusal::StorageFailed | Refusal::TooManySockets | Refusal::NoRoom => StatusCode::SERVICE_UNAVAILABLE,
            Refusal::MessageTooLong | Refusal::FileTooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Refusal::BadFrame | Refusal::NotOffered | Refusal::Unknown => StatusCode::BAD_REQUEST,
            Refusal::AgentFixed | Refusal::AgentGone => StatusCode::CONFLICT,
            Refusal::QueueFull | Refusal::TooManyMessages | Refusal::OutOfTokens => StatusCode::TOO_MANY_REQUESTS,
        };
        let retry_after = AppendHeaders(self.0.retry_after.map(|seconds| (header::RETRY_AFTER, seconds)));
        (status, [(header::CACHE_CONTROL, "no-store")], retry_after, Json(self.0)).into_response()
    }
}
