//! Deciding approvals, and the list that an admin decides from.

use super::{Chat, Link};
use chat_bridge_protocol::{ApprovalId, ClientFrame, Decision, WaitingApproval};
use leptos::prelude::*;
use std::time::Duration;

/// A click this soon after cards have moved was meant for whatever stood there before.
const SETTLING: Duration = Duration::from_millis(600);

#[derive(Clone, Copy, Default)]
pub struct Approvals {
    /// For an admin: all that wait, in anyone's conversation.
    pub desk: RwSignal<Vec<WaitingApproval>>,
    /// Fires when something new waits.
    pub arrived: Trigger,
    /// How often cards have moved within [`SETTLING`].
    moves: RwSignal<u32>,
}

impl Approvals {
    pub(super) fn note_card(self, waits: bool) {
        self.note_move();
        if waits {
            self.arrived.notify();
        }
    }

    pub(super) fn set_desk(self, waiting: Vec<WaitingApproval>) {
        let before = self.desk.get_untracked();
        // The list keeps its order and grows at the end, which moves nothing.
        if before.is_empty() != waiting.is_empty() || !waiting.starts_with(&before) {
            self.note_move();
        }
        if waiting.last().is_some_and(|newest| !before.contains(newest)) {
            self.arrived.notify();
        }
        self.desk.set(waiting);
    }

    fn note_move(self) {
        *self.moves.write() += 1;
        set_timeout(move || *self.moves.write() -= 1, SETTLING);
    }
}

impl Chat {
    pub fn can_decide(self) -> bool {
        self.link.get() == Link::Ready && self.approvals.moves.get() == 0
    }

    pub fn decide(self, approval: ApprovalId, decision: Decision) {
        self.refusal.set(None);
        self.approvals.note_move();
        self.send(&ClientFrame::Decide { approval, decision });
    }
}
