//! Keeps the agent ready, and knows whether it is.

use super::{Agent, Fault, Home, placement::Sharing, pool::Lease, session};
use chat_bridge_protocol::FailureCode;
use std::{future::pending, pin::pin, sync::Arc, time::Duration};
use tokio::time::{interval, sleep, timeout};

/// A process of one person's stops after this long without a turn.
const IDLE_PROCESS: Duration = Duration::from_secs(10 * 60);
const SWEEP: Duration = Duration::from_secs(5);
const FIRST_RETRY: Duration = Duration::from_millis(250);
const LAST_RETRY: Duration = Duration::from_secs(60);

#[derive(Clone, Debug)]
pub enum Health {
    Starting,
    Ready,
    /// The agent runs, but the last turn failed.
    Degraded(FailureCode),
    /// The agent does not start, or opens no session.
    Down(Fault),
}

impl Health {
    /// Its public name, and the code of the failure.
    pub fn status(&self) -> (&'static str, Option<FailureCode>) {
        match self {
            Self::Ready => ("ok", None),
            Self::Degraded(code) => ("degraded", Some(*code)),
            Self::Starting => ("starting", None),
            Self::Down(fault) => ("down", Some(fault.code)),
        }
    }
}

impl Agent {
    pub fn health(&self) -> Health {
        self.health.borrow().clone()
    }

    /// Records how a turn went.
    pub fn report(&self, failure: Option<FailureCode>) {
        self.health.send_modify(|health| match (&*health, failure) {
            (_, None) => *health = Health::Ready,
            (Health::Ready | Health::Degraded(_), Some(code)) => *health = Health::Degraded(code),
            _ => {}
        });
    }

    /// Records whether a session could be opened.
    pub(super) fn opened<T>(&self, result: &Result<T, Fault>) {
        match result {
            Err(fault) if matches!(fault.code, FailureCode::AgentBusy | FailureCode::StorageFailed) => {}
            Err(fault) => drop(self.health.send_replace(Health::Down(fault.clone()))),
            Ok(_) if matches!(self.health(), Health::Degraded(_)) => {}
            Ok(_) => drop(self.health.send_replace(Health::Ready)),
        }
    }

    /// Waits for the first sign of whether the agent works. No sign within `patience` is no error.
    pub(super) async fn first_check(&self, patience: Duration) -> Result<(), Fault> {
        let mut health = self.health.subscribe();
        let _ = timeout(patience, health.wait_for(|health| !matches!(health, Health::Starting))).await;
        match self.health() {
            Health::Down(fault) => Err(fault),
            _ => Ok(()),
        }
    }

    /// Checks the agent at the start and whenever it is down, with growing pauses. A shared process stays warm.
    pub(super) async fn keep(self: Arc<Self>) {
        self.install_packages().await;
        let mut pause = FIRST_RETRY;
        loop {
            let began = tokio::time::Instant::now();
            let probed = self.probe().await.map_err(|fault| self.with_hint(fault));
            self.opened(&probed);
            let fault = match probed {
                Ok(process) => self.watch(process).await,
                Err(fault) => Some(fault),
            };
            if began.elapsed() > LAST_RETRY * 2 {
                pause = FIRST_RETRY;
            }
            if let Some(fault) = fault {
                sleep(pause).await;
                tracing::error!("trying the agent again after {fault}");
                pause = LAST_RETRY.min(pause * 2);
            }
        }
    }

    /// Returns when the agent needs another check, with the reason if that is a failure.
    async fn watch(self: &Arc<Self>, process: Lease) -> Option<Fault> {
        let warm = if self.placement.sharing == Sharing::Everyone {
            Some(process)
        } else {
            process.retire();
            drop(process);
            None
        };
        let mut health = self.health.subscribe();
        let mut replaced = pin!(async {
            match &warm {
                Some(process) => self.look_after(process).await,
                None => pending().await,
            }
        });
        let mut sweep = interval(SWEEP);
        loop {
            let changed = self.pool.changed.notified();
            match (&*health.borrow_and_update(), &warm) {
                (Health::Down(fault), _) => return Some(fault.clone()),
                (_, Some(process)) if process.is_retired() && process.connection.is_alive() => return None,
                _ => {}
            }
            tokio::select! {
                Some(fault) = async { Some(warm.as_ref()?.connection.ended().await) } => self.opened::<()>(&Err(fault)),
                _ = health.changed() => {}
                () = changed, if warm.is_some() => {}
                () = &mut replaced => return None,
                _ = sweep.tick() => {
                    self.pool.stop_idle(IDLE_PROCESS);
                    self.pool.restart_swollen(self.most_bytes()).await;
                }
            }
        }
    }

    /// Opens a session and drops it: many agents show a missing login only then, and the first one is slow.
    async fn probe(self: &Arc<Self>) -> Result<Lease, Fault> {
        let process = self.lease(&Home::probe()).await?;
        let folder = self.workspaces.empty();
        self.check_transports(&process.connection);
        self.within_start_time(&process, async {
            let (id, mut offer) = session::create(&process.connection, &folder, Vec::new()).await?;
            let configured = self.configure(&process, &id, &mut offer, &Default::default()).await;
            let _ = session::delete(&process, &id).await;
            configured.map(|()| self.learn_menu(&offer))
        })
        .await?;
        Ok(process)
    }
}
