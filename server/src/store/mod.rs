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

use anyhow::{Context, Result, anyhow, bail, ensure};
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePool, SqlitePoolOptions};
use std::{
    fs::{DirBuilder, File, TryLockError},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::Path,
    sync::Arc,
    time::Duration,
};
use tokio::{
    sync::{mpsc, oneshot},
    time::{Instant, sleep},
};

const FILE: &str = "chat-bridge.db";
/// Jobs that may wait for the writer. Past it, conversations wait to hand theirs in.
const WRITE_QUEUE: usize = 1024;
/// A scrub waits this long for a read to end, and then fails.
const LONGEST_READ: Duration = Duration::from_secs(10 * 60);
const SCRUB_AGAIN: Duration = Duration::from_millis(50);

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

    /// Leaves all data in the one file.
    pub async fn close(&self) {
        self.pool.close().await;
    }

    pub fn is_idle(&self) -> bool {
        self.pool.num_idle() == self.pool.size() as usize
    }

    /// Empties the write-ahead log, which still holds the text of deleted rows.
    pub async fn scrub(&self) -> Result<()> {
        let give_up = Instant::now() + LONGEST_READ;
        // Emptying it holds up every write until older reads have ended, and a backup is one long read.
        while !self.checkpoint("PRAGMA wal_checkpoint(PASSIVE)").await?
            || !self.checkpoint("PRAGMA wal_checkpoint(TRUNCATE)").await?
        {
            ensure!(Instant::now() < give_up, "another program has been reading the database for {LONGEST_READ:?}");
            sleep(SCRUB_AGAIN).await;
        }
        Ok(())
    }

    /// Whether all of the log has reached the database.
    async fn checkpoint(&self, pragma: &'static str) -> Result<bool> {
        let (busy, pages, moved): (bool, i64, i64) = sqlx::query_as(pragma).fetch_one(&self.pool).await?;
        Ok(!busy && pages == moved)
    }

    /// The sessions of anonymous visitors.
    pub fn visitors(&self) -> tower_sessions_sqlx_store::SqliteStore {
        tower_sessions_sqlx_store::SqliteStore::new(self.pool.clone())
    }
}
