//! Spreads much drawing over several frames, so that keys and clicks get their turn in between.

use leptos::prelude::*;
use std::{cell::Cell, time::Duration};

/// Long enough for a frame to begin. Unlike a frame, a timer also comes while the chat is hidden.
pub const FRAME: Duration = Duration::from_millis(17);

thread_local! {
    static PENDING: Cell<u32> = const { Cell::new(0) };
}

/// Whether the page still lacks something that the transcript holds.
pub fn are_pending() -> bool {
    PENDING.get() > 0
}

#[derive(Clone, Copy)]
pub struct Slices {
    follows: RwSignal<bool>,
    next: Trigger,
    is_asked: StoredValue<bool>,
}

impl Slices {
    pub fn new() -> Self {
        let follows = expect_context::<super::scroll::Scroll>().follows;
        Self { follows, next: Trigger::new(), is_asked: StoredValue::new(false) }
    }

    /// How much of `all` to draw now. A reader who is not at the end gets all, or the text would move under them.
    pub fn size(self, slice: usize, all: usize) -> usize {
        if self.follows.get_untracked() { slice.min(all) } else { all }
    }

    /// Runs the calling effect again after `pause`.
    pub fn again(self, pause: Duration) {
        self.next.track();
        if !std::mem::replace(&mut self.is_asked.write_value(), true) {
            PENDING.set(PENDING.get() + 1);
            let go_on = move || {
                PENDING.set(PENDING.get() - 1);
                self.is_asked.try_set_value(false);
                self.next.notify();
            };
            set_timeout(go_on, pause);
        }
    }
}
