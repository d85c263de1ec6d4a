//! The little that the browser keeps. Where storage is blocked or full, the chat works on without it.

use crate::options::Options;
use leptos::prelude::window;
use web_sys::Storage;

#[derive(Clone, Copy)]
pub enum Stored<'a> {
    /// Names the visitor. All tabs share it; the others belong to one tab.
    Token,
    Conversation,
    /// Of the conversation with this id.
    Draft(&'a str),
    /// The key of the person to whom all else in the tab belongs.
    Person,
    PersonChanged,
    Outbox,
    /// Of the conversation with this id.
    Attachments(&'a str),
    /// What the page last put in the composer.
    Prefilled,
}

impl Stored<'_> {
    pub fn get(self) -> Option<String> {
        self.area()?.get_item(&self.key()).ok()?
    }

    /// An empty value removes the entry, as does one that does not fit: an older value must not come back.
    pub fn set(self, value: &str) {
        let Some(area) = self.area() else { return };
        if value.is_empty() || area.set_item(&self.key(), value).is_err() {
            let _ = area.remove_item(&self.key());
        }
    }

    fn area(self) -> Option<Storage> {
        match self {
            Self::Token => window().local_storage().ok()?,
            _ => window().session_storage().ok()?,
        }
    }

    fn key(self) -> String {
        let name = match self {
            Self::Token => "token",
            Self::Conversation => "conversation",
            Self::Draft(conversation) => &format!("draft/{conversation}"),
            Self::Person => "person",
            Self::PersonChanged => "person-changed",
            Self::Outbox => "outbox",
            Self::Attachments(conversation) => &format!("attachments/{conversation}"),
            Self::Prefilled => "prefilled",
        };
        // Chats on one page share the visitor and nothing else.
        let chat = Options::chat_name().filter(|_| !matches!(self, Self::Token));
        prefix() + name + &chat.map(|chat| format!("#{chat}")).unwrap_or_default()
    }
}

pub fn is_allowed() -> bool {
    Stored::Token.area().is_some()
}

/// Removes all that the chat keeps for this tab.
pub fn clear_tab() {
    let Some(area) = Stored::Person.area() else { return };
    let (prefix, keys) = (prefix(), js_sys::Object::keys(&area));
    for key in keys.iter().filter_map(|key| key.as_string()).filter(|key| key.starts_with(&prefix)) {
        let _ = area.remove_item(&key);
    }
}

/// Holds the base path, since several servers can share an origin behind a proxy.
fn prefix() -> String {
    let path = window().location().pathname().unwrap_or_default();
    format!("chat-bridge{}/", path.rsplit_once('/').map_or("", |(base, _)| base))
}
