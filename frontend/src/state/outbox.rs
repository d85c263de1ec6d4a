//! Messages that the server has not yet acknowledged. They outlive a reload, and keep their ids.

use crate::storage::Stored;
use chat_bridge_protocol::FileInfo;
use chat_bridge_protocol::PageContext;
use leptos::prelude::*;
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub struct Outgoing {
    pub id: String,
    pub text: String,
    pub files: Vec<FileInfo>,
    pub context: Option<PageContext>,
}

#[derive(Clone, Copy)]
pub struct Outbox(RwSignal<Vec<Outgoing>>);

impl Outbox {
    pub fn restore() -> Self {
        let stored = Stored::Outbox.get().and_then(|json| crate::json::read(&json));
        Self(RwSignal::new(stored.unwrap_or_default()))
    }

    pub fn messages(self) -> Vec<Outgoing> {
        self.0.get()
    }

    pub fn is_empty(self) -> bool {
        self.0.with(Vec::is_empty)
    }

    pub fn add(self, text: String, files: Vec<FileInfo>, context: Option<PageContext>) -> Outgoing {
        let message = Outgoing { id: random_id(), text, files, context };
        self.0.write().push(message.clone());
        self.save();
        message
    }

    pub fn take(self, id: &str) -> Option<Outgoing> {
        let at = self.0.read_untracked().iter().position(|message| message.id == id)?;
        let message = self.0.write().remove(at);
        self.save();
        Some(message)
    }

    fn save(self) {
        Stored::Outbox.set(&serde_json::to_string(&*self.0.read_untracked()).expect("messages are plain data"));
    }
}

/// Plain http has no `crypto.randomUUID`.
pub fn random_id() -> String {
    let mut bytes = [0; 8];
    let filled = window().crypto().and_then(|crypto| crypto.get_random_values_with_u8_array(&mut bytes));
    filled.expect("every browser has getRandomValues");
    format!("{:016x}", u64::from_le_bytes(bytes))
}
