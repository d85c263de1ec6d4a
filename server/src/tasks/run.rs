//! One task at work. Each step waits for those that it needs, and then is an ordinary turn.

use super::{result, template};
use crate::{
    conversation::{Conversation, Follow},
    person::Person,
    progress::{Progress, State},
    refused::Refused,
    registry::Registry,
    store::{Owner, StepPlan, StepRun, TaskId, TaskRecord, TaskWrite, Write},
};
use chat_bridge_protocol::{Outcome, Refusal, TurnState};
use futures_util::future::join_all;
use std::{collections::HashMap, future::pending, sync::Arc, time::Duration};
use tokio::{sync::watch, time::sleep};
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
}

impl Run {
    pub fn new(registry: Arc<Registry>, TaskRecord { summary, owner, plans, runs }: TaskRecord) -> Self {
        let (ended, cancels) = (CancellationToken::new(), plans.iter().map(|_| CancellationToken::new()).collect());
        Self { id: summary.id, owner, ended, registry, plans, runs: watch::Sender::new(runs), cancels }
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
            let progress = self.attempt(place).await.unwrap_or_else(Progress::from);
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
        let person = Person::of_key(&self.registry.context.config, &self.owner);
        let person = person.ok_or_else(|| Refused::new(Refusal::NotAllowed, "The task's key has been removed."))?;
        let prompt = self.prompt(plan).await?;
        let conversation = self.conversation(place).await?;
        let mut state = TurnState::Ended(Outcome::Interrupted);
        for attempt in 1..=if plan.repeatable { ATTEMPTS } else { 1 } {
            // After a restart, the same id leads to the turn that there is already.
            let follow = self.send(place, &conversation, &person, format!("attempt-{attempt}"), &prompt).await?;
            let Some(follow) = follow else {
                conversation.cancel(None).await;
                return Ok(Progress::stopped());
            };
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
        Ok(state.into())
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

    /// Waits for room under `limits.messagesPerMinute`. `None` if the step is cancelled first.
    async fn send(
        &self,
        place: usize,
        conversation: &Arc<Conversation>,
        from: &Person,
        id: String,
        prompt: &str,
    ) -> Result<Option<Follow>, Refused> {
        while !self.cancels[place].is_cancelled() {
            match conversation.ask(from, id.clone(), prompt.to_owned(), Vec::new()).await {
                Err(Refused { code: Refusal::TooManyMessages, retry_after: Some(seconds), .. }) => {
                    self.cancels[place].run_until_cancelled(sleep(Duration::from_secs(seconds.into()))).await;
                }
                sent => return sent.map(Some),
            }
        }
        Ok(None)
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
