//! Who is asking. An anonymous visitor is a session, named by a cookie or, where none can be set, by its token.

use super::App;
use crate::store::{Owner, random_id};
use anyhow::Result;
use axum::{
    Json,
    extract::State,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use chat_bridge_protocol::{SUBPROTOCOL, TOKEN_HEADER, Welcome};
use std::sync::Arc;
use time::{Duration, OffsetDateTime};
use tower_sessions::{
    SessionStore,
    cookie::{Cookie, SameSite},
    session::{Id, Record},
};

const COOKIE: &str = "chat_bridge_visitor";
/// The longest that browsers keep a cookie. Each visit starts it anew.
const LIFETIME: Duration = Duration::days(400);

/// `POST /api/session`: recognises the visitor or makes a new one, and tells the chat its settings.
pub async fn welcome(State(app): State<Arc<App>>, request: HeaderMap) -> Response {
    let token = request.get(TOKEN_HEADER).and_then(|token| token.to_str().ok());
    let (id, is_new) = match recognise_or_admit(&app, token, &request).await {
        Ok(visitor) => visitor,
        Err(error) => return unavailable(&error),
    };
    let https = request.get(header::ORIGIN).is_some_and(|origin| origin.as_bytes().starts_with(b"https:"));
    let cookie = Cookie::build((COOKIE, id.clone())).path("/").http_only(true).same_site(SameSite::Lax);
    let welcome = Welcome {
        token: (is_new || token.is_some_and(|token| token != id)).then_some(id),
        tool_mode: app.config.tool_messages.mode,
        max_trace_entries: app.config.tool_messages.max_trace_entries,
        message_bytes: app.config.limits.message_bytes,
        guide: app.registry.context.agent.is_guide(),
        person: None,
    };
    let cookie = cookie.secure(https).max_age(LIFETIME).to_string();
    ([(header::SET_COOKIE, cookie.as_str()), (header::CACHE_CONTROL, "no-store")], Json(welcome)).into_response()
}

/// The session's id, and whether it is new.
async fn recognise_or_admit(app: &App, token: Option<&str>, request: &HeaderMap) -> Result<(String, bool)> {
    let sessions = app.registry.context.store.visitors();
    let expiry_date = OffsetDateTime::now_utc() + LIFETIME;
    if let Some(mut record) = find(app, token.map(str::to_owned).into_iter().chain(cookies(request))).await? {
        if expiry_date - record.expiry_date > Duration::DAY {
            record.expiry_date = expiry_date;
            // A full disk must not lock people out of what they can still read.
            let _ = sessions.save(&record).await;
        }
        return Ok((record.id.to_string(), false));
    }
    let mut record = Record { id: Id::default(), data: [("owner".into(), anonymous().0.into())].into(), expiry_date };
    sessions.create(&mut record).await?;
    Ok((record.id.to_string(), true))
}

/// Whose socket this is. A program that names no visitor is a new one, for this socket only.
pub async fn of_socket(app: &App, request: &HeaderMap) -> Result<Owner, Response> {
    let offered = request.get_all(header::SEC_WEBSOCKET_PROTOCOL).iter().filter_map(|list| list.to_str().ok());
    let offered: Vec<_> = offered.flat_map(|list| list.split(',')).map(str::trim).collect();
    let token = offered.iter().find(|name| **name != SUBPROTOCOL).filter(|_| offered.contains(&SUBPROTOCOL));
    let ids = token.map_or_else(|| cookies(request), |token| vec![token.to_string()]);
    let record = find(app, ids.into_iter()).await.map_err(|error| unavailable(&error))?;
    match record.as_ref().and_then(|record| record.data.get("owner")?.as_str()) {
        Some(owner) => Ok(Owner(owner.into())),
        None if token.is_none() => Ok(anonymous()),
        None => {
            Err((StatusCode::UNAUTHORIZED, "Unknown visitor token. POST /api/session gives a new one.").into_response())
        }
    }
}

async fn find(app: &App, ids: impl Iterator<Item = String>) -> Result<Option<Record>> {
    for id in ids.filter_map(|id| id.parse::<Id>().ok()).take(4) {
        if let Some(record) = app.registry.context.store.visitors().load(&id).await? {
            return Ok(Some(record));
        }
    }
    Ok(None)
}

fn cookies(request: &HeaderMap) -> Vec<String> {
    // Other applications on the same host may set cookies that are not ASCII.
    let lines = request.get_all(header::COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
    let ours = lines.flat_map(Cookie::split_parse).flatten().filter(|cookie| cookie.name() == COOKIE);
    ours.map(|cookie| cookie.value().to_owned()).collect()
}

fn anonymous() -> Owner {
    Owner(format!("visitor:{}", random_id()))
}

fn unavailable(error: &anyhow::Error) -> Response {
    tracing::error!("STORAGE_FAILED: {error:#}");
    (StatusCode::SERVICE_UNAVAILABLE, "The server cannot use its storage right now.").into_response()
}
