//! Removes what the agent itself holds of a conversation, and of a person.

use super::{Agent, Fault, Home, choice::Kind, opencode, process, sandbox::Item, session};
use crate::{
    store::{Owner, SessionRef, Store},
    workspace::Folder,
};
use cap_std::{ambient_authority, fs::Dir};
use chat_bridge_protocol::FailureCode;
use std::sync::Arc;
use tokio::{sync::Mutex, time::timeout};

/// Scrubbing starts OpenCode outside `limits.agentProcesses`, so it runs for one home at a time.
static SCRUBBING: Mutex<()> = Mutex::const_new(());

impl Agent {
    /// Removes a session from the agent's own history.
    pub async fn delete(self: &Arc<Self>, home: &Home, session: &SessionRef) -> Result<(), Fault> {
        if session.backend != self.backend {
            return Ok(());
        }
        // To find a session, an agent may load its folder.
        self.in_fresh_home(&home.owner, |_| Ok(())).await?;
        let process = self.lease(home).await?;
        let deleted = self.within_start_time(&process, session::delete(&process, &session.id)).await;
        match deleted {
            // An agent that answers with an error has no such session; asking again would not change that.
            Err(fault) if process.api.is_none() && process.connection.is_alive() && !process.is_retired() => {
                tracing::warn!("the agent did not delete a session: {fault}");
                Ok(())
            }
            Ok(()) if self.keeps_history_with_person() => self.scrub(&home.owner).await,
            other => other,
        }
    }

    /// OpenCode leaves deleted text in its log, and in its database's journal and free pages. The agent can put
    /// anything in that database's place, so it is opened only from inside the sandbox.
    async fn scrub(self: &Arc<Self>, owner: &Owner) -> Result<(), Fault> {
        let _alone = SCRUBBING.lock().await;
        let quarters = self.workspaces.quarters(Folder::Personal, owner);
        let launch = self.on_disk(move |agent| {
            Item::absent(opencode::LOG).place(&Dir::open_ambient_dir(&quarters.home, ambient_authority())?)?;
            let mut launch = agent.command_line();
            agent.sandbox.iter().for_each(|sandbox| sandbox.enclose(&mut launch, &quarters, &agent.needs()));
            Ok(launch)
        });
        for launch in opencode::scrubbing(&launch.await?) {
            let run = async { process::supervised(&launch)?.kill_on_drop(true).output().await };
            let cause = match timeout(self.config.timeouts.start, run).await.unwrap_or_else(|late| Err(late.into())) {
                Ok(output) if output.status.success() => continue,
                Ok(output) => format!("{:?}", String::from_utf8_lossy(&output.stderr)),
                Err(error) => error.to_string(),
            };
            return Err(Fault::new(FailureCode::StorageFailed, format_args!("OpenCode's database: {cause}")));
        }
        Ok(())
    }

    /// Removes a person's folder, with the agent's home and history, unless a conversation of theirs needs it.
    /// Tells whether there is none now.
    pub async fn remove_person(self: &Arc<Self>, owner: &Owner, store: &Store) -> anyhow::Result<bool> {
        if !self.workspaces.person(owner).exists() {
            return Ok(true);
        }
        // A turn is stored before it takes this lock, so it either shows below or waits.
        let _alone = self.homes.lock(Some(self.workspaces.quarters(Folder::Personal, owner).home)).await;
        if self.has_conversation(owner, store).await? {
            return Ok(false);
        }
        if self.sandbox.is_some() {
            self.pool.stop_all_of(&self.pool_key(&owner.key())).await;
            // That takes a while, in which a file may have been put into a workspace.
            if self.has_conversation(owner, store).await? {
                return Ok(false);
            }
        }
        let owner = owner.clone();
        self.on_disk(move |agent| agent.workspaces.remove_person(&owner)).await?;
        Ok(true)
    }

    async fn has_conversation(&self, owner: &Owner, store: &Store) -> anyhow::Result<bool> {
        let workspaces = store.workspaces(owner).await?;
        Ok(workspaces.iter().any(|(name, was_asked)| *was_asked || self.workspaces.exists(owner, name)))
    }

    /// Whether all that it holds of a person's sessions lies in that person's folder.
    pub fn keeps_history_with_person(&self) -> bool {
        matches!(self.choice.kind, Kind::OpenCode(_))
            && self.sandbox.is_some()
            && self.placement.folder == Folder::Personal
    }
}
