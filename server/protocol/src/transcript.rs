//! The one fold from events to what a reader sees.

use crate::{ContextUse, FileInfo, PageContext, Part, PartId, TurnId, TurnState};
use serde::{Deserialize, Serialize};

/// One change to a transcript.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
// The frontend's reader finds the tag by itself, which spares it much code.
#[cfg_attr(not(target_arch = "wasm32"), serde(tag = "type"))]
pub enum Event {
    /// Forget everything. The latest page of turns follows.
    Reset,
    /// Whether turns exist before the first one that the reader holds.
    Older {
        more: bool,
    },
    /// The person sent a message, which opens a turn.
    Asked {
        turn: TurnId,
        id: String,
        text: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        files: Vec<FileInfo>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        context: Option<PageContext>,
    },
    /// Adds a part, or replaces it whole.
    Part {
        turn: TurnId,
        part: PartId,
        content: Part,
    },
    /// Keeps the first `keep` bytes (UTF-8) of a text part and appends `text`. Makes the part if it is new.
    Text {
        turn: TurnId,
        part: PartId,
        keep: usize,
        text: String,
    },
    State {
        turn: TurnId,
        state: TurnState,
    },
    /// What the agent last reported.
    Context(ContextUse),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Turn {
    pub id: TurnId,
    /// The id that the sender gave the message.
    pub message_id: String,
    pub text: String,
    pub files: Vec<FileInfo>,
    pub context: Option<PageContext>,
    pub state: TurnState,
    /// Ordered by id.
    pub parts: Vec<(PartId, Part)>,
}

/// The latest turns of a conversation.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Transcript {
    /// Ordered by id.
    pub turns: Vec<Turn>,
    pub has_older: bool,
    pub context: Option<ContextUse>,
}

impl Transcript {
    /// Events about a turn that is not held are ignored: they come again with its page.
    pub fn apply(&mut self, event: Event) {
        match event {
            Event::Reset => *self = Self::default(),
            Event::Older { more } => self.has_older = more,
            Event::Context(context) => self.context = Some(context),
            Event::Asked { turn, id, text, files, context } => {
                if let Err(at) = self.find(turn) {
                    let (state, parts) = (TurnState::Queued, Vec::new());
                    self.turns.insert(at, Turn { id: turn, message_id: id, text, files, context, state, parts });
                }
            }
            Event::Part { turn, part, content } => {
                if let Some(slot) = self.slot(turn, part) {
                    *slot = content;
                }
            }
            Event::Text { turn, part, keep, text } => {
                if let Some(Part::Text(held)) = self.slot(turn, part) {
                    held.truncate(held.floor_char_boundary(keep));
                    held.push_str(&text);
                }
            }
            Event::State { turn, state } => {
                if let Ok(at) = self.find(turn) {
                    self.turns[at].state = state;
                }
            }
        }
    }

    pub fn turn(&self, id: TurnId) -> Option<&Turn> {
        self.find(id).ok().map(|at| &self.turns[at])
    }

    /// The turn that is being answered, or is next in line.
    pub fn current(&self) -> Option<&Turn> {
        self.turns.iter().find(|turn| !turn.state.is_ended())
    }

    fn find(&self, id: TurnId) -> Result<usize, usize> {
        self.turns.binary_search_by_key(&id, |turn| turn.id)
    }

    fn slot(&mut self, turn: TurnId, part: PartId) -> Option<&mut Part> {
        let at = self.find(turn).ok()?;
        let parts = &mut self.turns[at].parts;
        let at = parts.binary_search_by_key(&part, |(id, _)| *id).unwrap_or_else(|at| {
            parts.insert(at, (part, Part::Text(String::new())));
            at
        });
        Some(&mut parts[at].1)
    }
}

impl Turn {
    pub fn part(&self, id: PartId) -> Option<&Part> {
        let at = self.parts.binary_search_by_key(&id, |(id, _)| *id).ok()?;
        Some(&self.parts[at].1)
    }
}
