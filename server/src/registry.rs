//! Finds conversations for their owners, and keeps in memory those that are in use.

use crate::{
    conversation::{Context, Conversation, Expiry, Follow, LiveTurn, leftovers},
    limits::Claim,
    refused::Refused,
    store::{ChoiceRecord, ConversationRecord, Owner, Write},
};
use anyhow::Result;
use chat_bridge_protocol::{ConversationId, Wish};
use std::{collections::HashMap, sync::Arc, time::Duration};
use tokio::sync::Mutex;

/// A conversation that nobody has open leaves memory this long after its last message.
const IDLE: Duration = Duration::from_secs(5 * 60);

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
        Ok(registry)
    }

    /// Each `chat` that a page has named has a latest conversation of its own. The usual one has the empty name.
    pub async fn open(&self, owner: &Owner, chat: &str, wanted: Wanted) -> Result<Arc<Conversation>, Refused> {
        let id = match wanted {
            Wanted::Named(id) => id,
            Wanted::Latest | Wanted::Empty => {
                let _choosing = self.choosing.lock().await;
                match self.context.store.latest(owner, chat).await? {
                    Some((id, _)) if matches!(wanted, Wanted::Latest) => id,
                    // An empty one that another tab has open is about to get that tab's question.
                    Some((id, true)) if self.live.lock().await.get(&id).is_none_or(|it| Arc::strong_count(it) == 1) => {
                        id
                    }
                    _ => {
                        self.context.limits.room.claim(owner, Claim::Conversation).await?;
                        let record = ConversationRecord::new(owner.clone());
                        let id = record.id.clone();
                        let named = (!chat.is_empty()).then(|| Write::ChatName(id.clone(), chat.into()));
                        self.context
                            .store
                            .write([Write::Conversation(record)].into_iter().chain(named).collect())
                            .await?;
                        id
                    }
                }
            }
        };
        self.own(owner, &id).await
    }

    /// A new conversation, which is in its owner's list at once. `choice` comes from [`Context::grant`].
    pub async fn create(&self, owner: &Owner, choice: ChoiceRecord) -> Result<Arc<Conversation>, Refused> {
        self.context.limits.room.claim(owner, Claim::Conversation).await?;
        let record = ConversationRecord { choice, ..ConversationRecord::new(owner.clone()) };
        let id = record.id.clone();
        self.context.store.write(vec![Write::Conversation(record), Write::Listed(id.clone())]).await?;
        self.own(owner, &id).await
    }

    /// Asks in a new conversation. A question that is refused leaves none behind.
    pub async fn begin<Asking: Future<Output = Result<Follow, Refused>>>(
        &self,
        owner: &Owner,
        wish: Wish,
        ask: impl FnOnce(Arc<Conversation>) -> Asking,
    ) -> Result<Follow, Refused> {
        let conversation = self.create(owner, self.context.grant(&ChoiceRecord::default(), wish)?).await?;
        let asked = ask(conversation.clone()).await;
        if asked.is_err() {
            self.discard(conversation).await?;
        }
        asked
    }

    pub async fn own(&self, owner: &Owner, id: &ConversationId) -> Result<Arc<Conversation>, Refused> {
        let own = self.load(id).await?.filter(|conversation| conversation.owner == *owner);
        own.ok_or_else(Refused::no_conversation)
    }

    /// The title of one that is in its owner's list. One that was deleted may linger here, but not in the list.
    pub async fn listed(&self, owner: &Owner, id: &ConversationId) -> Result<String, Refused> {
        self.context.store.title(owner, id).await?.ok_or_else(Refused::no_conversation)
    }

    /// Tabs that have it open are left with an empty conversation.
    pub async fn delete(&self, owner: &Owner, id: ConversationId) -> Result<(), Refused> {
        let conversation = self.own(owner, &id).await?;
        conversation.delete().await?;
        self.release(conversation).await;
        Ok(self.remove_unused(&[id]).await?)
    }

    /// Removes a new conversation that never got a message.
    pub async fn discard(&self, conversation: Arc<Conversation>) -> Result<()> {
        let id = conversation.id.clone();
        self.release(conversation).await;
        self.remove_unused(&[id]).await
    }

    /// How many conversations are in memory.
    pub async fn count(&self) -> usize {
        self.live.lock().await.len()
    }

    /// Everyone's turns that have not ended. A conversation with one is always in memory.
    pub async fn live_turns(&self) -> Vec<LiveTurn> {
        self.live.lock().await.values().flat_map(|conversation| conversation.live_turns()).collect()
    }

    /// Whoever owns it.
    pub async fn load(&self, id: &ConversationId) -> Result<Option<Arc<Conversation>>> {
        let mut live = self.live.lock().await;
        if !live.contains_key(id)
            && let Some(record) = self.context.store.conversation(id).await?
        {
            live.insert(id.clone(), Conversation::load(&self.context, record).await?);
        }
        Ok(live.get(id).cloned())
    }

    /// Lets conversations that nobody uses leave memory.
    pub async fn release_idle(&self) {
        let in_use =
            |conversation: &Arc<Conversation>| Arc::strong_count(conversation) > 1 || !conversation.is_idle_for(IDLE);
        self.live.lock().await.retain(|_, conversation| in_use(conversation));
    }

    pub async fn expire(&self, id: &ConversationId, what: Expiry, cutoff: u64) -> Result<()> {
        let Some(conversation) = self.load(id).await? else { return Ok(()) };
        conversation.expire(what, cutoff).await;
        // Thousands may expire at once, so each leaves memory straight away.
        self.release(conversation).await;
        Ok(())
    }

    /// Lets it leave memory, unless someone else uses it.
    pub async fn release(&self, conversation: Arc<Conversation>) {
        let mut live = self.live.lock().await;
        if Arc::strong_count(&conversation) == 2 && conversation.is_settled() {
            live.remove(&conversation.id);
        }
    }

    /// Removes the conversations that hold nothing, were last used before `cutoff`, and are not open.
    pub async fn remove_empty(&self, cutoff: u64) -> Result<()> {
        self.remove_unused(&self.context.store.empty_since(cutoff).await?).await
    }

    /// Removes those of `empty` that hold no turn and are not open.
    pub async fn remove_unused(&self, empty: &[ConversationId]) -> Result<()> {
        for ids in empty.chunks(100) {
            let (_choosing, live) = (self.choosing.lock().await, self.live.lock().await);
            let unused = ids.iter().filter(|id| !live.contains_key(id)).cloned();
            self.context.store.write(unused.map(Write::RemoveEmpty).collect()).await?;
        }
        Ok(())
    }
}
