//! A copy of the database at one moment, taken beside a running server.

use super::{FILE, export::read_only};
use crate::progress::Progress;
use anyhow::{Context, Result};
use chat_bridge_protocol::{FileId, Outcome, TurnState};
use sqlx::{Connection, SqliteConnection, query, query_scalar, sqlite::SqliteConnectOptions};
use std::{fs::File, os::unix::fs::OpenOptionsExt, path::Path};

/// Copies the database of the folder `from` into the folder `to`, and gives the files that the copy names.
pub async fn snapshot(from: &Path, to: &Path) -> Result<Vec<FileId>> {
    let path = to.join(FILE);
    File::options().write(true).create(true).truncate(true).mode(0o600).open(&path)?;
    let mut source = SqliteConnection::connect_with(&read_only(from)).await?;
    query("VACUUM INTO $1").bind(path.to_str().context("the path is not UTF-8")?).execute(&mut source).await?;
    source.close().await?;

    let mut copy = SqliteConnection::connect_with(&SqliteConnectOptions::new().filename(&path)).await?;
    // What waits now will have run by the time of a restore. A turn that seems to have begun is ended, not run again.
    let begun = serde_json::to_string(&TurnState::Working)?;
    query("UPDATE turns SET state = $1 WHERE NOT ended").bind(begun).execute(&mut copy).await?;
    let interrupted = serde_json::to_string(&Progress::from(TurnState::Ended(Outcome::Interrupted)))?;
    let end_steps = query(
        "UPDATE task_steps SET run = json_set(run, '$.progress', json($1))
         WHERE run ->> '$.progress.state' IN ('queued', 'running')",
    );
    end_steps.bind(interrupted).execute(&mut copy).await?;
    query("DELETE FROM files WHERE conversation IS NULL AND stage <> 'unsent'").execute(&mut copy).await?;
    let files = query_scalar("SELECT id FROM files").fetch_all(&mut copy).await?;
    copy.close().await?;
    Ok(files.into_iter().map(FileId).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::{Owner, Store, Write};

    #[tokio::test]
    async fn a_scrub_waits_for_a_backups_read_and_lets_writes_go_on() -> Result<()> {
        let dir = tempfile::tempdir()?;
        let store = Store::open(dir.path()).await?;
        let mut backup = SqliteConnection::connect_with(&read_only(dir.path())).await?;
        sqlx::raw_sql("BEGIN; SELECT * FROM usage").execute(&mut backup).await?;
        let write = async |day| store.write(vec![Write::Usage { day, owner: Owner("key:a".into()), tokens: 1 }]).await;
        write(0).await?;

        let scrubbed = store.clone();
        let scrub = tokio::spawn(async move { scrubbed.scrub().await });
        for day in 1..20 {
            write(day).await?;
        }
        assert!(!scrub.is_finished());
        backup.close().await?;
        scrub.await??;
        assert_eq!(dir.path().join(format!("{FILE}-wal")).metadata()?.len(), 0);
        Ok(())
    }
}
