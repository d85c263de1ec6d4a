//! Waiting for conditions, so that no test depends on how fast the machine is.

use std::{collections::HashSet, time::Duration};
use tokio::sync::watch;

/// Only a failing test waits this long.
pub const DEADLINE: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(15);

/// Awaits `future`, and fails the test at the deadline.
pub async fn within<T>(what: &str, future: impl Future<Output = T>) -> T {
    tokio::time::timeout(DEADLINE, future).await.unwrap_or_else(|_| panic!("gave up waiting for {what}"))
}

/// Polls until `probe` finds something.
pub async fn found<T>(what: &str, mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    within(what, async {
        loop {
            match probe().await {
                Some(value) => return value,
                None => tokio::time::sleep(POLL).await,
            }
        }
    })
    .await
}

/// Polls until `condition` holds.
pub async fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    found(what, async || condition().then_some(())).await;
}

/// Named points at which a script waits for the test. A gate stays open once released.
#[derive(Clone, Default)]
pub(crate) struct Gates(watch::Sender<HashSet<String>>);

impl Gates {
    pub fn release(&self, gate: &str) {
        self.0.send_modify(|open| _ = open.insert(gate.into()));
    }

    pub async fn pass(&self, gate: &str) {
        self.0.subscribe().wait_for(|open| open.contains(gate)).await.expect("the sender is held right here");
    }
}
