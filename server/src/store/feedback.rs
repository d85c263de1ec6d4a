//! People's ratings of answers.

use super::{Store, export::time_of, now};
use anyhow::Result;
use chat_bridge_protocol::{ConversationId, Feedback, TurnId};
use serde_json::{Value, from_value, json};
use sqlx::{Row, SqliteConnection, query, query_as, sqlite::SqliteRow};

/// An answer is cut at 20,000 characters, so that a read stays small.
pub(super) const ROWS: &str = "
    SELECT feedback.*, owner, owner_name, turns.text AS question, (
        SELECT SUBSTR(STRING_AGG(body, '\n\n' ORDER BY parts.id, parts.at), 1, 20000) FROM parts
        WHERE parts.conversation = feedback.conversation AND parts.turn = feedback.turn AND kind = 'text'
    ) AS answer
    FROM feedback
    JOIN conversations ON conversations.id = feedback.conversation
    JOIN turns ON turns.conversation = feedback.conversation AND turns.id = feedback.turn";

impl Store {
    pub async fn ratings(&self, id: &ConversationId) -> Result<Vec<Feedback>> {
        let rows = query_as("SELECT turn, rating, comment FROM feedback WHERE conversation = $1 ORDER BY turn");
        let rows: Vec<(u32, String, String)> = rows.bind(&id.0).fetch_all(&self.pool).await?;
        rows.into_iter()
            .map(|(turn, rating, comment)| {
                Ok(Feedback { turn: TurnId(turn), rating: from_value(rating.into())?, comment })
            })
            .collect()
    }

    pub async fn has_ended(&self, id: &ConversationId, turn: TurnId) -> Result<bool> {
        let found = query("SELECT 1 FROM turns WHERE conversation = $1 AND id = $2 AND ended");
        Ok(found.bind(&id.0).bind(turn.0).fetch_optional(&self.pool).await?.is_some())
    }
}

pub(super) async fn write(db: &mut SqliteConnection, id: &ConversationId, feedback: &Feedback) -> Result<()> {
    let (turn, rating) = (feedback.turn.0, json!(feedback.rating));
    let statement = match rating.as_str() {
        None => query("DELETE FROM feedback WHERE conversation = $1 AND turn = $2").bind(&id.0).bind(turn),
        Some(rating) => query(
            "INSERT INTO feedback (conversation, turn, id, at, rating, comment) VALUES ($1, $2, $3, $4, $5, $6)
             ON CONFLICT (conversation, turn) DO UPDATE SET at = $4, rating = $5, comment = $6",
        )
        .bind(&id.0)
        .bind(turn)
        .bind(format!("{}-{turn:08}", id.0))
        .bind(now() as i64)
        .bind(rating)
        .bind(&feedback.comment),
    };
    statement.execute(db).await?;
    Ok(())
}

pub(super) fn line(row: &SqliteRow) -> Result<Value> {
    let text = |column| row.try_get::<Option<&str>, _>(column);
    Ok(json!({
        "time": time_of(row)?,
        "id": text("id")?,
        "person": text("owner")?,
        "name": text("owner_name")?,
        "conversation": text("conversation")?,
        "rating": text("rating")?,
        "comment": text("comment")?,
        "question": text("question")?,
        "answer": text("answer")?.unwrap_or_default(),
    }))
}
