//! Keeps other sites from using a visitor's browser against us.

use super::{App, denial::Denied};
use crate::{config::Web, refused::Refused};
use axum::{
    extract::{Request, State},
    http::{HeaderMap, Method, StatusCode, header, uri::Authority},
    middleware::Next,
    response::{IntoResponse, Response},
};
use chat_bridge_protocol::Refusal;
use std::{net::IpAddr, sync::Arc};
use url::Url;

/// Against DNS rebinding: a name that someone else controls must not lead here.
pub async fn own_host(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let host = host(request.headers());
    if !host.parse::<Authority>().is_ok_and(|host| is_own_name(&app.config.web, host.host())) {
        return refuse(format!(
            "This server does not answer to the name {host:?}. Set web.publicUrl to the address that people use."
        ));
    }
    if request.method() == Method::OPTIONS {
        return StatusCode::NO_CONTENT.into_response();
    }
    next.run(request).await
}

/// Only our own pages, and programs, which send no `Origin`, may act as a visitor.
pub async fn own_origin(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    if let Some(origin) = request.headers().get(header::ORIGIN)
        && !origin.to_str().is_ok_and(|origin| is_own_origin(&app.config.web, origin, request.headers()))
    {
        let reason = format!(
            "A page at {origin:?} may not connect. If that is this server's address behind a proxy, set web.publicUrl \
             to it. Other sites embed the chat with widget.js, once they are in web.allowedOrigins."
        );
        tracing::warn!("{reason}");
        // With a code, so that the chat does not take it for a login proxy's 403.
        return Denied::from(Refused::new(Refusal::WrongOrigin, reason)).into_response();
    }
    next.run(request).await
}

pub fn is_own_origin(web: &Web, origin: &str, request: &HeaderMap) -> bool {
    origin.split_once("://").is_some_and(|(_, authority)| authority.eq_ignore_ascii_case(host(request)))
        || web.public_url.as_ref().is_some_and(|url| url.origin().ascii_serialization() == origin)
}

pub fn host(request: &HeaderMap) -> &str {
    request.get(header::HOST).map_or("localhost", |host| host.to_str().unwrap_or_default())
}

/// Whether the URL leads each machine to itself.
pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

fn is_own_name(web: &Web, name: &str) -> bool {
    let name = name.trim_end_matches('.').to_ascii_lowercase();
    let is_machine = || rustix::system::uname().nodename().to_bytes().eq_ignore_ascii_case(name.as_bytes());
    !name.contains('.')
        || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
        || name.ends_with(".localhost")
        || web.public_url.as_ref().is_some_and(|url| url.host_str() == Some(&name))
        || web.host.eq_ignore_ascii_case(&name)
        || is_machine()
}

fn refuse(reason: String) -> Response {
    tracing::warn!("{reason}");
    (StatusCode::FORBIDDEN, [(header::X_CONTENT_TYPE_OPTIONS, "nosniff")], reason).into_response()
}
