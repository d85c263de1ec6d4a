//! Who is asking.

use super::{App, anonymous::Visitor, denial::Denied};
use crate::{person::Person, refused::Refused, store::Owner};
use axum::{
    Json,
    extract::State,
    http::{HeaderMap, header},
    response::{AppendHeaders, IntoResponse},
};
use chat_bridge_protocol::{SignedIn, Welcome};
use std::sync::Arc;
use subtle::ConstantTimeEq;
use tokio::time::Instant;

/// The person behind one request or socket.
pub struct Visit {
    pub person: Person,
    /// When a socket must close, so that the proxy checks the login again.
    pub until: Option<Instant>,
    /// The session of an anonymous visitor who can come back.
    pub visitor: Option<Box<Visitor>>,
}

impl Visit {
    /// A program that names no visitor is a new one, for this request only.
    fn anonymous(visitor: Option<Visitor>) -> Self {
        let owner = visitor.as_ref().map_or_else(Owner::anonymous, Visitor::owner);
        let admin = visitor.as_ref().is_some_and(|visitor| visitor.admin);
        Self { person: Person { owner, name: None, admin }, until: None, visitor: visitor.map(Box::new) }
    }

    pub fn signed_in(&self) -> Option<SignedIn> {
        let Person { owner, name, admin } = &self.person;
        Some(SignedIn { key: owner.key(), name: name.clone()?, admin: *admin })
    }
}

/// The program whose key the request bears. Any other `Authorization` may be meant for a proxy.
pub fn key_holder(app: &App, request: &HeaderMap) -> Option<Person> {
    let (name, key) = app.config.api_keys.iter().find(|(_, it)| bears(request, &it.key))?;
    Some(Person::with_key(name, key.admin))
}

pub fn bears(request: &HeaderMap, key: &str) -> bool {
    bearer(request).is_some_and(|given| key.as_bytes().ct_eq(given.as_bytes()).into())
}

fn bearer(request: &HeaderMap) -> Option<&str> {
    let (scheme, given) = request.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| given.trim())
}

pub async fn identify(app: &App, request: &HeaderMap) -> Result<Visit, Denied> {
    if let Some(person) = key_holder(app, request) {
        return Ok(Visit { person, until: None, visitor: None });
    }
    // Behind a login proxy, no cookie or token of an anonymous visitor counts.
    let Some(login) = &app.login else {
        return match Visitor::of(app, request).await? {
            // A program with a wrong key is told so, and not shown a new visitor's empty list.
            None if bearer(request).is_some() && !app.config.api_keys.is_empty() => Err(Refused::no_key().into()),
            visitor => Ok(Visit::anonymous(visitor)),
        };
    };
    let (person, until) = login.admit(request).await?;
    Ok(Visit { person, until: Some(until), visitor: None })
}

/// `POST /api/session`: tells the chat who is using it and its settings, or why no socket would be accepted.
pub async fn welcome(State(app): State<Arc<App>>, request: HeaderMap) -> Result<impl IntoResponse, Denied> {
    let (visit, token) = if app.login.is_some() || key_holder(&app, &request).is_some() {
        (identify(&app, &request).await?, None)
    } else {
        let (visitor, token) = Visitor::welcome(&app, &request).await?;
        (Visit::anonymous(Some(visitor)), token)
    };
    app.registry.context.limits.seats.take(&visit.person.owner)?;
    let welcome = Welcome {
        token,
        tool_mode: app.config.tool_messages.mode,
        max_trace_entries: app.config.tool_messages.max_trace_entries,
        message_bytes: app.config.limits.message_bytes,
        upload_bytes: app.config.limits.upload_bytes,
        guide: app.registry.context.agents.first().is_guide(),
        agents: app.registry.context.agents.iter().map(|agent| agent.offer()).collect(),
        welcome: app.config.welcome.clone(),
        starters: app.config.starters.clone(),
        person: visit.signed_in(),
    };
    let cookie = AppendHeaders(visit.visitor.map(|visitor| (header::SET_COOKIE, visitor.cookie(&request))));
    Ok((cookie, [(header::CACHE_CONTROL, "no-store")], Json(welcome)))
}
