//! `/api/tasks`.

use super::{
    App, Denied,
    bodies::{Step, Task, Tasks},
    request::{InBody, InPath, InQuery, Key},
};
use crate::{
    store::{StepRun, TaskId, TaskRecord},
    tasks::{self, NewTask},
    web::history,
};
use axum::{Json, extract::State, http::StatusCode};
use schemars::JsonSchema;
use serde::Deserialize;
use std::sync::Arc;

/// The most of one step's result that a task's body holds.
const RESULT_BYTES: usize = 1024 * 1024;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Later {
    /// The `next` of the page before.
    after: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Patience {
    /// Replies once the task has ended.
    #[serde(default)]
    wait: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Which {
    /// Only this step, and those that depend on it.
    step: Option<String>,
}

pub async fn add(
    State(app): State<Arc<App>>,
    Key(person): Key,
    InBody(new): InBody<NewTask>,
) -> Result<(StatusCode, Json<Task>), Denied> {
    Ok((StatusCode::CREATED, show(&app, app.tasks.add(&person.owner, new).await?).await?))
}

pub async fn list(
    State(app): State<Arc<App>>,
    Key(person): Key,
    InQuery(Later { after }): InQuery<Later>,
) -> Result<Json<Tasks>, Denied> {
    let (tasks, next) = app.registry.context.store.tasks(&person.owner, history::bookmark(after)?).await?;
    Ok(Json(Tasks { tasks, next }))
}

pub async fn read(
    State(app): State<Arc<App>>,
    Key(person): Key,
    InPath(id): InPath<TaskId>,
    InQuery(Patience { wait }): InQuery<Patience>,
) -> Result<Json<Task>, Denied> {
    if wait {
        let _seat = app.registry.context.limits.seats.take(&person.owner)?;
        app.tasks.wait(&person.owner, &id).await;
    }
    show(&app, app.tasks.own(&person.owner, &id).await?).await
}

pub async fn cancel(
    State(app): State<Arc<App>>,
    Key(person): Key,
    InPath(id): InPath<TaskId>,
    InQuery(Which { step }): InQuery<Which>,
) -> Result<StatusCode, Denied> {
    app.tasks.cancel(&person.owner, &id, step.as_deref()).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub async fn delete(
    State(app): State<Arc<App>>,
    Key(person): Key,
    InPath(id): InPath<TaskId>,
) -> Result<StatusCode, Denied> {
    app.tasks.delete(&person.owner, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn show(app: &App, TaskRecord { summary, plans, runs, .. }: TaskRecord) -> Result<Json<Task>, Denied> {
    let mut steps = Vec::new();
    for (plan, run) in plans.iter().zip(runs) {
        let whole = tasks::result(&app.registry.context.store, &run).await?;
        let StepRun { progress, conversation, turn } = run;
        steps.push(Step {
            id: plan.id.clone(),
            agent: plan.choice.agent.clone(),
            depends_on: plan.needs.iter().map(|need| plans[*need].id.clone()).collect(),
            progress,
            conversation,
            turn,
            result_cut: whole.as_ref().is_some_and(|text| text.len() > RESULT_BYTES),
            result: whole.map(|text| text[..text.floor_char_boundary(RESULT_BYTES)].to_owned()),
        });
    }
    Ok(Json(Task { summary, steps }))
}
