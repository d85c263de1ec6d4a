//! The running processes of all agents: who uses which, and which gives way.

use super::{Fault, connection::Connection, opencode, sizes::Sizes};
use chat_bridge_protocol::FailureCode;
use futures_util::future::{BoxFuture, FutureExt, Shared, join_all};
use std::{
    collections::HashMap,
    ops::Deref,
    sync::{
        Arc, Mutex, Weak,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};
use tokio::{
    sync::{Notify, OwnedMutexGuard},
    time::Instant,
};
use tokio_util::task::AbortOnDropHandle;

pub const SWOLLEN: &str = "an agent's process has grown past limits.agentMegabytes, and is replaced";

pub struct Process {
    pub connection: Connection,
    pub api: Option<opencode::Api>,
}

type Starting = BoxFuture<'static, Result<Process, Fault>>;
pub type Launcher = Arc<dyn Fn() -> Starting + Send + Sync>;

/// A process that runs or is starting. It is stopped once neither the pool nor a lease holds it.
struct Slot {
    key: String,
    process: Shared<BoxFuture<'static, Result<Arc<Process>, Fault>>>,
    launcher: Launcher,
    last_used: Mutex<Instant>,
    /// It has had work since its memory was last measured.
    may_have_grown: AtomicBool,
    /// The start goes on even if the one who asked presses Stop.
    _starter: AbortOnDropHandle<()>,
}

impl Slot {
    fn start(key: &str, launcher: Launcher, start: Starting) -> Arc<Self> {
        let process = start.map(|started| started.map(Arc::new)).boxed().shared();
        Arc::new(Self {
            key: key.into(),
            _starter: AbortOnDropHandle::new(tokio::spawn(process.clone().map(drop))),
            process,
            launcher,
            last_used: Instant::now().into(),
            may_have_grown: false.into(),
        })
    }

    fn succeeded_by(&self, start: Starting) -> Arc<Self> {
        Self::start(&self.key, self.launcher.clone(), start)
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
    pub async fn lease(self: &Arc<Self>, key: &str, launcher: Launcher, patience: Duration) -> Result<Lease, Fault> {
        let deadline = Instant::now() + patience;
        let hold = loop {
            let changed = self.changed.notified();
            if let Some(slot) = self.slot(key, &launcher) {
                break Hold { pool: self.clone(), slot };
            }
            tokio::time::timeout_at(deadline, changed).await.map_err(|_| {
                Fault::new(FailureCode::AgentBusy, format_args!("all {} limits.agentProcesses are in use", self.limit))
            })?;
        };
        Ok(Lease { process: hold.slot.process.clone().await?, hold, _claim: None })
    }

    fn slot(&self, key: &str, launcher: &Launcher) -> Option<Arc<Slot>> {
        let mut slots = self.slots.lock().unwrap();
        slots.retain(|_, slot| !slot.is_dead());
        if !slots.contains_key(key) {
            if slots.len() >= self.limit {
                let (_, idlest) =
                    slots.values().filter_map(|slot| Some((slot.idle_since()?, slot.key.clone()))).min()?;
                slots.remove(&idlest);
            }
            slots.insert(key.into(), Slot::start(key, launcher.clone(), launcher()));
        }
        slots.get(key).cloned()
    }

    pub fn stop_idle(&self, longer_than: Duration) {
        let expired = |slot: &Arc<Slot>| slot.idle_since().is_some_and(|since| since.elapsed() > longer_than);
        self.slots.lock().unwrap().retain(|_, slot| !expired(slot) && !slot.is_dead());
    }

    /// Starts anew those that have no turn and hold more than `bytes`, if their sessions can be restored.
    pub async fn restart_swollen(&self, bytes: u64) {
        let is_due = |slot: &Arc<Slot>| slot.idle_since().is_some() && slot.may_have_grown.load(Relaxed);
        if !self.slots.lock().unwrap().values().any(is_due) {
            return;
        }
        let sizes = Sizes::measure().await;
        for slot in self.slots.lock().unwrap().values_mut().filter(|slot| is_due(slot)) {
            slot.may_have_grown.store(false, Relaxed);
            if let Some(Ok(process)) = slot.process.peek()
                && process.connection.is_swollen(&sizes, bytes)
            {
                tracing::info!("{SWOLLEN}");
                // One after the other, since both would use the same home.
                let (ended, launcher) = (process.connection.ended(), slot.launcher.clone());
                *slot = slot.succeeded_by(ended.then(move |_| launcher()).boxed());
            }
        }
    }

    /// Retires the running processes whose keys start with `person`, and waits until they have ended.
    pub async fn stop_all_of(&self, person: &str) {
        let mut ends = Vec::new();
        self.slots.lock().unwrap().retain(|key, slot| match slot.process.peek() {
            Some(Ok(process)) if key.starts_with(person) => {
                ends.push(process.connection.ended());
                false
            }
            // One that starts for no turn would make the person's home again.
            None => !key.starts_with(person) || slot.idle_since().is_none(),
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
        self.slot.may_have_grown.store(true, Relaxed);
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
        let (Hold { pool, slot }, successor) = (&self.hold, std::future::ready(Ok(successor)).boxed());
        pool.slots.lock().unwrap().insert(slot.key.clone(), slot.succeeded_by(successor));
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
