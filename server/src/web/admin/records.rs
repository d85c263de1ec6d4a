//! What has happened: use, ratings and the audit record.

use super::Admin;
use crate::{
    refused::Refused,
    store::{Record, Usage, parse_time},
    web::{App, api::request::InQuery, denial::Denied},
};
use axum::{Json, extract::State};
use serde::Deserialize;
use serde_json::{Value, json};
use std::sync::Arc;

const LONGEST_PERIOD: u32 = 366;
const ROWS_PER_PAGE: usize = 25;
/// A longer field is cut. `/api/audit` and `/api/feedback` have it whole.
const FIELD_BYTES: usize = 4000;

#[derive(Deserialize)]
pub struct Period {
    days: Option<u32>,
    #[serde(default)]
    q: String,
}

pub async fn usage(
    State(app): State<Arc<App>>,
    _: Admin,
    InQuery(asked): InQuery<Period>,
) -> Result<Json<Usage>, Denied> {
    let Period { days, q } = asked;
    let days = days.unwrap_or(30);
    if !(1..=LONGEST_PERIOD).contains(&days) {
        return Err(Refused::bad(format!("days: expected 1 to {LONGEST_PERIOD}, found {days}")).into());
    }
    Ok(Json(app.registry.context.store.usage_report(days, q.trim()).await?))
}

/// The `time` and `id` of the last row of the page before.
#[derive(Deserialize)]
pub struct Before {
    time: Option<String>,
    #[serde(default)]
    id: String,
}

pub async fn audit(
    State(app): State<Arc<App>>,
    _: Admin,
    InQuery(asked): InQuery<Before>,
) -> Result<Json<Value>, Denied> {
    page(&app, Record::Audit, asked).await
}

pub async fn feedback(
    State(app): State<Arc<App>>,
    _: Admin,
    InQuery(asked): InQuery<Before>,
) -> Result<Json<Value>, Denied> {
    page(&app, Record::Feedback, asked).await
}

/// Newest first.
async fn page(app: &App, record: Record, Before { time, id }: Before) -> Result<Json<Value>, Denied> {
    let time =
        time.as_deref().map_or(Ok(i64::MAX), parse_time).map_err(|error| Refused::bad(format!("time: {error}")))?;
    let mut rows = app.registry.context.store.newest(record, (time, &id), ROWS_PER_PAGE + 1).await?;
    let more = rows.len() > ROWS_PER_PAGE;
    rows.truncate(ROWS_PER_PAGE);
    for field in rows.iter_mut().filter_map(Value::as_object_mut).flat_map(|row| row.values_mut()) {
        let text = field.as_str().map_or_else(|| field.to_string(), str::to_owned);
        if text.len() > FIELD_BYTES {
            *field = format!("{}…", &text[..text.floor_char_boundary(FIELD_BYTES)]).into();
        }
    }
    Ok(Json(json!({ "rows": rows, "more": more })))
}
