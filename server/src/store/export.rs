//! Reads what is kept for the admin as JSON, a little at a time.

use super::{Store, audit, feedback};
use anyhow::Result;
use serde_json::Value;
use sqlx::{
    AssertSqlSafe, Row, SqlitePool, query,
    sqlite::{SqliteConnectOptions, SqliteRow},
};
use std::path::Path;
use time::{OffsetDateTime, format_description::well_known::Rfc3339};

#[derive(Clone, Copy)]
pub enum Record {
    Audit,
    Feedback,
}

type Line = fn(&SqliteRow) -> Result<Value>;

impl Record {
    /// The query for all its rows, how many to read at once, and how to read one.
    fn source(self) -> (&'static str, u32, Line) {
        match self {
            Self::Audit => (audit::ROWS, 200, audit::line),
            Self::Feedback => (feedback::ROWS, 20, feedback::line),
        }
    }
}

/// JSON Lines, oldest first.
pub struct Export {
    pool: SqlitePool,
    record: Record,
    after: (i64, String),
}

impl Store {
    /// The last rows before this time and id, newest first.
    pub async fn newest(&self, record: Record, (at, id): (i64, &str), limit: usize) -> Result<Vec<Value>> {
        let (rows, _, line) = record.source();
        let sql = format!("SELECT * FROM ({rows}) WHERE (at, id) < ($1, $2) ORDER BY at DESC, id DESC LIMIT $3");
        let rows = query(AssertSqlSafe(sql)).bind(at).bind(id).bind(limit as i64).fetch_all(&self.pool).await?;
        rows.iter().map(line).collect()
    }

    /// From the Unix millisecond `since` on.
    pub fn export(&self, record: Record, since: i64) -> Export {
        Export { pool: self.pool.clone(), record, after: (since, String::new()) }
    }
}

impl Export {
    /// Reads the database in `dir`, which a server may be using.
    pub async fn beside_server(dir: &Path, record: Record, since: i64) -> Result<Self> {
        Ok(Self { pool: SqlitePool::connect_with(read_only(dir)).await?, record, after: (since, String::new()) })
    }

    pub async fn next(&mut self) -> Result<Option<String>> {
        let (rows, rows_per_read, line) = self.record.source();
        let sql = format!("SELECT * FROM ({rows}) WHERE (at, id) > ($1, $2) ORDER BY at, id LIMIT $3");
        let rows = query(AssertSqlSafe(sql)).bind(self.after.0).bind(&self.after.1).bind(rows_per_read);
        let rows = rows.fetch_all(&self.pool).await?;
        let Some(last) = rows.last() else { return Ok(None) };
        self.after = (last.try_get("at")?, last.try_get("id")?);
        rows.iter().map(|row| Ok(format!("{}\n", line(row)?))).collect::<Result<String>>().map(Some)
    }
}

pub(super) fn read_only(dir: &Path) -> SqliteConnectOptions {
    SqliteConnectOptions::new().filename(dir.join(super::FILE)).read_only(true)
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
