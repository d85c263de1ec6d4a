//! Which path leads where, and the small endpoints.

use super::{App, admin, api, audit, files, guard, history, identity, openai, pages, socket, unrouted};
use crate::agent::{Agent, Health};
use axum::{
    Json, Router,
    extract::{RawQuery, State},
    http::StatusCode,
    middleware::from_fn_with_state,
    response::{IntoResponse, Redirect},
    routing::{get, patch, post},
};
use serde_json::{Map, Value, json};
use std::sync::Arc;

pub fn router(app: Arc<App>) -> Router {
    let routes = Router::new()
        .route("/ws", get(socket::upgrade))
        .route("/api/session", post(identity::welcome))
        .route("/api/files", get(files::list).post(files::begin))
        .route("/api/files/{id}", get(files::download).put(files::receive).delete(files::withdraw))
        .route("/api/conversations", get(history::list))
        .route("/api/conversations/{conversation}", patch(history::rename).delete(history::delete))
        .route("/api/conversations/{conversation}/export", get(history::export))
        .merge(api::routes())
        .route("/api/audit", get(audit::audit))
        .route("/api/feedback", get(audit::feedback))
        .merge(admin::routes())
        .merge(openai::routes())
        .route_layer(from_fn_with_state(app.clone(), guard::own_origin))
        .route("/health", get(health))
        .with_state(app.clone())
        .merge(pages::routes(&app.config));
    let prefix = app.config.web.public_url.as_ref().map_or("", |url| url.path().trim_end_matches('/'));
    let routes = if prefix.is_empty() { routes } else { also_under(prefix, routes) };
    routes
        .layer(from_fn_with_state(prefix.to_owned(), unrouted::give_code))
        .layer(from_fn_with_state(app, guard::own_host))
}

/// A proxy may strip the path of `web.publicUrl` or keep it.
fn also_under(prefix: &str, routes: Router) -> Router {
    let folder = format!("{prefix}/");
    let kept = Router::new().without_v07_checks().nest(&folder, routes.clone());
    // The pages' URLs are relative, so they need the final slash.
    let add_slash = async move |RawQuery(query): RawQuery| {
        Redirect::temporary(&query.map_or(folder.clone(), |query| format!("{folder}?{query}")))
    };
    // As a fallback, so that a prefix such as `/api` cannot clash with a route.
    routes.fallback_service(kept.route(prefix, get(add_slash)))
}

async fn health(State(app): State<Arc<App>>) -> impl IntoResponse {
    let agents = &app.registry.context.agents;
    let all: Map<_, _> = agents.iter().map(|agent| (agent.settings().name.clone(), health_of(agent))).collect();
    let first = health_of(agents.first());
    // A failed turn leaves the server in rotation: only a later turn can show that the model is back.
    let (http, status) = if app.registry.context.limits.line.is_closed() {
        (StatusCode::SERVICE_UNAVAILABLE, json!("stopping"))
    } else if all.values().all(|agent| agent["status"] == "ok") {
        (StatusCode::OK, json!("ok"))
    } else if agents.iter().any(|agent| matches!(agent.health(), Health::Ready | Health::Degraded(_))) {
        (StatusCode::OK, json!("degraded"))
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, first["status"].clone())
    };
    let clients = app.registry.context.limits.seats.count();
    let sessions = app.registry.count().await;
    let body = json!({
        "status": status, "connector": "web", "sessions": sessions, "clients": clients, "agent": first, "agents": all,
    });
    (http, Json(body))
}

pub fn health_of(agent: &Agent) -> Value {
    let (status, code) = agent.health().status();
    let mut about = json!({ "name": agent.about().name, "status": status });
    if let Some(code) = code {
        about["code"] = json!(code);
    }
    about
}
