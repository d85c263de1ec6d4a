//! Looks the database over without changing it, while a server may be using it.

use anyhow::{Context, Result, ensure};
use sqlx::{Connection, SqliteConnection, query_as, query_scalar, sqlite::SqliteConnectOptions};
use std::path::Path;

/// The number of conversations, or `None` if `dir` has no database yet.
pub async fn inspect(dir: &Path) -> Result<Option<i64>> {
    let file = dir.join(super::FILE);
    if !file.metadata().is_ok_and(|file| file.len() > 0) {
        return Ok(None);
    }
    let inspected = async {
        rustix::fs::access(&file, rustix::fs::Access::WRITE_OK)?;
        let mut db =
            SqliteConnection::connect_with(&SqliteConnectOptions::new().filename(&file).read_only(true)).await?;
        let verdict: String = query_scalar("PRAGMA quick_check(1)").fetch_one(&mut db).await?;
        ensure!(verdict == "ok", "it is damaged: {verdict}");
        let applied: Vec<(i64, Vec<u8>)> =
            query_as("SELECT version, checksum FROM _sqlx_migrations").fetch_all(&mut db).await?;
        let ours = sqlx::migrate!();
        for (version, checksum) in applied {
            let is_ours = ours.iter().any(|it| it.version == version && *it.checksum == *checksum);
            ensure!(is_ours, "another release of Chat Bridge wrote it (migration {version})");
        }
        Ok(Some(query_scalar("SELECT count(*) FROM conversations").fetch_one(&mut db).await?))
    };
    inspected.await.with_context(|| format!("cannot use {}", file.display()))
}
