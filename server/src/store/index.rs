//! Keeps the search index. The writer indexes a turn shortly after it has ended, so streaming pays nothing.

use super::{Owner, words};
use crate::render;
use anyhow::Result;
use chat_bridge_protocol::{ConversationId, TurnId};
use sqlx::{SqliteConnection, SqlitePool, query, query_as, query_scalar};
use std::time::Duration;

/// Lets the saver write an ended answer in one piece first, and turns that end together share a transaction.
pub(super) const DELAY: Duration = Duration::from_millis(300);
/// Of a longer question or answer, only this many characters can be found.
const TEXT_CHARS: u32 = 250_000;
/// Other writes wait for a round, so it ends after this many turns or bytes.
const ROUND_TURNS: u32 = 50;
const ROUND_BYTES: usize = 128 * 1024;
/// Stands for a title among the passages.
pub(super) const TITLE: TurnId = TurnId(0);

/// Indexes some of the turns that wait for it, and says whether there were any.
pub(super) async fn round(pool: &SqlitePool) -> Result<bool> {
    let mut tx = pool.begin_with("BEGIN IMMEDIATE").await?;
    let waiting: Vec<(String, u32, String)> = query_as(
        "SELECT conversation, turns.id, owner FROM turns CROSS JOIN conversations ON conversations.id = conversation
         WHERE ended AND NOT local AND NOT searchable LIMIT $1",
    )
    .bind(ROUND_TURNS)
    .fetch_all(&mut *tx)
    .await?;
    let (any, mut bytes) = (!waiting.is_empty(), 0);
    for (conversation, turn, owner) in waiting {
        let (conversation, turn) = (ConversationId(conversation), TurnId(turn));
        let source = Source::read(&mut tx, &conversation, turn).await?;
        let terms = tokio::task::spawn_blocking(move || words::terms(&Owner(owner), &source.text())).await?;
        put(&mut tx, &conversation, turn, &terms).await?;
        mark(&mut tx, &conversation, turn, true).await?;
        bytes += terms.len();
        if bytes > ROUND_BYTES {
            break;
        }
    }
    tx.commit().await?;
    Ok(any)
}

pub(super) async fn mark(db: &mut SqliteConnection, id: &ConversationId, turn: TurnId, indexed: bool) -> Result<()> {
    let update = query("UPDATE turns SET searchable = $3 WHERE conversation = $1 AND id = $2 AND searchable <> $3");
    update.bind(&id.0).bind(turn.0).bind(indexed).execute(db).await?;
    Ok(())
}

/// Adds a passage, or replaces it.
pub(super) async fn put(db: &mut SqliteConnection, id: &ConversationId, turn: TurnId, terms: &str) -> Result<()> {
    remove(db, id, turn).await?;
    let insert = query_scalar("INSERT INTO passages (conversation, turn) VALUES ($1, $2) RETURNING id");
    let passage: i64 = insert.bind(&id.0).bind(turn.0).fetch_one(&mut *db).await?;
    query("INSERT INTO passage_terms (rowid, terms) VALUES ($1, $2)").bind(passage).bind(terms).execute(db).await?;
    Ok(())
}

pub(super) async fn remove(db: &mut SqliteConnection, id: &ConversationId, turn: TurnId) -> Result<()> {
    query("DELETE FROM passages WHERE conversation = $1 AND turn = $2").bind(&id.0).bind(turn.0).execute(db).await?;
    Ok(())
}

/// What can be found of a turn. Tool calls are left out, since the person may not see all that they hold.
pub(super) struct Source {
    question: String,
    answer: String,
}

impl Source {
    /// Empty if the turn is gone.
    pub async fn read(db: &mut SqliteConnection, id: &ConversationId, turn: TurnId) -> Result<Self> {
        let row = query_as(
            "SELECT SUBSTR(text, 1, $3), COALESCE((
                 SELECT SUBSTR(STRING_AGG(CASE at WHEN 0 THEN $4 || body ELSE body END, '' ORDER BY id, at), 1, $3)
                 FROM parts WHERE conversation = $1 AND turn = $2 AND kind = 'text'), '')
             FROM turns WHERE conversation = $1 AND id = $2",
        );
        let row = row.bind(&id.0).bind(turn.0).bind(TEXT_CHARS).bind("\n\n").fetch_optional(db).await?;
        let (question, answer) = row.unwrap_or_default();
        Ok(Self { question, answer })
    }

    /// As a person reads it, without markup. For a long answer this takes too long for the server's thread.
    pub fn text(&self) -> String {
        format!("{}\n{}", self.question, render::plain(&self.answer))
    }
}
