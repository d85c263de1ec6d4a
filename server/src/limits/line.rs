//! `limits.turnsAtOnce`: the line in which turns wait. It goes in rounds, with one turn for each person in a round.

use crate::store::Owner;
use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex},
};
use tokio::sync::watch;

/// The round; then how many turns the person had already; then the order of arrival.
type Rank = (u64, u32, u64);

#[derive(Default)]
struct Tally {
    running: u32,
    /// Running and waiting.
    held: u32,
    last_round: u64,
}

#[derive(Default)]
struct State {
    /// The server is stopping.
    closed: bool,
    round: u64,
    arrivals: u64,
    running: u32,
    people: HashMap<Owner, Tally>,
    waiting: BTreeMap<Rank, (Owner, watch::Sender<u32>)>,
}

pub struct Line {
    limit: u32,
    state: Mutex<State>,
}

impl Line {
    pub fn new(limit: u32) -> Arc<Self> {
        Arc::new(Self { limit, state: Mutex::default() })
    }

    pub fn join(self: &Arc<Self>, owner: &Owner) -> Place {
        let state = &mut *self.state.lock().unwrap();
        let tally = state.people.entry(owner.clone()).or_default();
        tally.last_round = tally.last_round.max(state.round) + 1;
        let rank = (tally.last_round, tally.held, state.arrivals);
        tally.held += 1;
        state.arrivals += 1;
        let (tell, number) = watch::channel(u32::MAX);
        state.waiting.insert(rank, (owner.clone(), tell));
        self.advance(state);
        Place { line: self.clone(), owner: owner.clone(), rank, number }
    }

    /// From now on, every turn that has not begun waits.
    pub fn close(&self) {
        self.state.lock().unwrap().closed = true;
    }

    pub fn is_closed(&self) -> bool {
        self.state.lock().unwrap().closed
    }

    /// Lets in whoever fits, and tells the others where they stand.
    fn advance(&self, state: &mut State) {
        let mut place = 0;
        state.waiting.retain(|rank, (owner, tell)| {
            let tally = state.people.get_mut(owner).expect("everyone in the line has a tally");
            let waits = state.closed || state.running >= self.limit || tally.running >= super::share(self.limit);
            if waits {
                place += 1;
            } else {
                (tally.running, state.running) = (tally.running + 1, state.running + 1);
                state.round = state.round.max(rank.0);
            }
            let number = if waits { place } else { 0 };
            tell.send_if_modified(|told| std::mem::replace(told, number) != number);
            waits
        });
    }
}

/// A place in the line, and then among the running turns, until it is dropped.
pub struct Place {
    line: Arc<Line>,
    owner: Owner,
    rank: Rank,
    number: watch::Receiver<u32>,
}

impl Place {
    /// Waits for news: the place, counted from 1, or `None` once the turn may run.
    pub async fn moved(&mut self) -> Option<u32> {
        let _ = self.number.changed().await;
        Some(*self.number.borrow_and_update()).filter(|number| *number > 0)
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let state = &mut *self.line.state.lock().unwrap();
        let ran = u32::from(state.waiting.remove(&self.rank).is_none());
        state.running -= ran;
        if let Some(tally) = state.people.get_mut(&self.owner) {
            (tally.running, tally.held) = (tally.running - ran, tally.held - 1);
            if tally.held == 0 {
                state.people.remove(&self.owner);
            }
        }
        self.line.advance(state);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbers(places: &[Place]) -> Vec<u32> {
        places.iter().map(|place| *place.number.borrow()).collect()
    }

    #[test]
    fn someone_with_many_turns_lets_others_go_first() {
        let line = Line::new(1);
        let mut places = Vec::from(["a", "a", "a", "b", "c"].map(|name| line.join(&Owner(name.into()))));
        assert_eq!(numbers(&places), [0, 3, 4, 1, 2]);
        places.remove(0);
        // Newcomers join the next round, so they cannot keep anyone waiting for ever.
        places.push(line.join(&Owner("d".into())));
        assert_eq!(numbers(&places), [2, 4, 0, 1, 3]);
    }

    #[test]
    fn in_any_order_of_events_the_limits_hold_and_no_room_is_wasted() {
        let mut rng = fastrand::Rng::with_seed(11);
        let (line, mut places) = (Line::new(6), Vec::new());
        for _ in 0..3000 {
            if rng.usize(..30) < places.len() {
                places.swap_remove(rng.usize(..places.len()));
            } else {
                places.push(line.join(&Owner(rng.u8(..5).to_string())));
            }
            let of = |name: u8| places.iter().filter(move |place: &&Place| place.owner.0 == name.to_string());
            let running = (0..5).map(|name| of(name).filter(|place| *place.number.borrow() == 0).count());
            let could_run: usize = (0..5).map(|name| of(name).count().min(2)).sum();
            assert!(running.clone().all(|count| count <= 2));
            assert_eq!(running.sum::<usize>(), could_run.min(6));
        }
    }
}
