//! `GET /api/audit` and `GET /api/feedback`: the audit record and the ratings of answers as JSON Lines, for admins.

use super::{App, api::request::InQuery, denial::Denied, identity};
use crate::{
    refused::Refused,
    store::{Record, parse_time},
};
use axum::{
    body::Body,
    extract::State,
    http::{HeaderMap, header},
    response::IntoResponse,
};
use chat_bridge_protocol::Refusal;
use futures_util::stream;
use serde::Deserialize;
use std::sync::Arc;

#[derive(Deserialize)]
pub struct Range {
    since: Option<String>,
}

pub async fn audit(
    State(app): State<Arc<App>>,
    InQuery(range): InQuery<Range>,
    request: HeaderMap,
) -> impl IntoResponse {
    export(app, Record::Audit, range, request).await
}

pub async fn feedback(
    State(app): State<Arc<App>>,
    InQuery(range): InQuery<Range>,
    request: HeaderMap,
) -> impl IntoResponse {
    export(app, Record::Feedback, range, request).await
}

async fn export(app: Arc<App>, record: Record, range: Range, request: HeaderMap) -> Result<impl IntoResponse, Denied> {
    let (what, disposition) = match record {
        Record::Audit => ("the audit record", "attachment; filename=\"audit.jsonl\""),
        Record::Feedback => ("feedback", "attachment; filename=\"feedback.jsonl\""),
    };
    if !identity::identify(&app, &request).await?.person.admin {
        return Err(Refused::new(Refusal::NotAllowed, format!("Only those listed in admins may read {what}.")).into());
    }
    let since = range.since.as_deref().map(parse_time).transpose();
    let since = since.map_err(|error| Refused::bad(format!("since: {error}")))?;
    let lines =
        stream::try_unfold(app.registry.context.store.export(record, since.unwrap_or(0)), async |mut export| {
            anyhow::Ok(export.next().await?.map(|lines| (lines, export)))
        });
    let headers = [
        (header::CONTENT_TYPE, "application/x-ndjson"),
        (header::CONTENT_DISPOSITION, disposition),
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    Ok((headers, Body::from_stream(lines)))
}
