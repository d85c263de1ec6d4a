//! Tells a person's open tabs that their list of conversations has changed.

use crate::store::Owner;
use std::{collections::HashMap, sync::Mutex};
use tokio::sync::watch;

#[derive(Default)]
pub struct Lists(Mutex<HashMap<Owner, watch::Sender<()>>>);

impl Lists {
    /// Starts out as changed, since the watcher may have missed something.
    pub fn watch(&self, owner: &Owner) -> watch::Receiver<()> {
        let mut changes = self.0.lock().unwrap().entry(owner.clone()).or_default().subscribe();
        changes.mark_changed();
        changes
    }

    pub fn changed(&self, owner: &Owner) {
        if let Some(watchers) = self.0.lock().unwrap().get(owner) {
            watchers.send_replace(());
        }
    }

    pub fn forget_unwatched(&self) {
        self.0.lock().unwrap().retain(|_, watchers| !watchers.is_closed());
    }
}
