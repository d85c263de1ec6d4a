//! Queries.

use super::{ConversationRecord, Leftover, Owner, PartRecord, Store, TurnRecord};
use anyhow::Result;
use chat_bridge_protocol::{ConversationId, TurnId};
use serde_json::from_str;
use sqlx::{Row, query, query_as, query_scalar, sqlite::SqliteRow};
use std::ops::Range;

/// The last turns of a range, oldest first.
pub struct Page {
    pub turns: Vec<TurnRecord>,
    /// The range holds earlier ones too.
    pub more: bool,
}

impl Store {
    pub async fn conversation(&self, id: &ConversationId) -> Result<Option<ConversationRecord>> {
        let row = query("SELECT * FROM conversations WHERE id = $1").bind(&id.0).fetch_optional(&self.pool).await?;
        row.map(conversation).transpose()
    }

    /// The conversation that `owner` used last in the chat of that name, and whether it is empty.
    pub async fn latest(&self, owner: &Owner, chat: &str) -> Result<Option<(ConversationId, bool)>> {
        let row: Option<(String, bool)> = query_as(
            "SELECT id, NOT EXISTS (SELECT 1 FROM turns WHERE conversation = conversations.id)
             FROM conversations WHERE owner = $1
             AND COALESCE((SELECT name FROM chat_names WHERE conversation = conversations.id), '') = $2
             ORDER BY updated_at DESC LIMIT 1",
        )
        .bind(&owner.0)
        .bind(chat)
        .fetch_optional(&self.pool)
        .await?;
        Ok(row.map(|(id, empty)| (ConversationId(id), empty)))
    }

    /// The workspace of each of `owner`'s conversations, and whether that has a message for the agent.
    pub async fn workspaces(&self, owner: &Owner) -> Result<Vec<(String, bool)>> {
        let rows = query_as(
            "SELECT workspace, EXISTS (SELECT 1 FROM turns WHERE conversation = conversations.id AND NOT local)
             FROM conversations WHERE owner = $1",
        );
        Ok(rows.bind(&owner.0).fetch_all(&self.pool).await?)
    }

    /// The latest conversations that have a session, each with its title. No `owner` means everyone's.
    pub async fn with_sessions(&self, owner: Option<&Owner>) -> Result<Vec<(ConversationRecord, String)>> {
        let rows = match owner {
            Some(owner) => query(
                "SELECT * FROM conversations WHERE owner = $1 AND session IS NOT NULL AND title IS NOT NULL
                 ORDER BY updated_at DESC LIMIT 100",
            )
            .bind(&owner.0),
            None => query(
                "SELECT * FROM conversations WHERE session IS NOT NULL AND title IS NOT NULL
                 ORDER BY updated_at DESC LIMIT 100",
            ),
        };
        let titled = |row: SqliteRow| {
            let title = row.try_get("title")?;
            Ok((conversation(row)?, title))
        };
        rows.fetch_all(&self.pool).await?.into_iter().map(titled).collect()
    }

    /// Whether another conversation of its owner's has its session attached.
    pub async fn is_lent(&self, record: &ConversationRecord) -> Result<bool> {
        let found =
            query("SELECT 1 FROM conversations WHERE owner = $1 AND session -> 'borrowed' ->> 'workspace' = $2");
        Ok(found.bind(&record.owner.0).bind(&record.workspace).fetch_optional(&self.pool).await?.is_some())
    }

    /// Conversations with a turn that has not ended.
    pub async fn unfinished(&self) -> Result<Vec<ConversationId>> {
        let ids = query_scalar("SELECT DISTINCT conversation FROM turns WHERE NOT ended").fetch_all(&self.pool).await?;
        Ok(ids.into_iter().map(ConversationId).collect())
    }

    /// Conversations with turns that were last used within `period`.
    pub async fn last_used_in(&self, period: Range<u64>) -> Result<Vec<ConversationRecord>> {
        query(
            "SELECT * FROM conversations WHERE updated_at >= $1 AND updated_at < $2
             AND EXISTS (SELECT 1 FROM turns WHERE conversation = conversations.id)",
        )
        .bind(period.start as i64)
        .bind(period.end as i64)
        .fetch_all(&self.pool)
        .await?
        .into_iter()
        .map(conversation)
        .collect()
    }

    pub async fn first_unfinished_turn(&self, id: &ConversationId) -> Result<Option<TurnId>> {
        let first = query_scalar("SELECT MIN(id) FROM turns WHERE conversation = $1 AND NOT ended").bind(&id.0);
        Ok(first.fetch_one(&self.pool).await.map(|first: Option<u32>| first.map(TurnId))?)
    }

    /// At most `limit` turns from the end of `range`.
    pub async fn turns(&self, id: &ConversationId, range: Range<TurnId>, limit: usize) -> Result<Page> {
        let rows =
            query("SELECT * FROM turns WHERE conversation = $1 AND id >= $2 AND id < $3 ORDER BY id DESC LIMIT $4")
                .bind(&id.0)
                .bind(range.start.0)
                .bind(range.end.0)
                .bind(limit as i64 + 1)
                .fetch_all(&self.pool)
                .await?;
        let more = rows.len() > limit;
        let mut turns = rows.into_iter().take(limit).rev().map(turn).collect::<Result<Vec<_>>>()?;
        let Some(first) = turns.first() else { return Ok(Page { turns, more }) };

        let parts: Vec<(u32, i64, String, String)> = query_as(
            "SELECT turn, at, kind, body FROM parts WHERE conversation = $1 AND turn >= $2 AND turn < $3
             ORDER BY turn, id, at",
        )
        .bind(&id.0)
        .bind(first.id.0)
        .bind(range.end.0)
        .fetch_all(&self.pool)
        .await?;
        for (turn, at, kind, body) in parts {
            let Ok(index) = turns.binary_search_by_key(&TurnId(turn), |turn| turn.id) else { continue };
            let parts = &mut turns[index].parts;
            match (kind.as_str(), parts.last_mut()) {
                ("text", Some(PartRecord::Text(text))) if at > 0 => text.push_str(&body),
                ("text", _) => parts.push(PartRecord::Text(body)),
                ("plan", _) => parts.push(PartRecord::Plan(from_str(&body)?)),
                ("thought", _) => parts.push(PartRecord::Thought(body)),
                ("form", _) => parts.push(PartRecord::Form(from_str(&body)?)),
                ("tool", _) => parts.push(PartRecord::Tool(from_str(&body)?)),
                ("file", _) => parts.push(PartRecord::File(from_str(&body)?)),
                ("approval", _) => parts.push(PartRecord::Approval(from_str(&body)?)),
                _ => parts.push(PartRecord::Notice(from_str(&body)?)),
            }
        }
        Ok(Page { turns, more })
    }

    pub async fn turn(&self, id: &ConversationId, turn: TurnId) -> Result<Option<TurnRecord>> {
        Ok(self.turns(id, turn..TurnId(turn.0.saturating_add(1)), 1).await?.turns.pop())
    }

    /// The turn that a message began.
    pub async fn turn_of(&self, id: &ConversationId, message_id: &str) -> Result<Option<TurnId>> {
        let turn = query_scalar("SELECT id FROM turns WHERE conversation = $1 AND message_id = $2");
        Ok(turn.bind(&id.0).bind(message_id).fetch_optional(&self.pool).await?.map(TurnId))
    }

    pub async fn has_receipt(&self, id: &ConversationId, message_id: &str) -> Result<bool> {
        let found = query("SELECT 1 FROM receipts WHERE conversation = $1 AND message_id = $2");
        Ok(found.bind(&id.0).bind(message_id).fetch_optional(&self.pool).await?.is_some())
    }

    /// How many messages went to the agent, and the characters in them and in their answers.
    pub async fn size(&self, id: &ConversationId) -> Result<(i64, i64)> {
        let size = query_as(
            "SELECT COUNT(*), COALESCE(SUM(LENGTH(text) + (
                 SELECT COALESCE(SUM(LENGTH(body)), 0) FROM parts
                 WHERE conversation = $1 AND turn = turns.id AND kind = 'text')), 0)
             FROM turns WHERE conversation = $1 AND NOT local",
        );
        Ok(size.bind(&id.0).fetch_one(&self.pool).await?)
    }

    /// Conversations without turns that were last used before `cutoff`.
    pub async fn empty_since(&self, cutoff: u64) -> Result<Vec<ConversationId>> {
        let ids = query_scalar(
            "SELECT id FROM conversations WHERE updated_at < $1 AND session IS NULL
             AND NOT EXISTS (SELECT 1 FROM turns WHERE conversation = conversations.id)",
        );
        Ok(ids.bind(cutoff as i64).fetch_all(&self.pool).await?.into_iter().map(ConversationId).collect())
    }

    /// Tokens by person.
    pub async fn usage(&self, day: u64) -> Result<Vec<(Owner, u64)>> {
        let rows =
            query_as("SELECT owner, tokens FROM usage WHERE day = $1").bind(day as i64).fetch_all(&self.pool).await?;
        Ok(rows.into_iter().map(|(owner, tokens)| (Owner(owner), tokens)).collect())
    }

    /// The number of anonymous visitors, that of their conversations, and the bytes in use in the database.
    pub async fn anonymous_use(&self) -> Result<(u64, u64, u64)> {
        let counts = query_as(
            "SELECT (SELECT COUNT(*) FROM tower_sessions),
                    (SELECT COUNT(*) FROM conversations WHERE owner > $1 AND owner < $1 || '~'),
                    (page_count - freelist_count) * page_size
             FROM pragma_page_count, pragma_freelist_count, pragma_page_size",
        );
        Ok(counts.bind(Owner::ANONYMOUS).fetch_one(&self.pool).await?)
    }

    pub async fn leftovers(&self) -> Result<Vec<Leftover>> {
        let bodies: Vec<String> = query_scalar("SELECT body FROM leftovers").fetch_all(&self.pool).await?;
        bodies.iter().map(|body| Ok(from_str(body)?)).collect()
    }
}

fn conversation(row: SqliteRow) -> Result<ConversationRecord> {
    Ok(ConversationRecord {
        id: ConversationId(row.try_get("id")?),
        owner: Owner(row.try_get("owner")?),
        owner_name: row.try_get("owner_name")?,
        workspace: row.try_get("workspace")?,
        session: row.try_get::<Option<&str>, _>("session")?.map(from_str).transpose()?,
        choice: from_str(row.try_get("choice")?)?,
        last_turn: TurnId(row.try_get("last_turn")?),
        told: TurnId(row.try_get("told")?),
        created_at: row.try_get("created_at")?,
        updated_at: row.try_get("updated_at")?,
    })
}

fn turn(row: SqliteRow) -> Result<TurnRecord> {
    Ok(TurnRecord {
        id: TurnId(row.try_get("id")?),
        message_id: row.try_get("message_id")?,
        text: row.try_get("text")?,
        files: from_str(row.try_get("files")?)?,
        context: row.try_get::<Option<&str>, _>("context")?.map(from_str).transpose()?,
        local: row.try_get("local")?,
        state: from_str(row.try_get("state")?)?,
        created_at: row.try_get("created_at")?,
        parts: Vec::new(),
    })
}
