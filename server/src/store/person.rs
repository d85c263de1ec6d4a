//! Every row that is about one person, to export or to erase.

use super::{Owner, Store};
use anyhow::Result;
use chat_bridge_protocol::ConversationId;
use serde_json::{Map, Value};
use sqlx::{AssertSqlSafe, Column, Row, SqliteConnection, query, query_scalar, sqlite::SqliteRow};

const OWN: &str = "owner = $1";
const IN_OWN_CONVERSATION: &str = "conversation IN (SELECT id FROM conversations WHERE owner = $1)";

/// The tables that hold what a person said or did, each with the condition for that person's rows.
pub const PERSONAL: &[(&str, &str)] = &[
    ("conversations", OWN),
    ("turns", IN_OWN_CONVERSATION),
    ("parts", IN_OWN_CONVERSATION),
    ("feedback", IN_OWN_CONVERSATION),
    ("files", OWN),
    ("tasks", OWN),
    ("task_steps", "task IN (SELECT id FROM tasks WHERE owner = $1)"),
    ("usage", OWN),
    ("audit", "person = $1"),
];

impl Store {
    pub async fn knows(&self, owner: &Owner) -> Result<bool> {
        for (table, condition) in PERSONAL {
            let any = query(AssertSqlSafe(format!("SELECT 1 FROM {table} WHERE {condition} LIMIT 1")));
            if any.bind(&owner.0).persistent(false).fetch_optional(&self.pool).await?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Empty ones too.
    pub async fn conversations_of(&self, owner: &Owner) -> Result<Vec<ConversationId>> {
        let ids = query_scalar("SELECT id FROM conversations WHERE owner = $1 ORDER BY created_at").bind(&owner.0);
        Ok(ids.fetch_all(&self.pool).await?.into_iter().map(ConversationId).collect())
    }

    /// Where the person's rows lie in one of [`PERSONAL`].
    pub async fn row_ids(&self, owner: &Owner, (table, condition): (&str, &str)) -> Result<Vec<i64>> {
        let ids = query_scalar(AssertSqlSafe(format!("SELECT rowid FROM {table} WHERE {condition} ORDER BY rowid")));
        Ok(ids.bind(&owner.0).persistent(false).fetch_all(&self.pool).await?)
    }

    /// The condition is checked again, since a deleted row's id may have gone to someone else's.
    pub async fn rows(&self, owner: &Owner, (table, condition): (&str, &str), ids: &[i64]) -> Result<Vec<Value>> {
        let rows = query(AssertSqlSafe(format!(
            "SELECT own.* FROM (SELECT value AS wanted FROM json_each($2))
             CROSS JOIN {table} AS own ON own.rowid = wanted WHERE {condition}"
        )));
        let rows = rows.bind(&owner.0).bind(Value::from(ids).to_string()).fetch_all(&self.pool).await?;
        rows.iter().map(as_json).collect()
    }
}

fn as_json(row: &SqliteRow) -> Result<Value> {
    let fields = row.columns().iter().map(|column| {
        let number = row.try_get::<Option<i64>, _>(column.ordinal()).map(Value::from);
        let value = number.or_else(|_| row.try_get::<String, _>(column.ordinal()).map(Value::from))?;
        Ok((column.name().to_owned(), value))
    });
    Ok(fields.collect::<Result<Map<_, _>>>()?.into())
}

/// Removes what outlives a person's conversations.
pub(super) async fn forget(db: &mut SqliteConnection, owner: &Owner, keep_audit: bool) -> Result<()> {
    let audit = [
        "DELETE FROM audit WHERE person = $1",
        "UPDATE parts SET body = json_set(body, '$.decided_by', 'erased')
         WHERE conversation IN (SELECT conversation FROM audit WHERE decided_by = $1)
         AND CASE kind WHEN 'approval' THEN body ->> '$.decided_by' END = $1",
        "UPDATE audit SET decided_by = 'erased' WHERE decided_by = $1",
    ];
    let session = owner.is_anonymous().then_some("DELETE FROM tower_sessions WHERE INSTR(data, CAST($1 AS BLOB)) > 0");
    let always = ["DELETE FROM usage WHERE owner = $1", "DELETE FROM tasks WHERE owner = $1"];
    for statement in always.into_iter().chain(session).chain(audit.into_iter().filter(|_| !keep_audit)) {
        query(statement).bind(&owner.0).persistent(false).execute(&mut *db).await?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// They hold only ids and what follows from the exported tables, and go with the person's conversations or session.
    const DERIVED: [&str; 6] = ["chat_names", "continuations", "leftovers", "passages", "receipts", "tower_sessions"];

    #[tokio::test]
    async fn every_table_is_exported_or_known_to_need_no_export() -> Result<()> {
        let dir = tempfile::tempdir()?;
        let store = Store::open(dir.path()).await?;
        let tables = query_scalar(
            "SELECT name FROM pragma_table_list
             WHERE type = 'table' AND name NOT GLOB 'sqlite_*' AND name NOT GLOB '_sqlx_*'",
        );
        let mut tables: Vec<String> = tables.fetch_all(&store.pool).await?;
        tables.retain(|table| !DERIVED.contains(&&**table));
        let mut exported = Vec::from_iter(PERSONAL.iter().map(|(table, _)| *table));
        exported.sort();
        tables.sort();
        assert_eq!(tables, exported);
        Ok(())
    }
}
