//! The built-in guide: an ACP agent with no model, which answers by searching the manual.

mod answer;
mod manual;
mod search;
#[cfg(test)]
mod tests;

use agent_client_protocol::{
    Agent, Client, ConnectTo, Stdio, on_receive_notification, on_receive_request,
    schema::ProtocolVersion,
    v1::{
        ConnectionTo,
        schema::{
            AgentCapabilities, CancelNotification, CloseSessionRequest, CloseSessionResponse, ContentBlock,
            ContentChunk, Implementation, InitializeRequest, InitializeResponse, NewSessionRequest, NewSessionResponse,
            PromptRequest, PromptResponse, ResumeSessionRequest, ResumeSessionResponse, SessionCapabilities,
            SessionCloseCapabilities, SessionId, SessionNotification, SessionResumeCapabilities, SessionUpdate,
            StopReason, ToolCall, ToolCallStatus, ToolCallUpdate, ToolCallUpdateFields, ToolKind,
        },
    },
};
use search::Index;
use serde_json::{Value, json};
use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

/// The pause after each line, so that the first run shows how an answer streams.
const LINE_PAUSE: Duration = Duration::from_millis(15);
/// Only this much of a message is searched for.
const MAX_QUESTION_BYTES: usize = 2000;

type Sent<T = ()> = agent_client_protocol::Result<T>;

/// Serves ACP on standard input and output until the input ends.
pub async fn run() -> anyhow::Result<()> {
    Ok(serve(Stdio::new()).await?)
}

async fn serve(transport: impl ConnectTo<Agent> + 'static) -> Sent {
    let index = Arc::new(Index::new(manual::sections()));
    let sessions = Sessions::default();
    Agent
        .v1()
        .name("guide")
        .on_receive_request(
            async |_: InitializeRequest, responder, _| responder.respond(introduction()),
            on_receive_request!(),
        )
        .on_receive_request(
            async |_: NewSessionRequest, responder, _| {
                responder.respond(NewSessionResponse::new(Uuid::new_v4().to_string()))
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: ResumeSessionRequest, responder, _| {
                sessions.lock().entry(request.session_id).or_default();
                responder.respond(ResumeSessionResponse::new())
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: CloseSessionRequest, responder, _| {
                sessions.lock().remove(&request.session_id).inspect(CancellationToken::cancel);
                responder.respond(CloseSessionResponse::new())
            },
            on_receive_request!(),
        )
        .on_receive_notification(
            async |notification: CancelNotification, _| {
                sessions.lock().get(&notification.session_id).inspect(|turn| turn.cancel());
                Ok(())
            },
            on_receive_notification!(),
        )
        .on_receive_request(
            async |request: PromptRequest, responder, client: ConnectionTo<Client>| {
                let cancel = CancellationToken::new();
                let is_first = sessions.lock().insert(request.session_id.clone(), cancel.clone()).is_none();
                let turn = Turn { client: client.clone(), session: request.session_id, index: index.clone() };
                // A handler that waited here would hold up every other session.
                client.spawn(async move {
                    let answered = cancel.run_until_cancelled(turn.answer(question(&request.prompt), is_first)).await;
                    let reason = answered.transpose()?.map_or(StopReason::Cancelled, |()| StopReason::EndTurn);
                    responder.respond(PromptResponse::new(reason))
                })
            },
            on_receive_request!(),
        )
        .connect_to(transport)
        .await
}

fn introduction() -> InitializeResponse {
    let sessions =
        SessionCapabilities::new().resume(SessionResumeCapabilities::new()).close(SessionCloseCapabilities::new());
    InitializeResponse::new(ProtocolVersion::V1)
        .agent_info(Implementation::new("Chat Bridge guide", env!("CARGO_PKG_VERSION")))
        .agent_capabilities(AgentCapabilities::new().session_capabilities(sessions))
}

/// The last text of a prompt. Earlier blocks hold the conversation so far.
fn question(prompt: &[ContentBlock]) -> &str {
    let text = prompt.iter().rev().find_map(|block| match block {
        ContentBlock::Text(content) => Some(content.text.trim()),
        _ => None,
    });
    text.map_or("", |text| &text[..text.floor_char_boundary(MAX_QUESTION_BYTES)])
}

/// The sessions that have had an answer, each with the means to stop its latest.
#[derive(Default)]
struct Sessions(Mutex<HashMap<SessionId, CancellationToken>>);

impl Sessions {
    fn lock(&self) -> MutexGuard<'_, HashMap<SessionId, CancellationToken>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct Turn {
    client: ConnectionTo<Client>,
    session: SessionId,
    index: Arc<Index>,
}

impl Turn {
    async fn answer(&self, question: &str, is_first: bool) -> Sent {
        if answer::is_small_talk(question) {
            return self.say(&answer::greeting(self.index.sections())).await;
        }
        let found = self.call_tool("search_manual", ToolKind::Search, json!({ "query": question }), || {
            let found = self.index.search(question);
            let places: Vec<_> =
                found.iter().map(|hit| format!("{}: {}", hit.section.page, hit.section.heading)).collect();
            let output = if places.is_empty() { "No section matches.".into() } else { places.join("\n") };
            (found, output)
        })?;
        let (best, related) = answer::choose(&found);
        for section in &best {
            let input = json!({ "page": section.page, "section": section.heading });
            self.call_tool("read_manual", ToolKind::Read, input, || ((), section.body.clone()))?;
        }
        let text = match best.is_empty() {
            true => answer::nothing_found(self.index.sections()),
            false => answer::quote(&best, &related, is_first),
        };
        self.say(&text).await
    }

    async fn say(&self, text: &str) -> Sent {
        for line in text.split_inclusive('\n') {
            self.send(SessionUpdate::AgentMessageChunk(ContentChunk::new(line.into())))?;
            tokio::time::sleep(LINE_PAUSE).await;
        }
        Ok(())
    }

    /// Reports `work` as a tool call. It gives its result, and the text to show as the call's output.
    fn call_tool<T>(&self, name: &str, kind: ToolKind, input: Value, work: impl FnOnce() -> (T, String)) -> Sent<T> {
        let id = Uuid::new_v4().to_string();
        let call = ToolCall::new(id.clone(), name).kind(kind).status(ToolCallStatus::InProgress).raw_input(input);
        self.send(SessionUpdate::ToolCall(call))?;
        let (result, output) = work();
        let done = ToolCallUpdateFields::new().status(ToolCallStatus::Completed).content(vec![output.into()]);
        self.send(SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(id, done)))?;
        Ok(result)
    }

    fn send(&self, update: SessionUpdate) -> Sent {
        self.client.send_notification(SessionNotification::new(self.session.clone(), update))
    }
}
