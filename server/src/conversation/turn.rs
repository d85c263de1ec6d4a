//! The life of a turn, from waiting to its one end.

use super::{actor::Actor, fold, picker::Picked};
use crate::{
    agent::{Fault, Lease, Prompt, Reply, Session, Update},
    limits::Place,
    person::Person,
    store::{Write, now},
};
use chat_bridge_protocol::{FailureCode, Outcome, TurnId, TurnState};
use futures_util::future::BoxFuture;
use std::{future::pending, time::Duration};
use tokio::time::Instant;

/// Some agents reply to a prompt just before they send its text, so an empty answer waits this long for it.
const LATE_TEXT: Duration = Duration::from_millis(300);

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
                if Person::is_key(&self.record.owner)
                    && Person::of_key(&self.context.config, &self.record.owner).is_none() =>
            {
                self.end_turn(turn, Outcome::Stopped);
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

    pub fn fail(&mut self, turn: TurnId, fault: &Fault) {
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

    pub fn set_state(&mut self, turn: TurnId, state: TurnState) {
        self.log.send_modify(|log| log.set_state(turn, state));
    }
}
