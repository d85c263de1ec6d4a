//! Removes what has grown old: conversations after `retentionDays`, workspaces after `SESSION_RETENTION_*`,
//! and the rows of visitors who never said anything.

use crate::{
    conversation::Expiry,
    registry::Registry,
    store::{ConversationRecord, TaskWrite, Write, now},
};
use anyhow::Result;
use std::{sync::Arc, time::Duration};
use tower_sessions::ExpiredDeletion;

const SWEEP: Duration = Duration::from_secs(60);
/// An empty conversation that nobody has open is removed after this long.
const EMPTY: Duration = Duration::from_secs(60 * 60);

pub async fn run(registry: Arc<Registry>) {
    let config = registry.context.config.clone();
    let ages = [config.retention, config.workspace_retention];
    let pause = ages.into_iter().flatten().fold(SWEEP, Duration::min).max(SWEEP / 60);
    let mut workspaces_done = 0;
    loop {
        registry.release_idle().await;
        registry.context.lists.forget_unwatched();
        registry.context.limits.allowance.forget_quiet_people();
        if let Err(error) = sweep(&registry, &mut workspaces_done).await {
            tracing::warn!("old data could not be removed: {error:#}");
        }
        tokio::time::sleep(pause).await;
    }
}

/// `workspaces_done` is the time up to which workspaces were looked at before.
async fn sweep(registry: &Registry, workspaces_done: &mut u64) -> Result<()> {
    let context = &registry.context;
    let cutoff = |age: Duration| now().saturating_sub(age.as_millis() as u64);
    context.store.visitors().delete_expired().await?;
    registry.remove_empty(cutoff(EMPTY)).await?;
    context.files.sweep().await?;

    if let Some(cutoff) = context.config.retention.map(cutoff) {
        context.store.write(vec![Write::Task(TaskWrite::RemoveEndedBefore(cutoff))]).await?;
        for record in context.store.last_used_in(0..cutoff).await? {
            registry.expire(&record.id, Expiry::Everything, cutoff).await?;
        }
    }
    if let Some(cutoff) = context.config.workspace_retention.map(cutoff) {
        let has_workspace = |record: &&ConversationRecord| context.workspaces.exists(&record.owner, &record.workspace);
        for record in context.store.last_used_in(*workspaces_done..cutoff).await?.iter().filter(has_workspace) {
            registry.expire(&record.id, Expiry::Workspace, cutoff).await?;
        }
        *workspaces_done = cutoff;
    }
    Ok(())
}
