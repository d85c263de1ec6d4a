//! `limits.sockets`.

use crate::{refused::Refused, store::Owner};
use chat_bridge_protocol::Refusal;
use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

/// However low the limit, a person's share leaves room for a few tabs.
const FEWEST_TABS: u32 = 16;

#[derive(Default)]
struct Taken {
    total: u32,
    by_person: HashMap<Owner, u32>,
}

pub struct Seats {
    limit: u32,
    taken: Mutex<Taken>,
}

impl Seats {
    pub fn new(limit: u32) -> Arc<Self> {
        Arc::new(Self { limit, taken: Mutex::default() })
    }

    pub fn take(self: &Arc<Self>, owner: &Owner) -> Result<Seat, Refused> {
        let mut taken = self.taken.lock().unwrap();
        let share = super::share(self.limit).max(FEWEST_TABS.min(self.limit - 1)).max(1);
        let reason = if taken.total >= self.limit {
            format!("All {} connections are in use (limits.sockets).", self.limit)
        } else if taken.by_person.get(owner).is_some_and(|own| *own >= share) {
            format!("You have {share} chats open, which is one person's share of limits.sockets. Close one.")
        } else {
            taken.total += 1;
            *taken.by_person.entry(owner.clone()).or_default() += 1;
            return Ok(Seat { seats: self.clone(), owner: owner.clone() });
        };
        Err(Refused::until(Refusal::TooManySockets, reason, Duration::from_secs(9)))
    }

    pub fn count(&self) -> u32 {
        self.taken.lock().unwrap().total
    }
}

pub struct Seat {
    seats: Arc<Seats>,
    owner: Owner,
}

impl Drop for Seat {
    fn drop(&mut self) {
        let mut taken = self.seats.taken.lock().unwrap();
        taken.total -= 1;
        match taken.by_person.get_mut(&self.owner) {
            Some(own @ 2..) => *own -= 1,
            _ => drop(taken.by_person.remove(&self.owner)),
        }
    }
}
