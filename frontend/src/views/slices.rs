//! Spreads much drawing over several frames, so that keys and clicks get their turn in between.

use leptos::prelude::*;
use std::time::Duration;

#[derive(Clone, Copy)]
pub struct Slices {
    next: Trigger,
    is_asked: StoredValue<bool>,
}

impl Slices {
    pub fn new() -> Self {
        Self { next: Trigger::new(), is_asked: StoredValue::new(false) }
    }

    /// Runs the calling effect again, `pause` after the browser has drawn this slice.
    pub fn again(self, pause: Duration) {
        self.next.track();
        if !std::mem::replace(&mut self.is_asked.write_value(), true) {
            let go_on = move || {
                self.is_asked.try_set_value(false);
                self.next.notify();
            };
            request_animation_frame(move || set_timeout(go_on, pause));
        }
    }
}
