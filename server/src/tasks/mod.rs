//! Tasks: graphs of prompts, which the server works through by itself.

mod plan;
mod run;
mod template;

pub use plan::NewTask;

use crate::{
    conversation::BETWEEN_TEXTS,
    progress::State,
    refused::Refused,
    registry::Registry,
    store::{Owner, StepRun, Store, TaskId, TaskRecord, TaskSummary, TaskWrite, Write, now, random_id},
};
use anyhow::Result;
use chat_bridge_protocol::Refusal;
use futures_util::future::join_all;
use run::Run;
use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

/// Tasks of one key that may run at a time. Past it, a task is refused.
const RUNNING: usize = 32;

pub struct Tasks {
    registry: Arc<Registry>,
    running: Mutex<HashMap<TaskId, Arc<Run>>>,
    /// Held while one is counted and stored, so that [`RUNNING`] holds.
    adding: tokio::sync::Mutex<()>,
}

impl Tasks {
    /// Goes on with what the last run left unfinished.
    pub async fn start(registry: &Arc<Registry>) -> Result<Arc<Self>> {
        let tasks =
            Arc::new(Self { registry: registry.clone(), running: Mutex::default(), adding: Default::default() });
        for id in tasks.store().unfinished_tasks().await? {
            tasks.store().task(&id).await?.into_iter().for_each(|task| tasks.launch(task));
        }
        Ok(tasks)
    }

    pub async fn add(self: &Arc<Self>, owner: &Owner, new: NewTask) -> Result<TaskRecord, Refused> {
        let plans = plan::check(new, &self.registry.context)?;
        let summary = TaskSummary { id: TaskId(random_id()), state: State::Running, created_at: now() };
        let task = TaskRecord { summary, owner: owner.clone(), runs: vec![StepRun::default(); plans.len()], plans };
        // Spawned, so that a client that leaves cannot leave a task stored but not started.
        tokio::spawn(self.clone().admit(task)).await.map_err(anyhow::Error::from)?
    }

    async fn admit(self: Arc<Self>, task: TaskRecord) -> Result<TaskRecord, Refused> {
        let _adding = self.adding.lock().await;
        if self.running_for(&task.owner).len() >= RUNNING {
            let message = format!("{RUNNING} tasks of one key may run at a time. Send this one when there is room.");
            return Err(Refused::new(Refusal::QueueFull, message));
        }
        let allowance = &self.registry.context.limits.allowance;
        allowance.check_tokens(&task.owner)?;
        allowance.count_message(&task.owner)?;
        self.store().write(vec![Write::Task(TaskWrite::New(task.clone()))]).await?;
        self.launch(task.clone());
        Ok(task)
    }

    pub async fn own(&self, owner: &Owner, id: &TaskId) -> Result<TaskRecord, Refused> {
        let own = self.store().task(id).await?.filter(|task| task.owner == *owner);
        own.ok_or_else(|| Refused::new(Refusal::NotFound, "You have no such task."))
    }

    /// Waits for as long as `owner` has such a task running.
    pub async fn wait(&self, owner: &Owner, id: &TaskId) {
        if let Some(run) = self.run(owner, id) {
            run.ended.cancelled().await;
        }
    }

    /// Cancels one step or else all. What has ended stays as it is.
    pub async fn cancel(&self, owner: &Owner, id: &TaskId, step: Option<&str>) -> Result<(), Refused> {
        let task = self.own(owner, id).await?;
        let missing = || Refused::new(Refusal::NotFound, "The task has no such step.");
        let place = step.map(|id| task.plans.iter().position(|plan| plan.id == id).ok_or_else(missing)).transpose()?;
        if let Some(run) = self.run(owner, id) {
            run.cancel(place).await;
        }
        Ok(())
    }

    pub async fn cancel_all(&self, owner: &Owner) {
        let own = self.running_for(owner);
        join_all(own.iter().map(|run| run.cancel(None))).await;
    }

    /// Cancels the task, and deletes it with the conversations of its steps.
    pub async fn delete(&self, owner: &Owner, id: &TaskId) -> Result<(), Refused> {
        self.cancel(owner, id, None).await?;
        for conversation in self.own(owner, id).await?.runs.into_iter().filter_map(|run| run.conversation) {
            match self.registry.delete(owner, conversation).await {
                Err(refused) if refused.code != Refusal::NotFound => return Err(refused),
                _ => {}
            }
        }
        self.store().write(vec![Write::Task(TaskWrite::Remove(id.clone()))]).await?;
        Ok(self.store().scrub().await?)
    }

    fn launch(self: &Arc<Self>, task: TaskRecord) {
        let (tasks, run) = (self.clone(), Arc::new(Run::new(self.registry.clone(), task)));
        self.running.lock().unwrap().insert(run.id.clone(), run.clone());
        tokio::spawn(async move {
            tokio::select! {
                // First, so that no step takes the refusals of a server that stops for its own failure.
                biased;
                () = tasks.registry.context.shutdown.cancelled() => return,
                () = run.work() => {}
            }
            tasks.running.lock().unwrap().remove(&run.id);
            run.ended.cancel();
        });
    }

    fn run(&self, owner: &Owner, id: &TaskId) -> Option<Arc<Run>> {
        self.running.lock().unwrap().get(id).filter(|run| run.owner == *owner).cloned()
    }

    fn running_for(&self, owner: &Owner) -> Vec<Arc<Run>> {
        self.running.lock().unwrap().values().filter(|run| run.owner == *owner).cloned().collect()
    }

    fn store(&self) -> &Store {
        &self.registry.context.store
    }
}

/// The answer of a step that is done, unless its conversation has been deleted.
pub async fn result(store: &Store, run: &StepRun) -> Result<Option<String>> {
    let (State::Done, Some(conversation), Some(turn)) = (run.progress.state, &run.conversation, run.turn) else {
        return Ok(None);
    };
    Ok(store.turn(conversation, turn).await?.map(|turn| turn.texts().collect::<Vec<_>>().join(BETWEEN_TEXTS)))
}
