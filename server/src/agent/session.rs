//! One ACP session: opening it with as much context as the agent can restore, and prompting it.

use super::{
    Block, Fault, Reply, Update,
    connection::Connection,
    offer::Offer,
    pool::{Lease, Ticket},
    translate,
};
use crate::{
    store::{ChoiceRecord, SessionRef},
    workspace::Folder,
};
use agent_client_protocol::{JsonRpcMessage, UntypedMessage, v1::schema as acp};
use chat_bridge_protocol::FailureCode;
use futures_util::{FutureExt, future::BoxFuture};
use std::{path::Path, time::Duration};
use tokio::{sync::mpsc, time::timeout};

/// Some agents replay a loaded session after their reply. The replay is over when it pauses for this long.
pub const REPLAY_PAUSE: Duration = Duration::from_millis(250);

/// Sends a request that opens a session. The reply stays JSON, for [`Offer::read`].
async fn open(agent: &Connection, request: impl JsonRpcMessage) -> Result<serde_json::Value, Fault> {
    let mut request = request.to_untyped_message()?;
    if let Some(meta) = &agent.session_meta {
        request.params["_meta"] = meta.clone();
    }
    agent.request(request).await
}

pub async fn create(agent: &Connection, folder: &Path, servers: Vec<acp::McpServer>) -> Result<(String, Offer), Fault> {
    let reply = open(agent, acp::NewSessionRequest::new(folder).mcp_servers(servers)).await?;
    let nameless = || Fault::new(FailureCode::ProtocolMismatch, "the reply to session/new has no sessionId");
    Ok((reply["sessionId"].as_str().ok_or_else(nameless)?.into(), Offer::read(&reply)))
}

/// Resumes the session, or else loads it.
pub async fn restore(agent: &Connection, session: &SessionRef, servers: Vec<acp::McpServer>) -> Result<Offer, Fault> {
    let (id, folder) = (session.id.clone(), &session.folder);
    let mut fault = Fault::new(FailureCode::ProtocolMismatch, "the agent can neither resume nor load a session");
    if agent.capabilities.session_capabilities.resume.is_some() {
        match open(agent, acp::ResumeSessionRequest::new(id, folder).mcp_servers(servers.clone())).await {
            Ok(reply) => return Ok(Offer::read(&reply)),
            Err(refused) => fault = refused,
        }
    }
    if !agent.capabilities.load_session {
        return Err(fault);
    }
    load(agent, session, servers).await
}

pub async fn load(agent: &Connection, session: &SessionRef, servers: Vec<acp::McpServer>) -> Result<Offer, Fault> {
    let request = acp::LoadSessionRequest::new(session.id.clone(), &session.folder).mcp_servers(servers);
    let reply = open(agent, request).await?;
    Ok(Offer { replays: true, ..Offer::read(&reply) })
}

/// Frees what the agent holds in memory for a session.
pub async fn close(agent: &Connection, id: &str) {
    if agent.capabilities.session_capabilities.close.is_some() {
        let _ = agent.request(acp::CloseSessionRequest::new(id.to_owned())).await;
    }
}

/// Like [`close`], and `with_folder` also frees what OpenCode holds for its folder.
pub async fn release(process: &Lease, session: &SessionRef, with_folder: bool) {
    close(&process.connection, &session.id).await;
    if let Some(api) = process.api.as_ref().filter(|_| with_folder) {
        let _ = api.release(&session.folder).await;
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
    /// What its model and mode were set from.
    pub choice: ChoiceRecord,
    pub(super) offer: Offer,
    ticket: Ticket,
    folder: Folder,
}

impl Session {
    pub(super) async fn listen(
        process: &Lease,
        reference: SessionRef,
        folder: Folder,
        offer: Offer,
        choice: ChoiceRecord,
    ) -> Self {
        let mut updates = process.connection.listen(&reference.id);
        while offer.replays && matches!(timeout(REPLAY_PAUSE, updates.recv()).await, Ok(Some(_))) {}
        Self { reference, updates, choice, offer: offer.without_lists(), ticket: process.release(), folder }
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
        let Self { reference, updates, ticket, folder, .. } = self;
        drop(updates);
        let Some(process) = ticket.renew() else { return };
        let _ = timeout(patience, async {
            release(&process.claim(&reference.id).await, &reference, folder != Folder::Empty).await;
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
