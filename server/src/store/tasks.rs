//! Tasks and their steps.

use super::{ChoiceRecord, Owner, Store, now};
use crate::progress::{Progress, State};
use anyhow::Result;
use chat_bridge_protocol::{ConversationId, TurnId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{from_str, to_string as json};
use sqlx::{SqliteConnection, query, query_as, query_scalar};

/// Tasks in a page of the list.
const PAGE: usize = 100;

/// Names a task. Knowing it grants nothing.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct TaskId(pub String);

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskSummary {
    pub id: TaskId,
    /// `running` until every step has ended.
    pub state: State,
    /// Unix milliseconds.
    pub created_at: u64,
}

#[derive(Clone)]
pub struct TaskRecord {
    pub summary: TaskSummary,
    pub owner: Owner,
    pub plans: Vec<StepPlan>,
    /// One for each plan.
    pub runs: Vec<StepRun>,
}

/// What a step is to do. It never changes.
#[derive(Clone, Serialize, Deserialize)]
pub struct StepPlan {
    pub id: String,
    pub prompt: String,
    pub choice: ChoiceRecord,
    /// The places of the steps that it depends on.
    pub needs: Vec<usize>,
    pub repeatable: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct StepRun {
    pub progress: Progress,
    pub conversation: Option<ConversationId>,
    pub turn: Option<TurnId>,
}

pub enum TaskWrite {
    New(TaskRecord),
    Step(TaskId, usize, StepRun),
    End(TaskId, State),
    Remove(TaskId),
    RemoveEndedBefore(u64),
}

impl TaskWrite {
    pub(super) async fn write(&self, db: &mut SqliteConnection) -> Result<()> {
        let statement = match self {
            Self::New(task) => return insert(db, task).await,
            Self::Step(id, place, run) => query("UPDATE task_steps SET run = $3 WHERE task = $1 AND place = $2")
                .bind(&id.0)
                .bind(*place as i64)
                .bind(json(run)?),
            Self::End(id, state) => query("UPDATE tasks SET state = $2, ended_at = $3 WHERE id = $1")
                .bind(&id.0)
                .bind(json(state)?)
                .bind(now() as i64),
            Self::Remove(id) => query("DELETE FROM tasks WHERE id = $1").bind(&id.0),
            Self::RemoveEndedBefore(cutoff) => query("DELETE FROM tasks WHERE ended_at < $1").bind(*cutoff as i64),
        };
        statement.execute(db).await?;
        Ok(())
    }
}

async fn insert(db: &mut SqliteConnection, TaskRecord { summary, owner, plans, runs }: &TaskRecord) -> Result<()> {
    let task = query("INSERT INTO tasks (id, owner, state, created_at) VALUES ($1, $2, $3, $4)").bind(&summary.id.0);
    task.bind(&owner.0).bind(json(&summary.state)?).bind(summary.created_at as i64).execute(&mut *db).await?;
    for (place, (plan, run)) in plans.iter().zip(runs).enumerate() {
        let step = query("INSERT INTO task_steps (task, place, plan, run) VALUES ($1, $2, $3, $4)").bind(&summary.id.0);
        step.bind(place as i64).bind(json(plan)?).bind(json(run)?).execute(&mut *db).await?;
    }
    Ok(())
}

impl Store {
    pub async fn task(&self, id: &TaskId) -> Result<Option<TaskRecord>> {
        let rows: Vec<(String, String, u64, String, String)> = query_as(
            "SELECT owner, state, created_at, plan, run FROM tasks JOIN task_steps ON task = id
             WHERE id = $1 ORDER BY place",
        )
        .bind(&id.0)
        .fetch_all(&self.pool)
        .await?;
        let Some((owner, state, created_at, ..)) = rows.first() else { return Ok(None) };
        Ok(Some(TaskRecord {
            summary: TaskSummary { id: id.clone(), state: from_str(state)?, created_at: *created_at },
            owner: Owner(owner.clone()),
            plans: rows.iter().map(|(.., plan, _)| from_str(plan)).collect::<Result<_, _>>()?,
            runs: rows.iter().map(|(.., run)| from_str(run)).collect::<Result<_, _>>()?,
        }))
    }

    /// A page of `owner`'s tasks, the newest first, and the `after` of the next page.
    pub async fn tasks(&self, owner: &Owner, after: super::Bookmark) -> Result<(Vec<TaskSummary>, Option<String>)> {
        let rows = query_as(
            "SELECT id, state, created_at FROM tasks WHERE owner = $1 AND (created_at, id) < ($2, $3)
             ORDER BY created_at DESC, id DESC LIMIT $4",
        );
        let rows = rows.bind(&owner.0).bind(after.updated_at).bind(after.id).bind(PAGE as i64 + 1);
        let rows: Vec<(String, String, u64)> = rows.fetch_all(&self.pool).await?;
        let next = (rows.len() > PAGE).then(|| format!("{}-{}", rows[PAGE - 1].2, rows[PAGE - 1].0));
        let summary = |(id, state, created_at): (String, String, u64)| {
            Ok(TaskSummary { id: TaskId(id), state: from_str(&state)?, created_at })
        };
        Ok((rows.into_iter().take(PAGE).map(summary).collect::<Result<_>>()?, next))
    }

    pub async fn unfinished_tasks(&self) -> Result<Vec<TaskId>> {
        let ids = query_scalar("SELECT id FROM tasks WHERE ended_at IS NULL").fetch_all(&self.pool).await?;
        Ok(ids.into_iter().map(TaskId).collect())
    }
}
