//! The life of a turn, from waiting to its one end.

use super::{actor::Actor, commands, fold, leftovers, picker::Picked, recap, results::Results};
use crate::{
    agent::{Agent, Block, Fault, Lease, PageServer, Prompt, Reply, Session, Update},
    limits::Place,
    logging,
    page::context,
    store::{ConversationRecord, PartRecord, Write, now},
};
use chat_bridge_protocol::{FailureCode, Notice, Outcome, TurnId, TurnState};
use futures_util::{FutureExt, future::BoxFuture};
use std::{
    future::pending,
    time::{Duration, SystemTime},
};
use tokio::time::Instant;

/// Some agents reply to a prompt just before they send its text, so an empty answer waits this long for it.
const LATE_TEXT: Duration = Duration::from_millis(300);
/// Stands for a blank message, which some providers refuse.
const ONLY_FILES: &str = "(The user sent this without a message.)";

/// What the conversation is waiting for. The place counts the turn against `limits.turnsAtOnce`.
pub enum Phase {
    Idle,
    Admitting {
        turn: TurnId,
        place: Place,
    },
    Opening {
        turn: TurnId,
        place: Place,
        session: BoxFuture<'static, Result<(Session, Lease), Fault>>,
    },
    /// `tells` is whether the session knows the whole conversation once it has answered.
    Prompting {
        turn: TurnId,
        _place: Place,
        prompt: Prompt,
        tells: bool,
        heard: Instant,
        quiet: bool,
    },
    /// A command of the session picker waits for the agent.
    Picking {
        turn: TurnId,
        _place: Place,
        picked: BoxFuture<'static, Result<Picked, Fault>>,
    },
    Lingering {
        turn: TurnId,
        until: Instant,
    },
    /// The turn has ended, and the next waits for the agent to notice.
    Cancelling {
        told: Option<TurnId>,
        confirmed: BoxFuture<'static, Option<Reply>>,
    },
}

pub enum Step {
    /// To this place in the line, or out of it.
    Moved(Option<u32>),
    Opened(Result<Box<(Session, Lease)>, Fault>),
    Replied(Result<Reply, Fault>),
    Picked(Result<Box<Picked>, Fault>),
    Cancelled(Option<Reply>),
}

impl Phase {
    pub fn turn(&self) -> Option<TurnId> {
        match self {
            Self::Admitting { turn, .. } | Self::Opening { turn, .. } | Self::Picking { turn, .. } => Some(*turn),
            Self::Prompting { turn, .. } | Self::Lingering { turn, .. } => Some(*turn),
            Self::Idle | Self::Cancelling { .. } => None,
        }
    }

    pub async fn step(&mut self) -> Step {
        match self {
            Self::Admitting { place, .. } => Step::Moved(place.moved().await),
            Self::Opening { session, .. } => Step::Opened(session.await.map(Box::new)),
            Self::Prompting { prompt, .. } => Step::Replied((&mut prompt.reply).await),
            Self::Picking { picked, .. } => Step::Picked(picked.await.map(Box::new)),
            Self::Cancelling { confirmed, .. } => Step::Cancelled(confirmed.await),
            Self::Idle | Self::Lingering { .. } => pending().await,
        }
    }

    /// Stops whatever the agent is doing for this phase; the future tells when it has.
    pub fn abandon(self, patience: Duration) -> BoxFuture<'static, Option<Reply>> {
        match self {
            Self::Prompting { prompt, .. } => prompt.cancel(patience),
            Self::Cancelling { confirmed, .. } => confirmed,
            _ => Box::pin(async { None }),
        }
    }
}

impl Actor {
    pub fn start_next_turn(&mut self) {
        if self.phase.turn().is_none() {
            self.page.end_turn();
        }
        if !matches!(self.phase, Phase::Idle) {
            return;
        }
        let waiting = self.log.borrow().turns().find(|turn| turn.state == TurnState::Queued).map(|turn| turn.id);
        if let Some(turn) = waiting {
            self.phase = Phase::Admitting { turn, place: self.context.limits.line.join(&self.record.owner) };
        }
    }

    pub async fn advance(&mut self, step: Step) {
        if matches!(step, Step::Replied(_) | Step::Cancelled(_)) {
            // What the agent said before its reply is all in the queue by now.
            let queued: Vec<_> = std::iter::from_fn(|| self.session.as_mut()?.updates.try_recv().ok()).collect();
            self.fold_updates(queued.into_iter()).await;
            let reported = match &step {
                Step::Replied(Ok(reply)) | Step::Cancelled(Some(reply)) => reply.tokens,
                _ => None,
            };
            let in_context = self.answer.tokens.take();
            self.context.spend(&self.record.owner, reported.or(in_context)).await;
        }
        match (std::mem::replace(&mut self.phase, Phase::Idle), step) {
            (Phase::Admitting { turn, place }, Step::Moved(Some(number))) => {
                self.set_state(turn, TurnState::InLine(number));
                self.phase = Phase::Admitting { turn, place };
            }
            (Phase::Admitting { turn, .. }, _)
                if self.context.limits.allowance.check_tokens(&self.record.owner).is_err() =>
            {
                self.end_turn(turn, Outcome::OutOfTokens);
            }
            (Phase::Admitting { turn, place }, _) => {
                self.set_state(turn, TurnState::Starting);
                self.page.begin_turn(self.log.borrow().turn(turn).map_or("", |turn| &turn.message_id));
                self.get_ready(turn, place).await;
            }
            (Phase::Opening { turn, place, .. }, Step::Opened(Ok(opened))) => {
                let (session, process) = *opened;
                self.session = Some(session);
                self.prompt(turn, place, process).await;
            }
            (Phase::Opening { turn, .. }, Step::Opened(Err(fault)))
            | (Phase::Picking { turn, .. }, Step::Picked(Err(fault))) => self.fail(turn, &fault),
            (Phase::Picking { turn, .. }, Step::Picked(Ok(picked))) => self.finish_pick(turn, *picked),
            (Phase::Prompting { turn, tells, .. }, Step::Replied(Ok(Reply { outcome, .. }))) => {
                self.report(None);
                if tells {
                    self.record.told = turn;
                }
                match outcome {
                    Outcome::Finished if !self.answer.has_words => {
                        self.phase = Phase::Lingering { turn, until: Instant::now() + LATE_TEXT };
                    }
                    _ => self.end_turn(turn, outcome),
                }
            }
            (Phase::Prompting { turn, .. }, Step::Replied(Err(fault))) => {
                self.report(Some(fault.code));
                if fault.code == FailureCode::ProtocolMismatch {
                    // The agent may have forgotten the session, so the next turn restores it.
                    self.session = None;
                }
                self.fail(turn, &fault);
            }
            (Phase::Cancelling { told, .. }, Step::Cancelled(confirmed)) => {
                self.record.told = told.filter(|_| confirmed.is_some()).unwrap_or(self.record.told);
            }
            _ => unreachable!("a step comes from its own phase"),
        }
    }

    /// Frees what the agent holds for an idle session. The next turn waits for that, and restores it.
    pub fn close_session(&mut self) {
        let (Some(session), patience) = (self.session.take(), self.context.config.timeouts.stop) else { return };
        self.phase = Phase::Cancelling { told: None, confirmed: Box::pin(session.close(patience).map(|()| None)) };
    }

    /// For a session that is about to open. The last one's secret stops working.
    async fn open_endpoint(&mut self, agent: &Agent) -> Option<PageServer> {
        self.endpoint = None;
        if agent.takes_page_tools() {
            let opened = self.context.endpoints.open(&self.page, self.context.config.timeouts.page_tool).await;
            let complain = |error: &_| tracing::error!("a session goes without page tools: no loopback port: {error}");
            self.endpoint = opened.inspect_err(complain).ok();
        }
        self.endpoint.as_ref().map(|endpoint| endpoint.server.clone())
    }

    /// Prompts at once if the session is open and has the chosen model and mode.
    async fn get_ready(&mut self, turn: TurnId, place: Place) {
        let Some(agent) = self.agent().cloned() else {
            return self.fail(turn, &Fault::new(FailureCode::BinaryNotFound, "the conversation's agent was removed"));
        };
        if self.log.borrow().turn(turn).is_some_and(|turn| turn.local) {
            self.phase = Phase::Picking { turn, _place: place, picked: self.pick(turn, agent) };
            return;
        }
        // Another conversation may have used the session since, so each turn claims and restores it.
        self.session.take_if(|_| agent.has_picker());
        let choice = self.record.choice.clone();
        let session: BoxFuture<_> = match self.session.take().and_then(|open| Some((open.process()?, open))) {
            Some((process, open)) if self.page.is_stale() => {
                let page = self.page.clone();
                Box::pin(async move {
                    page.relisted().await;
                    agent.adjust(open, process, choice).await
                })
            }
            Some((process, open)) if open.choice == choice => {
                self.session = Some(open);
                return self.prompt(turn, place, process).await;
            }
            Some((process, open)) => Box::pin(agent.adjust(open, process, choice)),
            None => {
                if self.record.session.is_none()
                    && !self.context.workspaces.exists(&self.record.owner, &self.record.workspace)
                {
                    self.record.workspace = agent.take_spare().unwrap_or_else(|| self.record.workspace.clone());
                }
                let (home, stored) = (self.home(), self.record.session.clone());
                let page = self.open_endpoint(&agent).await;
                Box::pin(async move { agent.open(&home, stored.as_ref(), page.as_ref(), &choice).await })
            }
        };
        self.phase = Phase::Opening { turn, place, session };
    }

    async fn prompt(&mut self, turn: TurnId, place: Place, process: Lease) {
        match (self.begin(turn).await, &self.session) {
            (Ok((blocks, tells)), Some(session)) => {
                let prompt = session.prompt(process, blocks);
                self.phase =
                    Phase::Prompting { turn, _place: place, prompt, tells, heard: Instant::now(), quiet: false };
            }
            (Err(error), _) => self.fail(turn, &Fault::new(FailureCode::StorageFailed, error)),
            (Ok(_), None) => unreachable!("the session was just opened"),
        }
    }

    /// Stores that the turn has begun, so that no restart runs it twice, and words its prompt.
    async fn begin(&mut self, turn: TurnId) -> anyhow::Result<(Vec<Block>, bool)> {
        let session = self.session.as_ref().map(|session| session.reference.clone());
        let folder = session.as_ref().map(|session| session.folder.to_string_lossy().into_owned());
        self.answer.begin(turn, folder.unwrap_or_default());
        self.results = Results::new(&self.answer.folder);
        let was_detached = session.as_ref().is_some_and(|it| it.borrowed.is_none()) && self.detach();
        let lost = self.record.session.clone().filter(|stored| Some(stored) != session.as_ref());
        let lost = lost.map(|stored| self.leftover(None, Some(stored)));
        let told = if lost.is_some() { TurnId(0) } else { self.record.told };

        self.set_state(turn, TurnState::Working);
        let record = ConversationRecord { session, told, ..self.record.clone() };
        self.save_as(record, Vec::from_iter(lost.clone().map(Write::Leftover))).await?;

        let untold = TurnId(told.0 + 1)..turn;
        let untold = match untold.is_empty() {
            true => Vec::new(),
            false => self.context.store.turns(&self.record.id, untold, recap::TURNS).await?.turns,
        };
        let (recap, files) = (recap::recap(&untold), self.hand_over(turn, &untold).await?);
        self.results.began = Some(SystemTime::now());
        if lost.is_some() || was_detached {
            self.log.send_if_modified(|log| log.add_part(turn, PartRecord::Notice(Notice::ContextRebuilt)).is_some());
        }
        if let Some(lost) = lost {
            // An agent may hand out the same id again.
            if lost.session.as_ref().map(|old| &old.id) != self.record.session.as_ref().map(|new| &new.id) {
                let context = self.context.clone();
                tokio::spawn(async move { leftovers::remove(&context, lost).await });
            } else {
                self.save(vec![Write::LeftoverGone(lost.id)]).await?;
            }
        }

        let log = self.log.borrow();
        let text = log.turn(turn).map(|turn| turn.text.as_str()).unwrap_or_default();
        logging::note_message(text);
        let seen = log.turn(turn).and_then(|turn| turn.context.as_ref()).map(context::describe);
        // An agent would take the text of files for the command's arguments.
        let has_files = log.turn(turn).is_some_and(|turn| !turn.files.is_empty());
        let listed = self.agent().filter(|_| !has_files).map_or(&[][..], |agent| &agent.settings().commands);
        // A command has to come first, so the recap waits for the next message.
        if let Some(command) = commands::agent_command(text, listed) {
            return Ok((vec![Block::Text(command)], recap.is_none()));
        }
        let text = if text.trim().is_empty() { ONLY_FILES.into() } else { commands::as_plain_text(text) };
        let words = recap.into_iter().chain(seen).chain([text]).map(Block::Text);
        Ok((files.into_iter().chain(words).collect(), true))
    }

    pub async fn take_updates(&mut self, updates: impl Iterator<Item = Update>) {
        self.fold_updates(updates).await;
        match &mut self.phase {
            &mut Phase::Prompting { turn, .. } if self.answer.is_too_long() => self.end_turn(turn, Outcome::Cut),
            Phase::Lingering { until, .. } if self.answer.has_words => *until = Instant::now(),
            _ => self.heard_from_agent(),
        }
    }

    /// Starts the wait for silence anew.
    pub fn heard_from_agent(&mut self) {
        if let Phase::Prompting { turn, heard, quiet, .. } = &mut self.phase {
            *heard = Instant::now();
            if let (turn, true) = (*turn, std::mem::take(quiet)) {
                self.set_state(turn, TurnState::Working);
            }
        }
    }

    async fn fold_updates(&mut self, updates: impl Iterator<Item = Update>) {
        let running = matches!(self.phase, Phase::Prompting { .. });
        for update in updates {
            match update {
                Update::Text { text, message } => self.hear_text(text, message),
                Update::Media(media) => Box::pin(self.hear_media(media)).await,
                Update::Tool(patch) => {
                    self.approvals.note(&patch);
                    for media in self.hear_tool(*patch) {
                        Box::pin(self.hear_media(media)).await;
                    }
                }
                Update::Permission { call, answer } if running => self.ask(*call, answer),
                Update::Form { form, answer } if running => self.show_form(form, answer),
                Update::Plan(steps) => self.log.send_modify(|log| self.answer.plan(log, steps)),
                Update::Thought(text) if self.context.config.tool_messages.show_thoughts => {
                    self.log.send_modify(|log| self.answer.thought(log, text));
                }
                Update::Usage(context) => {
                    self.answer.tokens = Some(context.used);
                    self.log.send_modify(|log| log.context = Some(context));
                }
                Update::Permission { .. }
                | Update::Form { .. }
                | Update::Thought(_)
                | Update::Asked(_)
                | Update::Alive => {}
            }
        }
    }

    /// When to call [`Self::check_deadline`].
    pub fn deadline(&self) -> Option<Instant> {
        let timeouts = &self.context.config.timeouts;
        let person = self.approvals.deadline().into_iter().chain(self.forms.first().map(|form| form.deadline)).min();
        match self.phase {
            // An agent that waits for a person is not silent.
            Phase::Prompting { .. } if person.is_some() => person,
            Phase::Prompting { heard, quiet: false, .. } => Some(heard + timeouts.quiet.min(timeouts.silence)),
            Phase::Prompting { heard, quiet: true, .. } => Some(heard + timeouts.silence),
            Phase::Lingering { until, .. } => Some(until),
            _ => None,
        }
    }

    pub fn check_deadline(&mut self) {
        self.expire_approvals();
        self.expire_forms();
        let Some(turn) = self.phase.turn().filter(|_| self.deadline().is_some_and(|at| at <= Instant::now())) else {
            return;
        };
        let conversation = &self.record.id.0;
        match &mut self.phase {
            Phase::Prompting { quiet: quiet @ false, .. } => {
                *quiet = true;
                self.set_state(turn, TurnState::Quiet);
            }
            Phase::Prompting { .. } => {
                let silence = self.context.config.timeouts.silence;
                tracing::error!(
                    conversation,
                    "UPSTREAM_UNAVAILABLE: the agent was silent for {silence:?} (timeouts.silenceSeconds)"
                );
                self.report(Some(FailureCode::UpstreamUnavailable));
                self.end_turn(turn, Outcome::TimedOut);
            }
            _ if self.answer.has_words => self.end_turn(turn, Outcome::Finished),
            _ => {
                tracing::warn!(conversation, "the agent returned nothing: check its login and its own log");
                self.end_turn(turn, Outcome::Empty);
            }
        }
    }

    fn fail(&mut self, turn: TurnId, fault: &Fault) {
        tracing::error!(conversation = self.record.id.0, "{fault}");
        self.end_turn(turn, Outcome::Failed(fault.code));
    }

    /// Every turn of a running server ends here. If the agent is still at work on it, it is told to stop.
    pub fn end_turn(&mut self, turn: TurnId, outcome: Outcome) {
        if self.phase.turn() == Some(turn) {
            if let Phase::Prompting { prompt, tells, .. } = std::mem::replace(&mut self.phase, Phase::Idle) {
                let confirmed = prompt.cancel(self.context.config.timeouts.stop);
                self.phase = Phase::Cancelling { told: tells.then_some(turn), confirmed };
            }
            self.record.updated_at = now();
        }
        if turn == self.answer.turn {
            self.approvals.withdraw_all();
            self.forms.clear();
        }
        let is_open = self.log.borrow().turn(turn).is_some_and(|turn| !turn.state.is_ended());
        self.ending = is_open.then_some((turn, outcome));
    }

    /// Stores the end before it shows, so that no crash takes back a finished answer or revives a withdrawn message.
    pub async fn announce_end(&mut self, turn: TurnId, outcome: Outcome) {
        if turn == self.answer.turn {
            self.collect_files().await;
        }
        self.log.send_modify(|log| fold::settle_calls(log, turn, outcome));
        let state = TurnState::Ended(outcome);
        // After a failure the turn still ends, and the saver tries again.
        let _ = self.save(vec![Write::State(self.record.id.clone(), turn, state)]).await;
        self.count_end(turn, outcome);
        self.set_state(turn, state);
    }

    fn set_state(&mut self, turn: TurnId, state: TurnState) {
        self.log.send_modify(|log| log.set_state(turn, state));
    }
}
