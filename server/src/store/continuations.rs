//! Finds a conversation by the history that its client holds.

use super::{Owner, Store};
use anyhow::Result;
use chat_bridge_protocol::{ConversationId, TurnId};
use sqlx::{SqliteConnection, query, query_as};

/// Several conversations may have the same history, and a request takes the first that no other has taken.
const CANDIDATES: i64 = 16;

impl Store {
    /// The conversations whose history has this digest, each with its last turn. The latest comes first.
    pub async fn continuations(&self, owner: &Owner, digest: &str) -> Result<Vec<(ConversationId, TurnId)>> {
        // CROSS JOIN makes SQLite start at the digest, and not go through all of the owner's conversations.
        let found = query_as(
            "SELECT id, turn FROM continuations CROSS JOIN conversations
             WHERE digest = $1 AND id = conversation AND owner = $2 AND last_turn = turn
             ORDER BY updated_at DESC LIMIT $3",
        );
        let rows: Vec<(String, u32)> = found.bind(digest).bind(&owner.0).bind(CANDIDATES).fetch_all(&self.pool).await?;
        Ok(rows.into_iter().map(|(id, turn)| (ConversationId(id), TurnId(turn))).collect())
    }
}

/// Does nothing if the turn was deleted in the meantime.
pub(super) async fn write(db: &mut SqliteConnection, id: &ConversationId, turn: TurnId, digest: &str) -> Result<()> {
    let upsert = query(
        "INSERT INTO continuations (conversation, turn, digest)
         SELECT conversation, id, $3 FROM turns WHERE conversation = $1 AND id = $2
         ON CONFLICT (conversation) DO UPDATE SET turn = $2, digest = $3",
    );
    upsert.bind(&id.0).bind(turn.0).bind(digest).execute(db).await?;
    Ok(())
}
