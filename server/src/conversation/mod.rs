//! One conversation: an actor that orders all that happens in it, and feeds that read from it.
//!
//! Nothing here knows of HTTP or sockets.

mod activity;
mod actor;
mod approvals;
pub mod attachments;
mod card;
mod choice;
mod commands;
mod desk;
mod edits;
pub mod export;
mod feed;
mod feedback;
mod fold;
mod follow;
mod forms;
pub mod leftovers;
mod lists;
mod live;
mod log;
mod markers;
mod mentions;
mod picker;
mod prompting;
mod recap;
mod results;
mod saver;
mod tools;
mod turn;

pub use commands::as_plain_text;
pub use desk::{Desk, DeskWatch};
pub use feed::Feed;
pub use follow::{BETWEEN_TEXTS, Change, Follow, Seen};
pub use lists::Lists;
pub use live::LiveTurn;

use crate::{
    agent::Agents,
    config::Config,
    files::Files,
    limits::Limits,
    page::{self, Endpoints, Page},
    person::Person,
    refused::Refused,
    store::{ConversationRecord, Owner, Store, now},
    workspace::Workspaces,
};
use actor::{Actor, Command, Emptied, Message};
use anyhow::Result;
use chat_bridge_protocol::{ConversationId, FileId, PageContext, PartId, TurnId};
use log::{Log, PAGE};
use std::{sync::Arc, time::Duration};
use tokio::sync::{Mutex, MutexGuard, mpsc, oneshot, watch};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

/// Commands that may wait for an actor. Past it, the sockets that send them wait.
const COMMAND_QUEUE: usize = 16;
/// Messages that may wait for their turn. Past it, a message is refused.
const WAITING_MESSAGES: usize = 20;
const MESSAGE_ID_BYTES: usize = 128;
/// Begins the id of a message whose sender cannot come back for the answer, so it never waits for the next start.
pub const FLEETING: &str = "/v1/";

/// What all conversations share.
pub struct Context {
    pub config: Arc<Config>,
    pub store: Store,
    pub agents: Agents,
    pub workspaces: Workspaces,
    pub files: Files,
    pub limits: Limits,
    pub desk: Desk,
    pub lists: Lists,
    pub endpoints: Endpoints,
    pub shutdown: CancellationToken,
    pub actors: TaskTracker,
}

impl Context {
    /// Counts tokens against the person's day.
    async fn spend(&self, owner: &Owner, tokens: Option<u64>) {
        let Some(tokens) = tokens.filter(|tokens| *tokens > 0) else { return };
        crate::metrics::tokens_spent(tokens);
        // It is counted in memory whatever the store says, and the next write holds the whole day again.
        let _ = self.store.write(vec![self.limits.allowance.spend(owner, tokens)]).await;
    }
}

/// What goes when a conversation has grown old.
#[derive(Clone, Copy)]
pub enum Expiry {
    Workspace,
    Everything,
}

/// The actor runs for as long as this handle lives.
pub struct Conversation {
    pub id: ConversationId,
    pub owner: Owner,
    pub page: Page,
    context: Arc<Context>,
    commands: mpsc::Sender<Command>,
    log: watch::Receiver<Log>,
    loaded_at: u64,
    held: Mutex<()>,
}

impl Conversation {
    /// Starts the actor of a stored conversation.
    pub async fn load(context: &Arc<Context>, record: ConversationRecord) -> Result<Arc<Self>> {
        let unfinished = context.store.first_unfinished_turn(&record.id).await?;
        let length = unfinished.map_or(0, |first| (record.last_turn.0 + 1 - first.0) as usize).max(PAGE);
        let page = context.store.turns(&record.id, TurnId(0)..TurnId(u32::MAX), length).await?;
        let (log, reader) = watch::channel(Log::new(page, context.choice_of(&record.choice)));
        let (commands, inbox) = mpsc::channel(COMMAND_QUEUE);
        let (id, owner) = (record.id.clone(), record.owner.clone());
        let actor = Actor::new(context.clone(), record, log);
        let page = actor.page.clone();
        context.actors.spawn(Box::pin(actor.run(inbox)));
        let (context, held) = (context.clone(), Mutex::default());
        Ok(Arc::new(Self { id, owner, page, context, commands, log: reader, loaded_at: now(), held }))
    }

    /// Takes a message, which is stored when this returns. One whose `id` is known already is ignored.
    pub async fn send(
        &self,
        from: &Person,
        id: String,
        text: String,
        files: Vec<FileId>,
        context: Option<PageContext>,
    ) -> Result<(), Refused> {
        self.deliver(Message { from: from.clone(), id, text, files, context, asked: None }).await
    }

    async fn deliver(&self, message: Message) -> Result<(), Refused> {
        let (Message { id, text, files, context, .. }, limit) = (&message, self.context.config.limits.message_bytes);
        if text.len() > limit as usize {
            return Err(Refused::too_long(limit));
        } else if text.trim().is_empty() && files.is_empty() {
            return Err(Refused::bad("The message is blank."));
        } else if id.len() > MESSAGE_ID_BYTES {
            return Err(Refused::bad(format!("A message id has at most {MESSAGE_ID_BYTES} bytes.")));
        }
        context.iter().try_for_each(page::context::check)?;
        let (done, result) = oneshot::channel();
        let _ = self.commands.send(Command::Message { message: Box::new(message), done }).await;
        result.await.unwrap_or_else(|_| Err(Refused::storage()))
    }

    /// Whether the agent may be offered a page tool of this name, or why not.
    pub fn permit_page_tool(&self, name: &str) -> Result<(), String> {
        let agent = self.context.agents.get(&self.log.borrow().choice.agent);
        agent.ok_or("the conversation's agent was removed")?.permit_page_tool(name)
    }

    /// Ends `turn`, or else the running one.
    pub async fn stop(&self, turn: Option<TurnId>) {
        let _ = self.commands.send(Command::Stop(turn)).await;
    }

    /// Answers a form with a list of values for each field, or without them declines it.
    pub async fn fill(&self, form: (TurnId, PartId), values: Option<Vec<Vec<String>>>) -> Result<(), Refused> {
        let (done, result) = oneshot::channel();
        let _ = self.commands.send(Command::Fill { form, values, done }).await;
        result.await.unwrap_or_else(|_| Err(Refused::storage()))
    }

    /// Empties it as `/clear` does, even during a turn.
    pub async fn delete(&self) -> Result<(), Refused> {
        let (done, result) = oneshot::channel();
        let _ = self.commands.send(Command::Delete(done)).await;
        result.await.unwrap_or_else(|_| Err(Refused::storage()))
    }

    /// Like [`Self::delete`], but forgets the owner's name too, and leaves the leftover to the caller.
    pub async fn erase(&self) -> Result<Emptied, Refused> {
        let (done, result) = oneshot::channel();
        let _ = self.commands.send(Command::Erase(done)).await;
        result.await.unwrap_or_else(|_| Err(Refused::storage()))
    }

    /// Does nothing if the conversation was used at or after `cutoff`, or has a turn that has not ended.
    pub async fn expire(&self, what: Expiry, cutoff: u64) {
        let (done, finished) = oneshot::channel();
        let _ = self.commands.send(Command::Expire { what, cutoff, done }).await;
        let _ = finished.await;
    }

    /// Lets one caller at a time add to a conversation whose last turn is `turn`.
    pub fn hold_after(&self, turn: TurnId) -> Option<MutexGuard<'_, ()>> {
        self.held.try_lock().ok().filter(|_| self.log.borrow().turns().next_back().is_some_and(|last| last.id == turn))
    }

    /// Whether all turns have ended.
    pub fn is_settled(&self) -> bool {
        self.log.borrow().turns().all(|turn| turn.state.is_ended())
    }

    /// Whether it is settled and no message came for `period`.
    pub fn is_idle_for(&self, period: Duration) -> bool {
        let last_used = self.log.borrow().turns().next_back().map_or(0, |turn| turn.created_at).max(self.loaded_at);
        self.is_settled() && now().saturating_sub(last_used) > period.as_millis() as u64
    }
}
