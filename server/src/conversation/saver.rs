//! Stores what changed in the log, in batches, without holding up the stream.

use super::log::{self, Field, Log};
use crate::store::{AuditEntry, ConversationRecord, PartRecord, PartWrite, Store, Write, now};
use anyhow::Result;
use chat_bridge_protocol::{PartId, Position, TurnId, TurnState};
use futures_util::future::BoxFuture;
use std::{collections::HashMap, time::Duration};
use tokio::time::Instant;

/// Batches leave on the same beat in every conversation, so that they share a transaction.
const BEAT_MS: u64 = 200;
const RETRY: Duration = Duration::from_secs(1);

/// How far the store has got.
#[derive(Clone)]
struct Mark {
    position: Position,
    /// Bytes stored of each text that is still growing.
    texts: HashMap<(TurnId, PartId), usize>,
    record: ConversationRecord,
}

pub struct Saver {
    store: Store,
    stored: Mark,
    in_flight: Option<(BoxFuture<'static, Result<()>>, Mark)>,
    /// When the next batch should leave.
    due: Option<Instant>,
}

impl Saver {
    /// `log` and `record` are as the store holds them.
    pub fn new(store: Store, log: &Log, record: ConversationRecord) -> Self {
        Self {
            store,
            stored: Mark { position: log.position(), texts: HashMap::new(), record },
            in_flight: None,
            due: None,
        }
    }

    pub fn position(&self) -> Position {
        self.stored.position
    }

    /// When to call [`Self::start`]. `None` while nothing waits or a batch is on its way.
    pub fn due(&mut self, log: &Log, record: &ConversationRecord) -> Option<Instant> {
        let waits = log.position() != self.stored.position || self.stored.record != *record;
        (waits && self.in_flight.is_none())
            .then(|| *self.due.get_or_insert_with(|| Instant::now() + Duration::from_millis(BEAT_MS - now() % BEAT_MS)))
    }

    /// Sends off all that changed, followed by `also`.
    pub fn start(&mut self, log: &Log, record: &ConversationRecord, also: Vec<Write>) {
        let mut mark = Mark { position: log.position(), texts: self.stored.texts.clone(), record: record.clone() };
        let mut writes = Vec::new();
        if self.stored.record != mark.record {
            writes.push(Write::Conversation(record.clone()));
        }
        let id = || record.id.clone();
        for (turn, field) in log.since(self.stored.position).unwrap_or_default() {
            let Some(held) = log.turn(turn) else { continue };
            match field {
                // A message is stored before it enters the log.
                Field::Asked => {}
                // A place in the line changes often, and a restart forgets it anyway.
                Field::State if matches!(held.state, TurnState::InLine(_)) => {}
                Field::State => writes.push(Write::State(id(), turn, held.state)),
                Field::Part(part) => {
                    let (at, content) = match &held.parts[part.0 as usize] {
                        PartRecord::Text(text) if log::is_growing(held, part) => {
                            let at = mark.texts.insert((turn, part), text.len()).unwrap_or(0);
                            (at, PartRecord::Text(text[at..].to_owned()))
                        }
                        whole => {
                            if matches!(whole, PartRecord::Text(_)) {
                                mark.texts.remove(&(turn, part));
                                writes.push(Write::DropBatches(id(), turn, part));
                                writes.extend(held.state.is_ended().then(|| Write::Reindex(id(), turn)));
                            }
                            (0, whole.clone())
                        }
                    };
                    writes.extend(
                        AuditEntry::of(record, turn, part, &content).map(|entry| Write::Audit(Box::new(entry))),
                    );
                    writes.push(Write::Part(PartWrite { conversation: id(), turn, part, at, content }));
                }
            }
        }
        writes.extend(also);
        let store = self.store.clone();
        self.in_flight = Some((Box::pin(async move { store.write(writes).await }), mark));
        self.due = None;
    }

    pub fn is_busy(&self) -> bool {
        self.in_flight.is_some()
    }

    /// Waits for the batch that is on its way, if any. What failed is tried again with the next.
    pub async fn landed(&mut self) -> Result<()> {
        let Some((write, _)) = &mut self.in_flight else { return Ok(()) };
        let result = write.await;
        match (&result, self.in_flight.take()) {
            (Ok(()), Some((_, mark))) => self.stored = mark,
            _ => self.due = Some(Instant::now() + RETRY),
        }
        result.inspect_err(|error| tracing::error!("STORAGE_FAILED: {error:#}"))
    }
}
