//! `GET /api/audit`: the audit record as JSON Lines, for admins.

use super::{App, denial::Denied, identity};
use crate::{refused::Refused, store::parse_time};
use axum::{
    body::Body,
    extract::{Query, State},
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

pub async fn export(
    State(app): State<Arc<App>>,
    Query(range): Query<Range>,
    request: HeaderMap,
) -> Result<impl IntoResponse, Denied> {
    if !identity::identify(&app, &request).await?.person.admin {
        return Err(Refused::new(Refusal::NotAllowed, "Only those listed in admins may read the audit record.").into());
    }
    let since = range.since.as_deref().map(parse_time).transpose();
    let since = since.map_err(|error| Refused::new(Refusal::BadFrame, format!("since: {error}")))?;
    let lines = stream::try_unfold(app.registry.context.store.audit(since.unwrap_or(0)), async |mut export| {
        anyhow::Ok(export.next().await?.map(|lines| (lines, export)))
    });
    let headers = [
        (header::CONTENT_TYPE, "application/x-ndjson"),
        (header::CONTENT_DISPOSITION, "attachment; filename=\"audit.jsonl\""),
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    Ok((headers, Body::from_stream(lines)))
}
