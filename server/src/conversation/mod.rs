//! One conversation: an actor that orders all that happens in it, and feeds that read from it.
//!
//! Nothing here knows of HTTP or sockets.

mod actor;
mod commands;
mod feed;
mod fold;
pub mod leftovers;
mod log;
mod recap;
mod saver;
mod tools;
mod turn;

pub use feed::Feed;

use crate::{
    agent::Agent,
    config::Config,
    store::{ConversationRecord, Owner, Store, now},
    workspace::Workspaces,
};
use actor::{Actor, Command};
use anyhow::Result;
use chat_bridge_protocol::{ConversationId, Refusal, TurnId};
use log::{Log, PAGE};
use std::{sync::Arc, time::Duration};
use tokio::sync::{Semaphore, mpsc, oneshot, watch};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

/// Commands that may wait for an actor. Past it, the sockets that send them wait.
const COMMAND_QUEUE: usize = 16;
/// Messages that may wait for their turn. Past it, a message is refused.
const WAITING_MESSAGES: usize = 20;
const MESSAGE_ID_BYTES: usize = 128;

/// What all conversations share.
pub struct Context {
    pub config: Arc<Config>,
    pub store: Store,
    pub agent: Arc<Agent>,
    pub workspaces: Workspaces,
    /// One permit for each of `limits.turnsAtOnce`.
    pub turns: Arc<Semaphore>,
    pub shutdown: CancellationToken,
    pub actors: TaskTracker,
}

/// Why something that a person asked for was not done. `message` is safe to show them.
#[derive(Debug)]
pub struct Refused {
    pub code: Refusal,
    pub message: String,
}

impl Refused {
    pub fn new(code: Refusal, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }

    pub fn storage() -> Self {
        Self::new(Refusal::StorageFailed, "The server cannot use its storage right now. Try again in a moment.")
    }
}

impl From<anyhow::Error> for Refused {
    fn from(error: anyhow::Error) -> Self {
        tracing::error!("STORAGE_FAILED: {error:#}");
        Self::storage()
    }
}

/// The actor runs for as long as this handle lives.
pub struct Conversation {
    pub id: ConversationId,
    pub owner: Owner,
    context: Arc<Context>,
    commands: mpsc::Sender<Command>,
    log: watch::Receiver<Log>,
    loaded_at: u64,
}

impl Conversation {
    /// Starts the actor of a stored conversation.
    pub async fn load(context: &Arc<Context>, record: ConversationRecord) -> Result<Arc<Self>> {
        let unfinished = context.store.first_unfinished_turn(&record.id).await?;
        let length = unfinished.map_or(0, |first| (record.last_turn.0 + 1 - first.0) as usize).max(PAGE);
        let page = context.store.turns(&record.id, TurnId(0)..TurnId(u32::MAX), length).await?;
        let (log, reader) = watch::channel(Log::new(page));
        let (commands, inbox) = mpsc::channel(COMMAND_QUEUE);
        let (id, owner) = (record.id.clone(), record.owner.clone());
        context.actors.spawn(Box::pin(Actor::new(context.clone(), record, log).run(inbox)));
        Ok(Arc::new(Self { id, owner, context: context.clone(), commands, log: reader, loaded_at: now() }))
    }

    /// Takes a message, which is stored when this returns. One whose `id` is known already is ignored.
    pub async fn send(&self, id: String, text: String) -> Result<(), Refused> {
        let limit = self.context.config.limits.message_bytes as usize;
        if text.len() > limit {
            return Err(too_long(limit));
        } else if text.trim().is_empty() {
            return Err(Refused::new(Refusal::BadFrame, "The message is blank."));
        } else if id.len() > MESSAGE_ID_BYTES {
            return Err(Refused::new(Refusal::BadFrame, format!("A message id has at most {MESSAGE_ID_BYTES} bytes.")));
        }
        let (done, result) = oneshot::channel();
        let _ = self.commands.send(Command::Message { id, text, done }).await;
        result.await.unwrap_or_else(|_| Err(Refused::storage()))
    }

    /// Ends `turn`, or else the running one.
    pub async fn stop(&self, turn: Option<TurnId>) {
        let _ = self.commands.send(Command::Stop(turn)).await;
    }

    /// Removes the workspace, unless it was used at or after `cutoff` or a turn is running.
    pub async fn expire_workspace(&self, cutoff: u64) {
        let _ = self.commands.send(Command::ExpireWorkspace { cutoff }).await;
    }

    /// Whether all turns have ended and no message came for `period`.
    pub fn is_idle_for(&self, period: Duration) -> bool {
        let log = self.log.borrow();
        let last_used = log.turns().next_back().map_or(0, |turn| turn.created_at).max(self.loaded_at);
        log.turns().all(|turn| turn.state.is_ended()) && now().saturating_sub(last_used) > period.as_millis() as u64
    }
}

pub fn too_long(limit: usize) -> Refused {
    Refused::new(Refusal::MessageTooLong, format!("The message is longer than {limit} bytes (limits.messageBytes)."))
}
