//! `/api/conversations`: list, search, rename, delete and export one's own.

use super::{
    App,
    api::request::{InPath, InQuery},
    denial::Denied,
    identity,
};
use crate::{
    conversation::export,
    limits::Claim,
    refused::Refused,
    store::{Bookmark, Write, one_line},
};
use axum::{
    Json,
    extract::{State, rejection::JsonRejection},
    http::{HeaderMap, StatusCode, header},
    response::IntoResponse,
};
use chat_bridge_protocol::{ConversationId, QUERY_CHARS, Rename, TITLE_CHARS};
use schemars::JsonSchema;
use serde::Deserialize;
use std::sync::Arc;

#[derive(Deserialize, JsonSchema)]
pub struct Wish {
    /// Only the conversations that hold all these words.
    #[serde(default)]
    q: String,
    /// The `next` of the page before.
    after: Option<String>,
}

pub async fn list(
    State(app): State<Arc<App>>,
    InQuery(Wish { q, after }): InQuery<Wish>,
    request: HeaderMap,
) -> Result<impl IntoResponse, Denied> {
    let owner = identity::identify(&app, &request).await?.person.owner;
    let after = bookmark(after)?;
    if q.chars().count() > QUERY_CHARS {
        return Err(Refused::bad(format!("A search has at most {QUERY_CHARS} characters.")).into());
    }
    let store = &app.registry.context.store;
    let listing =
        if q.trim().is_empty() { store.list(&owner, after).await? } else { store.search(&owner, &q, after).await? };
    Ok(([(header::CACHE_CONTROL, "no-store")], Json(listing)))
}

pub async fn rename(
    State(app): State<Arc<App>>,
    InPath(id): InPath<ConversationId>,
    request: HeaderMap,
    body: Result<Json<Rename>, JsonRejection>,
) -> Result<StatusCode, Denied> {
    let owner = identity::identify(&app, &request).await?.person.owner;
    app.registry.listed(&owner, &id).await?;
    let title = one_line(&body.map_err(|rejection| Refused::bad(rejection.body_text()))?.title);
    if !(1..=TITLE_CHARS).contains(&title.chars().count()) {
        return Err(Refused::bad(format!("A title has 1 to {TITLE_CHARS} characters.")).into());
    }
    let context = &app.registry.context;
    context.limits.room.claim(&owner, Claim::Bytes(title.len())).await?;
    context.store.write(vec![Write::Title(id, title)]).await?;
    context.lists.changed(&owner);
    Ok(StatusCode::NO_CONTENT)
}

pub async fn delete(
    State(app): State<Arc<App>>,
    InPath(id): InPath<ConversationId>,
    request: HeaderMap,
) -> Result<StatusCode, Denied> {
    let owner = identity::identify(&app, &request).await?.person.owner;
    app.registry.listed(&owner, &id).await?;
    app.registry.delete(&owner, id).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub async fn export(
    State(app): State<Arc<App>>,
    InPath(id): InPath<ConversationId>,
    request: HeaderMap,
) -> Result<impl IntoResponse, Denied> {
    let owner = identity::identify(&app, &request).await?.person.owner;
    let title = app.registry.listed(&owner, &id).await?;
    let conversation = app.registry.own(&owner, &id).await?;
    let headers = [
        (header::CONTENT_TYPE, "text/markdown; charset=utf-8"),
        (header::CONTENT_DISPOSITION, "attachment; filename=\"conversation.md\""),
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    Ok((headers, export::markdown(conversation, title).await?))
}

pub fn bookmark(after: Option<String>) -> Result<Bookmark, Denied> {
    let after = after.as_deref().map_or(Some(Bookmark::START), Bookmark::parse);
    after.ok_or_else(|| Refused::bad("`after` must be the `next` of an earlier page.").into())
}
