//! The one task that changes a conversation. It never waits for the agent, so Stop always gets through.

use super::{
    Context, Expiry, FLEETING, WAITING_MESSAGES,
    approvals::Approvals,
    commands::{self, Builtin},
    fold::{self, Answer},
    forms::OpenForm,
    leftovers,
    log::Log,
    picker::{Pick, Picker},
    results::Results,
    saver::Saver,
    turn::Phase,
};
use crate::{
    agent::{Home, Session, Update},
    limits::Claim,
    page::{self, Endpoint},
    person::Person,
    refused::Refused,
    store::{
        ChoiceRecord, ConversationRecord, Leftover, Page, PartRecord, SessionRef, TurnRecord, Write, now, random_id,
    },
};
use anyhow::Result;
use chat_bridge_protocol::{FileId, Outcome, PageContext, PartId, Refusal, TurnId, TurnState, Wish};
use futures_util::future::BoxFuture;
use std::{pin::pin, sync::Arc};
use tokio::{
    sync::{mpsc, oneshot, watch},
    time::{Instant, sleep_until},
};

/// Gives what is left to remove, once the agent has let go of it.
pub type Emptied = BoxFuture<'static, Leftover>;

pub struct Message {
    pub from: Person,
    pub id: String,
    pub text: String,
    pub files: Vec<FileId>,
    pub context: Option<PageContext>,
    /// Set if a program asks. What it chooses holds only if the message is taken.
    pub asked: Option<Wish>,
}

pub enum Command {
    Message {
        message: Box<Message>,
        done: oneshot::Sender<Result<(), Refused>>,
    },
    Choose {
        wish: Wish,
        done: oneshot::Sender<Result<(), Refused>>,
    },
    Stop(Option<TurnId>),
    Fill {
        form: (TurnId, PartId),
        values: Option<Vec<Vec<String>>>,
        done: oneshot::Sender<Result<(), Refused>>,
    },
    Delete(oneshot::Sender<Result<(), Refused>>),
    Erase(oneshot::Sender<Result<Emptied, Refused>>),
    /// `done` is dropped when all is removed.
    Expire {
        what: Expiry,
        cutoff: u64,
        done: oneshot::Sender<()>,
    },
}

pub struct Actor {
    pub context: Arc<Context>,
    pub record: ConversationRecord,
    pub log: watch::Sender<Log>,
    pub session: Option<Session>,
    pub page: page::Page,
    /// The session's way to the page.
    pub endpoint: Option<Endpoint>,
    pub phase: Phase,
    pub answer: Answer,
    pub results: Results,
    pub approvals: Approvals,
    /// A turn that has just ended, of which no reader knows yet.
    pub ending: Option<(TurnId, Outcome)>,
    /// Those that wait, oldest first.
    pub forms: Vec<OpenForm>,
    /// Turns of programs, which have no way to fill in a form.
    pub unattended: Vec<TurnId>,
    pub picker: Picker,
    /// Ends when the idle session should be closed.
    rest: Option<BoxFuture<'static, ()>>,
    saver: Saver,
}

impl Actor {
    pub fn new(context: Arc<Context>, record: ConversationRecord, log: watch::Sender<Log>) -> Self {
        let saver = Saver::new(context.store.clone(), &log.borrow(), record.clone());
        // How a key's turns came is not stored.
        let unattended = log.borrow().turns().filter(|_| Person::is_key(&record.owner)).map(|turn| turn.id).collect();
        Self {
            approvals: Approvals::new(context.desk.clone()),
            context,
            record,
            log,
            session: None,
            page: Default::default(),
            endpoint: None,
            phase: Phase::Idle,
            answer: Answer::default(),
            results: Results::default(),
            ending: None,
            forms: Vec::new(),
            unattended,
            picker: Picker::default(),
            rest: None,
            saver,
        }
    }

    pub async fn run(mut self, mut inbox: mpsc::Receiver<Command>) {
        self.interrupt();
        let mut shutdown = pin!(self.context.shutdown.clone().cancelled_owned());
        let mut timer = pin!(sleep_until(Instant::now()));
        let mut updates = Vec::new();
        loop {
            if let Some((turn, outcome)) = self.ending.take() {
                Box::pin(self.announce_end(turn, outcome)).await;
            }
            self.start_next_turn();
            if self.session.is_none() || !matches!(self.phase, Phase::Idle) {
                self.rest = None;
            } else if self.rest.is_none() {
                self.rest = self.agent().map(|agent| agent.rest());
            }
            let save_at = self.saver.due(&self.log.borrow(), &self.record);
            let wake_at = save_at.into_iter().chain(self.deadline()).chain(self.results.due).min();
            // Setting a timer costs more than a chunk does, so one that is merely early is left to fire.
            if let Some(wake_at) = wake_at.filter(|wake_at| *wake_at < timer.deadline() || timer.is_elapsed()) {
                timer.as_mut().reset(wake_at);
            }
            tokio::select! {
                count = next_updates(&mut self.session, &mut updates) => match count {
                    0 => self.session = None,
                    _ => self.take_updates(updates.drain(..)).await,
                },
                step = self.phase.step() => Box::pin(self.advance(step)).await,
                command = inbox.recv() => match command {
                    Some(command) => Box::pin(self.obey(command)).await,
                    None => break,
                },
                Some(verdict) = self.approvals.verdicts.recv() => Box::pin(self.decide(verdict)).await,
                (turn, change) = self.picker.mirrored() => self.post_mirrored(turn, change),
                Some(()) = async { self.rest.as_mut()?.await; Some(()) } => self.close_session(),
                _ = self.saver.landed(), if self.saver.is_busy() => {}
                () = &mut timer, if wake_at.is_some() => {
                    if save_at.is_some_and(|at| at <= Instant::now()) {
                        self.saver.start(&self.log.borrow(), &self.record, Vec::new());
                    }
                    self.check_deadline();
                    if self.results.due.is_some_and(|at| at <= Instant::now()) {
                        Box::pin(self.collect_files()).await;
                    }
                }
                () = &mut shutdown => break,
            }
        }
        self.interrupt();
        let _ = self.save(Vec::new()).await;
        if let Some(session) = self.session.take().filter(|_| !self.context.shutdown.is_cancelled()) {
            session.close(self.context.config.timeouts.stop).await;
        }
    }

    /// Ends the turn that the agent was working on when the server stopped. Turns that it never got wait again,
    /// unless they are [`FLEETING`].
    fn interrupt(&mut self) {
        self.log.send_modify(|log| {
            let open = log.turns().filter(|turn| !turn.state.is_ended());
            let open = Vec::from_iter(open.map(|turn| (turn.id, turn.state, turn.message_id.starts_with(FLEETING))));
            for (turn, state, is_fleeting) in open {
                if is_fleeting || matches!(state, TurnState::Working | TurnState::Quiet) {
                    fold::settle_calls(log, turn, Outcome::Interrupted);
                    log.set_state(turn, TurnState::Ended(Outcome::Interrupted));
                } else if state != TurnState::Queued {
                    log.set_state(turn, TurnState::Queued);
                }
            }
        });
    }

    /// Stores all that is unsaved together with `also`, and waits for that.
    pub async fn save(&mut self, also: Vec<Write>) -> Result<()> {
        self.save_as(self.record.clone(), also).await
    }

    /// Like [`Self::save`], for a new `record` that counts only once it is stored.
    pub async fn save_as(&mut self, record: ConversationRecord, also: Vec<Write>) -> Result<()> {
        let _ = self.saver.landed().await;
        self.saver.start(&self.log.borrow(), &record, also);
        self.saver.landed().await?;
        self.record = record;
        Ok(())
    }

    pub fn home(&self) -> Home {
        Home { owner: self.record.owner.clone(), workspace: self.record.workspace.clone() }
    }

    pub fn leftover(&self, workspace: Option<String>, session: Option<SessionRef>) -> Leftover {
        Leftover {
            id: random_id(),
            owner: self.record.owner.clone(),
            workspace,
            session: session.and_then(SessionRef::own),
        }
    }

    async fn obey(&mut self, command: Command) {
        match command {
            Command::Message { message, done } => drop(done.send(self.take_message(*message).await)),
            Command::Choose { wish, done } => drop(done.send(self.choose(wish).await)),
            Command::Stop(turn) => {
                if let Some(turn) = turn.or(self.phase.turn()) {
                    self.end_turn(turn, Outcome::Stopped);
                }
            }
            Command::Fill { form, values, done } => drop(done.send(self.fill_form(form, values).await)),
            // As if last used long ago, so that it is not the latest, and its row goes once no tab has it open.
            Command::Delete(done) => drop(done.send(self.clear(0, Vec::new(), None).await)),
            Command::Erase(done) => {
                self.record.owner_name = None;
                drop(done.send(self.empty(0, Vec::new()).await));
            }
            // The loop has started any turn that waits, so an idle phase means that all have ended.
            Command::Expire { cutoff, .. }
                if self.record.updated_at >= cutoff || !matches!(self.phase, Phase::Idle) => {}
            Command::Expire { .. } if self.context.store.is_lent(&self.record).await.unwrap_or(true) => {}
            Command::Expire { what: Expiry::Everything, done, .. } => {
                let _ = self.clear(self.record.updated_at, Vec::new(), Some(done)).await;
            }
            Command::Expire { what: Expiry::Workspace, done: _done, .. } => {
                if let Some(session) = self.session.take() {
                    session.close(self.context.config.timeouts.stop).await;
                }
                if let Err(error) = leftovers::remove_workspace(&self.context, self.home()).await {
                    tracing::warn!("an old workspace could not be removed: {error:#}");
                }
            }
        }
    }

    async fn take_message(&mut self, message: Message) -> Result<(), Refused> {
        let Message { from, id: message_id, text, files, context, asked } = message;
        if self.context.store.has_receipt(&self.record.id, &message_id).await? {
            return Ok(());
        }
        let receipt = Write::Receipt(self.record.id.clone(), message_id.clone());
        let (limits, owner) = (&self.context.limits, &self.record.owner);
        let (is_unattended, mut choice) = (asked.is_some(), self.choice_with(asked)?);
        let agent = self.context.agent_of(&choice);
        limits.allowance.count_message(owner)?;
        let command = Builtin::parse(&text).filter(|_| files.is_empty());
        // An agent would take anything beside one of its commands for that command's arguments.
        let listed = agent.map_or(&[][..], |agent| &agent.settings().commands);
        let is_pick = files.is_empty() && Pick::parse(&text).is_some() && agent.is_some_and(|it| it.has_picker());
        let is_command = command.is_some() || is_pick || commands::agent_command(&text, listed).is_some();
        let context = context.filter(|_| !is_command);
        if command.is_none() {
            choice = self.fixed_choice(choice)?;
            limits.allowance.check_tokens(owner)?;
        }
        // Clearing makes room, unless there is nothing to clear.
        if command != Some(Builtin::Clear) || self.log.borrow().turns().next().is_none() {
            limits.room.claim(owner, Claim::Bytes(text.len() + context.as_ref().map_or(0, PageContext::bytes))).await?;
        }
        let reply = match command {
            Some(Builtin::Clear) => return self.clear(now(), vec![receipt], None).await,
            Some(Builtin::Help) => Some(commands::help(&self.context, &self.record)),
            Some(Builtin::Status) => {
                let usage = self.log.borrow().context;
                Some(commands::status(&self.context, &self.record, usage).await?)
            }
            None => None,
        };
        // Turns behind a running one stay in memory, so even those that have ended are counted, more generously.
        let (waiting, behind) = {
            let log = self.log.borrow();
            let behind = log.turns().skip_while(|turn| turn.state.is_ended()).count();
            (log.turns().filter(|turn| turn.state == TurnState::Queued).count(), behind)
        };
        if reply.is_none() && waiting >= WAITING_MESSAGES || behind > 5 * WAITING_MESSAGES {
            let message =
                format!("{WAITING_MESSAGES} messages may wait for an answer. Send this one when there is room.");
            return Err(Refused::new(Refusal::QueueFull, message));
        }

        let id = TurnId(self.record.last_turn.0 + 1);
        let state = if reply.is_some() { TurnState::Ended(Outcome::Finished) } else { TurnState::Queued };
        let parts = Vec::from_iter(reply.map(PartRecord::Text));
        let (files, attached) = self.attach(id, &files).await?;
        self.note_sender(from.admin);
        let turn = TurnRecord {
            id,
            message_id,
            text,
            files,
            context,
            local: is_pick || !parts.is_empty(),
            state,
            created_at: now(),
            parts,
        };
        let record = ConversationRecord {
            owner_name: from.name,
            choice,
            last_turn: id,
            updated_at: now(),
            ..self.record.clone()
        };
        let writes = [Write::Turn(record.id.clone(), turn.clone()), receipt].into_iter().chain(attached).collect();
        self.save_as(record, writes).await.map_err(|_| Refused::storage())?;
        self.context.lists.changed(&self.record.owner);
        self.show_choice();
        self.unattended.retain(|turn| self.log.borrow().turn(*turn).is_some_and(|turn| !turn.state.is_ended()));
        self.unattended.extend(is_unattended.then_some(id));
        self.log.send_modify(|log| {
            log.add_turn(turn);
            log.trim(self.saver.position());
        });
        Ok(())
    }

    async fn clear(
        &mut self,
        updated_at: u64,
        writes: Vec<Write>,
        done: Option<oneshot::Sender<()>>,
    ) -> Result<(), Refused> {
        let (leftover, context) = (self.empty(updated_at, writes).await?, self.context.clone());
        tokio::spawn(async move {
            leftovers::remove(&context, leftover.await).await;
            drop(done);
        });
        Ok(())
    }

    /// The conversation keeps its id, so every tab follows; all else starts anew.
    async fn empty(&mut self, updated_at: u64, mut writes: Vec<Write>) -> Result<Emptied, Refused> {
        if let Some(turn) = self.phase.turn() {
            self.end_turn(turn, Outcome::Stopped);
            self.count_end(turn, Outcome::Stopped);
            // The audit record outlives the transcript, so it must hear how open calls ended.
            self.log.send_modify(|log| fold::settle_calls(log, turn, Outcome::Stopped));
        }
        let old = self.record.clone();
        let leftover = self.leftover(Some(old.workspace), old.session);
        let fresh = ConversationRecord::new(old.owner);
        let record = ConversationRecord {
            id: old.id,
            last_turn: old.last_turn,
            told: old.last_turn,
            owner_name: old.owner_name,
            choice: ChoiceRecord { fixed: false, ..old.choice },
            updated_at,
            ..fresh
        };
        writes.extend([Write::ClearTurns(record.id.clone()), Write::Leftover(leftover.clone())]);
        self.save_as(record, writes).await.map_err(|_| Refused::storage())?;

        self.context.lists.changed(&self.record.owner);
        let choice = self.context.choice_of(&self.record.choice);
        self.log.send_replace(Log::new(Page { turns: Vec::new(), more: false }, choice));
        self.saver = Saver::new(self.context.store.clone(), &self.log.borrow(), self.record.clone());
        let tokens = std::mem::take(&mut self.answer).tokens;
        (self.results, self.picker) = Default::default();
        (self.approvals, self.ending) = (Approvals::new(self.context.desk.clone()), None);
        let patience = self.context.config.timeouts.stop;
        let stopped = std::mem::replace(&mut self.phase, Phase::Idle).abandon(patience);
        self.endpoint = None;
        let (context, session) = (self.context.clone(), self.session.take());
        Ok(Box::pin(async move {
            // An agent that is still at work could make the workspace again.
            context.spend(&leftover.owner, stopped.await.and_then(|reply| reply.tokens).or(tokens)).await;
            if let Some(session) = session {
                session.close(patience).await;
            }
            leftover
        }))
    }
}

/// Adds the session's next updates to `into`. Zero means that its process has ended.
async fn next_updates(session: &mut Option<Session>, into: &mut Vec<Update>) -> usize {
    match session {
        Some(session) => session.updates.recv_many(into, session.updates.max_capacity()).await,
        None => std::future::pending().await,
    }
}
