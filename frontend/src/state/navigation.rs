//! Moving between conversations. On the full page, each has an address.

use super::{Chat, Link};
use chat_bridge_protocol::ConversationId;
use leptos::{ev, prelude::*};
use wasm_bindgen::JsValue;
use web_sys::UrlSearchParams;

/// The address is a query, so the page's relative URLs and a sub-path need no care.
const PARAMETER: &str = "c";

#[derive(Clone, Copy, Default)]
pub struct Place {
    /// The conversation that is shown or on its way. `None` for a new one that the server has not yet named.
    pub current: RwSignal<Option<ConversationId>>,
    /// The person asked for a conversation that is not theirs to open.
    pub missing: RwSignal<bool>,
    has_address: StoredValue<bool>,
}

pub fn address(id: &ConversationId) -> String {
    format!("?{PARAMETER}={}", id.0)
}

/// So that a reload does not ask for a conversation that is someone else's.
pub(super) fn forget_address() {
    if let Some(history) = addressed().and_then(|_| window().history().ok()) {
        let _ = history.replace_state_with_url(&JsValue::NULL, "", Some("./"));
    }
}

fn addressed() -> Option<ConversationId> {
    let query = UrlSearchParams::new_with_str(&window().location().search().ok()?).ok()?;
    query.get(PARAMETER).map(ConversationId)
}

impl Chat {
    /// Ties the conversation to the browser's address, and to Back and Forward.
    pub fn use_address(self) {
        self.place.has_address.set_value(true);
        if let Some(id) = addressed() {
            self.aim_at(Some(id));
        }
        window_event_listener(ev::popstate, move |_| {
            if self.can_leave() {
                self.switch_to(addressed());
            } else {
                self.set_address(self.place.current.get_untracked().as_ref(), true);
            }
        });
    }

    /// Shows a conversation, or else an empty one. An answer in the one that is left goes on.
    pub fn go_to(self, id: Option<ConversationId>) {
        let is_there = id.is_some() && id == self.place.current.get_untracked();
        if !is_there && self.can_leave() {
            if id.is_none() {
                self.page.tell("newChat");
            }
            self.set_address(id.as_ref(), true);
            self.switch_to(id);
        }
    }

    /// Takes note of `opened`. False if the person has chosen another conversation since.
    pub(super) fn arrive(self, id: &ConversationId) -> bool {
        let is_outdated = self.cursor.with_value(|cursor| cursor.chosen && cursor.conversation.as_ref() != Some(id));
        if !is_outdated {
            self.place.current.set(Some(id.clone()));
            if self.cursor.with_value(|cursor| cursor.chosen || cursor.wants_new) {
                self.acted.notify();
            }
        }
        !is_outdated
    }

    /// An empty conversation has no address, since there is nothing to come back to.
    pub(super) fn update_address(self) {
        if self.link.get_untracked() == Link::Ready && !self.place.missing.get_untracked() {
            let is_empty = self.history.turns.read_untracked().is_empty();
            self.set_address(self.place.current.get_untracked().filter(|_| !is_empty).as_ref(), false);
        }
    }

    /// Handles `NOT_FOUND`, if it is about a conversation that the person chose.
    pub(super) fn report_missing(self) -> bool {
        let chosen = self.cursor.read_value().chosen;
        if chosen {
            self.place.missing.set(true);
            self.link.set(Link::Ready);
        }
        chosen
    }

    /// A message that waits for the connection would go to the wrong conversation.
    fn can_leave(self) -> bool {
        untrack(|| self.link.get() == Link::Ready || self.outbox.is_empty())
    }

    fn switch_to(self, id: Option<ConversationId>) {
        self.aim_at(id);
        // What is typed from now on goes to the other conversation, so this one must not stay on screen.
        self.forget_transcript();
        self.refusal.set(None);
        self.place.missing.set(false);
        if self.link.get_untracked() != Link::Lost {
            self.link.set(Link::Opening);
        }
        self.open();
    }

    fn aim_at(self, id: Option<ConversationId>) {
        self.place.current.set(id.clone());
        let cursor = &mut *self.cursor.write_value();
        (cursor.wants_new, cursor.chosen, cursor.position) = (id.is_none(), id.is_some(), None);
        cursor.conversation = id;
    }

    fn set_address(self, id: Option<&ConversationId>, as_step: bool) {
        if !self.place.has_address.get_value() || addressed().as_ref() == id {
            return;
        }
        let Ok(history) = window().history() else { return };
        let url = id.map_or_else(|| "./".into(), address);
        let _ = match as_step {
            true => history.push_state_with_url(&JsValue::NULL, "", Some(&url)),
            false => history.replace_state_with_url(&JsValue::NULL, "", Some(&url)),
        };
    }
}
