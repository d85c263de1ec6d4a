//! A person's conversations: their titles, the list, and search.

use super::{
    Owner, Store,
    index::{self, Source},
    words::{self, Query},
};
use anyhow::Result;
use chat_bridge_protocol::{ConversationId, Listing, Summary, TurnId};
use sqlx::{SqliteConnection, query, query_as};
use tokio::sync::Semaphore;

/// Conversations in a page.
const PAGE: usize = 40;
/// A title that is taken from the first message is cut to this many characters.
const FIRST_CHARS: usize = 80;

/// Searches wait for each other, so that they never hold the connections that the writer needs.
static SEARCHING: Semaphore = Semaphore::const_new(1);

/// A place in the list.
pub struct Bookmark {
    pub(super) updated_at: i64,
    pub(super) id: String,
}

impl Bookmark {
    pub const START: Self = Self { updated_at: i64::MAX, id: String::new() };

    /// Reads [`Listing::next`].
    pub fn parse(text: &str) -> Option<Self> {
        let (updated_at, id) = text.split_once('-')?;
        Some(Self { updated_at: updated_at.parse().ok()?, id: id.into() })
    }
}

/// Id, title, time of last use, and the turn in which a search found something.
type Row = (String, String, u64, Option<u32>);

impl Store {
    pub async fn list(&self, owner: &Owner, after: Bookmark) -> Result<Listing> {
        let rows = query_as(
            "SELECT id, title, updated_at, NULL FROM conversations
             WHERE owner = $1 AND title IS NOT NULL AND (updated_at, id) < ($2, $3)
             ORDER BY updated_at DESC, id DESC LIMIT $4",
        );
        let rows = rows.bind(&owner.0).bind(after.updated_at).bind(after.id).bind(PAGE as i64 + 1);
        Ok(listing(&rows.fetch_all(&self.pool).await?))
    }

    /// The conversations that hold all the words of `text`, in one turn or in several.
    pub async fn search(&self, owner: &Owner, text: &str, after: Bookmark) -> Result<Listing> {
        let _alone = SEARCHING.acquire().await?;
        let (wanted, mut db) = (Query::new(text), self.pool.acquire().await?);
        // `place` packs a phrase's number above a turn's, so its least is the first turn with the first phrase.
        let rows: Vec<Row> = query_as(
            "WITH found AS (
                 SELECT conversation, MIN((phrase.key << 32) + NULLIF(turn, 0)) AS place
                 FROM json_each($5) AS phrase
                 CROSS JOIN passage_terms ON passage_terms MATCH phrase.value
                 CROSS JOIN passages ON passages.id = passage_terms.rowid
                 GROUP BY conversation HAVING COUNT(DISTINCT phrase.key) = json_array_length($5))
             SELECT id, title, updated_at, place & 0xffffffff FROM found CROSS JOIN conversations ON id = conversation
             WHERE owner = $1 AND title IS NOT NULL AND (updated_at, id) < ($2, $3)
             ORDER BY updated_at DESC, id DESC LIMIT $4",
        )
        .bind(&owner.0)
        .bind(after.updated_at)
        .bind(after.id)
        .bind(PAGE as i64 + 1)
        .bind(serde_json::to_string(&wanted.expressions(owner))?)
        .fetch_all(&mut *db)
        .await?;

        let (mut listing, mut sources) = (listing(&rows), Vec::new());
        for (summary, (.., turn)) in listing.conversations.iter().zip(rows) {
            sources.push(Source::read(&mut db, &summary.id, turn.map_or(index::TITLE, TurnId)).await?);
        }
        drop(db);
        let with_snippets = move || {
            for (summary, source) in listing.conversations.iter_mut().zip(sources) {
                summary.snippet = wanted.snippet(&source.text());
            }
            listing
        };
        Ok(tokio::task::spawn_blocking(with_snippets).await?)
    }

    /// `None` unless the conversation is in `owner`'s list.
    pub async fn title(&self, owner: &Owner, id: &ConversationId) -> Result<Option<String>> {
        let title = query_as("SELECT title FROM conversations WHERE id = $1 AND owner = $2 AND title IS NOT NULL");
        Ok(title.bind(&id.0).bind(&owner.0).fetch_optional(&self.pool).await?.map(|(title,)| title))
    }
}

/// `rows` holds one more than a page if there is a next.
fn listing(rows: &[Row]) -> Listing {
    let summary = |(id, title, updated_at, _): &Row| Summary {
        id: ConversationId(id.clone()),
        title: title.clone(),
        updated_at: *updated_at,
        snippet: Vec::new(),
    };
    let next = (rows.len() > PAGE).then(|| format!("{}-{}", rows[PAGE - 1].2, rows[PAGE - 1].0));
    Listing { conversations: rows.iter().take(PAGE).map(summary).collect(), next }
}

/// `text` as a title: one line, with single blanks.
pub fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}

/// Names a conversation after `message`, unless it has a title.
pub(super) async fn name_after(db: &mut SqliteConnection, id: &ConversationId, message: &str) -> Result<()> {
    let mut title = one_line(message);
    if let Some((cut, _)) = title.char_indices().nth(FIRST_CHARS) {
        title.replace_range(cut.., "…");
    }
    let update = query("UPDATE conversations SET title = $2 WHERE id = $1 AND COALESCE(title, '') = ''");
    update.bind(&id.0).bind(title).execute(db).await?;
    Ok(())
}

/// Does nothing to a conversation that was cleared in the meantime.
pub(super) async fn rename(db: &mut SqliteConnection, id: &ConversationId, title: &str) -> Result<()> {
    let update = query_as("UPDATE conversations SET title = $2 WHERE id = $1 AND title IS NOT NULL RETURNING owner");
    match update.bind(&id.0).bind(title).fetch_optional(&mut *db).await? {
        Some((owner,)) => index::put(db, id, index::TITLE, &words::terms(&Owner(owner), title)).await,
        None => Ok(()),
    }
}

pub(super) async fn drop_title(db: &mut SqliteConnection, id: &ConversationId) -> Result<()> {
    query("UPDATE conversations SET title = NULL WHERE id = $1").bind(&id.0).execute(&mut *db).await?;
    index::remove(db, id, index::TITLE).await
}
