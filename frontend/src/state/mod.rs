//! Everything that the chat knows, and everything that the person can do to it.

mod approvals;
pub mod attachments;
mod choice;
pub mod conversations;
mod drafts;
mod history;
pub mod layout;
pub mod login;
pub mod navigation;
mod outbox;
mod page;
mod refusals;

use crate::{
    connection::{Connection, Report},
    host::Host,
    storage::Stored,
};
use chat_bridge_protocol::{
    ApprovalState, Choice, ClientFrame, ConversationId, Event, Feedback, FileInfo, Format, PageContext, Part, Position,
    Refusal, ServerFrame, TurnId, Welcome,
};
use history::History;
use js_sys::Date;
use leptos::prelude::*;
use outbox::{Outbox, Outgoing};
use page::Page;
use std::rc::Rc;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Link {
    /// The first attempt, or a change of conversation.
    Opening,
    Ready,
    Lost,
}

/// Nearly every closure holds one, so it is only a pointer.
#[derive(Clone, Copy)]
pub struct Chat(&'static State);

impl std::ops::Deref for Chat {
    type Target = State;

    fn deref(&self) -> &State {
        self.0
    }
}

pub struct State {
    pub link: RwSignal<Link>,
    pub welcome: RwSignal<Option<Welcome>>,
    pub choice: RwSignal<Choice>,
    /// False until the server has said what the conversation holds.
    pub loaded: RwSignal<bool>,
    pub history: History,
    pub place: navigation::Place,
    /// Fires when the list of conversations may have changed.
    list_changed: Trigger,
    pub outbox: Outbox,
    /// As the server has stored them.
    pub ratings: RwSignal<Vec<Feedback>>,
    pub attachments: attachments::Attachments,
    pub draft: RwSignal<String>,
    draft_for: StoredValue<Option<ConversationId>>,
    pub login: login::Login,
    pub approvals: approvals::Approvals,
    pub page: Page,
    /// Why the server turned down the last thing that was asked of it.
    pub refusal: RwSignal<Option<Refusal>>,
    /// How long the limit behind the last refusal stays full.
    pub wait: RwSignal<Option<refusals::Wait>>,
    /// Why the server accepts no socket, where that is not the login.
    denial: StoredValue<Option<Refusal>>,
    /// Fires when an answer that the person was waiting for has ended.
    pub answered: Trigger,
    /// Fires when the person does something whose result appears at the end.
    pub acted: Trigger,
    cursor: StoredValue<Cursor>,
    connection: StoredValue<Option<Rc<Connection>>, LocalStorage>,
}

/// Where this tab is reading.
#[derive(Default)]
struct Cursor {
    conversation: Option<ConversationId>,
    position: Option<Position>,
    /// New chat was pressed, and the server has not yet answered.
    wants_new: bool,
    /// The person asked for this very conversation, and the server has not yet opened it.
    chosen: bool,
    /// The turn before which a page was last asked for.
    older_than: Option<TurnId>,
    /// The server's clock less ours, in milliseconds.
    clock_offset: f64,
}

impl Chat {
    pub fn start(host: StoredValue<Host>) -> Self {
        let conversation = Stored::Conversation.get().map(ConversationId);
        let state = State {
            link: RwSignal::new(Link::Opening),
            welcome: RwSignal::default(),
            choice: RwSignal::default(),
            loaded: RwSignal::default(),
            history: History::new(),
            place: navigation::Place::default(),
            list_changed: Trigger::new(),
            outbox: Outbox::restore(),
            attachments: attachments::Attachments::default(),
            ratings: RwSignal::default(),
            draft: RwSignal::default(),
            draft_for: StoredValue::new(conversation.clone()),
            login: login::Login::restore(),
            approvals: approvals::Approvals::default(),
            page: Page::new(host),
            refusal: RwSignal::default(),
            wait: RwSignal::default(),
            denial: StoredValue::default(),
            answered: Trigger::new(),
            acted: Trigger::new(),
            cursor: StoredValue::new(Cursor { conversation, ..Cursor::default() }),
            connection: StoredValue::new_local(None),
        };
        let chat = Self(Box::leak(Box::new(state)));
        chat.restore_draft();
        chat.connection.set_value(Some(Connection::start(move |report| untrack(|| chat.hear(report)))));
        chat
    }

    pub fn is_busy(self) -> bool {
        !self.history.unfinished.read().is_empty()
    }

    pub fn is_empty(self) -> bool {
        self.history.turns.read().is_empty() && self.outbox.is_empty()
    }

    /// The server's clock, in Unix milliseconds.
    pub fn now(self) -> u64 {
        (Date::now() + self.cursor.read_value().clock_offset) as u64
    }

    pub fn send_draft(self) {
        let text = self.draft.get_untracked();
        let Some(files) = self.attachments.take(self.cursor.read_value().conversation.clone()) else { return };
        if !text.trim().is_empty() || !files.is_empty() {
            self.set_draft(String::new());
            self.ask_with(text, files, self.page.context.get_untracked());
        }
    }

    /// Sends a turn's message again, with its files and its context.
    pub fn retry(self, turn: TurnId) {
        if let Some((text, files, context)) = self.history.message(turn) {
            self.ask_with(text, files, context);
        }
    }

    /// Sends one of the questions that an empty chat offers, with the files that are attached.
    pub fn ask_starter(self, text: String) {
        if self.attachments.list.read_untracked().is_empty() {
            return self.ask(text);
        }
        self.prepend_to_draft(text);
        self.send_draft();
    }

    pub fn ask(self, text: String) {
        self.ask_with(text, Vec::new(), self.page.context.get_untracked());
    }

    fn ask_with(self, text: String, files: Vec<FileInfo>, context: Option<PageContext>) {
        self.page.tell("message");
        self.refusal.set(None);
        self.acted.notify();
        let message = self.outbox.add(text, files, context);
        if self.link.get_untracked() == Link::Ready {
            self.deliver(message);
        }
    }

    /// Ends a turn, running or waiting; without one, the oldest that has not ended.
    pub fn stop(self, turn: Option<TurnId>) {
        if let Some(turn) = turn.or_else(|| self.history.unfinished.read_untracked().first().copied()) {
            self.send(&ClientFrame::Stop { turn: Some(turn) });
        }
    }

    pub fn rate(self, feedback: Feedback) {
        self.refusal.set(None);
        self.send(&ClientFrame::Rate(feedback));
    }

    pub fn fill_form(self, (turn, part): (TurnId, chat_bridge_protocol::PartId), values: Option<Vec<Vec<String>>>) {
        self.refusal.set(None);
        self.send(&ClientFrame::Fill { turn, part, values });
    }

    pub fn new_chat(self) {
        self.go_to(None);
    }

    pub fn load_older(self) {
        let Some(before) = self.history.turns.read_untracked().first().map(|turn| turn.id) else { return };
        let is_possible = self.history.has_older.get_untracked() && self.link.get_untracked() == Link::Ready;
        if is_possible && self.cursor.write_value().older_than.replace(before) != Some(before) {
            self.send(&ClientFrame::Older { before });
        }
    }

    fn hear(self, report: Report) {
        match report {
            _ if self.login.is_leaving() => {}
            Report::Up(welcome) => {
                if !self.login.confirm(welcome.person.as_ref().map(|person| person.key.as_str())) {
                    return;
                }
                if !welcome.person.as_ref().is_some_and(|person| person.admin) {
                    self.approvals.set_desk(Vec::new());
                }
                self.clear_denial();
                self.welcome.set(Some(welcome));
                self.open();
            }
            Report::Renewing => self.login.begin_renewal(),
            Report::Down => {
                self.login.end_renewal();
                self.approvals.set_desk(Vec::new());
                self.link.set(Link::Lost);
            }
            Report::Denied(denial) => self.denied(denial),
            // The login may have changed between the greeting and the socket.
            Report::Frame(ServerFrame::Opened { ref person, .. }) if !self.login.confirm(person.as_deref()) => {}
            Report::Frame(ServerFrame::Opened { conversation, now, choice, .. }) => {
                self.choice.set(choice);
                self.opened(conversation, now);
            }
            Report::Frame(ServerFrame::Chosen { choice }) => {
                self.choice.set(choice);
                self.recheck_images();
            }
            Report::Frame(ServerFrame::History) => self.list_changed.notify(),
            Report::Frame(ServerFrame::Update { position, events }) => self.update(position, events),
            Report::Frame(ServerFrame::Rated { ratings }) => self.ratings.update(|held| {
                held.retain(|old| ratings.iter().all(|new| new.turn != old.turn));
                held.extend(ratings);
            }),
            Report::Frame(ServerFrame::PageTools { problems }) => problems.iter().for_each(|it| self.page.complain(it)),
            Report::Frame(ServerFrame::PageCall { call }) => self.run_in_page(call),
            Report::Frame(ServerFrame::Ack { id }) => {
                self.outbox.take(&id);
                self.catch_up_with_page();
            }
            Report::Frame(ServerFrame::Error { code, id: Some(id), retry_after, .. }) => {
                self.note_wait(code, retry_after);
                self.take_back(&id, code);
                self.catch_up_with_page();
            }
            Report::Frame(ServerFrame::Error { code, id: None, retry_after, .. }) => {
                self.note_wait(code, retry_after);
                self.refused(code);
            }
            Report::Frame(ServerFrame::Approvals { waiting }) => self.approvals.set_desk(waiting),
            Report::Frame(ServerFrame::Ping) => {}
        }
    }

    fn open(self) {
        let cursor = self.cursor.read_value();
        let new = cursor.wants_new;
        let conversation = cursor.conversation.clone().filter(|_| !new);
        let after = cursor.position.filter(|_| conversation.is_some());
        if new || conversation.is_some() {
            self.switch_draft(conversation.clone());
        }
        self.send(&ClientFrame::Open { conversation, new, after, format: Format::Html });
    }

    fn opened(self, conversation: ConversationId, now: u64) {
        if !self.arrive(&conversation) {
            return;
        }
        Stored::Conversation.set(&conversation.0);
        self.carry_draft(Some(conversation.clone()));
        self.cursor.update_value(|cursor| {
            *cursor = Cursor {
                position: cursor.position.filter(|_| cursor.conversation.as_ref() == Some(&conversation)),
                conversation: Some(conversation),
                clock_offset: now as f64 - Date::now(),
                ..Cursor::default()
            }
        });
        self.link.set(Link::Ready);
        self.login.end_renewal().iter().for_each(|frame| self.send(frame));
        self.offer_page();
        for message in self.outbox.messages() {
            self.deliver(message);
        }
    }

    fn forget_transcript(self) {
        if let Some(welcome) = &*self.welcome.read_untracked() {
            self.history.apply(vec![Event::Reset], welcome);
        }
        self.loaded.set(false);
        self.cursor.write_value().position = None;
    }

    fn update(self, position: Position, events: Vec<Event>) {
        if matches!(events.first(), Some(Event::Reset)) {
            self.ratings.set(Vec::new());
        }
        let mut awaited = self.history.unfinished.get();
        for event in &events {
            self.attachments.note(event);
            match event {
                Event::Asked { turn, id, .. } if self.outbox.take(id).is_some() => awaited.push(*turn),
                Event::Part { content: Part::Approval(approval), .. } => {
                    self.approvals.note_card(approval.state == ApprovalState::Waiting);
                }
                Event::Reset => self.cursor.write_value().older_than = None,
                _ => {}
            }
        }
        if let Some(welcome) = &*self.welcome.read() {
            self.history.apply(events, welcome);
        }
        self.cursor.write_value().position = Some(position);
        self.update_address();
        if !self.loaded.get() {
            self.loaded.set(true);
        }
        if awaited.into_iter().any(|turn| self.history.has_ended(turn)) {
            self.answered.notify();
        }
    }

    /// Handles the refusal of a frame that was not a message.
    fn refused(self, code: Refusal) {
        if code == Refusal::NotFound && self.report_missing() {
            return;
        }
        self.cursor.write_value().older_than = None;
        if self.link.get() == Link::Ready && !self.login.is_renewing() {
            self.refusal.set(Some(code));
        } else if code == Refusal::NotFound && self.cursor.write_value().conversation.take().is_some() {
            self.open();
        } else if let Some(connection) = self.connection.get_value() {
            connection.retry_later();
        }
    }

    fn deliver(self, Outgoing { id, text, files, context }: Outgoing) {
        // The server would close the socket on a frame far past its limit, and we would send it again for ever.
        if self.welcome.read_untracked().as_ref().is_some_and(|welcome| text.len() > welcome.message_bytes as usize) {
            self.take_back(&id, Refusal::MessageTooLong);
        } else {
            let files = files.into_iter().map(|file| file.id).collect();
            self.send(&ClientFrame::Message { text, files, id: Some(id), context });
        }
    }

    /// Returns a refused message to the composer, in front of whatever was typed since.
    fn take_back(self, id: &str, code: Refusal) {
        let Some(Outgoing { text, files, .. }) = self.outbox.take(id) else { return };
        self.attachments.put_back(files);
        self.prepend_to_draft(text);
        self.refusal.set(Some(code));
    }

    fn send(self, frame: &ClientFrame) {
        if let Some(connection) = &*self.connection.read_value()
            && !self.login.postpones(frame)
        {
            connection.send(frame);
        }
    }
}
