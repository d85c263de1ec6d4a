//! Removes the workspaces and agent sessions that conversations no longer need, and with a person's last one
//! that person's folder.

use super::Context;
use crate::{
    agent::Home,
    store::{Leftover, Write},
};
use anyhow::{Result, bail};

/// What cannot be removed now stays listed in the store, and is tried again at the next start.
pub async fn remove(context: &Context, leftover: Leftover) {
    if let Err(error) = try_remove(context, &leftover).await {
        tracing::warn!("a workspace or session could not be removed yet: {error:#}");
    }
}

async fn try_remove(context: &Context, leftover: &Leftover) -> Result<()> {
    // First, so that the deleted text is gone even if the agent is slow or down.
    context.files.sweep().await?;
    context.store.scrub().await?;
    let home = Home { owner: leftover.owner.clone(), workspace: leftover.workspace.clone().unwrap_or_default() };
    let folder = match leftover.workspace {
        Some(_) => remove_workspace(context, home.clone()).await,
        None => Ok(()),
    };
    let Context { agents, store, .. } = context;
    let mut session = leftover.session.as_ref();
    for agent in agents.iter() {
        let own = session.take_if(|session| session.agent == agent.settings().name);
        // This spares a process that would start only to forget.
        if !(agent.keeps_history_with_person() && agent.remove_person(&home.owner, store).await?) {
            let deleted = match own {
                Some(session) => agent.delete(&home, session).await,
                None => Ok(()),
            };
            agent.remove_person(&home.owner, store).await?;
            deleted?;
        }
    }
    if let Some(session) = session {
        bail!("the agent \"{}\", which holds the session, is not set up", session.agent);
    }
    folder?;
    context.store.write(vec![Write::LeftoverGone(leftover.id.clone())]).await
}

pub async fn remove_workspace(context: &Context, home: Home) -> Result<()> {
    let workspaces = context.workspaces.clone();
    Ok(tokio::task::spawn_blocking(move || workspaces.remove(&home.owner, &home.workspace)).await??)
}
