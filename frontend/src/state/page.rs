//! What the host page has passed in: its context and its tools. The complaints are for its owner's console.

use super::{Chat, Link, outbox::random_id};
use crate::{host::Host, storage::Stored};
use chat_bridge_protocol::{CONTEXT_BYTES, ClientFrame, PAGE_TOOL_BYTES, PageCall, PageContext, PageResult, PageTool};
use leptos::prelude::*;

#[derive(Clone, Copy)]
pub struct Page {
    /// Goes with each message until the page or the person takes it away.
    pub context: RwSignal<Option<PageContext>>,
    host: StoredValue<Host>,
    held: StoredValue<Held>,
}

#[derive(Default)]
struct Held {
    /// Never stored: a reloaded or duplicated tab is another page.
    tab: String,
    tools: Vec<PageTool>,
    /// Results that came while the connection was down.
    unsent: Vec<PageResult>,
    /// Calls of `newChat` that wait for the messages before them, each with the messages that follow it.
    later: Vec<Vec<String>>,
}

impl Page {
    pub fn new(host: StoredValue<Host>) -> Self {
        Self {
            context: RwSignal::default(),
            host,
            held: StoredValue::new(Held { tab: random_id(), ..Held::default() }),
        }
    }

    pub fn tell(self, event: &str) {
        self.host.read_value().post(&[event]);
    }

    pub fn complain(self, problem: &str) {
        self.host.read_value().post(&["error", problem]);
    }

    /// After a context that is refused there is none, since the one before is out of date.
    pub fn set_context(self, label: String, text: String) {
        let mut context = (!label.is_empty() || !text.is_empty()).then_some(PageContext { label, text });
        if context.take_if(|context| context.label.trim().is_empty() || context.bytes() > CONTEXT_BYTES).is_some() {
            self.complain(&format!(
                "The context is not used: it needs a label, and has at most {CONTEXT_BYTES} bytes."
            ));
        }
        if *self.context.read_untracked() != context {
            self.context.set(context);
        }
    }

    pub fn remove_context(self) {
        self.context.set(None);
        self.tell("contextRemoved");
    }
}

impl Chat {
    pub fn page_starts_chat(self) {
        self.page.held.write_value().later.push(Vec::new());
        self.catch_up_with_page();
    }

    pub fn page_sends(self, text: String) {
        if let Some(messages) = self.page.held.write_value().later.last_mut() {
            return messages.push(text);
        }
        self.ask(text);
    }

    pub(super) fn catch_up_with_page(self) {
        while !self.page.held.read_value().later.is_empty() && untrack(|| self.outbox.is_empty()) {
            let messages = self.page.held.write_value().later.remove(0);
            self.new_chat();
            messages.into_iter().for_each(|text| self.ask(text));
        }
    }

    /// Replaces what the page put there before, and never what the person wrote.
    pub fn prefill(self, text: String) {
        let earlier = Stored::Prefilled.get().unwrap_or_default();
        Stored::Prefilled.set(&text);
        let draft = self.draft.get_untracked();
        let own = draft.strip_suffix(&earlier).unwrap_or(&draft).trim_end();
        self.set_draft(if own.is_empty() { text } else { format!("{own}\n\n{text}") });
    }

    pub fn set_page_tools(self, json: &str) {
        // The server would close the socket on a frame far past its limit.
        let tools = Some(json).filter(|json| json.len() <= 2 * PAGE_TOOL_BYTES).and_then(crate::json::read);
        if tools.is_none() {
            self.page.complain(&format!(
                "No page tool is used: each needs a name and a description, and all may hold {PAGE_TOOL_BYTES} bytes."
            ));
        }
        self.page.held.write_value().tools = tools.unwrap_or_default();
        self.offer_page();
    }

    pub fn answer_page_call(self, mut result: PageResult) {
        // Still past the limit, so that the server tells the agent that it was cut.
        result.text.truncate(result.text.floor_char_boundary(PAGE_TOOL_BYTES + 4));
        self.page.held.write_value().unsent.push(result);
        self.send_page_results();
    }

    /// Goes before any message, and with no tools too, so that the server knows which tab asks.
    pub(super) fn offer_page(self) {
        if self.page.host.read_value().is_trusted && self.link.get_untracked() == Link::Ready {
            let (tab, tools) = self.page.held.with_value(|held| (held.tab.clone(), held.tools.clone()));
            self.send(&ClientFrame::PageTools { tab, tools });
            self.send_page_results();
        }
    }

    /// A tab that was frozen may get a call long after the agent was told that it failed.
    pub(super) fn run_in_page(self, PageCall { id, name, arguments, until }: PageCall) {
        if self.now() < until {
            self.page.host.read_value().post(&["call", &id, &name, &arguments]);
        }
    }

    fn send_page_results(self) {
        if self.link.get_untracked() == Link::Ready {
            let results = std::mem::take(&mut self.page.held.write_value().unsent);
            results.into_iter().for_each(|result| self.send(&ClientFrame::PageResult { result }));
        }
    }
}
