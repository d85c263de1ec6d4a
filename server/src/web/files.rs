//! `/api/files`: uploads in pieces, downloads, and the list of a conversation's files.

use super::{
    App,
    api::request::{InPath, InQuery},
    denial::Denied,
    identity,
};
use crate::{
    conversation::attachments,
    files::no_such_file,
    limits::Claim,
    refused::Refused,
    store::{Owner, Stage},
};
use axum::{
    Json,
    body::{Body, to_bytes},
    extract::State,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use chat_bridge_protocol::{CHUNK_BYTES, ConversationId, FileId, FileInfo, FileList, Refusal, SVG};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use schemars::JsonSchema;
use serde::Deserialize;
use std::{sync::Arc, time::Duration};
use tokio::time::timeout;
use tokio_util::io::ReaderStream;

/// A piece that takes longer to arrive is refused.
const SLOW_PIECE: Duration = Duration::from_secs(5 * 60);
/// What even an empty file takes on disk.
const BLOCK_BYTES: usize = 4096;
const IN_FILENAME: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');

#[derive(Deserialize, JsonSchema)]
pub struct Piece {
    #[serde(default)]
    offset: u64,
    /// The agent and model that the file is meant for, if not the defaults.
    agent: Option<String>,
    model: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Listing {
    #[schemars(with = "String")]
    conversation: ConversationId,
}

/// A visitor who cannot come back could never use a file.
async fn owner(app: &App, request: &HeaderMap) -> Result<Owner, Denied> {
    let visit = identity::identify(app, request).await?;
    if visit.person.owner.is_anonymous() && visit.visitor.is_none() {
        let message = "Files need a visitor token. POST /api/session gives one.";
        return Err(Refused::new(Refusal::SignedOut, message).into());
    }
    Ok(visit.person.owner)
}

async fn read(body: Body) -> Result<Bytes, Refused> {
    let bytes = timeout(SLOW_PIECE, to_bytes(body, CHUNK_BYTES as usize)).await.ok().and_then(Result::ok);
    bytes.ok_or_else(|| {
        let message = format!("A request carries at most {CHUNK_BYTES} bytes, and has {SLOW_PIECE:?} to arrive.");
        Refused::bad(message)
    })
}

pub async fn begin(State(app): State<Arc<App>>, request: HeaderMap, body: Body) -> Result<Json<FileInfo>, Denied> {
    let (owner, context) = (owner(&app, &request).await?, &app.registry.context);
    let new = serde_json::from_slice(&read(body).await?);
    let new = new.map_err(|_| Refused::bad("The body must be JSON with a name and a size."))?;
    context.limits.room.claim(&owner, Claim::Bytes(BLOCK_BYTES)).await?;
    Ok(Json(context.files.begin(&owner, new).await?))
}

pub async fn receive(
    State(app): State<Arc<App>>,
    InPath(id): InPath<FileId>,
    InQuery(Piece { offset, agent, model }): InQuery<Piece>,
    request: HeaderMap,
    body: Body,
) -> Result<Response, Denied> {
    let (owner, context) = (owner(&app, &request).await?, &app.registry.context);
    let piece = read(body).await?;
    let record = context.files.find(&owner, &id).await?;
    context.limits.room.claim(&owner, Claim::Bytes(piece.len())).await?;
    let agent = agent.and_then(|name| context.agents.get(&name)).unwrap_or(context.agents.first());
    Ok(match context.files.receive(record, offset, piece).await? {
        Some(info) => Json(attachments::for_agent(info, agent, model.as_deref())).into_response(),
        None => StatusCode::NO_CONTENT.into_response(),
    })
}

pub async fn withdraw(
    State(app): State<Arc<App>>,
    InPath(id): InPath<FileId>,
    request: HeaderMap,
) -> Result<StatusCode, Denied> {
    app.registry.context.files.withdraw(&owner(&app, &request).await?, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub async fn list(
    State(app): State<Arc<App>>,
    InQuery(Listing { conversation }): InQuery<Listing>,
    request: HeaderMap,
) -> Result<impl IntoResponse, Denied> {
    let mut list = FileList::default();
    for record in app.registry.context.store.files_of(&owner(&app, &request).await?, &conversation).await? {
        let side = if matches!(record.stage, Stage::Made(..)) { &mut list.made } else { &mut list.attached };
        side.push(record.file.info);
    }
    Ok(([(header::CACHE_CONTROL, "no-store")], Json(list)))
}

pub async fn download(
    State(app): State<Arc<App>>,
    InPath(id): InPath<FileId>,
    request: HeaderMap,
) -> Result<impl IntoResponse, Denied> {
    let files = &app.registry.context.files;
    let record = files.find(&owner(&app, &request).await?, &id).await?;
    if record.stage == Stage::Arriving {
        return Err(no_such_file().into());
    }
    let FileInfo { id, name, size, image, .. } = record.file.info;
    let file = tokio::fs::File::open(files.bytes_path(&id)).await.map_err(anyhow::Error::from)?;
    // The chat makes a blob of this type, which has our origin. So it is never one that a browser would run.
    let kind = image.filter(|kind| kind != SVG).unwrap_or_else(|| "application/octet-stream".into());
    let name = utf8_percent_encode(&name, IN_FILENAME);
    let headers = [
        (header::CONTENT_TYPE, kind),
        (header::CONTENT_LENGTH, size.to_string()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename*=UTF-8''{name}")),
        (header::CONTENT_SECURITY_POLICY, "default-src 'none'; sandbox".into()),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff".into()),
        (header::CACHE_CONTROL, "no-store".into()),
    ];
    // An `img` tag sends no `Origin`, and a neighbouring site's would carry the cookie.
    let own_pages_only = [("cross-origin-resource-policy", "same-origin")];
    Ok((headers, own_pages_only, Body::from_stream(ReaderStream::with_capacity(file, 64 * 1024))))
}
