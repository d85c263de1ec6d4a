//! Ratings of answers. They are no part of the transcript, and the agent never hears of them.

use super::Conversation;
use crate::{limits::Claim, refused::Refused, store::Write};
use chat_bridge_protocol::{COMMENT_CHARS, Feedback, Refusal};

impl Conversation {
    /// Gives the feedback as it is now stored.
    pub async fn rate(&self, mut feedback: Feedback) -> Result<Feedback, Refused> {
        let store = &self.context.store;
        feedback.comment = feedback.rating.map_or("", |_| feedback.comment.trim()).to_owned();
        if feedback.comment.chars().count() > COMMENT_CHARS {
            return Err(Refused::bad(format!("A comment has at most {COMMENT_CHARS} characters.")));
        } else if !store.has_ended(&self.id, feedback.turn).await? {
            return Err(Refused::new(Refusal::NotFound, "This conversation has no such turn, or it has not ended."));
        } else if feedback.rating.is_some() {
            self.context.limits.room.claim(&self.owner, Claim::Bytes(feedback.comment.len())).await?;
        }
        store.write(vec![Write::Feedback(self.id.clone(), feedback.clone())]).await?;
        Ok(feedback)
    }

    pub async fn ratings(&self) -> Result<Vec<Feedback>, Refused> {
        // Most sockets open an empty conversation, and need no query.
        if self.log.borrow().turns().next().is_none() {
            return Ok(Vec::new());
        }
        Ok(self.context.store.ratings(&self.id).await?)
    }
}
