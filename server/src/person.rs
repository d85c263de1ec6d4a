//! Someone who uses the chat, as a door has identified them.

use crate::{config::Config, store::Owner};

const KEY: &str = "key:";

#[derive(Clone, Debug)]
pub struct Person {
    /// Stable across devices and logins. It is the person's name in the audit record.
    pub owner: Owner,
    /// For people to read. `None` for an anonymous visitor.
    pub name: Option<String>,
    pub admin: bool,
}

impl Person {
    pub fn with_key(name: &str, admin: bool) -> Self {
        Self { owner: Owner(format!("{KEY}{name}")), name: Some(name.into()), admin }
    }

    /// Whether `owner` is a key, or was one.
    pub fn is_key(owner: &Owner) -> bool {
        owner.0.starts_with(KEY)
    }

    /// `None` unless `owner` is one of `apiKeys`.
    pub fn of_key(config: &Config, owner: &Owner) -> Option<Self> {
        let name = owner.0.strip_prefix(KEY)?;
        Some(Self::with_key(name, config.api_keys.get(name)?.admin))
    }
}
