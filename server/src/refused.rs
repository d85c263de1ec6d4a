//! Why something that a person asked for was not done.

use chat_bridge_protocol::Refusal;
use std::time::Duration;

#[derive(Debug)]
pub struct Refused {
    pub code: Refusal,
    /// Safe to show to the person.
    pub message: String,
    /// Seconds until a limit has room again.
    pub retry_after: Option<u32>,
}

impl Refused {
    pub fn new(code: Refusal, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), retry_after: None }
    }

    /// `reason` names the limit, and `wait` is how long until it has room.
    pub fn until(code: Refusal, reason: String, wait: Duration) -> Self {
        crate::metrics::limit_hit(code);
        let seconds = wait.as_secs() as u32 + 1;
        let wait = match seconds {
            ..120 => format!("{seconds} s"),
            120..7200 => format!("{} min", seconds.div_ceil(60)),
            _ => format!("{} h", seconds.div_ceil(3600)),
        };
        Self { code, message: format!("{reason} Try again in {wait}."), retry_after: Some(seconds) }
    }

    pub fn bad(message: impl Into<String>) -> Self {
        Self::new(Refusal::BadFrame, message)
    }

    pub fn no_key() -> Self {
        Self::new(Refusal::SignedOut, "Send one of apiKeys as `Authorization: Bearer KEY`.")
    }

    pub fn storage() -> Self {
        Self::new(Refusal::StorageFailed, "The server cannot use its storage right now. Try again in a moment.")
    }

    /// The same whether it does not exist or is someone else's.
    pub fn no_conversation() -> Self {
        Self::new(Refusal::NotFound, "You have no such conversation.")
    }

    pub fn too_long(limit: u32) -> Self {
        Self::new(Refusal::MessageTooLong, format!("The message is longer than {limit} bytes (limits.messageBytes)."))
    }
}

impl From<anyhow::Error> for Refused {
    fn from(error: anyhow::Error) -> Self {
        tracing::error!("STORAGE_FAILED: {error:#}");
        Self::storage()
    }
}
