//! Gives a code to the router's own empty replies under `/api` and `/v1`.

use super::{denial::Denied, openai};
use crate::refused::Refused;
use axum::{
    extract::{Request, State},
    http::{StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use chat_bridge_protocol::Refusal;

/// `prefix` is the path of `web.publicUrl`.
pub async fn give_code(State(prefix): State<String>, request: Request, next: Next) -> Response {
    let uri = request.uri().clone();
    let bare = next.run(request).await;
    let refused = match bare.status() {
        _ if bare.headers().contains_key(header::CONTENT_TYPE) => return bare,
        StatusCode::NOT_FOUND => Refused::new(Refusal::NotFound, "Nothing is served at this path."),
        StatusCode::METHOD_NOT_ALLOWED => Refused::bad("This path takes only the methods in the Allow header."),
        _ => return bare,
    };
    let paths = uri.path().strip_prefix(&prefix).into_iter().chain([uri.path()]);
    let mut coded = match paths.filter_map(|path| path.split('/').nth(1)).find(|top| matches!(*top, "api" | "v1")) {
        Some("v1") => openai::Error::from(refused).into_response(),
        Some(_) => Denied::from(refused).into_response(),
        None => return bare,
    };
    *coded.status_mut() = bare.status();
    coded.headers_mut().extend(bare.headers().get(header::ALLOW).map(|methods| (header::ALLOW, methods.clone())));
    coded
}
