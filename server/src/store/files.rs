//! What is known about each file. Its bytes lie outside the database.

use super::{Owner, Store};
use anyhow::Result;
use chat_bridge_protocol::{ConversationId, FileId, FileInfo, TurnId};
use serde::{Deserialize, Serialize};
use sqlx::{Row, SqliteConnection, query, query_scalar, sqlite::SqliteRow};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredFile {
    pub info: FileInfo,
    /// How much of its text the agent is given.
    pub text_bytes: usize,
    /// Where an attached file lies in the workspace.
    pub path: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Stage {
    /// Not all of its bytes are there.
    Arriving,
    Unsent,
    Attached(ConversationId, TurnId),
    Made(ConversationId, TurnId),
}

#[derive(Clone, Debug)]
pub struct FileRecord {
    pub owner: Owner,
    pub stage: Stage,
    pub created_at: u64,
    pub file: StoredFile,
}

impl FileRecord {
    /// A file that has joined a turn stays with that one.
    pub(super) async fn write(&self, db: &mut SqliteConnection) -> Result<()> {
        let (stage, place) = match &self.stage {
            Stage::Arriving => ("arriving", None),
            Stage::Unsent => ("unsent", None),
            Stage::Attached(conversation, turn) => ("attached", Some((&conversation.0, turn.0))),
            Stage::Made(conversation, turn) => ("made", Some((&conversation.0, turn.0))),
        };
        let (conversation, turn) = place.unzip();
        query(
            "INSERT INTO files (id, owner, stage, conversation, turn, created_at, body)
             VALUES ($1, $2, $3, $4, $5, $6, $7)
             ON CONFLICT (id) DO UPDATE SET stage = $3, conversation = $4, turn = $5, body = $7
             WHERE files.stage IN ('arriving', 'unsent')",
        )
        .bind(&self.file.info.id.0)
        .bind(&self.owner.0)
        .bind(stage)
        .bind(conversation)
        .bind(turn)
        .bind(self.created_at as i64)
        .bind(serde_json::to_string(&self.file)?)
        .execute(db)
        .await?;
        Ok(())
    }
}

impl Store {
    /// `None` also for someone else's file, and for one whose turn was deleted.
    pub async fn file(&self, owner: &Owner, id: &FileId) -> Result<Option<FileRecord>> {
        let row = query(
            "SELECT * FROM files WHERE id = $1 AND owner = $2
             AND (conversation IS NOT NULL OR stage IN ('arriving', 'unsent'))",
        );
        row.bind(&id.0).bind(&owner.0).fetch_optional(&self.pool).await?.map(record).transpose()
    }

    /// Oldest first.
    pub async fn files_of(&self, owner: &Owner, id: &ConversationId) -> Result<Vec<FileRecord>> {
        let rows = query("SELECT * FROM files WHERE conversation = $1 AND owner = $2 ORDER BY turn, created_at");
        rows.bind(&id.0).bind(&owner.0).fetch_all(&self.pool).await?.into_iter().map(record).collect()
    }

    /// A person's files that belong to no turn, newest first.
    pub async fn loose_files(&self, owner: &Owner) -> Result<Vec<FileId>> {
        let ids =
            query_scalar("SELECT id FROM files WHERE conversation IS NULL AND owner = $1 ORDER BY created_at DESC");
        Ok(ids.bind(&owner.0).fetch_all(&self.pool).await?.into_iter().map(FileId).collect())
    }

    /// The files of deleted turns, and uploads from before `cutoff` that were never sent.
    pub async fn abandoned_files(&self, cutoff: u64) -> Result<Vec<FileId>> {
        let ids = query_scalar(
            "SELECT id FROM files WHERE conversation IS NULL AND (stage IN ('attached', 'made') OR created_at < $1)",
        );
        Ok(ids.bind(cutoff as i64).fetch_all(&self.pool).await?.into_iter().map(FileId).collect())
    }
}

fn record(row: SqliteRow) -> Result<FileRecord> {
    let place = || anyhow::Ok((ConversationId(row.try_get("conversation")?), TurnId(row.try_get("turn")?)));
    let stage = match row.try_get("stage")? {
        "arriving" => Stage::Arriving,
        "unsent" => Stage::Unsent,
        "attached" => place().map(|(conversation, turn)| Stage::Attached(conversation, turn))?,
        _ => place().map(|(conversation, turn)| Stage::Made(conversation, turn))?,
    };
    Ok(FileRecord {
        owner: Owner(row.try_get("owner")?),
        stage,
        created_at: row.try_get("created_at")?,
        file: serde_json::from_str(row.try_get("body")?)?,
    })
}
