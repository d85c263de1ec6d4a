//! The person's list of conversations, or what a search found in them. Nothing is fetched while it is out of sight.

use super::{Chat, Link};
use crate::connection::api;
use chat_bridge_protocol::{ClientFrame, ConversationId, Listing, Refusal, Rename, Summary};
use leptos::{prelude::*, task::spawn_local};
use std::time::Duration;

const PATH: &str = "api/conversations";
/// A search waits this long for the next key.
const TYPING_PAUSE: Duration = Duration::from_millis(150);

#[derive(Clone, Copy)]
pub struct Conversations {
    chat: Chat,
    pub shown: RwSignal<bool>,
    pub query: RwSignal<String>,
    /// `None` until the first reply.
    pub listing: RwSignal<Option<Listing>>,
    /// Why the last request failed.
    pub problem: RwSignal<Option<Refusal>>,
    /// Counts fetches, so that the reply to an outdated one is dropped.
    round: StoredValue<u32>,
    fetching: StoredValue<bool>,
}

impl Conversations {
    pub fn new(chat: Chat, shown: bool) -> Self {
        let list = Self {
            chat,
            shown: RwSignal::new(shown),
            query: RwSignal::default(),
            listing: RwSignal::default(),
            problem: RwSignal::default(),
            round: StoredValue::default(),
            fetching: StoredValue::default(),
        };
        // The server answers at once, which also makes up for what was missed.
        Effect::new(move || {
            if list.shown.get() && chat.link.get() == Link::Ready {
                untrack(|| chat.send(&ClientFrame::WatchHistory));
            }
        });
        Effect::watch(move || chat.list_changed.track(), move |_, _, _| list.refresh(), false);
        list
    }

    pub fn search(self, query: String) {
        self.query.set(query);
        let round = self.next_round();
        let fetch = move || {
            if self.round.get_value() == round {
                self.fetch(None, 0);
            }
        };
        set_timeout(fetch, TYPING_PAUSE);
    }

    /// Fetches as many as are shown, so that the list keeps its length and the reader their place.
    pub fn refresh(self) {
        if self.shown.get_untracked() {
            let held = self.listing.read_untracked().as_ref().map_or(0, |listing| listing.conversations.len());
            self.fetch(None, held);
        }
    }

    pub fn load_more(self) {
        let has_more = self.listing.read_untracked().as_ref().is_some_and(|listing| listing.next.is_some());
        if has_more && !self.fetching.get_value() {
            self.fetch(self.listing.get_untracked(), 0);
        }
    }

    pub async fn rename(self, id: &ConversationId, title: String) -> bool {
        let body = serde_json::to_string(&Rename { title }).ok();
        self.call("PATCH", &format!("{PATH}/{}", id.0), body).await.is_some()
    }

    /// If it is open, the server empties it, and it serves as a new chat.
    pub async fn delete(self, id: &ConversationId) {
        self.call("DELETE", &format!("{PATH}/{}", id.0), None).await;
    }

    /// The conversation as Markdown.
    pub async fn export(self, id: &ConversationId) -> Option<String> {
        self.call("GET", &format!("{PATH}/{}/export", id.0), None).await
    }

    /// Adds pages to `held`, or starts anew, until there are `at_least` conversations.
    fn fetch(self, held: Option<Listing>, at_least: usize) {
        let round = self.next_round();
        let first = format!(
            "{PATH}?q={}",
            js_sys::encode_uri_component(&self.query.read_untracked()).as_string().unwrap_or_default()
        );
        let (mut all, mut next): (Vec<Summary>, _) =
            held.map(|held| (held.conversations, held.next)).unwrap_or_default();
        spawn_local(async move {
            loop {
                let path = next.as_ref().map_or_else(|| first.clone(), |after| format!("{first}&after={after}"));
                let page = self.call("GET", &path, None).await.and_then(|body| crate::json::read::<Listing>(&body));
                if self.round.get_value() != round {
                    return;
                }
                let Some(page) = page else { break };
                all.extend(page.conversations);
                next = page.next;
                if next.is_none() || all.len() >= at_least {
                    self.listing.set(Some(Listing { conversations: all, next }));
                    break;
                }
            }
            self.fetching.set_value(false);
        });
    }

    fn next_round(self) -> u32 {
        self.fetching.set_value(true);
        self.round.update_value(|round| *round += 1);
        self.round.get_value()
    }

    async fn call(self, method: &str, path: &str, json: Option<String>) -> Option<String> {
        let token = self.chat.welcome.read_untracked().as_ref().and_then(|welcome| welcome.token.clone());
        let reply = api::call(token, method, path, json).await;
        self.problem.set(reply.as_ref().err().copied());
        reply.ok()
    }
}
