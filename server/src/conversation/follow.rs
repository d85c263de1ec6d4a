//! For programs: sends a message, and follows its turn to the end.

use super::{
    Conversation, Feed,
    actor::Message,
    commands::Builtin,
    feed::View,
    log::{self, Field, PAGE},
};
use crate::{
    config::ToolMessages,
    person::Person,
    refused::Refused,
    store::{PartRecord, TurnRecord},
};
use chat_bridge_protocol::{
    Event, FileId, Format, Outcome, Part, PartId, Position, Refusal, Transcript, Turn, TurnId, TurnState, Wish,
};
use std::sync::Arc;

/// Stands between the texts of one answer, such as those before and after a tool call.
pub const BETWEEN_TEXTS: &str = "\n\n";
/// A longer run of text comes in pieces, since many clients cannot take a long line.
const PIECE_BYTES: usize = 8 * 1024;

/// How much of a turn a reader has.
#[derive(Clone, Copy, Default)]
pub struct Seen {
    /// Of the answer's text. It holds across a restart.
    pub bytes: usize,
    /// For all else. Where it is no longer known, each part comes again as it is now.
    pub position: Option<Position>,
}

pub enum Change {
    /// Goes at the end of the answer's text.
    Text(String),
    /// Any part but a text, new or changed.
    Part(PartId, Part),
    /// An ended state is the last change.
    State(TurnState),
}

/// Dropping it does not stop the turn.
pub struct Follow {
    pub turn: TurnId,
    feed: Feed,
    reader: Reader,
}

impl Conversation {
    /// Sends a message. If its `id` is known already, this follows the turn that it began then.
    ///
    /// `wish` holds from this turn on. The turn's forms are declined.
    pub async fn ask(
        self: &Arc<Self>,
        from: &Person,
        id: String,
        text: String,
        files: Vec<FileId>,
        wish: Wish,
    ) -> Result<Follow, Refused> {
        if Builtin::parse(&text) == Some(Builtin::Clear) {
            return Err(Refused::bad("/clear has no answer. Delete the conversation instead."));
        }
        self.deliver(Message { from: from.clone(), id: id.clone(), text, files, context: None, asked: Some(wish) })
            .await?;
        let held = self.log.borrow().turns().rfind(|turn| turn.message_id == id).map(|turn| turn.id);
        let turn = match held {
            Some(turn) => turn,
            None => self.context.store.turn_of(&self.id, &id).await?.ok_or_else(no_turn)?,
        };
        Ok(self.follow(turn, Seen::default()))
    }

    pub fn follow(self: &Arc<Self>, turn: TurnId, seen: Seen) -> Follow {
        let feed = Feed::new(self.clone(), None, Format::Markdown);
        Follow { turn, feed, reader: Reader { seen, ..Reader::default() } }
    }

    /// One turn as the person may see it now.
    pub async fn turn(&self, id: TurnId) -> Result<Turn, Refused> {
        let display = &self.context.config.tool_messages;
        if let Some(record) = self.log.borrow().turn(id) {
            return Ok(shown(record, display));
        }
        Ok(shown(&self.context.store.turn(&self.id, id).await?.ok_or_else(no_turn)?, display))
    }

    /// The last page of the turns before `before`, and whether there are earlier ones.
    pub async fn turns(&self, before: TurnId) -> Result<(Vec<Turn>, bool), Refused> {
        let page = self.context.store.turns(&self.id, TurnId(0)..before, PAGE).await?;
        let (log, display) = (self.log.borrow(), &self.context.config.tool_messages);
        Ok((page.turns.iter().map(|stored| shown(log.turn(stored.id).unwrap_or(stored), display)).collect(), page.more))
    }

    /// Stops `only` that turn, or else all that run or wait. They have ended when this returns.
    pub async fn cancel(&self, only: Option<TurnId>) {
        let is_open = |turn: &TurnRecord| !turn.state.is_ended() && only.is_none_or(|only| only == turn.id);
        let open: Vec<_> = self.log.borrow().turns().filter(|turn| is_open(turn)).map(|turn| turn.id).collect();
        // The last first, or the next in line would start.
        for turn in open.into_iter().rev() {
            self.stop(Some(turn)).await;
            let _ = self.log.clone().wait_for(|log| !log.turn(turn).is_some_and(is_open)).await;
        }
    }
}

impl Follow {
    pub fn conversation(&self) -> &Arc<Conversation> {
        &self.feed.conversation
    }

    /// Waits for changes, each with what a reader has once it has that one. There are none after the turn's end.
    ///
    /// A turn that is deleted ends as stopped. Changes may be lost if this future is dropped.
    pub async fn next(&mut self) -> Result<Option<Vec<(Change, Seen)>>, Refused> {
        while !self.reader.state.is_some_and(TurnState::is_ended) {
            if self.reader.state.is_some() {
                self.feed.ready().await;
            }
            let changes = self.read().await?;
            if !changes.is_empty() {
                return Ok(Some(changes));
            }
        }
        Ok(None)
    }

    /// Waits for the end, and gives the whole turn. One that is deleted is stopped and holds nothing.
    pub async fn end(mut self) -> Result<Turn, Refused> {
        while self.next().await?.is_some() {}
        match self.conversation().turn(self.turn).await {
            Err(Refused { code: Refusal::NotFound, .. }) => {
                Ok(shown(&deleted(self.turn), &self.conversation().context.config.tool_messages))
            }
            turn => turn,
        }
    }

    async fn read(&mut self) -> Result<Vec<(Change, Seen)>, Refused> {
        let conversation = self.conversation().clone();
        let display = &conversation.context.config.tool_messages;
        {
            let log = self.feed.look();
            if let Some(record) = log.turn(self.turn) {
                let changed = self.reader.seen.position.and_then(|position| log.since(position));
                return Ok(self.reader.read(record, changed, Some(log.position()), display));
            }
        }
        let record = conversation.context.store.turn(&conversation.id, self.turn).await?;
        Ok(self.reader.read(&record.unwrap_or_else(|| deleted(self.turn)), None, None, display))
    }
}

#[derive(Default)]
struct Reader {
    seen: Seen,
    /// `None` before the first read.
    state: Option<TurnState>,
    /// The latest text part, and where it starts in the answer's text.
    text: Option<(PartId, usize)>,
}

impl Reader {
    /// `changed` is what changed since the reader's position, if that can be told.
    fn read(
        &mut self,
        record: &TurnRecord,
        changed: Option<Vec<log::Key>>,
        position: Option<Position>,
        display: &ToolMessages,
    ) -> Vec<(Change, Seen)> {
        let is_text =
            |field| matches!(field, Field::Part(id) if matches!(record.parts[id.0 as usize], PartRecord::Text(_)));
        let keys = match changed {
            Some(changed) if self.state.is_some() => changed,
            // The first read passes every text, to learn where each starts.
            Some(changed) => {
                log::keys(record).filter(|it| is_text(it.1) || changed.binary_search(it).is_ok()).collect()
            }
            None => log::keys(record).collect(),
        };
        let (mut view, mut changes) = (View::new(Format::Markdown), Vec::new());
        for (_, field) in keys.into_iter().filter(|(turn, _)| *turn == record.id) {
            match field {
                Field::Part(part) if is_text(field) => self.read_text(record, part, &mut changes),
                Field::Part(_) => {
                    if let Some(Event::Part { part, content, .. }) = view.event(record, field, display) {
                        changes.push((Change::Part(part, content), self.seen));
                    }
                }
                Field::Asked | Field::State => {}
            }
        }
        if self.state.replace(record.state) != Some(record.state) {
            changes.push((Change::State(record.state), self.seen));
        }
        self.seen.position = position;
        if let Some((_, seen)) = changes.last_mut() {
            *seen = self.seen;
        }
        changes
    }

    /// Only the last text of a turn grows.
    fn read_text(&mut self, record: &TurnRecord, part: PartId, changes: &mut Vec<(Change, Seen)>) {
        let source = |part: PartId| match &record.parts[part.0 as usize] {
            PartRecord::Text(text) => text.as_str(),
            _ => "",
        };
        let start = match self.text {
            Some((latest, _)) if part < latest => return,
            Some((latest, start)) if part == latest => start,
            Some((latest, start)) => {
                let end = start + source(latest).len();
                self.pass(end, BETWEEN_TEXTS, changes);
                end + BETWEEN_TEXTS.len()
            }
            None => 0,
        };
        self.text = Some((part, start));
        self.pass(start, source(part), changes);
    }

    /// Gives what the reader lacks of `text`, which is at `start` in the answer's text.
    fn pass(&mut self, start: usize, text: &str, changes: &mut Vec<(Change, Seen)>) {
        let mut from = text.ceil_char_boundary(self.seen.bytes.saturating_sub(start));
        while from < text.len() {
            let to = text.floor_char_boundary(from + PIECE_BYTES);
            self.seen.bytes = start + to;
            changes.push((Change::Text(text[from..to].to_owned()), self.seen));
            from = to;
        }
    }
}

fn shown(record: &TurnRecord, display: &ToolMessages) -> Turn {
    let (mut view, mut transcript) = (View::new(Format::Markdown), Transcript::default());
    log::keys(record).filter_map(|(_, field)| view.event(record, field, display)).for_each(|it| transcript.apply(it));
    transcript.turns.pop().expect("a turn's first event opens it")
}

fn deleted(id: TurnId) -> TurnRecord {
    TurnRecord {
        id,
        message_id: String::new(),
        text: String::new(),
        files: Vec::new(),
        context: None,
        local: false,
        state: TurnState::Ended(Outcome::Stopped),
        created_at: 0,
        parts: Vec::new(),
    }
}

fn no_turn() -> Refused {
    Refused::new(Refusal::NotFound, "The conversation has no such turn. It may have been deleted.")
}
