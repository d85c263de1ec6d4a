//! When a limit has room again, and when the words about it go away.

use super::Chat;
use chat_bridge_protocol::Refusal;
use leptos::prelude::*;
use std::time::Duration;

#[derive(Clone, Copy, PartialEq)]
pub struct Wait {
    pub seconds: u32,
    /// When it is over, in Unix milliseconds.
    pub until: u64,
}

impl Chat {
    /// Goes with the refusal that is about to be shown, and takes that away once the limit has room.
    pub(super) fn note_wait(self, code: Refusal, seconds: Option<u32>) {
        let wait = seconds.map(|seconds| Wait { seconds, until: self.now() + u64::from(seconds) * 1000 });
        self.wait.set(wait);
        let Some(seconds) = seconds else { return };
        let clear = move || {
            if self.wait.get_untracked() == wait && self.refusal.get_untracked() == Some(code) {
                self.refusal.set(None);
            }
        };
        set_timeout(clear, Duration::from_secs(seconds.into()));
    }

    /// Each attempt to connect is denied anew, and a screen reader should hear of it once.
    pub(super) fn show_denial(self, code: Refusal) {
        self.denial.set_value(Some(code));
        if self.refusal.get_untracked() != Some(code) {
            self.refusal.set(Some(code));
        }
    }

    pub(super) fn clear_denial(self) {
        if self.denial.write_value().take().is_some() {
            self.refusal.set(None);
        }
    }
}
