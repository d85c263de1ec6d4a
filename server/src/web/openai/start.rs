//! Sends a request's messages to the conversation that it continues, or else to a new one.

use super::history::{Fingerprint, History, Role};
use crate::{
    conversation::{Conversation, FLEETING, Follow},
    limits::Seat,
    person::Person,
    refused::Refused,
    registry::Registry,
    store::{Write, one_line, random_id},
};
use chat_bridge_protocol::{NewFile, Wish};
use std::sync::Arc;

const TITLE_CHARS: usize = 60;

/// A turn for which a client waits. Dropping it stops the turn, if that has not ended.
pub struct Asked {
    pub follow: Follow,
    registry: Arc<Registry>,
    messages: Fingerprint,
    _seat: Seat,
}

impl Asked {
    /// Lets a request that holds `answer` go on in this conversation.
    pub async fn remember(&mut self, answer: &str) {
        let (conversation, mut messages) = (self.follow.conversation(), self.messages.clone());
        messages.add(Role::Assistant, answer, &[]);
        let digest = messages.digest(&conversation.choice().agent);
        let write = Write::Continuation(conversation.id.clone(), self.follow.turn, digest);
        // The answer is good without it. The next request then starts afresh.
        let _ = self.registry.context.store.write(vec![write]).await.map_err(Refused::from);
    }
}

impl Drop for Asked {
    fn drop(&mut self) {
        let (conversation, turn) = (self.follow.conversation().clone(), self.follow.turn);
        tokio::spawn(async move { conversation.cancel(Some(turn)).await });
    }
}

pub async fn ask(
    registry: Arc<Registry>,
    person: Person,
    seat: Seat,
    wish: Wish,
    history: History,
) -> Result<Asked, Refused> {
    let call = Call { registry: &registry, person: &person, history: &history };
    let follow = match call.go_on(&wish).await? {
        Some(follow) => follow,
        None => call.begin(wish).await?,
    };
    Ok(Asked { follow, registry, messages: history.whole, _seat: seat })
}

struct Call<'a> {
    registry: &'a Registry,
    person: &'a Person,
    history: &'a History,
}

impl Call<'_> {
    async fn go_on(&self, wish: &Wish) -> Result<Option<Follow>, Refused> {
        let digest = self.history.earlier.clone().digest(wish.agent.as_deref().unwrap_or_default());
        for (id, turn) in self.registry.context.store.continuations(&self.person.owner, &digest).await? {
            let Ok(conversation) = self.registry.own(&self.person.owner, &id).await else { continue };
            let Some(_only_one) = conversation.hold_after(turn) else { continue };
            let text = self.text_from(self.history.answered)?;
            conversation.choose(wish.clone()).await?;
            return self.send(&conversation, text, self.history.answered).await.map(Some);
        }
        Ok(None)
    }

    async fn begin(&self, wish: Wish) -> Result<Follow, Refused> {
        let (context, owner, text) = (&self.registry.context, &self.person.owner, self.text_from(0)?);
        let title: String = one_line(self.history.question()).chars().take(TITLE_CHARS).collect();
        let is_titled_wrongly = text != self.history.question() && !title.is_empty();
        let send = |conversation| async move { self.send(&conversation, text, 0).await };
        let follow = self.registry.begin(owner, wish, send).await?;
        if is_titled_wrongly {
            drop(context.store.write(vec![Write::Title(follow.conversation().id.clone(), title)]).await);
        }
        Ok(follow)
    }

    /// Refuses a text that is too long before anything is stored for it.
    fn text_from(&self, start: usize) -> Result<String, Refused> {
        let (text, limit) = (self.history.text_from(start), self.registry.context.config.limits.message_bytes);
        if text.len() <= limit as usize {
            return Ok(text);
        }
        let mut refused = Refused::too_long(limit);
        if start < self.history.answered {
            refused.message += " No session holds this history, so all of it counts as one message.";
        }
        Err(refused)
    }

    async fn send(&self, conversation: &Arc<Conversation>, text: String, start: usize) -> Result<Follow, Refused> {
        let (files, owner, mut ids) = (&self.registry.context.files, &self.person.owner, Vec::new());
        let mut _alone = None;
        if self.history.files_from(start).next().is_some() {
            _alone = Some(files.one_message_at_a_time(owner).await);
            // Reading files is costly, so it is not done for a message that will be refused.
            let allowance = &self.registry.context.limits.allowance;
            allowance.check_message(owner)?;
            allowance.check_tokens(owner)?;
        }
        for file in self.history.files_from(start) {
            let id = files.begin(owner, NewFile { name: file.name.clone(), size: file.bytes.len() as u64 }).await?.id;
            files.receive(files.find(owner, &id).await?, 0, file.bytes.clone()).await?;
            ids.push(id);
        }
        conversation.ask(self.person, format!("{FLEETING}{}", random_id()), text, ids, Wish::default()).await
    }
}
