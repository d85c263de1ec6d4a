//! Lets the server's thread work in rounds while agents write thousands of lines a second.
//!
//! Waking up for a line costs several times more than passing it on, since other processes have had the CPU's caches
//! in between. Below that rate nothing waits.

use crate::store::Store;
use std::{
    cell::RefCell,
    time::{Duration, Instant},
};

/// The most that a round adds to the delay of a line.
const REST: Duration = Duration::from_millis(1);
/// This many lines within [`WINDOW`] are a crowd or a flood. One model writes far fewer.
const MANY_LINES: u32 = 40;
const WINDOW: Duration = Duration::from_millis(20);
/// A rest that ends this late shows that the machine is overloaded. Lines then wait long enough as it is.
const LATE: Duration = Duration::from_micros(300);
const OVERLOAD: Duration = Duration::from_millis(100);

struct Pace {
    new_lines: u32,
    window_start: Instant,
    window_lines: u32,
    was_thick: bool,
    overloaded_until: Instant,
}

impl Pace {
    fn new(now: Instant) -> Self {
        Self { new_lines: 0, window_start: now, window_lines: 0, was_thick: false, overloaded_until: now }
    }

    /// Ends a round, and tells whether to rest before the next.
    fn wants_rest(&mut self, now: Instant) -> bool {
        let (lines, age) = (std::mem::take(&mut self.new_lines), now - self.window_start);
        if age >= WINDOW {
            self.was_thick = self.window_lines >= MANY_LINES && age < 2 * WINDOW;
            (self.window_start, self.window_lines) = (now, 0);
        }
        self.window_lines += lines;
        lines > 0 && (self.was_thick || self.window_lines >= MANY_LINES) && now >= self.overloaded_until
    }

    fn rested(&mut self, from: Instant, until: Instant) {
        if until - from > REST + LATE {
            self.overloaded_until = until + OVERLOAD;
        }
    }
}

thread_local! {
    static PACE: RefCell<Option<(Pace, Store)>> = const { RefCell::new(None) };
}

/// There is no rest while `store` is at work, since each of its statements would wait for one.
pub fn start(store: Store) {
    PACE.set(Some((Pace::new(Instant::now()), store)));
}

pub fn count_line() {
    PACE.with_borrow_mut(|pace| pace.iter_mut().for_each(|(pace, _)| pace.new_lines += 1));
}

/// For the runtime to call when it has run out of work.
pub fn rest() {
    PACE.with_borrow_mut(|pace| {
        let now = Instant::now();
        if let Some((pace, store)) = pace
            && pace.wants_rest(now)
            && store.is_idle()
        {
            std::thread::sleep(REST);
            pace.rested(now, Instant::now());
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether each round of 100 ms wants a rest, if each has `lines` and they are `gap_ms` apart.
    fn rounds(pace: &mut Pace, from: Instant, lines: u32, gap_ms: usize) -> Vec<bool> {
        let round = |ms| {
            pace.new_lines = lines;
            pace.wants_rest(from + Duration::from_millis(ms))
        };
        (0..100).step_by(gap_ms).map(round).collect()
    }

    #[test]
    fn only_thousands_of_lines_a_second_wait_and_only_while_the_machine_keeps_up() {
        let start = Instant::now();
        let (mut pace, second) = (Pace::new(start), |number| start + Duration::from_secs(number));
        assert!(!rounds(&mut pace, second(0), 1, 1).contains(&true));
        assert!(!rounds(&mut pace, second(1), 5, 1)[10..].contains(&false));
        assert!(!rounds(&mut pace, second(2), 1, 20).contains(&true));

        pace.rested(second(3) - 2 * REST, second(3));
        assert!(!rounds(&mut pace, second(3), 5, 1).contains(&true));
        pace.rested(second(4) - REST, second(4));
        assert!(rounds(&mut pace, second(4), 5, 1).contains(&true));
    }
}
