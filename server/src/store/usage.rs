//! Messages and tokens by person and day, for the admin's charts.

use super::{Store, now};
use anyhow::Result;
use chat_bridge_protocol::ConversationId;
use serde::Serialize;
use sqlx::{SqliteConnection, query, query_as};

pub const DAY_MS: u64 = 24 * 60 * 60 * 1000;
/// A report lists this many, those with most messages first. A search finds the others.
const PEOPLE_LISTED: u32 = 50;

/// The day, counted from 1970 in UTC, with its messages and tokens. A sum of tokens may not fit an integer.
type Day = (u32, u32, f64);

#[derive(Serialize)]
pub struct Usage {
    first: u32,
    today: u32,
    /// Everyone's together. Days without use are left out.
    days: Vec<Day>,
    /// How many people were active.
    active: u32,
    people: Vec<PersonsUse>,
    up: u32,
    down: u32,
}

#[derive(Serialize)]
struct PersonsUse {
    person: String,
    name: Option<String>,
    days: Vec<Day>,
}

impl Store {
    /// Of the last `days` days. A `search` for an id or name also finds people who were active before those.
    pub async fn usage_report(&self, days: u32, search: &str) -> Result<Usage> {
        let today = (now() / DAY_MS) as u32;
        let first = today + 1 - days;
        let all = query_as("SELECT day, SUM(messages), TOTAL(tokens) FROM usage WHERE day >= $1 GROUP BY day");
        let counts = query_as(
            "SELECT (SELECT COUNT(DISTINCT owner) FROM usage WHERE day >= $1),
                    COUNT(*) FILTER (WHERE rating = 'up'), COUNT(*) FILTER (WHERE rating = 'down')
             FROM feedback WHERE at >= $1 * $2",
        );
        let (active, up, down) = counts.bind(first).bind(DAY_MS as i64).fetch_one(&self.pool).await?;
        let listed = query_as(
            "SELECT owner, MAX(name) FROM usage
             WHERE day >= $1 AND INSTR(LOWER(owner || ' ' || COALESCE(name, '')), LOWER($2)) > 0
             GROUP BY owner ORDER BY SUM(messages) FILTER (WHERE day >= $3) DESC, owner LIMIT $4",
        );
        let listed = listed.bind(if search.is_empty() { first } else { 0 }).bind(search).bind(first);
        let listed: Vec<(String, Option<String>)> = listed.bind(PEOPLE_LISTED).fetch_all(&self.pool).await?;
        let mut people = Vec::new();
        for (person, name) in listed {
            let own = query_as(
                "SELECT day, messages, CAST(tokens AS REAL) FROM usage WHERE owner = $1 AND day >= $2 ORDER BY day",
            );
            let days = own.bind(&person).bind(first).fetch_all(&self.pool).await?;
            people.push(PersonsUse { person, name, days });
        }
        Ok(Usage { first, today, days: all.bind(first).fetch_all(&self.pool).await?, active, people, up, down })
    }
}

pub(super) async fn count_message(db: &mut SqliteConnection, id: &ConversationId, at: u64) -> Result<()> {
    let count = query(
        "INSERT INTO usage (day, owner, tokens, messages, name)
         SELECT $2, owner, 0, 1, owner_name FROM conversations WHERE id = $1
         ON CONFLICT (day, owner) DO UPDATE SET messages = usage.messages + 1, name = excluded.name",
    );
    count.bind(&id.0).bind((at / DAY_MS) as i64).execute(db).await?;
    Ok(())
}
