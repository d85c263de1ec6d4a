//! One agent process and the ACP conversation with it.
//!
//! The ACP crate carries requests and responses. Notifications are taken off the stream before it, since its
//! queues have no limit; so a session has every update that preceded a response before it has the response.

use super::{
    Fault, elicitation,
    lines::{self, Line, TextJoiner},
    process::{self, Exit, Launch},
    sizes::Sizes,
    translate::{self, AgentCommand, Translated, Update},
};
use crate::{locks::Locks, pace};
use agent_client_protocol::{
    self as rpc, Client, JsonRpcRequest, Lines, UntypedMessage, on_receive_request,
    schema::ProtocolVersion,
    v1::{
        ConnectionTo,
        schema::{self as acp, PermissionOptionKind as Kind, RequestPermissionOutcome as Answer},
    },
};
use chat_bridge_protocol::FailureCode;
use futures_util::{SinkExt, StreamExt, stream};
use std::{
    collections::HashMap,
    fs::File,
    io::{self, Write},
    sync::{Arc, Mutex},
    time::Duration,
};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, BufReader},
    process::ChildStdout,
    sync::{mpsc, oneshot},
    time::timeout,
};
use tokio_util::{
    codec::{FramedWrite, LinesCodec},
    sync::{CancellationToken, DropGuard},
    task::TaskTracker,
};

/// A longer line from the agent ends its process.
const LINE_BYTES: usize = 32 * 1024 * 1024;
const READ_BYTES: usize = 16 * 1024;
/// Updates that may wait for a conversation. Past it, the agent waits to write more.
const SESSION_QUEUE: usize = 256;
/// Lines of noise that are logged for each process.
const NOISE_LINES: usize = 100;

/// What all processes of one agent share.
#[derive(Default)]
pub struct Shared {
    /// Kept apart from sessions: the list may come before the session's id is known.
    pub commands: Mutex<Vec<AgentCommand>>,
    /// By session.
    pub claims: Locks<String>,
    pub debug_log: Option<File>,
    pub shutdown: CancellationToken,
    pub tasks: TaskTracker,
}

impl Shared {
    fn trace(&self, direction: &str, line: &str) {
        if let Some(mut file) = self.debug_log.as_ref() {
            let _ = file.write_all(format!("{} {direction} {line}\n", crate::store::now()).as_bytes());
        }
    }
}

struct Route {
    updates: mpsc::Sender<Update>,
    joiner: TextJoiner,
}

type Routes = Arc<Mutex<HashMap<String, Route>>>;

/// Dropping it stops the process.
pub struct Connection {
    rpc: ConnectionTo<rpc::Agent>,
    routes: Routes,
    exit: Exit,
    stopped: CancellationToken,
    _stop: DropGuard,
    pub shared: Arc<Shared>,
    pub capabilities: acp::AgentCapabilities,
    pub info: Option<acp::Implementation>,
    pub session_meta: Option<serde_json::Value>,
}

impl Connection {
    /// Starts the process and shakes hands.
    pub async fn open(launch: &Launch, shared: &Arc<Shared>, patience: Duration) -> Result<Self, Fault> {
        let stopped = shared.shutdown.child_token();
        let guard = stopped.clone().drop_guard();
        let (stdin, stdout, exit) = process::spawn(launch, stopped.clone(), &shared.tasks).map_err(|error| {
            Fault::new(FailureCode::BinaryNotFound, format_args!("cannot start a process: {error}"))
        })?;

        let routes = Routes::default();
        let (forward, mut forwarded) = mpsc::channel(SESSION_QUEUE);
        tokio::spawn(read(stdout, forward, routes.clone(), shared.clone()));
        let traced = shared.clone();
        let outgoing = SinkExt::<String>::sink_map_err(FramedWrite::new(stdin, LinesCodec::new()), io::Error::other)
            .with(move |line: String| {
                traced.trace("to agent", &line);
                std::future::ready(Ok::<_, io::Error>(line))
            });
        let incoming = stream::poll_fn(move |context| forwarded.poll_recv(context)).map(Ok);

        let (connected, rpc) = oneshot::channel();
        let (asked, questioned, stop) = (routes.clone(), routes.clone(), stopped.clone());
        let client = Client
            .v1()
            .on_receive_request(
                async move |request: acp::RequestPermissionRequest, responder, _| {
                    // A handler that waited would hold up every session.
                    let answer = ask_permission(asked.clone(), request);
                    tokio::spawn(async move { responder.respond(acp::RequestPermissionResponse::new(answer.await)) });
                    Ok(())
                },
                on_receive_request!(),
            )
            .on_receive_request(
                async move |request: UntypedMessage, responder, _| {
                    if request.method != elicitation::METHOD {
                        return responder.respond_with_error(rpc::Error::method_not_found());
                    }
                    let answer = ask_person(questioned.clone(), request.params);
                    tokio::spawn(async move { responder.respond(answer.await) });
                    Ok(())
                },
                on_receive_request!(),
            )
            .connect_with(Lines::new(outgoing, incoming), async |rpc: ConnectionTo<rpc::Agent>| {
                let _ = connected.send(rpc.clone());
                rpc.incoming_closed().await;
                Ok(())
            });
        let ended = exit.clone();
        tokio::spawn(async move {
            let by_itself = stop.run_until_cancelled(client).await.is_some();
            stop.cancel();
            // Between turns, nothing else would tell the admin.
            if by_itself {
                let fault = ended.wait().await;
                tracing::warn!("{fault}");
            }
        });
        let Ok(rpc) = rpc.await else { return Err(exit.wait().await) };

        let mut connection = Self {
            rpc,
            routes,
            exit,
            stopped,
            _stop: guard,
            shared: shared.clone(),
            capabilities: Default::default(),
            info: None,
            session_meta: launch.session_meta.clone(),
        };
        let forms = acp::ElicitationCapabilities::new().form(acp::ElicitationFormCapabilities::new());
        let hello = acp::InitializeRequest::new(ProtocolVersion::V1)
            .client_capabilities(acp::ClientCapabilities::new().elicitation(forms))
            .client_info(acp::Implementation::new("chat-bridge", env!("CARGO_PKG_VERSION")));
        let mismatch = |cause: String| Fault::new(FailureCode::ProtocolMismatch, cause);
        let reply = timeout(patience, connection.request(hello))
            .await
            .map_err(|_| mismatch(format!("no reply to initialize in {patience:?}; does this command speak ACP?")))??;
        if reply.protocol_version != ProtocolVersion::V1 {
            return Err(mismatch(format!("the agent speaks ACP version {}, not 1", reply.protocol_version)));
        }
        (connection.capabilities, connection.info) = (reply.agent_capabilities, reply.agent_info);
        Ok(connection)
    }

    /// Sends at once; the future only waits for the reply.
    pub fn request<R: JsonRpcRequest>(&self, request: R) -> impl Future<Output = Result<R::Response, Fault>> + use<R> {
        let reply = self.rpc.send_request(request).block_task();
        let exit = self.exit.clone();
        async move {
            match reply.await {
                Ok(response) => Ok(response),
                Err(error) if rpc::is_incoming_transport_closed(&error) || rpc::is_connection_terminated(&error) => {
                    Err(exit.wait().await)
                }
                Err(error) => Err(error.into()),
            }
        }
    }

    pub fn cancel(&self, session: &str) {
        let _ = self.rpc.send_notification(acp::CancelNotification::new(session.to_owned()));
    }

    /// Updates that came before this call, such as the replay of a loaded session, are gone.
    pub fn listen(&self, session: &str) -> mpsc::Receiver<Update> {
        let (updates, receiver) = mpsc::channel(SESSION_QUEUE);
        let mut routes = self.routes.lock().unwrap();
        routes.retain(|_, route| !route.updates.is_closed());
        routes.insert(session.to_owned(), Route { updates, joiner: TextJoiner::default() });
        receiver
    }

    pub fn restores_sessions(&self) -> bool {
        self.capabilities.load_session || self.capabilities.session_capabilities.resume.is_some()
    }

    /// Whether the agent's largest process holds more than `bytes`, and can be replaced with no context lost.
    pub fn is_swollen(&self, sizes: &Sizes, bytes: u64) -> bool {
        self.restores_sessions() && self.exit.supervisor.is_some_and(|pid| sizes.largest_below(pid) > bytes)
    }

    pub fn is_alive(&self) -> bool {
        !self.stopped.is_cancelled()
    }

    pub fn ended(&self) -> impl Future<Output = Fault> + use<> {
        self.exit.clone().wait()
    }
}

async fn read(stdout: ChildStdout, forward: mpsc::Sender<String>, routes: Routes, shared: Arc<Shared>) {
    let (mut stdout, mut bytes, mut noise) = (BufReader::with_capacity(READ_BYTES, stdout), Vec::new(), 0);
    loop {
        bytes.clear();
        bytes.shrink_to(READ_BYTES);
        match (&mut stdout).take(LINE_BYTES as u64 + 1).read_until(b'\n', &mut bytes).await {
            Ok(0) | Err(_) => break,
            Ok(length) if length > LINE_BYTES => {
                tracing::error!("the agent wrote a line of more than {LINE_BYTES} bytes, so it is stopped");
                break;
            }
            Ok(_) => pace::count_line(),
        }
        // The strict check is several times faster.
        let line = str::from_utf8(&bytes).map_or_else(|_| String::from_utf8_lossy(&bytes), Into::into);
        let line = line.trim_start_matches('\u{feff}').trim();
        shared.trace("from agent", line);
        let delivery = match lines::sort(line) {
            Line::Chunk { session, text, message } => routes
                .lock()
                .unwrap()
                .get_mut(&*session)
                .map(|route| (route.updates.clone(), Update::Text { text: route.joiner.decode(text), message })),
            Line::Update { session, json } => match translate::update(&lines::mend(json)) {
                Translated::Update(update) => route(&routes, &session).map(|updates| (updates, update)),
                Translated::Commands(commands) => {
                    *shared.commands.lock().unwrap() = commands;
                    None
                }
            },
            Line::Rpc => {
                let _ = forward.send(lines::mend(line).into_owned()).await;
                None
            }
            Line::Noise if !line.is_empty() && noise < NOISE_LINES => {
                noise += 1;
                let line = crate::logging::unquoted(&line[..line.floor_char_boundary(500)]);
                tracing::info!(line = &*line, "skipped agent output that is not ACP");
                None
            }
            Line::Noise | Line::OtherNotification => None,
        };
        if let Some((updates, update)) = delivery {
            let _ = updates.send(update).await;
        }
    }
    routes.lock().unwrap().clear();
}

fn route(routes: &Routes, session: &str) -> Option<mpsc::Sender<Update>> {
    routes.lock().unwrap().get(session).map(|route| route.updates.clone())
}

async fn ask_person(routes: Routes, request: serde_json::Value) -> serde_json::Value {
    let (answer, answered) = oneshot::channel();
    match (elicitation::form(&request), request["sessionId"].as_str().and_then(|session| route(&routes, session))) {
        (Ok(form), Some(updates)) => drop(updates.send(Update::Form { form: Box::new(form), answer }).await),
        (form, _) => {
            tracing::warn!("a question of the agent's is not shown: {}", form.err().unwrap_or("it names no session"));
            drop(answer);
        }
    }
    elicitation::response(answered.await.ok())
}

/// Options are picked by kind, since their ids and order differ between agents. Nothing is ever allowed "always".
async fn ask_permission(routes: Routes, request: acp::RequestPermissionRequest) -> Answer {
    let (answer, answered) = oneshot::channel();
    let allowed = match route(&routes, &request.session_id.0) {
        Some(updates) => {
            let _ =
                updates.send(Update::Permission { call: Box::new(translate::tool(request.tool_call)), answer }).await;
            answered.await.ok()
        }
        None => Some(false),
    };
    let kinds: &[Kind] = match allowed {
        Some(true) => &[Kind::AllowOnce],
        Some(false) => &[Kind::RejectOnce, Kind::RejectAlways],
        None => &[],
    };
    match kinds.iter().find_map(|kind| request.options.iter().find(|option| option.kind == *kind)) {
        Some(option) => Answer::Selected(acp::SelectedPermissionOutcome::new(option.option_id.clone())),
        None => Answer::Cancelled,
    }
}
