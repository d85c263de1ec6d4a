//! Finds conversations for their owners, and keeps in memory those that are in use.

use crate::{
    conversation::{Context, Conversation, Refused, leftovers},
    store::{ConversationRecord, Owner, Write, now},
};
use anyhow::Result;
use chat_bridge_protocol::{ConversationId, Refusal};
use std::{collections::HashMap, sync::Arc, time::Duration};
use tokio::sync::Mutex;
use tower_sessions::ExpiredDeletion;

/// A conversation that nobody has open leaves memory this long after its last message.
const IDLE: Duration = Duration::from_secs(5 * 60);
const SWEEP: Duration = Duration::from_secs(60);

/// Which of a person's conversations to open.
pub enum Wanted {
    Latest,
    Empty,
    Named(ConversationId),
}

pub struct Registry {
    pub context: Arc<Context>,
    /// Held while one loads, so that no conversation ever has two actors.
    live: Mutex<HashMap<ConversationId, Arc<Conversation>>>,
    /// Held while one is chosen or made, so that two new tabs get the same.
    choosing: Mutex<()>,
}

impl Registry {
    /// Picks up what the last run left unfinished.
    pub async fn start(context: Context) -> Result<Arc<Self>> {
        let registry =
            Arc::new(Self { context: Arc::new(context), live: Mutex::default(), choosing: Mutex::default() });
        let context = registry.context.clone();
        let left = context.store.leftovers().await?;
        for id in context.store.unfinished().await? {
            registry.load(&id).await?;
        }
        tokio::spawn(async move {
            for leftover in left {
                leftovers::remove(&context, leftover).await;
            }
        });
        tokio::spawn(registry.clone().sweep());
        Ok(registry)
    }

    pub async fn open(&self, owner: &Owner, wanted: Wanted) -> Result<Arc<Conversation>, Refused> {
        let id = match wanted {
            Wanted::Named(id) => id,
            Wanted::Latest | Wanted::Empty => {
                let _choosing = self.choosing.lock().await;
                match self.context.store.latest(owner).await? {
                    Some((id, empty)) if empty || matches!(wanted, Wanted::Latest) => id,
                    _ => {
                        let record = ConversationRecord::new(owner.clone());
                        let id = record.id.clone();
                        self.context.store.write(vec![Write::Conversation(record)]).await?;
                        id
                    }
                }
            }
        };
        let own = self.load(&id).await?.filter(|conversation| conversation.owner == *owner);
        own.ok_or_else(|| Refused::new(Refusal::NotFound, "You have no such conversation."))
    }

    /// How many conversations are in memory.
    pub async fn count(&self) -> usize {
        self.live.lock().await.len()
    }

    async fn load(&self, id: &ConversationId) -> Result<Option<Arc<Conversation>>> {
        let mut live = self.live.lock().await;
        if !live.contains_key(id)
            && let Some(record) = self.context.store.conversation(id).await?
        {
            live.insert(id.clone(), Conversation::load(&self.context, record).await?);
        }
        Ok(live.get(id).cloned())
    }

    async fn sweep(self: Arc<Self>) {
        let mut expired_until = 0;
        loop {
            self.live
                .lock()
                .await
                .retain(|_, conversation| Arc::strong_count(conversation) > 1 || !conversation.is_idle_for(IDLE));
            if let Err(error) = self.expire(&mut expired_until).await {
                tracing::warn!("old visitors or workspaces could not be removed: {error:#}");
            }
            tokio::time::sleep(
                self.context.config.workspace_retention.map_or(SWEEP, |age| age.clamp(SWEEP / 60, SWEEP)),
            )
            .await;
        }
    }

    /// Removes the workspaces that have come of age since the time `until`, and moves that on.
    async fn expire(&self, until: &mut u64) -> Result<()> {
        let Context { store, config, workspaces, .. } = &*self.context;
        store.visitors().delete_expired().await?;
        let Some(age) = config.workspace_retention else { return Ok(()) };
        let cutoff = now().saturating_sub(age.as_millis() as u64);
        for record in store.last_used_in(*until..cutoff).await? {
            if workspaces.exists(&record.owner, &record.workspace)
                && let Some(conversation) = self.load(&record.id).await?
            {
                conversation.expire_workspace(cutoff).await;
            }
        }
        *until = cutoff;
        Ok(())
    }
}
