//! One task at work. Each step waits for those that it needs, and then is an ordinary turn.

use super::{result, template};
use crate::{
    conversation::{Conversation, Follow, Seen},
    person::Person,
    progress::{Progress, State},
    refused::Refused,
    registry::Registry,
    store::{Owner, PartRecord, StepPlan, StepRun, TaskId, TaskRecord, TaskWrite, TurnRecord, Write},
};
use chat_bridge_protocol::{ApprovalState, Notice, Outcome, Refusal, ToolState, TurnState, Wish};
use futures_util::future::join_all;
use std::{collections::HashMap, future::pending, sync::Arc, time::Duration};
use tokio::{
    sync::{Mutex, watch},
    time::sleep,
};
use tokio_util::sync::CancellationToken;

/// How often a repeatable step is asked in all.
const ATTEMPTS: u32 = 3;
const STORE_AGAIN: Duration = Duration::from_secs(1);

pub struct Run {
    pub id: TaskId,
    pub owner: Owner,
    /// Fires once the task's end is stored.
    pub ended: CancellationToken,
    registry: Arc<Registry>,
    plans: Vec<StepPlan>,
    /// Holds only what is stored, so no step acts on what a crash could take back.
    runs: watch::Sender<Vec<StepRun>>,
    cancels: Vec<CancellationToken>,
    /// Held from the look at the rate until the message is counted, so that steps do not all see the same room.
    sending: Mutex<()>,
}

impl Run {
    pub fn new(registry: Arc<Registry>, TaskRecord { summary, owner, plans, runs }: TaskRecord) -> Self {
        let (ended, cancels) = (CancellationToken::new(), plans.iter().map(|_| CancellationToken::new()).collect());
        Self {
            id: summary.id,
            owner,
            ended,
            registry,
            plans,
            runs: watch::Sender::new(runs),
            cancels,
            sending: Mutex::default(),
        }
    }

    pub async fn work(&self) {
        join_all((0..self.plans.len()).map(|place| self.step(place))).await;
        let occurs = |state: &State| self.runs.borrow().iter().any(|run| run.progress.state == *state);
        let state = [State::Error, State::Cancelled].into_iter().find(occurs).unwrap_or(State::Done);
        self.store(|| TaskWrite::End(self.id.clone(), state)).await;
    }

    /// Cancels the step at that place or else all, and waits until that is stored.
    pub async fn cancel(&self, only: Option<usize>) {
        let Some(place) = only else {
            self.cancels.iter().for_each(CancellationToken::cancel);
            return self.ended.cancelled().await;
        };
        self.cancels[place].cancel();
        let _ = self.runs.subscribe().wait_for(|runs| runs[place].progress.state.is_ended()).await;
    }

    async fn step(&self, place: usize) {
        if !self.run(place).progress.state.is_ended() {
            let ended = self.attempt(place).await;
            // No turn may go on for a step that has failed.
            if ended.is_err()
                && let Some(id) = self.run(place).conversation
                && let Ok(conversation) = self.registry.own(&self.owner, &id).await
            {
                conversation.cancel(None).await;
            }
            let progress = ended.unwrap_or_else(Progress::from);
            self.note(place, StepRun { progress, ..self.run(place) }).await;
        }
    }

    async fn attempt(&self, place: usize) -> Result<Progress, Refused> {
        let (plan, cancel) = (&self.plans[place], &self.cancels[place]);
        if self.run(place).conversation.is_none() {
            match cancel.run_until_cancelled(self.obstacle(plan)).await {
                Some(None) => {}
                Some(Some(id)) if !cancel.is_cancelled() => {
                    let message = format!("It depends on {id:?}, which did not finish.");
                    return Ok(Progress::new(State::Cancelled, "DEPENDENCY_NOT_DONE", message));
                }
                _ => return Ok(Progress::stopped()),
            }
        }
        let mut state = TurnState::Ended(Outcome::Interrupted);
        for attempt in 1..=if plan.repeatable { ATTEMPTS } else { 1 } {
            let Some(follow) = self.turn(place, &format!("attempt-{attempt}")).await? else {
                return Ok(Progress::stopped());
            };
            let conversation = follow.conversation().clone();
            let turn = Some(follow.turn);
            self.note(place, StepRun { turn, ..self.run(place) }).await;
            let stop = async {
                cancel.cancelled().await;
                conversation.cancel(turn).await;
                pending().await
            };
            state = tokio::select! {
                ended = follow.end() => ended?.state,
                never = stop => never,
            };
            if state != TurnState::Ended(Outcome::Interrupted) {
                break;
            }
        }
        if state == TurnState::Ended(Outcome::Stopped) {
            // A turn is stopped when its key is gone, and then that is the cause to name.
            self.person()?;
        }
        if let (TurnState::Ended(Outcome::Finished), StepRun { conversation: Some(id), turn: Some(turn), .. }) =
            (state, self.run(place))
            && self.registry.context.store.turn(&id, turn).await?.is_some_and(|turn| ends_refused(&turn))
        {
            let message = "The agent was not allowed to use a tool, and said nothing after that.";
            return Ok(Progress::new(State::Error, "TOOL_REFUSED", message));
        }
        Ok(state.into())
    }

    fn person(&self) -> Result<Person, Refused> {
        let person = Person::of_key(&self.registry.context.config, &self.owner);
        person.ok_or_else(|| Refused::new(Refusal::NotAllowed, "The task's key has been removed."))
    }

    /// Waits until all that `plan` needs is done, or gives the id of a step that never will be.
    async fn obstacle(&self, plan: &StepPlan) -> Option<&str> {
        let mut runs = self.runs.subscribe();
        loop {
            let states: Vec<_> = plan.needs.iter().map(|need| runs.borrow_and_update()[*need].progress.state).collect();
            match states.iter().position(|state| matches!(state, State::Error | State::Cancelled)) {
                Some(at) => return Some(&self.plans[plan.needs[at]].id),
                None if states.iter().all(|state| *state == State::Done) => return None,
                None => runs.changed().await.expect("the sender is held right here"),
            }
        }
    }

    async fn prompt(&self, plan: &StepPlan) -> Result<String, Refused> {
        let context = &self.registry.context;
        let (limit, mut bytes, mut results) = (context.config.limits.message_bytes, 0, HashMap::new());
        for &need in &plan.needs {
            let id = self.plans[need].id.as_str();
            if !template::slots(&plan.prompt).any(|(_, used)| used == id) {
                continue;
            }
            let gone = || Refused::new(Refusal::NotFound, format!("The conversation of {id:?} has been deleted."));
            let text = result(&context.store, &self.run(need)).await?.ok_or_else(gone)?;
            bytes += text.len();
            if bytes > limit as usize {
                return Err(Refused::too_long(limit));
            }
            results.insert(id, text);
        }
        template::fill(&plan.prompt, |id| &results[id], limit)
    }

    /// It is stored with the step before any message is sent, so that a restart finds that message.
    async fn conversation(&self, place: usize) -> Result<Arc<Conversation>, Refused> {
        if let Some(id) = self.run(place).conversation {
            return self.registry.own(&self.owner, &id).await;
        }
        let conversation = self.registry.create(&self.owner, self.plans[place].choice.clone()).await?;
        let run = StepRun { progress: State::Running.into(), conversation: Some(conversation.id.clone()), turn: None };
        self.note(place, run).await;
        Ok(conversation)
    }

    /// The turn of the message `id`. Unless a restart left one, this waits for room under `limits.messagesPerMinute`
    /// and asks. `None` if the step is cancelled first.
    async fn turn(&self, place: usize, id: &str) -> Result<Option<Follow>, Refused> {
        if let Some(conversation) = self.run(place).conversation
            && let Some(turn) = self.registry.context.store.turn_of(&conversation, id).await?
        {
            return Ok(Some(self.conversation(place).await?.follow(turn, Seen::default())));
        }
        let (person, prompt, cancel) = (self.person()?, self.prompt(&self.plans[place]).await?, &self.cancels[place]);
        let _sending = cancel.run_until_cancelled(self.sending.lock()).await;
        while !cancel.is_cancelled() {
            match self.send(place, &person, id, &prompt).await {
                Err(Refused { code: Refusal::TooManyMessages, retry_after: Some(seconds), .. }) => {
                    cancel.run_until_cancelled(sleep(Duration::from_secs(seconds.into()))).await;
                }
                sent => return sent.map(Some),
            }
        }
        Ok(None)
    }

    async fn send(&self, place: usize, from: &Person, id: &str, prompt: &str) -> Result<Follow, Refused> {
        let allowance = &self.registry.context.limits.allowance;
        allowance.check_tokens(&self.owner)?;
        allowance.check_message(&self.owner)?;
        self.conversation(place).await?.ask(from, id.into(), prompt.into(), Vec::new(), Wish::default()).await
    }

    fn run(&self, place: usize) -> StepRun {
        self.runs.borrow()[place].clone()
    }

    async fn note(&self, place: usize, run: StepRun) {
        self.store(|| TaskWrite::Step(self.id.clone(), place, run.clone())).await;
        self.runs.send_modify(|runs| runs[place] = run);
    }

    /// The task stands still for as long as the store fails.
    async fn store(&self, write: impl Fn() -> TaskWrite) {
        while let Err(error) = self.registry.context.store.write(vec![Write::Task(write())]).await {
            tracing::error!(task = self.id.0, "STORAGE_FAILED: {error:#}");
            sleep(STORE_AGAIN).await;
        }
    }
}

/// Whether a tool was refused, denied or left undecided, with no text after that.
fn ends_refused(turn: &TurnRecord) -> bool {
    let last = turn.parts.iter().rev().find_map(|part| match part {
        PartRecord::Text(text) if !text.trim().is_empty() => Some(false),
        PartRecord::Tool(tool) if tool.state == ToolState::Refused => Some(true),
        PartRecord::Notice(Notice::Refused { .. }) => Some(true),
        PartRecord::Approval(it) if matches!(it.approval.state, ApprovalState::Denied | ApprovalState::TimedOut) => {
            Some(true)
        }
        _ => None,
    });
    last.unwrap_or(false)
}
