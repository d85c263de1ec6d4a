//! The audit record: a row for each tool call and approval, which no `/clear` or retention removes.

use super::{ConversationRecord, Owner, PartRecord, export::time_of, now, random_id};
use anyhow::Result;
use chat_bridge_protocol::{PartId, TurnId};
use serde_json::{Value, json, value::RawValue};
use sqlx::{Row, SqliteConnection, query, sqlite::SqliteRow};
use std::sync::Arc;

pub(super) const ROWS: &str = "SELECT * FROM audit";

/// Writing it again, as the call goes on, updates its row.
#[derive(Clone)]
pub struct AuditEntry {
    id: String,
    at: u64,
    conversation: ConversationRecord,
    event: &'static str,
    tool: String,
    arguments: Option<Arc<str>>,
    outcome: Value,
    decided_by: Option<String>,
}

impl AuditEntry {
    /// `None` for a part that is neither a tool call nor an approval.
    pub fn of(conversation: &ConversationRecord, turn: TurnId, id: PartId, part: &PartRecord) -> Option<Self> {
        let (event, at, tool, arguments, outcome, decided_by) = match part {
            PartRecord::Tool(tool) => ("tool", tool.started_at, &tool.label, &tool.input, json!(tool.state), None),
            PartRecord::Approval(asked) => {
                let decided_by = asked.decided_by.as_ref().map(|person| person.0.clone());
                ("approval", asked.asked_at, &asked.label, &asked.input, json!(asked.approval.state), decided_by)
            }
            _ => return None,
        };
        let id = format!("{}-{:08}-{:05}", conversation.id.0, turn.0, id.0);
        let (conversation, tool, arguments) = (conversation.clone(), tool.clone(), arguments.clone());
        Some(Self { id, at, conversation, event, tool, arguments, outcome, decided_by })
    }

    pub(super) async fn write(&self, db: &mut SqliteConnection) -> Result<()> {
        query(
            "INSERT INTO audit (id, at, person, name, conversation, event, tool, arguments, outcome, decided_by)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
             ON CONFLICT (id) DO UPDATE SET arguments = COALESCE($8, audit.arguments), outcome = $9, decided_by = $10",
        )
        .bind(&self.id)
        .bind(self.at as i64)
        .bind(&self.conversation.owner.0)
        .bind(&self.conversation.owner_name)
        .bind(&self.conversation.id.0)
        .bind(self.event)
        .bind(&self.tool)
        .bind(self.arguments.as_deref())
        .bind(self.outcome.as_str())
        .bind(&self.decided_by)
        .execute(db)
        .await?;
        Ok(())
    }
}

/// Something that an admin did to a person's turn or data.
pub struct Act {
    pub what: &'static str,
    pub person: Owner,
    pub by: Owner,
}

impl Act {
    pub(super) async fn write(&self, db: &mut SqliteConnection) -> Result<()> {
        let insert = query(
            "INSERT INTO audit (id, at, person, name, conversation, event, tool, outcome, decided_by)
             VALUES ($1, $2, $3, (SELECT MAX(name) FROM usage WHERE owner = $3), '', 'admin', $4, 'completed', $5)",
        );
        let insert = insert.bind(random_id()).bind(now() as i64).bind(&self.person.0).bind(self.what).bind(&self.by.0);
        insert.execute(db).await?;
        Ok(())
    }
}

pub(super) fn line(row: &SqliteRow) -> Result<Value> {
    let text = |column| row.try_get::<Option<&str>, _>(column);
    Ok(json!({
        "time": time_of(row)?,
        "id": text("id")?,
        "person": text("person")?,
        "name": text("name")?,
        "conversation": text("conversation")?,
        "event": text("event")?,
        "tool": text("tool")?,
        "arguments": text("arguments")?.map(serde_json::from_str::<&RawValue>).transpose()?,
        "outcome": text("outcome")?,
        "decidedBy": text("decided_by")?,
    }))
}
