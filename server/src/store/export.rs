//! Reads what is kept for the admin as JSON Lines, oldest first, a little at a time.

use super::{Store, audit, feedback};
use anyhow::Result;
use sqlx::{
    Row, SqlitePool, query,
    sqlite::{SqliteConnectOptions, SqliteRow},
};
use std::path::Path;
use time::{OffsetDateTime, format_description::well_known::Rfc3339};

#[derive(Clone, Copy)]
pub enum Record {
    Audit,
    Feedback,
}

pub struct Export {
    pool: SqlitePool,
    record: Record,
    after: (i64, String),
}

impl Store {
    /// From the Unix millisecond `since` on.
    pub fn export(&self, record: Record, since: i64) -> Export {
        Export { pool: self.pool.clone(), record, after: (since, String::new()) }
    }
}

impl Export {
    /// Reads the database in `dir`, which a server may be using.
    pub async fn beside_server(dir: &Path, record: Record, since: i64) -> Result<Self> {
        let options = SqliteConnectOptions::new().filename(dir.join(super::FILE)).read_only(true);
        Ok(Self { pool: SqlitePool::connect_with(options).await?, record, after: (since, String::new()) })
    }

    pub async fn next(&mut self) -> Result<Option<String>> {
        let (sql, rows_per_read, line): (_, u32, fn(&SqliteRow) -> Result<String>) = match self.record {
            Record::Audit => (audit::EXPORT, 200, audit::line),
            Record::Feedback => (feedback::EXPORT, 20, feedback::line),
        };
        let rows = query(sql).bind(self.after.0).bind(&self.after.1).bind(rows_per_read).fetch_all(&self.pool).await?;
        let Some(last) = rows.last() else { return Ok(None) };
        self.after = (last.try_get("at")?, last.try_get("id")?);
        rows.iter().map(line).collect::<Result<String>>().map(Some)
    }
}

/// Reads a date or an RFC 3339 time as Unix milliseconds.
pub fn parse_time(text: &str) -> Result<i64> {
    let time = OffsetDateTime::parse(text, &Rfc3339)
        .or_else(|_| OffsetDateTime::parse(&format!("{text}T00:00:00Z"), &Rfc3339));
    let time =
        time.map_err(|_| anyhow::anyhow!("{text:?} is no date like 2027-01-31 or time like 2027-01-31T09:00:00Z"))?;
    Ok((time.unix_timestamp_nanos() / 1_000_000) as i64)
}

/// The row's `at`, in RFC 3339.
pub(super) fn time_of(row: &SqliteRow) -> Result<String> {
    let time = OffsetDateTime::from_unix_timestamp_nanos(i128::from(row.try_get::<i64, _>("at")?) * 1_000_000)?;
    Ok(time.format(&Rfc3339)?)
}
