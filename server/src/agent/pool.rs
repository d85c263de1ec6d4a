//! The running processes of all agents: who uses which, and which gives way.

use super::{Fault, connection::Connection, opencode};
use chat_bridge_protocol::FailureCode;
use futures_util::future::{BoxFuture, FutureExt, Shared, join_all};
use std::{
    collections::HashMap,
    ops::Deref,
    sync::{Arc, Mutex, Weak},
    time::Duration,
};
use tokio::{
    sync::{Notify, OwnedMutexGuard},
    time::Instant,
};

pub struct Process {
    pub connection: Connection,
    pub api: Option<opencode::Api>,
}

/// A process that runs or is starting. It is stopped once neither the pool nor a lease holds it.
struct Slot {
    key: String,
    process: Shared<BoxFuture<'static, Result<Arc<Process>, Fault>>>,
    last_used: Mutex<Instant>,
}

impl Slot {
    fn start(key: &str, start: impl Future<Output = Result<Process, Fault>> + Send + 'static) -> Arc<Self> {
        let process = start.map(|started| started.map(Arc::new)).boxed().shared();
        // The start goes on even if the one who asked presses Stop.
        tokio::spawn(process.clone());
        Arc::new(Self { key: key.into(), process, last_used: Instant::now().into() })
    }

    fn is_dead(&self) -> bool {
        self.process.peek().is_some_and(|started| !started.as_ref().is_ok_and(|process| process.connection.is_alive()))
    }

    fn idle_since(self: &Arc<Self>) -> Option<Instant> {
        (Arc::strong_count(self) == 1).then(|| *self.last_used.lock().unwrap())
    }
}

pub struct Pool {
    slots: Mutex<HashMap<String, Arc<Slot>>>,
    limit: usize,
    /// A lease was given back, or a process retired.
    pub changed: Notify,
}

impl Pool {
    pub fn new(limit: u32) -> Arc<Self> {
        Arc::new(Self { slots: Mutex::default(), limit: limit as usize, changed: Notify::new() })
    }

    /// The process for `key`, started if need be. At the limit the longest idle gives way, or this waits for one.
    pub async fn lease<F>(
        self: &Arc<Self>,
        key: &str,
        start: impl Fn() -> F,
        patience: Duration,
    ) -> Result<Lease, Fault>
    where
        F: Future<Output = Result<Process, Fault>> + Send + 'static,
    {
        let deadline = Instant::now() + patience;
        let hold = loop {
            let changed = self.changed.notified();
            if let Some(slot) = self.slot(key, &start) {
                break Hold { pool: self.clone(), slot };
            }
            tokio::time::timeout_at(deadline, changed).await.map_err(|_| {
                Fault::new(FailureCode::AgentBusy, format_args!("all {} limits.agentProcesses are in use", self.limit))
            })?;
        };
        Ok(Lease { process: hold.slot.process.clone().await?, hold, _claim: None })
    }

    fn slot<F>(&self, key: &str, start: impl Fn() -> F) -> Option<Arc<Slot>>
    where
        F: Future<Output = Result<Process, Fault>> + Send + 'static,
    {
        let mut slots = self.slots.lock().unwrap();
        slots.retain(|_, slot| !slot.is_dead());
        if !slots.contains_key(key) {
            if slots.len() >= self.limit {
                let (_, idlest) =
                    slots.values().filter_map(|slot| Some((slot.idle_since()?, slot.key.clone()))).min()?;
                slots.remove(&idlest);
            }
            slots.insert(key.into(), Slot::start(key, start()));
        }
        slots.get(key).cloned()
    }

    /// Also stops those that have no turn and hold more than `bytes`, if their sessions can be restored.
    pub fn stop_idle(&self, longer_than: Duration, bytes: u64) {
        let is_swollen = |slot: &Slot| matches!(slot.process.peek(), Some(Ok(it)) if it.connection.is_swollen(bytes));
        let expired =
            |slot: &Arc<Slot>| slot.idle_since().is_some_and(|since| since.elapsed() > longer_than || is_swollen(slot));
        self.slots.lock().unwrap().retain(|_, slot| !expired(slot) && !slot.is_dead());
    }

    /// Retires the running processes whose keys start with `person`, and waits until they have ended.
    pub async fn stop_all_of(&self, person: &str) {
        let mut ends = Vec::new();
        self.slots.lock().unwrap().retain(|key, slot| match slot.process.peek() {
            Some(Ok(process)) if key.starts_with(person) => {
                ends.push(process.connection.ended());
                false
            }
            _ => true,
        });
        self.changed.notify_waiters();
        join_all(ends).await;
    }

    fn holds(&self, slot: &Arc<Slot>) -> bool {
        self.slots.lock().unwrap().get(&slot.key).is_some_and(|held| Arc::ptr_eq(held, slot))
    }
}

#[derive(Clone)]
struct Hold {
    pool: Arc<Pool>,
    slot: Arc<Slot>,
}

impl Drop for Hold {
    fn drop(&mut self) {
        *self.slot.last_used.lock().unwrap() = Instant::now();
        self.pool.changed.notify_waiters();
    }
}

/// Keeps a process running.
#[derive(Clone)]
pub struct Lease {
    process: Arc<Process>,
    hold: Hold,
    _claim: Option<Arc<OwnedMutexGuard<()>>>,
}

impl Lease {
    /// Gives the process no new work. It stops when the work in hand is done.
    pub fn retire(&self) {
        if !self.is_retired() {
            self.hold.pool.slots.lock().unwrap().remove(&self.hold.slot.key);
            self.hold.pool.changed.notify_waiters();
        }
    }

    /// Retires it, and has `successor` take its place.
    pub fn succeed_with(&self, successor: Process) {
        let (Hold { pool, slot }, successor) = (&self.hold, std::future::ready(Ok(successor)));
        pool.slots.lock().unwrap().insert(slot.key.clone(), Slot::start(&slot.key, successor));
        pool.changed.notify_waiters();
    }

    /// Waits until this is the process's only lease.
    pub async fn alone(&self) {
        loop {
            let changed = self.hold.pool.changed.notified();
            // The pool holds the slot too.
            if Arc::strong_count(&self.hold.slot) <= 2 {
                return;
            }
            changed.await;
        }
    }

    /// Waits until no other lease has the session, which the picker can attach to several conversations.
    pub async fn claim(self, session: &str) -> Self {
        let claim = self.connection.shared.claims.lock(session.into()).await;
        Self { _claim: Some(Arc::new(claim)), ..self }
    }

    pub fn is_retired(&self) -> bool {
        !self.hold.pool.holds(&self.hold.slot)
    }

    pub fn release(&self) -> Ticket {
        Ticket { pool: self.hold.pool.clone(), slot: Arc::downgrade(&self.hold.slot) }
    }
}

impl Deref for Lease {
    type Target = Process;

    fn deref(&self) -> &Process {
        &self.process
    }
}

/// Remembers a process without keeping it running.
pub struct Ticket {
    pool: Arc<Pool>,
    slot: Weak<Slot>,
}

impl Ticket {
    /// `None` if the process has ended or was retired.
    pub fn renew(&self) -> Option<Lease> {
        let slot = self.slot.upgrade().filter(|slot| !slot.is_dead() && self.pool.holds(slot))?;
        let process = slot.process.peek()?.clone().ok()?;
        Some(Lease { process, hold: Hold { pool: self.pool.clone(), slot }, _claim: None })
    }
}
