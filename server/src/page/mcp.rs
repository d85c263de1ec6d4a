//! The MCP server through which agents call page tools.
//!
//! It has a loopback port of its own, so it works the same behind a login proxy, with `web.socket` and from a
//! sandbox, and no proxy ever leads to it. A secret, new for each session, picks the one conversation that it serves.

use super::Page;
use crate::{agent::PageServer, store::random_id};
use axum::{
    Router,
    extract::{Request, State},
    http::{StatusCode, header},
    response::{IntoResponse, Response},
    routing::any,
    serve::ListenerExt,
};
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
        PaginatedRequestParams, ServerCapabilities, ServerConfig, SubscriptionFilter,
    },
    service::{NotificationContext, RequestContext, SubscriptionContext},
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService, session::local::LocalSessionManager,
    },
};
use serde_json::Value;
use sha2::{Digest, Sha256};
use std::{
    collections::HashMap,
    io,
    net::{Ipv4Addr, SocketAddr},
    sync::{Arc, Mutex},
    time::Duration,
};
use tokio::{
    net::TcpListener,
    sync::{OnceCell, OwnedSemaphorePermit, Semaphore},
};
use tokio_util::sync::{CancellationToken, DropGuard};

/// Past this, the agent's request gets HTTP 413.
const REQUEST_BYTES: usize = 1024 * 1024;
/// MCP sessions that one secret may hold open. Past it, another is refused.
const CLIENTS: usize = 32;

/// The digest of an `Authorization` header, so that the time of a look-up says nothing about a secret.
type Key = [u8; 32];
type Services = Arc<Mutex<HashMap<Key, StreamableHttpService<Handler, LocalSessionManager>>>>;

#[derive(Default)]
pub struct Endpoints {
    /// Nothing listens until a session needs it.
    address: OnceCell<SocketAddr>,
    services: Services,
}

/// One session's way to its conversation's page. The secret stops working when this is dropped.
pub struct Endpoint {
    pub server: PageServer,
    services: Services,
    _clients: DropGuard,
}

impl Endpoints {
    /// `patience` is how long a call waits for the page.
    pub async fn open(&self, page: &Page, patience: Duration) -> io::Result<Endpoint> {
        let address = self.address.get_or_try_init(|| listen(self.services.clone())).await?;
        let server =
            PageServer { url: format!("http://{address}/mcp"), authorization: format!("Bearer {}", random_id()) };
        let closed = CancellationToken::new();
        let config = StreamableHttpServerConfig::default()
            .enforce_origin_validation()
            .with_max_request_body_bytes(REQUEST_BYTES)
            .with_cancellation_token(closed.clone());
        let mut sessions = LocalSessionManager::default();
        // A person may pause for as long as they like.
        sessions.session_config.keep_alive = None;

        page.0.send_modify(|state| state.listed = None);
        let (page, seats, closing) = (page.clone(), Arc::new(Semaphore::new(CLIENTS)), closed.clone());
        let handler = move || {
            let _seat = seats.clone().try_acquire_owned().map_err(io::Error::other)?;
            let gone = closing.child_token();
            Ok(Handler { page: page.clone(), patience, _leaving: gone.clone().drop_guard(), gone, _seat })
        };
        let service = StreamableHttpService::new(handler, Arc::new(sessions), config);
        self.services.lock().unwrap().insert(key(server.authorization.as_bytes()), service);
        Ok(Endpoint { server, services: self.services.clone(), _clients: closed.drop_guard() })
    }
}

impl Drop for Endpoint {
    fn drop(&mut self) {
        self.services.lock().unwrap().remove(&key(self.server.authorization.as_bytes()));
    }
}

fn key(authorization: &[u8]) -> Key {
    Sha256::digest(authorization).into()
}

async fn listen(services: Services) -> io::Result<SocketAddr> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let address = listener.local_addr()?;
    let routes = Router::new().route("/mcp", any(serve)).with_state(services);
    tokio::spawn(axum::serve(listener.tap_io(|stream| drop(stream.set_nodelay(true))), routes).into_future());
    Ok(address)
}

async fn serve(State(services): State<Services>, request: Request) -> Response {
    let secret = request.headers().get(header::AUTHORIZATION).map(|secret| key(secret.as_bytes()));
    let service = secret.and_then(|secret| services.lock().unwrap().get(&secret).cloned());
    match service {
        Some(service) => service.handle(request).await.into_response(),
        // A 401 would send MCP clients looking for an OAuth server.
        None => (StatusCode::FORBIDDEN, "This endpoint needs the secret of an open session.").into_response(),
    }
}

/// Serves one MCP client.
struct Handler {
    page: Page,
    patience: Duration,
    /// The client has left, or the endpoint has closed.
    gone: CancellationToken,
    _leaving: DropGuard,
    _seat: OwnedSemaphorePermit,
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().enable_tool_list_changed().build())
            .with_server_info(Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.page.list()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let arguments = Value::Object(request.arguments.unwrap_or_default()).to_string();
        let outcome = context.ct.run_until_cancelled(self.page.call(&request.name, arguments, self.patience)).await;
        Ok(match outcome.unwrap_or_else(|| Err("The call was cancelled.".into())) {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]).into(),
            Err(text) => CallToolResult::error(vec![ContentBlock::text(text)]).into(),
        })
    }

    /// Clients of MCP versions with sessions hear of changes unasked.
    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let page = self.page.clone();
        let mut known = page.0.borrow().offered.clone();
        tokio::spawn(self.gone.clone().run_until_cancelled_owned(async move {
            loop {
                page.changed(&mut known).await;
                let _ = context.peer.notify_tool_list_changed().await;
            }
        }));
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(requested.supported_by(&self.get_info().capabilities))
    }

    /// Clients of later versions subscribe.
    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let mut known = self.page.0.borrow().offered.clone();
        loop {
            tokio::select! {
                () = self.page.changed(&mut known) => drop(context.sink().notify_tool_list_changed().await),
                () = context.cancelled() => return Ok(()),
            }
        }
    }
}
