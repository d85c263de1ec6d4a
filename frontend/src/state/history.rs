//! The transcript, and the signals that tell the views which piece of it changed.

use super::layout::{Layout, TurnModel};
use chat_bridge_protocol::{ContextUse, Event, FileInfo, PageContext, Part, PartId, Transcript, TurnId, Welcome};
use leptos::prelude::*;
use std::collections::BTreeMap;

#[derive(Clone, Copy)]
pub struct History {
    pub turns: RwSignal<Vec<TurnModel>>,
    pub has_older: RwSignal<bool>,
    pub context: RwSignal<Option<ContextUse>>,
    /// The turns that have not ended, oldest first.
    pub unfinished: RwSignal<Vec<TurnId>>,
    folded: StoredValue<Folded>,
}

#[derive(Default)]
struct Folded {
    transcript: Transcript,
    layouts: BTreeMap<TurnId, Layout>,
    turns_seen: u32,
}

impl History {
    pub fn new() -> Self {
        Self {
            turns: RwSignal::default(),
            has_older: RwSignal::default(),
            context: RwSignal::default(),
            unfinished: RwSignal::default(),
            folded: StoredValue::default(),
        }
    }

    pub fn apply(self, events: Vec<Event>, welcome: &Welcome) {
        let mut folded = self.folded.write_value();
        let mut turns_changed = false;
        for event in events {
            turns_changed |= matches!(event, Event::Reset | Event::Asked { .. });
            if let Event::Older { more } = event {
                self.has_older.set(more);
            }
            folded.apply(event, welcome);
        }
        if turns_changed {
            self.turns.set(folded.layouts.values().map(|layout| layout.model.clone()).collect());
            self.has_older.set(folded.transcript.has_older);
        }
        if self.context.get_untracked() != folded.transcript.context {
            self.context.set(folded.transcript.context);
        }
        let turns = folded.transcript.turns.iter();
        let unfinished: Vec<_> = turns.filter(|turn| !turn.state.is_ended()).map(|turn| turn.id).collect();
        if *self.unfinished.read_untracked() != unfinished {
            self.unfinished.set(unfinished);
        }
    }

    /// The text, the files and the page context of a turn's message.
    pub fn message(self, turn: TurnId) -> Option<(String, Vec<FileInfo>, Option<PageContext>)> {
        self.folded
            .read_value()
            .transcript
            .turn(turn)
            .map(|turn| (turn.text.clone(), turn.files.clone(), turn.context.clone()))
    }

    pub fn has_ended(self, turn: TurnId) -> bool {
        self.folded.read_value().transcript.turn(turn).is_some_and(|turn| turn.state.is_ended())
    }

    /// All the text of an answer, unless it has none.
    pub fn html_of(self, turn: TurnId) -> Option<String> {
        let folded = self.folded.read_value();
        let texts = folded.transcript.turn(turn)?.parts.iter().map(|(part, _)| folded.html(turn, *part));
        Some(texts.collect::<String>()).filter(|html| !html.is_empty())
    }

    /// Lends out the HTML of a text part.
    pub fn with_html(self, turn: TurnId, part: PartId, read: impl FnOnce(&str)) {
        read(self.folded.read_value().html(turn, part));
    }
}

impl Folded {
    fn apply(&mut self, event: Event, welcome: &Welcome) {
        let (id, part) = match event {
            Event::Reset => {
                self.layouts.clear();
                return self.transcript.apply(event);
            }
            Event::Older { .. } | Event::Context(_) => return self.transcript.apply(event),
            Event::Asked { turn, .. } | Event::State { turn, .. } => (turn, None),
            Event::Part { turn, part, .. } => (turn, Some((part, 0))),
            Event::Text { turn, part, keep, ref text } => (turn, Some((part, self.unchanged(turn, part, keep, text)))),
        };
        self.transcript.apply(event);
        let Some(turn) = self.transcript.turn(id) else { return };
        let layout = self.layouts.entry(id).or_insert_with(|| {
            self.turns_seen += 1;
            Layout::new(turn, self.turns_seen)
        });
        match part {
            Some((part, keep)) => layout.update(turn, part, keep, welcome),
            None => layout.model.state.set(turn.state),
        }
    }

    fn html(&self, turn: TurnId, part: PartId) -> &str {
        match self.transcript.turn(turn).and_then(|turn| turn.part(part)) {
            Some(Part::Text(html)) => html,
            _ => "",
        }
    }

    /// The bytes that a splice leaves as they are. After a reconnect a text comes whole, and most of it is drawn.
    fn unchanged(&self, turn: TurnId, part: PartId, keep: usize, text: &str) -> usize {
        let replaced = self.html(turn, part).as_bytes().get(keep..).unwrap_or_default();
        keep + replaced.iter().zip(text.bytes()).take_while(|(held, new)| *held == new).count()
    }
}
