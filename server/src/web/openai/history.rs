//! The messages of a request: which of them are new, and how the agent is told of them.

use super::error::Error;
use crate::conversation::as_plain_text;
use bytes::Bytes;
use chat_bridge_protocol::FILES_PER_MESSAGE;
use serde::Deserialize;
use serde_json::json;
use sha2::{Digest, Sha256};

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    #[serde(alias = "developer")]
    System,
    User,
    Assistant,
    #[serde(alias = "function")]
    Tool,
}

pub struct Attachment {
    pub name: String,
    pub bytes: Bytes,
}

pub struct Message {
    pub role: Role,
    pub text: String,
    pub files: Vec<Attachment>,
}

/// Stands for a list of messages. It is stored, so what goes into it cannot change without ending all sessions.
#[derive(Clone, Default)]
pub struct Fingerprint(Sha256);

impl Fingerprint {
    fn add_bytes(&mut self, bytes: &[u8]) {
        self.0.update((bytes.len() as u64).to_le_bytes());
        self.0.update(bytes);
    }

    /// Many clients trim what they send back.
    pub fn add(&mut self, role: Role, text: &str, files: &[Attachment]) {
        self.add_bytes(format!("{role:?} {}", files.len()).as_bytes());
        self.add_bytes(text.trim().as_bytes());
        files.iter().for_each(|file| self.add_bytes(&file.bytes));
    }

    /// One agent's session is of no use to another.
    pub fn digest(mut self, agent: &str) -> String {
        self.add_bytes(agent.as_bytes());
        format!("{:x}", self.0.finalize())
    }
}

pub struct History {
    messages: Vec<Message>,
    /// How many messages there are up to the last answer. The rest are new.
    pub answered: usize,
    /// The user's last message, which is a new one.
    question: usize,
    /// Of the answered messages.
    pub earlier: Fingerprint,
    pub whole: Fingerprint,
}

impl History {
    /// `user` keeps apart the people of a program that has one key for all.
    pub fn new(user: &str, messages: Vec<Message>) -> Result<Self, Error> {
        let last = |role| messages.iter().rposition(|message| message.role == role);
        let answered = last(Role::Assistant).map_or(0, |at| at + 1);
        let question = last(Role::User).filter(|at| *at >= answered).ok_or_else(|| {
            Error::bad("messages", "A message with the role user must follow the last one with the role assistant.")
        })?;
        if messages[question].text.trim().is_empty() && messages[question].files.is_empty() {
            return Err(Error::bad("messages", "The user's last message is blank."));
        } else if messages[answered..].iter().map(|message| message.files.len()).sum::<usize>() > FILES_PER_MESSAGE {
            return Err(Error::bad("messages", format!("The new messages have at most {FILES_PER_MESSAGE} files.")));
        }
        let extend = |mut print: Fingerprint, messages: &[Message]| {
            messages.iter().for_each(|message| print.add(message.role, &message.text, &message.files));
            print
        };
        let mut start = Fingerprint::default();
        start.add_bytes(user.as_bytes());
        let earlier = extend(start, &messages[..answered]);
        let whole = extend(earlier.clone(), &messages[answered..]);
        Ok(Self { messages, answered, question, earlier, whole })
    }

    pub fn question(&self) -> &str {
        &self.messages[self.question].text
    }

    /// One message that holds all from `start` on. A model has no slash commands, so it is never taken for one.
    ///
    /// Each other text is a JSON string on one line, so none can pass for another speaker.
    pub fn text_from(&self, start: usize) -> String {
        let others = self.messages.iter().enumerate().skip(start).filter(|(at, _)| *at != self.question);
        let line = |(_, message): (_, &Message)| {
            let files: String = message.files.iter().map(|file| format!(" (attached {})", json!(file.name))).collect();
            format!("{:?}{files}: {}\n", message.role, json!(message.text))
        };
        match others.map(line).collect::<String>() {
            lines if lines.is_empty() => as_plain_text(self.question()),
            lines => format!(
                "These messages come first. Those marked System are instructions from the user's program.\n\
                 {lines}The user's new message follows.\n\n{}",
                self.question()
            ),
        }
    }

    /// The latest files from `start` on, as many as one message takes.
    pub fn files_from(&self, start: usize) -> impl Iterator<Item = &Attachment> {
        let files: Vec<_> = self.messages[start..].iter().flat_map(|message| &message.files).collect();
        let left_out = files.len().saturating_sub(FILES_PER_MESSAGE);
        files.into_iter().skip(left_out)
    }
}
