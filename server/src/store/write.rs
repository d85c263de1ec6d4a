//! The one writer. Jobs that arrive together share a transaction, and so one wait for the disk.

use super::{
    Act, AuditEntry, ConversationRecord, FileRecord, Leftover, Owner, PartRecord, TurnRecord, history, index, person,
    usage,
};
use anyhow::Result;
use chat_bridge_protocol::{ConversationId, Feedback, FileId, PartId, TurnId, TurnState};
use serde_json::to_string as json;
use sqlx::{QueryBuilder, SqliteConnection, SqlitePool, query};
use std::borrow::Cow;
use tokio::{
    sync::{mpsc, oneshot},
    time::{Instant, sleep_until},
};

/// Keeps a statement well below SQLite's limit on parameters.
const ROWS_PER_INSERT: usize = 500;

pub enum Write {
    Conversation(ConversationRecord),
    /// The named chat in which a new conversation begins.
    ChatName(ConversationId, String),
    /// A new turn.
    Turn(ConversationId, TurnRecord),
    State(ConversationId, TurnId, TurnState),
    Part(PartWrite),
    /// Drops the batches of a streamed text, which is being written again as one row.
    DropBatches(ConversationId, TurnId, PartId),
    /// The text of an ended turn has changed.
    Reindex(ConversationId, TurnId),
    Title(ConversationId, String),
    /// Lists a conversation that has no message yet.
    Listed(ConversationId),
    Receipt(ConversationId, String),
    Feedback(ConversationId, Feedback),
    /// The digest of the history that a client holds after this turn.
    Continuation(ConversationId, TurnId, String),
    ClearTurns(ConversationId),
    Task(super::TaskWrite),
    File(Box<FileRecord>),
    FileGone(FileId),
    Leftover(Leftover),
    LeftoverGone(String),
    /// Only if it has no turns.
    RemoveEmpty(ConversationId),
    Audit(Box<AuditEntry>),
    Act(Act),
    /// What outlives a person's conversations.
    Forget {
        owner: Owner,
        keep_audit: bool,
    },
    /// All that a person has used on that day.
    Usage {
        day: u64,
        owner: Owner,
        tokens: u64,
    },
}

pub struct PartWrite {
    pub conversation: ConversationId,
    pub turn: TurnId,
    pub part: PartId,
    /// For a text, the offset at which `content` goes on.
    pub at: usize,
    pub content: PartRecord,
}

pub(super) struct Job {
    pub writes: Vec<Write>,
    pub done: oneshot::Sender<Result<()>>,
}

pub(super) async fn run(pool: SqlitePool, mut queue: mpsc::Receiver<Job>) {
    let mut jobs = Vec::new();
    // The last run may have left turns to index.
    let mut index_at = Some(Instant::now());
    loop {
        tokio::select! {
            count = queue.recv_many(&mut jobs, super::WRITE_QUEUE) => if count == 0 { return },
            () = sleep_until(index_at.unwrap_or_else(Instant::now)), if index_at.is_some() => {
                // What fails is tried again when the next turn ends.
                let round = index::round(&pool).await.inspect_err(|error| tracing::error!("STORAGE_FAILED: {error:#}"));
                index_at = round.unwrap_or(false).then(Instant::now);
            }
        }
        let ends_turn = |write: &Write| matches!(write, Write::State(.., TurnState::Ended(_)) | Write::Reindex(..));
        if jobs.iter().flat_map(|job| &job.writes).any(ends_turn) {
            index_at.get_or_insert_with(|| Instant::now() + index::DELAY);
        }
        let together = jobs.len() > 1 && commit(&pool, &jobs).await.is_ok();
        for job in jobs.drain(..) {
            // One job's failure must not become that of the others.
            let result = if together { Ok(()) } else { commit(&pool, std::slice::from_ref(&job)).await };
            let _ = job.done.send(result);
        }
    }
}

async fn commit(pool: &SqlitePool, jobs: &[Job]) -> Result<()> {
    let mut tx = pool.begin_with("BEGIN IMMEDIATE").await?;
    // Runs of parts, the bulk of all writes, go into one statement.
    let mut parts = Vec::new();
    for write in jobs.iter().flat_map(|job| &job.writes) {
        if let Write::Part(part) = write {
            parts.push(part);
        } else {
            insert_parts(&mut tx, &std::mem::take(&mut parts)).await?;
            execute(&mut tx, write).await?;
        }
    }
    insert_parts(&mut tx, &parts).await?;
    Ok(tx.commit().await?)
}

async fn execute(db: &mut SqliteConnection, write: &Write) -> Result<()> {
    let statement = match write {
        Write::Conversation(record) => query(
            "INSERT INTO conversations (id, owner, workspace, session, last_turn, told, created_at, updated_at, owner_name,
                 choice)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
             ON CONFLICT (id) DO UPDATE
             SET workspace = $3, session = $4, last_turn = $5, told = $6, created_at = $7, updated_at = $8,
                 owner_name = $9, choice = $10",
        )
        .bind(&record.id.0)
        .bind(&record.owner.0)
        .bind(&record.workspace)
        .bind(record.session.as_ref().map(json).transpose()?)
        .bind(record.last_turn.0)
        .bind(record.told.0)
        .bind(record.created_at as i64)
        .bind(record.updated_at as i64)
        .bind(&record.owner_name)
        .bind(json(&record.choice)?),
        Write::ChatName(conversation, name) => {
            query("INSERT INTO chat_names (conversation, name) VALUES ($1, $2)").bind(&conversation.0).bind(name)
        }
        Write::Turn(conversation, turn) => query(
            "INSERT INTO turns (conversation, id, message_id, text, local, state, ended, created_at, files, context)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)",
        )
        .bind(&conversation.0)
        .bind(turn.id.0)
        .bind(&turn.message_id)
        .bind(&turn.text)
        .bind(turn.local)
        .bind(json(&turn.state)?)
        .bind(turn.state.is_ended())
        .bind(turn.created_at as i64)
        .bind(json(&turn.files)?)
        .bind(turn.context.as_ref().map(json).transpose()?),
        Write::State(conversation, turn, state) => {
            query("UPDATE turns SET state = $3, ended = $4 WHERE conversation = $1 AND id = $2")
                .bind(&conversation.0)
                .bind(turn.0)
                .bind(json(state)?)
                .bind(state.is_ended())
        }
        Write::Part(part) => return insert_parts(db, &[part]).await,
        Write::DropBatches(conversation, turn, part) => {
            query("DELETE FROM parts WHERE conversation = $1 AND turn = $2 AND id = $3 AND at > 0")
                .bind(&conversation.0)
                .bind(turn.0)
                .bind(part.0)
        }
        Write::Reindex(conversation, turn) => return index::mark(db, conversation, *turn, false).await,
        Write::Title(conversation, title) => return history::rename(db, conversation, title).await,
        Write::Listed(id) => query("UPDATE conversations SET title = '' WHERE id = $1").bind(&id.0),
        Write::Receipt(conversation, message_id) => {
            query("INSERT INTO receipts (conversation, message_id) VALUES ($1, $2)")
                .bind(&conversation.0)
                .bind(message_id)
        }
        Write::Feedback(conversation, feedback) => return super::feedback::write(db, conversation, feedback).await,
        Write::Continuation(id, turn, digest) => return super::continuations::write(db, id, *turn, digest).await,
        Write::ClearTurns(conversation) => {
            history::drop_title(db, conversation).await?;
            query("DELETE FROM turns WHERE conversation = $1").bind(&conversation.0)
        }
        Write::Task(write) => return write.write(db).await,
        Write::File(record) => return record.write(db).await,
        Write::FileGone(id) => query("DELETE FROM files WHERE id = $1").bind(&id.0),
        Write::Leftover(leftover) => {
            query("INSERT INTO leftovers (id, body) VALUES ($1, $2)").bind(&leftover.id).bind(json(leftover)?)
        }
        Write::RemoveEmpty(id) => {
            query("DELETE FROM conversations WHERE id = $1 AND NOT EXISTS (SELECT 1 FROM turns WHERE conversation = $1)").bind(&id.0)
        }
        Write::Audit(entry) => return entry.write(db).await,
        Write::Act(act) => return act.write(db).await,
        Write::Forget { owner, keep_audit } => return person::forget(db, owner, *keep_audit).await,
        Write::Usage { day, owner, tokens } => query(
            "INSERT INTO usage (day, owner, tokens) VALUES ($1, $2, $3)
             ON CONFLICT (day, owner) DO UPDATE SET tokens = $3 WHERE usage.tokens < $3",
        )
        .bind(*day as i64)
        .bind(&owner.0)
        .bind(*tokens as i64),
        Write::LeftoverGone(id) => query("DELETE FROM leftovers WHERE id = $1").bind(id),
    };
    statement.execute(&mut *db).await?;
    if let Write::Turn(conversation, turn) = write {
        if !turn.local {
            let file = turn.files.first().filter(|_| turn.text.trim().is_empty());
            history::name_after(db, conversation, file.map_or(&turn.text, |file| &file.info.name)).await?;
            usage::count_message(db, conversation, turn.created_at).await?;
        }
        for (part, content) in (0..).map(PartId).zip(turn.parts.iter().cloned()) {
            insert_parts(db, &[&PartWrite { conversation: conversation.clone(), turn: turn.id, part, at: 0, content }])
                .await?;
        }
    }
    Ok(())
}

async fn insert_parts(db: &mut SqliteConnection, parts: &[&PartWrite]) -> Result<()> {
    for parts in parts.chunks(ROWS_PER_INSERT) {
        let rows = parts.iter().map(|part| Ok((part, encode(&part.content)?))).collect::<Result<Vec<_>>>()?;
        QueryBuilder::new("INSERT INTO parts (conversation, turn, id, at, kind, body) ")
            .push_values(&rows, |mut row, (part, (kind, body))| {
                row.push_bind(&part.conversation.0).push_bind(part.turn.0).push_bind(part.part.0);
                row.push_bind(part.at as i64).push_bind(kind).push_bind(body.as_ref());
            })
            .push(" ON CONFLICT (conversation, turn, id, at) DO UPDATE SET body = excluded.body")
            .build()
            // Each row count is another statement; caching them all would hold megabytes.
            .persistent(rows.len() == 1)
            .execute(&mut *db)
            .await?;
    }
    Ok(())
}

fn encode(part: &PartRecord) -> Result<(&'static str, Cow<'_, str>)> {
    Ok(match part {
        PartRecord::Text(text) => ("text", text.into()),
        PartRecord::Plan(steps) => ("plan", json(steps)?.into()),
        PartRecord::Thought(text) => ("thought", text.into()),
        PartRecord::Form(form) => ("form", json(form)?.into()),
        PartRecord::Tool(tool) => ("tool", json(tool)?.into()),
        PartRecord::File(file) => ("file", json(file)?.into()),
        PartRecord::Approval(approval) => ("approval", json(approval)?.into()),
        PartRecord::Notice(notice) => ("notice", json(notice)?.into()),
    })
}
