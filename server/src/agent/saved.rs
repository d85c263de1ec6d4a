//! The sessions in the agent's own history, for the session picker.

use super::{Agent, Fault, Home, Update, session};
use crate::store::SessionRef;
use agent_client_protocol::UntypedMessage;
use serde_json::{Value, json};
use std::{path::Path, pin::pin, sync::Arc};
use tokio::time::timeout;

/// Pages of the agent's list that are read.
const PAGES: usize = 20;
/// The last messages of a session that are kept, and how much of each.
const MESSAGES: usize = 6;
const MESSAGE_CHARS: usize = 800;

pub struct Saved {
    pub session: SessionRef,
    pub title: String,
}

#[derive(Clone, PartialEq)]
pub struct Said {
    pub by_person: bool,
    pub text: String,
}

impl Said {
    pub fn shorten(all: &mut Vec<Self>) {
        all.drain(..all.len().saturating_sub(MESSAGES));
        for Self { text, .. } in all {
            text.truncate(text.char_indices().nth(MESSAGE_CHARS).map_or(text.len(), |(at, _)| at));
        }
    }
}

impl Agent {
    /// A session can change hands only if the agent can restore it.
    pub fn has_picker(&self) -> bool {
        self.config.session_picker.is_on() && self.about.lock().unwrap().restores
    }

    /// Whether a folder is none of the chat's, and holds neither its config nor its data.
    pub(super) fn is_outside(&self, folder: &Path) -> bool {
        let Ok(folder) = folder.canonicalize() else { return false };
        let own = [&self.config.base_dir, &self.config.data_dir, self.workspaces.base()];
        let mut own = own.into_iter().flat_map(Path::canonicalize);
        !folder.starts_with(self.workspaces.base()) && !own.any(|own| own.starts_with(&folder))
    }

    /// The sessions that began outside the chat, such as in a terminal.
    pub async fn outside_sessions(self: &Arc<Self>, home: &Home) -> Result<Vec<Saved>, Fault> {
        let process = self.lease(home).await?;
        let (mut found, mut cursor) = (Vec::new(), Value::Null);
        for _ in (0..PAGES).filter(|_| process.connection.capabilities.session_capabilities.list.is_some()) {
            let params = if cursor.is_null() { json!({}) } else { json!({"cursor": cursor}) };
            let page = process.connection.request(UntypedMessage::new("session/list", params)?);
            let mut page = self.within_start_time(&process, page).await?;
            found.extend(page["sessions"].as_array().into_iter().flatten().filter_map(|listed| {
                let session = self.reference(listed["sessionId"].as_str()?.into(), listed["cwd"].as_str()?.as_ref());
                Some(Saved { title: listed["title"].as_str().unwrap_or(&session.id).into(), session })
            }));
            cursor = page["nextCursor"].take();
            if cursor.is_null() {
                break;
            }
        }
        found.retain(|saved| self.is_outside(&saved.session.folder));
        Ok(found)
    }

    /// The last messages of an outside session, as the agent replays them. It waits for a turn that runs in it.
    pub async fn last_said(self: &Arc<Self>, home: &Home, session: &SessionRef) -> Result<Vec<Said>, Fault> {
        self.in_fresh_home(&home.owner, |_| Ok(())).await?;
        let process = self.lease(home).await?.claim(&session.id).await;
        let mut said = Vec::new();
        if !process.connection.capabilities.load_session {
            return Ok(said);
        }
        let mut updates = process.connection.listen(&session.id);
        let mut load = pin!(self.within_start_time(&process, session::load(&process.connection, session, Vec::new())));
        loop {
            tokio::select! {
                Some(update) = updates.recv() => note(&mut said, update),
                loaded = &mut load => break loaded.map(drop)?,
            }
        }
        while let Ok(Some(update)) = timeout(session::REPLAY_PAUSE, updates.recv()).await {
            note(&mut said, update);
        }
        let _ = timeout(self.config.timeouts.stop, session::release(&process, session, true)).await;
        Ok(said)
    }
}

fn note(said: &mut Vec<Said>, update: Update) {
    let (by_person, text) = match update {
        Update::Asked(text) => (true, text),
        Update::Text { text, .. } => (false, text),
        _ => return,
    };
    match said.last_mut().filter(|last| last.by_person == by_person) {
        Some(last) => last.text += &text,
        None => said.push(Said { by_person, text }),
    }
    Said::shorten(said);
}
