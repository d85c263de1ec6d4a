//! What the person has typed or attached, and not sent. Each conversation has its own, which outlives a reload.

use super::Chat;
use crate::storage::Stored;
use chat_bridge_protocol::ConversationId;
use leptos::prelude::*;

/// `None` stands for a conversation that the server has yet to name.
fn stored(conversation: Option<&ConversationId>) -> Stored<'_> {
    Stored::Draft(name(conversation))
}

fn name(conversation: Option<&ConversationId>) -> &str {
    conversation.map_or("", |id| &id.0)
}

impl Chat {
    pub fn set_draft(self, text: String) {
        stored(self.draft_for.read_value().as_ref()).set(&text);
        self.draft.set(text);
    }

    /// Leaves the draft with its conversation, and shows that of another.
    pub(super) fn switch_draft(self, conversation: Option<ConversationId>) {
        if *self.draft_for.read_value() != conversation {
            self.draft_for.set_value(conversation);
            self.restore_draft();
        }
    }

    /// Takes the draft along, when its conversation gets a name or turns out to be gone.
    pub(super) fn carry_draft(self, conversation: Option<ConversationId>) {
        if *self.draft_for.read_value() != conversation {
            let carried = self.draft.get_untracked();
            self.set_draft(String::new());
            self.attachments.carry_to(name(conversation.as_ref()), true);
            self.draft.set(stored(conversation.as_ref()).get().unwrap_or_default());
            self.draft_for.set_value(conversation);
            self.prepend_to_draft(carried);
        }
    }

    pub(super) fn restore_draft(self) {
        self.attachments.switch_to(name(self.draft_for.read_value().as_ref()));
        self.draft.set(stored(self.draft_for.read_value().as_ref()).get().unwrap_or_default());
    }

    pub(super) fn prepend_to_draft(self, text: String) {
        let draft = self.draft.get_untracked();
        let gap = if text.is_empty() || draft.is_empty() { "" } else { "\n\n" };
        self.set_draft([&text, gap, &draft].concat());
    }
}
