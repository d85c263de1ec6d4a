//! Stops in order: running turns may finish, conversations are stored, and then the agents end.

use crate::{conversation::Context, registry::Registry};
use std::{io, time::Duration};
use tokio::{
    signal::unix::{Signal, SignalKind, signal},
    time::{sleep, timeout},
};

/// How long a shutdown waits for conversations to be stored.
const LAST_WRITES: Duration = Duration::from_secs(10);
const LOOK_AGAIN: Duration = Duration::from_millis(20);

pub struct Signals {
    terminate: Signal,
    interrupt: Signal,
}

impl Signals {
    pub fn catch() -> io::Result<Self> {
        Ok(Self { terminate: signal(SignalKind::terminate())?, interrupt: signal(SignalKind::interrupt())? })
    }

    async fn next(&mut self) {
        tokio::select! {
            _ = self.terminate.recv() => {}
            _ = self.interrupt.recv() => {}
        }
    }
}

/// Waits for a signal, and then for the running turns. The server must go on serving meanwhile, since those turns
/// may need an approval or a page's tool.
pub async fn drain(mut signals: Signals, registry: &Registry) {
    signals.next().await;
    registry.context.limits.line.close();
    let running = async || registry.live_turns().await.iter().filter(|turn| turn.is_running()).count();
    let (turns, patience) = (running().await, registry.context.config.timeouts.shutdown);
    if turns > 0 {
        tracing::info!(turns, "stopping: running turns may finish for {patience:?}, or until a second signal");
    }
    let finished = async {
        while running().await > 0 {
            sleep(LOOK_AGAIN).await;
        }
    };
    tokio::select! {
        _ = timeout(patience, finished) => {}
        () = signals.next() => {}
    }
    if let turns @ 1.. = running().await {
        tracing::warn!(turns, "stopping: turns are interrupted (timeouts.shutdownSeconds)");
    }
}

pub async fn stop(Context { shutdown, actors, agents, store, .. }: &Context) {
    shutdown.cancel();
    actors.close();
    let _ = timeout(LAST_WRITES, actors.wait()).await;
    agents.stop().await;
    let _ = timeout(LAST_WRITES, store.close()).await;
}
