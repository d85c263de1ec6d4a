//! The SQLite database. All SQL lives in this module.

mod audit;
mod continuations;
mod export;
mod feedback;
mod files;
mod history;
mod index;
mod inspect;
mod person;
mod read;
mod records;
#[cfg(test)]
mod released;
mod snapshot;
mod tasks;
mod usage;
mod words;
mod write;

pub use audit::{Act, AuditEntry};
pub use export::{Export, Record, parse_time};
pub use files::{FileRecord, Stage, StoredFile};
pub use history::{Bookmark, one_line};
pub use inspect::inspect;
pub use person::PERSONAL;
pub use read::Page;
pub use records::*;
pub use snapshot::snapshot;
pub use tasks::{StepPlan, StepRun, TaskId, TaskRecord, TaskSummary, TaskWrite};
pub use usage::{DAY_MS, Usage};
pub use write::{PartWrite, Write};

use anyhow::{Context, Result, anyhow, bail};
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePool, SqlitePoolOptions};
use std::{
    fs::{DirBuilder, File, TryLockError},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::Path,
    sync::Arc,
};
use tokio::sync::{mpsc, oneshot};

const FILE: &str = "chat-bridge.db";
/// Jobs that may wait for the writer. Past it, conversations wait to hand theirs in.
const WRITE_QUEUE: usize = 1024;

#[derive(Clone)]
pub struct Store {
    pool: SqlitePool,
    jobs: mpsc::Sender<write::Job>,
    /// Two servers on one folder would both run its waiting turns.
    _lock: Arc<File>,
}

impl Store {
    /// Opens the database in `dir`, creating or migrating it.
    pub async fn open(dir: &Path) -> Result<Self> {
        let cannot = || format!("cannot use the data folder {} (dataDir)", dir.display());
        let private_file = |name| File::options().create(true).append(true).mode(0o600).open(dir.join(name));
        DirBuilder::new().recursive(true).mode(0o700).create(dir).with_context(cannot)?;
        let lock = private_file("lock").with_context(cannot)?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                bail!("another Chat Bridge is using {}: stop it, or set another dataDir", dir.display())
            }
            other => other.with_context(cannot)?,
        }
        private_file(FILE).with_context(cannot)?;

        let options = SqliteConnectOptions::new()
            .filename(dir.join(FILE))
            .journal_mode(SqliteJournalMode::Wal)
            .pragma("secure_delete", "on");
        let pool = SqlitePoolOptions::new()
            .max_connections(3)
            .test_before_acquire(false)
            .connect_with(options)
            .await
            .with_context(cannot)?;
        sqlx::migrate!().run(&pool).await.with_context(cannot)?;

        let (jobs, queue) = mpsc::channel(WRITE_QUEUE);
        tokio::spawn(write::run(pool.clone(), queue));
        Ok(Self { pool, jobs, _lock: Arc::new(lock) })
    }

    /// Stores all of `writes` or none. They are on disk when it returns.
    pub async fn write(&self, writes: Vec<Write>) -> Result<()> {
        let stopped = || anyhow!("the database writer has stopped");
        let (done, result) = oneshot::channel();
        self.jobs.send(write::Job { writes, done }).await.map_err(|_| stopped())?;
        result.await.map_err(|_| stopped())?
    }

    /// Empties the write-ahead log, which still holds the text of deleted rows.
    pub async fn scrub(&self) -> Result<()> {
        sqlx::query("PRAGMA wal_checkpoint(TRUNCATE)").execute(&self.pool).await?;
        Ok(())
    }

    /// The sessions of anonymous visitors.
    pub fn visitors(&self) -> tower_sessions_sqlx_store::SqliteStore {
        tower_sessions_sqlx_store::SqliteStore::new(self.pool.clone())
    }
}
