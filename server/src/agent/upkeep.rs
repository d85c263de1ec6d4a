//! Keeps a shared process quick and small: folders are loaded ahead and released when idle, and a swollen process
//! is replaced.
//!
//! OpenCode takes most of a second to load a folder, and then holds about 37 MB for it.

use super::{Agent, Fault, Home, Lease, choice::Kind, placement::Sharing, pool::SWOLLEN, sizes::Sizes};
use crate::workspace::Folder;
use futures_util::future::BoxFuture;
use std::{
    collections::VecDeque,
    future::pending,
    sync::{Arc, Mutex},
    time::Duration,
};
use tokio::{
    sync::{Notify, oneshot},
    time::{sleep, timeout},
};

const SPARES: usize = 2;
/// Idle sessions that keep their folder loaded in a shared process. Past it, the longest idle lets go.
const RESTING: usize = 8;
const REST: Duration = Duration::from_secs(5 * 60);
/// Loading a spare holds up every stream of the process, so it waits this long for a pause.
const PAUSE_AWAITED: Duration = Duration::from_secs(5);
/// A busy process is large for a reason, so it is measured in a lull, if one comes within this time.
const LULL_AWAITED: Duration = Duration::from_secs(120);
/// How long after a turn the process is measured.
const SETTLING: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Upkeep {
    /// The names of workspaces that no conversation has yet.
    spares: Mutex<Vec<String>>,
    taken: Notify,
    /// Oldest first. Dropping one ends that rest.
    resting: Mutex<VecDeque<oneshot::Sender<()>>>,
}

impl Agent {
    /// The name of a workspace that the agent has loaded already.
    pub fn take_spare(&self) -> Option<String> {
        let name = self.upkeep.spares.lock().unwrap().pop()?;
        self.upkeep.taken.notify_one();
        self.workspaces.claim_spare(&name).is_ok().then_some(name)
    }

    /// For a session that has become idle. It ends when the session should be closed.
    pub fn rest(&self) -> BoxFuture<'static, ()> {
        if !matches!(self.choice.kind, Kind::OpenCode(_)) || self.placement.folder == Folder::Empty {
            return Box::pin(pending());
        } else if self.placement.sharing != Sharing::Everyone {
            return Box::pin(sleep(REST));
        }
        let (place, pushed_out) = oneshot::channel();
        let mut resting = self.upkeep.resting.lock().unwrap();
        resting.retain(|place| !place.is_closed());
        resting.push_back(place);
        if resting.len() > RESTING {
            resting.pop_front();
        }
        Box::pin(async { drop(timeout(REST, pushed_out).await) })
    }

    pub(super) fn most_bytes(&self) -> u64 {
        u64::from(self.config.limits.agent_megabytes) << 20
    }

    /// Ends once `process` has been replaced.
    pub(super) async fn look_after(self: &Arc<Self>, process: &Lease) {
        let spares = async {
            if let Err(fault) = self.keep_spares(process).await {
                tracing::warn!("no folders are loaded ahead: {fault}");
            }
            pending().await
        };
        tokio::select! {
            () = spares => {}
            () = self.replace_when_swollen(process) => {}
        }
    }

    async fn keep_spares(self: &Arc<Self>, process: &Lease) -> Result<(), Fault> {
        let Some(api) = &process.api else { return Ok(()) };
        match self.placement.folder {
            Folder::Empty => return api.load(&self.workspaces.empty()).await,
            Folder::Workspace => {}
            Folder::Personal | Folder::Communal => return Ok(()),
        }
        // Those of an earlier process or run are not loaded in this one.
        self.upkeep.spares.lock().unwrap().clear();
        self.on_disk(|agent| agent.workspaces.remove_spares()).await?;
        loop {
            while self.upkeep.spares.lock().unwrap().len() >= SPARES {
                self.upkeep.taken.notified().await;
            }
            // The turn that took the last one has yet to begin.
            sleep(Duration::from_millis(250)).await;
            let _ = timeout(PAUSE_AWAITED, process.alone()).await;
            let home = Home { workspace: self.on_disk(|agent| agent.workspaces.add_spare()).await?, ..Home::probe() };
            self.prepare(&home).await?;
            api.load(&self.workspaces.path(Folder::Workspace, &home.owner, &home.workspace)).await?;
            self.upkeep.spares.lock().unwrap().push(home.workspace);
        }
    }

    /// The new process is ready before it takes over, and sessions are restored in it at their next turn.
    async fn replace_when_swollen(self: &Arc<Self>, process: &Lease) {
        loop {
            self.pool.changed.notified().await;
            sleep(SETTLING).await;
            let _ = timeout(LULL_AWAITED, process.alone()).await;
            if !process.connection.is_swollen(&Sizes::measure().await, self.most_bytes()) {
                continue;
            }
            let ready = async {
                let fresh = self.clone().launch(Home::probe().owner).await?;
                if let Some(api) = &fresh.api {
                    api.load(&self.workspaces.empty()).await?;
                }
                Ok::<_, Fault>(fresh)
            };
            match ready.await {
                Ok(fresh) => {
                    tracing::info!("{SWOLLEN}");
                    return process.succeed_with(fresh);
                }
                Err(fault) => tracing::warn!("the agent's swollen process could not be replaced: {fault}"),
            }
        }
    }
}
