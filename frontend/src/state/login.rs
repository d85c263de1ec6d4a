//! Whose chat this is. A tab holds the words of one person, and shows or sends them only while the server names them.

use super::{Chat, Link};
use crate::storage::{self, Stored};
use chat_bridge_protocol::{ClientFrame, Denial, Refusal};
use leptos::prelude::*;

/// Stands in for the key of a visitor who has none.
const ANONYMOUS: &str = "anonymous";

#[derive(Clone, PartialEq)]
pub enum Access {
    Open,
    /// The tab holds someone's words, and the server has yet to say who is here now.
    Unconfirmed,
    SignedOut,
    Expired,
    /// With whom to ask.
    NotAllowed(Option<String>),
}

#[derive(Clone, Copy)]
pub struct Login {
    pub access: RwSignal<Access>,
    /// Someone else used this tab just before.
    pub changed: RwSignal<bool>,
    /// The key of the person whose words the tab holds.
    holder: StoredValue<Option<String>>,
    /// The page is about to start afresh for another person.
    leaving: StoredValue<bool>,
    /// While a socket is replaced in silence: what to send once the new one proves to be the same person's.
    postponed: StoredValue<Option<Vec<ClientFrame>>>,
}

impl Login {
    pub(super) fn restore() -> Self {
        let holder = Stored::Person.get();
        let changed = Stored::PersonChanged.get().is_some();
        Stored::PersonChanged.set("");
        Self {
            access: RwSignal::new(if is_signed_in(holder.as_deref()) { Access::Unconfirmed } else { Access::Open }),
            changed: RwSignal::new(changed),
            holder: StoredValue::new(holder),
            leaving: StoredValue::new(false),
            postponed: StoredValue::new(None),
        }
    }

    /// Whether `person` is the one whose words the tab holds. For anyone else, storage is emptied and the chat's own
    /// page is loaded again, so that no part of the chat can have kept anything.
    pub(super) fn confirm(self, person: Option<&str>) -> bool {
        let person = person.unwrap_or(ANONYMOUS);
        let is_same = self.holder.write_value().get_or_insert_with(|| person.into()) == person;
        if !is_same {
            self.leaving.set_value(true);
            storage::clear_tab();
            Stored::PersonChanged.set("yes");
            super::navigation::forget_address();
            let _ = window().location().reload();
        }
        Stored::Person.set(person);
        self.set_access(if is_same { Access::Open } else { Access::Unconfirmed });
        is_same
    }

    pub fn is_open(self) -> bool {
        *self.access.read() == Access::Open
    }

    pub(super) fn is_leaving(self) -> bool {
        self.leaving.get_value()
    }

    pub(super) fn begin_renewal(self) {
        self.postponed.write_value().get_or_insert_default();
    }

    pub(super) fn is_renewing(self) -> bool {
        self.postponed.read_value().is_some()
    }

    /// Gives the frames that were postponed.
    pub(super) fn end_renewal(self) -> Vec<ClientFrame> {
        self.postponed.write_value().take().unwrap_or_default()
    }

    /// Whether a frame has to wait, since the socket may be someone else's.
    pub(super) fn postpones(self, frame: &ClientFrame) -> bool {
        match (&mut *self.postponed.write_value(), frame) {
            (None, _) | (_, ClientFrame::Open { .. }) => return self.is_leaving(),
            // The outbox sends it again.
            (_, ClientFrame::Message { .. }) => {}
            (Some(postponed), _) => postponed.push(frame.clone()),
        }
        true
    }

    fn set_access(self, access: Access) {
        if *self.access.read_untracked() != access {
            self.access.set(access);
        }
    }
}

fn is_signed_in(holder: Option<&str>) -> bool {
    holder.is_some_and(|key| key != ANONYMOUS)
}

impl Chat {
    /// The server or its proxy would accept no socket. The connection goes on trying.
    pub(super) fn denied(self, Denial { code, contact, .. }: Denial) {
        let access = match code {
            Refusal::NotAllowed => Access::NotAllowed(contact),
            Refusal::SignedOut if is_signed_in(self.login.holder.read_value().as_deref()) => Access::Expired,
            Refusal::SignedOut => Access::SignedOut,
            _ => {
                self.link.set(Link::Opening);
                return self.show_denial(code);
            }
        };
        self.login.set_access(access);
        self.forget_transcript();
        self.welcome.set(None);
    }
}
