//! One reader's view of a conversation: what follows its position, as it may see it.

use super::{
    Conversation, approvals,
    log::{self, Field, Log, PAGE},
    tools,
};
use crate::{
    config::ToolMessages,
    render,
    store::{PartRecord, TurnRecord},
};
use anyhow::Result;
use chat_bridge_protocol::{Choice, ContextUse, Event, Format, Part, PartId, Position, ServerFrame, TurnId};
use std::{collections::BTreeMap, sync::Arc, time::Duration};
use tokio::{
    sync::watch,
    time::{Instant, timeout_at},
};

pub struct Feed {
    pub conversation: Arc<Conversation>,
    log: watch::Receiver<Log>,
    position: Option<Position>,
    view: View,
    context: Option<ContextUse>,
    choice: Arc<Choice>,
    last_read: Instant,
    milestones: u64,
    /// A change has been noticed, and not yet read.
    is_behind: bool,
}

impl Feed {
    pub fn new(conversation: Arc<Conversation>, after: Option<Position>, format: Format) -> Self {
        Self {
            log: conversation.log.clone(),
            conversation,
            position: after,
            view: View::new(format),
            context: None,
            choice: Arc::default(),
            last_read: Instant::now(),
            milestones: 0,
            is_behind: false,
        }
    }

    /// Waits until there is something to read. A lone change or a milestone is ready at once, and a burst is folded into
    /// few reads.
    pub async fn ready(&mut self) {
        if !self.is_behind && self.log.changed().await.is_err() {
            return std::future::pending().await;
        }
        self.is_behind = true;
        let gap = match self.view.format {
            Format::Markdown => Duration::from_millis(4),
            // Each read has the browser lay the text out again, so one that costs twice as much is read half as often.
            Format::Html => Duration::from_millis((self.view.layout_cost() as u64 / 200).clamp(50, 500)),
        };
        if self.last_read.elapsed() < gap {
            let milestone = self.log.wait_for(|log| log.milestones != self.milestones);
            let _ = timeout_at(self.last_read + gap, milestone).await;
        }
    }

    /// Who answers now. The reader is taken to know it from here on.
    pub fn choice(&mut self) -> Choice {
        self.choice = self.log.borrow().choice.clone();
        Choice::clone(&self.choice)
    }

    /// Who answers, if the reader does not know that yet.
    pub fn new_choice(&mut self) -> Option<Choice> {
        let is_new = self.log.borrow().choice != self.choice;
        is_new.then(|| self.choice())
    }

    /// All that follows the reader's position, which may be nothing.
    pub fn read(&mut self) -> (Position, Vec<Event>) {
        let display = &self.conversation.context.config.tool_messages;
        let log = self.log.borrow_and_update();
        let mut events = Vec::new();
        let keys = self.position.and_then(|position| log.since(position)).unwrap_or_else(|| {
            self.view.texts.clear();
            self.context = None;
            events.extend([Event::Reset, Event::Older { more: log.has_older }]);
            log.turns().flat_map(log::keys).collect()
        });
        events.extend(keys.into_iter().filter_map(|(turn, field)| self.view.event(log.turn(turn)?, field, display)));
        if std::mem::replace(&mut self.context, log.context) != log.context {
            events.extend(log.context.map(Event::Context));
        }
        while let Some(text) = self.view.texts.first_entry().filter(|text| log.turn(text.key().0).is_none()) {
            text.remove();
        }
        self.position = Some(log.position());
        (self.last_read, self.milestones, self.is_behind) = (Instant::now(), log.milestones, false);
        (log.position(), events)
    }

    /// For a reader that keeps its own position. It counts as a read.
    pub(super) fn look(&mut self) -> watch::Ref<'_, Log> {
        let log = self.log.borrow_and_update();
        (self.last_read, self.milestones, self.is_behind) = (Instant::now(), log.milestones, false);
        log
    }

    /// The page of turns before `before`, together with whatever else is new.
    pub async fn older(&mut self, before: TurnId) -> Result<ServerFrame> {
        let Conversation { id, context, .. } = &*self.conversation;
        let (epoch, first) = {
            let log = self.log.borrow();
            (log.position().epoch, log.turns().next().map_or(TurnId(0), |turn| turn.id))
        };
        let page = context.store.turns(id, TurnId(0)..before.min(first), PAGE).await?;
        let mut view = View::new(self.view.format);
        let fields = page.turns.iter().flat_map(|turn| log::keys(turn).map(move |(_, field)| (turn, field)));
        let older: Vec<_> =
            fields.filter_map(|(turn, field)| view.event(turn, field, &context.config.tool_messages)).collect();

        let (position, mut events) = self.read();
        // After a reset, such as by /clear, the page no longer joins what the reader holds.
        if position.epoch == epoch && events.first() != Some(&Event::Reset) {
            events.push(Event::Older { more: page.more });
            events.extend(older);
        }
        Ok(ServerFrame::Update { position, events })
    }
}

pub(super) struct View {
    format: Format,
    texts: BTreeMap<(TurnId, PartId), Sent>,
}

/// How much of a text the reader has. One that is not listed is sent whole.
#[derive(Default)]
struct Sent {
    bytes: usize,
    html: Option<Box<render::Stream>>,
}

impl View {
    pub fn new(format: Format) -> Self {
        Self { format, texts: BTreeMap::new() }
    }

    pub fn event(&mut self, record: &TurnRecord, field: Field, display: &ToolMessages) -> Option<Event> {
        let turn = record.id;
        Some(match field {
            Field::Asked => Event::Asked {
                turn,
                id: record.message_id.clone(),
                text: record.text.clone(),
                files: record.files.iter().map(|file| file.info.clone()).collect(),
                context: record.context.clone(),
            },
            Field::State => Event::State { turn, state: record.state },
            Field::Part(part) => match &record.parts[part.0 as usize] {
                PartRecord::Text(source) => {
                    let (keep, text) = self.text((turn, part), source, log::is_growing(record, part))?;
                    Event::Text { turn, part, keep, text }
                }
                PartRecord::Tool(tool) => Event::Part { turn, part, content: Part::Tool(tools::show(tool, display)?) },
                PartRecord::Plan(steps) => Event::Part { turn, part, content: Part::Plan(steps.clone()) },
                PartRecord::Thought(_) if !display.show_thoughts => return None,
                PartRecord::Thought(text) => Event::Part { turn, part, content: Part::Thought(text.clone()) },
                PartRecord::Form(form) => Event::Part { turn, part, content: Part::Form(*form.clone()) },
                PartRecord::File(file) => Event::Part { turn, part, content: Part::File(file.clone()) },
                PartRecord::Approval(record) => {
                    Event::Part { turn, part, content: Part::Approval(approvals::show(record, display)?) }
                }
                PartRecord::Notice(notice) => Event::Part { turn, part, content: Part::Notice(notice.clone()) },
            },
        })
    }

    /// In bytes. A finished block counts a quarter, since most of them are out of sight.
    fn layout_cost(&self) -> usize {
        let cost = |sent: &Sent| Some((sent.bytes + 3 * sent.html.as_ref()?.open_bytes()) / 4);
        self.texts.values().filter_map(cost).max().unwrap_or(0)
    }

    fn text(&mut self, key: (TurnId, PartId), source: &str, growing: bool) -> Option<(usize, String)> {
        let sent = self.texts.entry(key).or_default();
        let from = std::mem::replace(&mut sent.bytes, source.len());
        let more = &source[from..];
        let splice = match self.format {
            Format::Markdown => return (!more.is_empty()).then(|| (from, more.to_owned())),
            Format::Html if growing => sent.html.get_or_insert_default().push(more),
            Format::Html => match self.texts.remove(&key)?.html {
                Some(mut html) => html.finish(more),
                None => return Some((0, render::whole(source))),
            },
        };
        // Text that renders to nothing so far still makes its part, so that all readers hold the same parts.
        splice.map(|splice| (splice.keep, splice.text)).or((from == 0).then(|| (0, String::new())))
    }
}
