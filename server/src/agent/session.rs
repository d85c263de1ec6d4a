//! One ACP session: opening it with as much context as the agent can restore, and prompting it.

use super::{
    Block, Fault, Reply, Update,
    connection::Connection,
    pool::{Lease, Ticket},
    translate,
};
use crate::{store::SessionRef, workspace::Folder};
use agent_client_protocol::{
    UntypedMessage,
    v1::schema::{self as acp, SessionConfigKind, SessionConfigOptionCategory as Category, SessionConfigSelectOptions},
};
use chat_bridge_protocol::FailureCode;
use futures_util::{FutureExt, future::BoxFuture};
use std::{path::Path, time::Duration};
use tokio::{sync::mpsc, time::timeout};

/// Mode ids that agents use, the most cautious first.
const CAUTIOUS_MODES: &[&str] = &["read-only", "readonly", "read_only", "ask", "default", "manual", "plan"];
/// Some agents replay a loaded session after their reply. The replay is over when it pauses for this long.
const REPLAY_PAUSE: Duration = Duration::from_millis(250);

/// What an agent offers in a session that it has just opened.
pub struct Offer {
    modes: Option<acp::SessionModeState>,
    options: Vec<acp::SessionConfigOption>,
    replays: bool,
}

impl Offer {
    fn new(modes: Option<acp::SessionModeState>, options: Option<Vec<acp::SessionConfigOption>>) -> Self {
        Self { modes, options: options.unwrap_or_default(), replays: false }
    }

    /// The option's id, its current value and all its values.
    fn select(&self, category: Category, id: &str) -> Option<(&acp::SessionConfigId, &str, Vec<&str>)> {
        let option =
            self.options.iter().find(|option| option.category.as_ref() == Some(&category) || &*option.id.0 == id)?;
        let SessionConfigKind::Select(select) = &option.kind else { return None };
        let values = match &select.options {
            SessionConfigSelectOptions::Ungrouped(options) => options.iter().collect(),
            SessionConfigSelectOptions::Grouped(groups) => groups.iter().flat_map(|group| &group.options).collect(),
            _ => Vec::new(),
        };
        Some((&option.id, &select.current_value.0, values.into_iter().map(|option| &*option.value.0).collect()))
    }

    pub fn model(&self) -> Option<&str> {
        self.select(Category::Model, "model").map(|(_, current, _)| current)
    }

    /// Makes sure that `model` answers. OpenCode falls back to a hosted one when the chosen one is not on offer.
    pub async fn choose_model(&self, agent: &Connection, session: &str, model: &str) -> Result<(), Fault> {
        match self.select(Category::Model, "model") {
            Some((_, current, _)) if current == model => Ok(()),
            Some((option, _, values)) if values.contains(&model) => set_option(agent, session, option, model).await,
            _ => Err(Fault::new(
                FailureCode::ModelNotSet,
                format_args!(
                    "the chosen model {model} is not on offer: check \"model\" in opencode.json against \
                     `opencode models`, and the login with `opencode auth login`"
                ),
            )),
        }
    }

    /// Switches to the most cautious mode that we know by name.
    pub async fn choose_mode(&self, agent: &Connection, session: &str) -> Result<(), Fault> {
        fn safest<'a>(current: &str, offered: &[&'a str]) -> Option<&'a str> {
            let found = CAUTIOUS_MODES.iter().find_map(|mode| offered.iter().find(|id| id.eq_ignore_ascii_case(mode)));
            found.copied().filter(|mode| *mode != current)
        }
        if let Some((option, current, values)) = self.select(Category::Mode, "mode") {
            if let Some(mode) = safest(current, &values) {
                set_option(agent, session, option, mode).await?;
            }
        } else if let Some(modes) = &self.modes {
            let offered: Vec<&str> = modes.available_modes.iter().map(|mode| &*mode.id.0).collect();
            if let Some(mode) = safest(&modes.current_mode_id.0, &offered) {
                agent.request(acp::SetSessionModeRequest::new(session.to_owned(), mode.to_owned())).await?;
            }
        }
        Ok(())
    }
}

async fn set_option(
    agent: &Connection,
    session: &str,
    option: &acp::SessionConfigId,
    value: &str,
) -> Result<(), Fault> {
    let value = acp::SessionConfigValueId::new(value);
    agent.request(acp::SetSessionConfigOptionRequest::new(session.to_owned(), option.clone(), value)).await.map(drop)
}

pub async fn create(agent: &Connection, folder: &Path, servers: Vec<acp::McpServer>) -> Result<(String, Offer), Fault> {
    let reply = agent.request(acp::NewSessionRequest::new(folder).mcp_servers(servers)).await?;
    Ok((reply.session_id.to_string(), Offer::new(reply.modes, reply.config_options)))
}

/// Resumes the session, or else loads it.
pub async fn restore(agent: &Connection, session: &SessionRef, servers: Vec<acp::McpServer>) -> Result<Offer, Fault> {
    let (id, folder) = (session.id.clone(), &session.folder);
    let mut fault = Fault::new(FailureCode::ProtocolMismatch, "the agent can neither resume nor load a session");
    if agent.capabilities.session_capabilities.resume.is_some() {
        match agent.request(acp::ResumeSessionRequest::new(id.clone(), folder).mcp_servers(servers.clone())).await {
            Ok(reply) => return Ok(Offer::new(reply.modes, reply.config_options)),
            Err(refused) => fault = refused,
        }
    }
    if !agent.capabilities.load_session {
        return Err(fault);
    }
    let reply = agent.request(acp::LoadSessionRequest::new(id, folder).mcp_servers(servers)).await?;
    Ok(Offer { replays: true, ..Offer::new(reply.modes, reply.config_options) })
}

/// Frees what the agent holds in memory for a session.
pub async fn close(agent: &Connection, id: &str) {
    if agent.capabilities.session_capabilities.close.is_some() {
        let _ = agent.request(acp::CloseSessionRequest::new(id.to_owned())).await;
    }
}

/// Removes a session from the agent's own history, where the agent has a way to.
pub async fn delete(process: &Lease, id: &str) -> Result<(), Fault> {
    close(&process.connection, id).await;
    if let Some(api) = &process.api {
        api.delete_session(id).await?;
    } else if process.connection.capabilities.session_capabilities.delete.is_some() {
        process.connection.request(acp::DeleteSessionRequest::new(id.to_owned())).await?;
    }
    Ok(())
}

/// A session that is open in a process.
pub struct Session {
    pub reference: SessionRef,
    /// Closes when the process ends.
    pub updates: mpsc::Receiver<Update>,
    ticket: Ticket,
    folder: Folder,
}

impl Session {
    pub(super) async fn listen(process: &Lease, reference: SessionRef, folder: Folder, offer: &Offer) -> Self {
        let mut updates = process.connection.listen(&reference.id);
        while offer.replays && matches!(timeout(REPLAY_PAUSE, updates.recv()).await, Ok(Some(_))) {}
        Self { reference, updates, ticket: process.release(), folder }
    }

    /// Its process, if that still takes work.
    pub fn process(&self) -> Option<Lease> {
        self.ticket.renew()
    }

    pub fn prompt(&self, process: Lease, blocks: Vec<Block>) -> Prompt {
        let session = self.reference.id.clone();
        let request = acp::PromptRequest::new(session.clone(), blocks.into_iter().map(Into::into).collect());
        // Untyped, because the crate takes a stop reason that it does not know for an error.
        let request = UntypedMessage::new("session/prompt", request).expect("blocks serialize");
        let reply = process.connection.request(request).map(|reply| reply.map(|result| translate::reply(&result)));
        Prompt { reply: reply.boxed(), process, session }
    }

    /// Frees the session's memory in the agent. It can be restored later.
    pub async fn close(self, patience: Duration) {
        let Self { reference, updates, ticket, folder } = self;
        drop(updates);
        let Some(process) = ticket.renew() else { return };
        let _ = timeout(patience, async {
            close(&process.connection, &reference.id).await;
            if let Some(api) = process.api.as_ref().filter(|_| folder != Folder::Empty) {
                let _ = api.release(&reference.folder).await;
            }
        })
        .await;
    }
}

/// A prompt that the agent is working on.
pub struct Prompt {
    pub reply: BoxFuture<'static, Result<Reply, Fault>>,
    process: Lease,
    session: String,
}

impl Prompt {
    /// Asks the agent to stop, and gives its reply if it did. A process that does not is retired.
    pub fn cancel(self, patience: Duration) -> BoxFuture<'static, Option<Reply>> {
        let Self { reply, process, session } = self;
        process.connection.cancel(&session);
        Box::pin(async move {
            let confirmed = timeout(patience, reply).await;
            if confirmed.is_err() {
                tracing::warn!("the agent did not confirm a cancel in {patience:?}, so its process is replaced");
                process.retire();
            }
            confirmed.ok()?.ok()
        })
    }
}
