//! The latest turns of one conversation, and an index of what changed when.
//!
//! There is no queue of events. A reader asks what changed since its position and gets each thing once, as it is
//! now, so one that falls behind costs nothing.

use crate::store::{Page, PartRecord, TurnRecord};
use chat_bridge_protocol::{Choice, ContextUse, PartId, Position, TurnId, TurnState};
use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

/// Turns that are kept in memory and sent at once; a reader asks for older ones.
pub const PAGE: usize = 30;

/// Something in a turn that can change, in the order in which a reader should hear of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Field {
    Asked,
    Part(PartId),
    State,
}

pub type Key = (TurnId, Field);

pub struct Log {
    position: Position,
    /// Changes up to here may belong to turns that have left memory.
    forgotten: u64,
    /// Counts the changes that someone waits for: a turn's new state, and the start of its answer.
    pub milestones: u64,
    pub has_older: bool,
    /// What the agent last reported. It is not stored.
    pub context: Option<ContextUse>,
    /// Shared, so that readers compare it by address.
    pub choice: Arc<Choice>,
    turns: BTreeMap<TurnId, TurnRecord>,
    changes: BTreeMap<u64, Key>,
    changed_at: HashMap<Key, u64>,
}

impl Log {
    /// A reader may have seen text that a crash kept from being stored, so no earlier position is valid here.
    pub fn new(page: Page, choice: Choice) -> Self {
        Self {
            position: Position { epoch: uuid::Uuid::new_v4().as_fields().0, seq: 0 },
            forgotten: 0,
            milestones: 0,
            has_older: page.more,
            context: None,
            choice: Arc::new(choice),
            turns: page.turns.into_iter().map(|turn| (turn.id, turn)).collect(),
            changes: BTreeMap::new(),
            changed_at: HashMap::new(),
        }
    }

    pub fn position(&self) -> Position {
        self.position
    }

    pub fn turns(&self) -> impl DoubleEndedIterator<Item = &TurnRecord> {
        self.turns.values()
    }

    pub fn turn(&self, id: TurnId) -> Option<&TurnRecord> {
        self.turns.get(&id)
    }

    /// What changed after `position`, in reading order. `None` if that can no longer be told.
    pub fn since(&self, position: Position) -> Option<Vec<Key>> {
        let known =
            position.epoch == self.position.epoch && (self.forgotten..=self.position.seq).contains(&position.seq);
        known.then(|| {
            let mut keys: Vec<Key> = self.changes.range(position.seq + 1..).map(|(_, key)| *key).collect();
            keys.sort_unstable();
            keys
        })
    }

    pub fn add_turn(&mut self, turn: TurnRecord) {
        keys(&turn).for_each(|key| self.touch(key));
        self.turns.insert(turn.id, turn);
    }

    pub fn set_state(&mut self, id: TurnId, state: TurnState) {
        let Some(turn) = self.turns.get_mut(&id).filter(|turn| turn.state != state) else { return };
        turn.state = state;
        self.milestones += 1;
        if state.is_ended() {
            self.close_text(id);
        }
        self.touch((id, Field::State));
    }

    pub fn add_part(&mut self, id: TurnId, part: PartRecord) -> Option<PartId> {
        self.close_text(id);
        let parts = &mut self.turns.get_mut(&id)?.parts;
        let added = PartId(parts.len() as u32);
        self.milestones += u64::from(parts.is_empty());
        parts.push(part);
        self.touch((id, Field::Part(added)));
        Some(added)
    }

    /// Marks the part as changed. Text may only be appended to.
    pub fn edit_part(&mut self, id: TurnId, part: PartId) -> Option<&mut PartRecord> {
        self.turns.get(&id)?.parts.get(part.0 as usize)?;
        self.touch((id, Field::Part(part)));
        self.turns.get_mut(&id)?.parts.get_mut(part.0 as usize)
    }

    /// The turn's last part, if that is text.
    pub fn last_text(&self, id: TurnId) -> Option<PartId> {
        let parts = &self.turns.get(&id)?.parts;
        matches!(parts.last()?, PartRecord::Text(_)).then(|| PartId(parts.len() as u32 - 1))
    }

    /// Lets ended turns beyond the latest page leave memory, as far as they are stored.
    pub fn trim(&mut self, stored: Position) {
        while self.turns.len() > PAGE
            && let Some(first) = self.turns.first_entry().filter(|first| first.get().state.is_ended())
            && keys(first.get()).all(|key| self.changed_at.get(&key).is_none_or(|seq| *seq <= stored.seq))
        {
            for seq in keys(&first.remove()).filter_map(|key| self.changed_at.remove(&key)) {
                self.changes.remove(&seq);
                self.forgotten = self.forgotten.max(seq);
            }
            self.has_older = true;
        }
    }

    /// A text that has stopped growing is rendered and stored once more, whole.
    fn close_text(&mut self, id: TurnId) {
        if let Some(part) = self.last_text(id) {
            self.touch((id, Field::Part(part)));
        }
    }

    fn touch(&mut self, key: Key) {
        self.position.seq += 1;
        if let Some(earlier) = self.changed_at.insert(key, self.position.seq) {
            self.changes.remove(&earlier);
        }
        self.changes.insert(self.position.seq, key);
    }
}

/// Everything in a turn, in reading order.
pub fn keys(turn: &TurnRecord) -> impl Iterator<Item = Key> + use<> {
    let (id, parts) = (turn.id, (0..turn.parts.len() as u32).map(|part| Field::Part(PartId(part))));
    [Field::Asked].into_iter().chain(parts).chain([Field::State]).map(move |field| (id, field))
}

/// Whether more text is expected in this part.
pub fn is_growing(turn: &TurnRecord, part: PartId) -> bool {
    !turn.state.is_ended() && part.0 as usize + 1 == turn.parts.len()
}
