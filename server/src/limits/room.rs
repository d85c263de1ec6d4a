//! `limits.anonymousConversations` and `limits.anonymousBytes`.
//!
//! An anonymous visitor can always come back as someone new, so only a bound on all of them together holds.

use crate::{
    config::{self, Config},
    files,
    refused::Refused,
    store::{Owner, Store},
    workspace::Workspaces,
};
use anyhow::Result;
use chat_bridge_protocol::Refusal;
use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};
use tokio::{sync::Mutex, time::Instant};

/// What is about to be stored.
#[derive(Clone, Copy)]
pub enum Claim {
    Visitor,
    Conversation,
    Bytes(usize),
}

/// As last measured, plus what was claimed since.
struct Used {
    visitors: u64,
    conversations: u64,
    database: u64,
    files: u64,
    measure_at: Instant,
}

pub struct Room {
    limits: config::Limits,
    store: Store,
    /// The workspaces, and the stored files.
    folders: [PathBuf; 2],
    used: Mutex<Used>,
    /// Held while the workspaces are walked, and for a rest after that.
    walking: Arc<Mutex<()>>,
}

impl Room {
    pub fn new(config: &Config, store: &Store, workspaces: &Workspaces) -> Arc<Self> {
        let used =
            Mutex::new(Used { visitors: 0, conversations: 0, database: 0, files: 0, measure_at: Instant::now() });
        let folders = [workspaces.base().into(), files::folder(config)];
        Arc::new(Self { limits: config.limits.clone(), store: store.clone(), folders, used, walking: Arc::default() })
    }

    /// People who are signed in always get room.
    pub async fn claim(self: &Arc<Self>, owner: &Owner, claim: Claim) -> Result<(), Refused> {
        if !owner.is_anonymous() {
            return Ok(());
        }
        let used = &mut *self.used.lock().await;
        if used.measure_at <= Instant::now() {
            let began = Instant::now();
            (used.visitors, used.conversations, used.database) = self.store.anonymous_use().await?;
            used.measure_at = Instant::now() + rest_after(began);
            self.walk();
        }
        let rows = u64::from(self.limits.anonymous_conversations);
        match claim {
            _ if used.database + used.files >= self.limits.anonymous_bytes => return Err(full("anonymousBytes")),
            Claim::Visitor if used.visitors < rows => used.visitors += 1,
            Claim::Conversation if used.conversations < rows => used.conversations += 1,
            Claim::Visitor | Claim::Conversation => return Err(full("anonymousConversations")),
            Claim::Bytes(bytes) => used.database += bytes as u64,
        }
        Ok(())
    }

    /// Measures the workspaces in the background, since that can take seconds.
    fn walk(self: &Arc<Self>) {
        let Ok(walking) = self.walking.clone().try_lock_owned() else { return };
        let (room, folders, began) = (self.clone(), self.folders.clone(), Instant::now());
        tokio::spawn(async move {
            let files =
                tokio::task::spawn_blocking(move || folders.iter().map(|folder| bytes_below(folder)).sum()).await;
            room.used.lock().await.files = files.unwrap_or_default();
            tokio::time::sleep(rest_after(began) / 2).await;
            drop(walking);
        });
    }
}

/// Keeps measuring to a small share of the server's time.
fn rest_after(began: Instant) -> Duration {
    (began.elapsed() * 100).max(Duration::from_secs(1))
}

fn bytes_below(folder: &Path) -> u64 {
    use walkdir::os::unix::MetadataExt;
    let entries = walkdir::WalkDir::new(folder).into_iter().flatten();
    entries.filter_map(|entry| entry.metadata().ok()).map(|entry| entry.blocks() * 512).sum()
}

fn full(limit: &str) -> Refused {
    let message = format!(
        "Visitors who are not signed in have used all their room (limits.{limit}). \
         Try again when the admin has made more."
    );
    tracing::warn!("{message} Raise that limit, or set retentionDays.");
    Refused::new(Refusal::NoRoom, message)
}
