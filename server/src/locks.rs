//! A lock for each key, held only in memory while someone has or wants it.

use std::{
    collections::HashMap,
    hash::Hash,
    sync::{Arc, Mutex, Weak},
};
use tokio::sync::{Mutex as Turnstile, OwnedMutexGuard};

pub struct Locks<Key>(Mutex<HashMap<Key, Weak<Turnstile<()>>>>);

impl<Key> Default for Locks<Key> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<Key: Eq + Hash> Locks<Key> {
    pub fn lock(&self, key: Key) -> impl Future<Output = OwnedMutexGuard<()>> + use<Key> {
        let mut locks = self.0.lock().unwrap();
        locks.retain(|_, lock| lock.strong_count() > 0);
        let lock = locks.get(&key).and_then(Weak::upgrade).unwrap_or_default();
        locks.insert(key, Arc::downgrade(&lock));
        lock.lock_owned()
    }
}
