//! Someone who uses the chat, as a door has identified them.

use crate::store::Owner;

#[derive(Clone, Debug)]
pub struct Person {
    /// Stable across devices and logins. It is the person's name in the audit record.
    pub owner: Owner,
    /// For people to read. `None` for an anonymous visitor.
    pub name: Option<String>,
    pub admin: bool,
}
