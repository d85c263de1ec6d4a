//! `/v1`: each agent as a model, for any client of OpenAI's chat completions.

mod answer;
mod error;
mod history;
mod request;
mod start;

use super::{App, api::request::json_text, identity};
use crate::{person::Person, refused::Refused};
use axum::{
    Json, Router,
    body::Body,
    extract::{Path, State},
    http::{HeaderMap, StatusCode},
    response::Response,
    routing::{get, post},
};
use chat_bridge_protocol::{Refusal, Wish};
pub use error::Error;
use request::Request;
use serde_json::{Value, json};
use std::sync::Arc;
use tokio::task::spawn_blocking;

/// A request holds the whole history, its files too.
const BODY_BYTES: usize = 32 * 1024 * 1024;

pub fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/v1/models", get(list))
        .route("/v1/models/{*model}", get(describe))
        .route("/v1/chat/completions", post(complete))
}

/// No login counts here, so a proxy may leave these paths open.
fn caller(app: &App, request: &HeaderMap) -> Result<Person, Refused> {
    identity::key_holder(app, request).ok_or_else(Refused::no_key)
}

/// `AGENT` for each agent's default, and `AGENT/MODEL` for each model that the admin offers.
fn models(app: &App) -> Vec<(String, Wish)> {
    let mut all = Vec::new();
    for offer in app.registry.context.agents.iter().map(|agent| agent.offer()) {
        let wish = |model| Wish { agent: Some(offer.id.clone()), model, mode: None };
        all.push((offer.id.clone(), wish(offer.models.first().map(|model| model.id.clone()))));
        all.extend(offer.models.iter().map(|it| (format!("{}/{}", offer.id, it.id), wish(Some(it.id.clone())))));
    }
    all
}

fn find_model(app: &App, id: &str) -> Result<Wish, Error> {
    let (ids, mut wishes): (Vec<_>, Vec<_>) = models(app).into_iter().unzip();
    ids.iter().position(|offered| offered == id).map(|at| wishes.swap_remove(at)).ok_or_else(|| {
        let message = format!("That model is not offered. On offer: {}.", ids.join(", "));
        Error::from(Refused::new(Refusal::NotOffered, message)).about("model").with_status(StatusCode::NOT_FOUND)
    })
}

fn model_object(id: &str) -> Value {
    json!({"id": id, "object": "model", "created": 0, "owned_by": "chat-bridge"})
}

async fn list(State(app): State<Arc<App>>, request: HeaderMap) -> Result<Json<Value>, Error> {
    caller(&app, &request)?;
    let data: Vec<_> = models(&app).iter().map(|(id, _)| model_object(id)).collect();
    Ok(Json(json!({"object": "list", "data": data})))
}

async fn describe(
    State(app): State<Arc<App>>,
    Path(id): Path<String>,
    request: HeaderMap,
) -> Result<Json<Value>, Error> {
    caller(&app, &request)?;
    find_model(&app, &id).map(|_| Json(model_object(&id)))
}

async fn complete(State(app): State<Arc<App>>, headers: HeaderMap, body: Body) -> Result<Response, Error> {
    let person = caller(&app, &headers)?;
    let seat = app.registry.context.limits.seats.take(&person.owner)?;
    let body = json_text(body, BODY_BYTES).await?;
    // Megabytes of it would hold up every other conversation.
    let Request { model, stream, history } = spawn_blocking(move || Request::read(&body)).await??;
    let wish = find_model(&app, &model)?;
    if app.registry.context.limits.line.is_closed() {
        return Err(Error::stopping());
    }
    // In a task of its own, so that a client that leaves meanwhile leaves no turn running that nobody knows of.
    let asked = tokio::spawn(start::ask(app.registry.clone(), person, seat, wish, history)).await??;
    let answer = answer::Answer::new(asked, model);
    if stream { Ok(answer.streamed()) } else { answer.whole().await }
}
