//! Whether someone is in `allowedUsers` or `admins`.

use super::Account;
use crate::config::People;
use std::collections::HashSet;

/// Every entry is case-folded.
#[derive(Default)]
pub struct List {
    people: HashSet<String>,
    domains: HashSet<String>,
    groups: HashSet<String>,
}

impl List {
    pub fn new(entries: &[People]) -> Self {
        let mut list = Self::default();
        for entry in entries {
            match entry {
                People::One(name) => list.people.insert(fold(name)),
                People::Domain(name) => list.domains.insert(fold(name)),
                People::Group(name) => list.groups.insert(fold(name)),
            };
        }
        list
    }

    /// The display name never counts: most providers let people choose their own.
    pub fn has(&self, Account { id, email, groups, .. }: &Account) -> bool {
        let address = email.as_ref().unwrap_or(id);
        [id, address].iter().any(|name| self.people.contains(&fold(name)))
            || domain_of(address).is_some_and(|domain| self.domains.contains(&fold(domain)))
            || groups.iter().any(|group| self.groups.contains(&fold(group)))
    }
}

/// `None` unless `address` is one plain e-mail address.
pub fn domain_of(address: &str) -> Option<&str> {
    address.split_once('@').filter(|(user, domain)| !user.is_empty() && !domain.contains('@')).map(|(_, domain)| domain)
}

/// Lower case, but only for a letter that is the capital of the result. The Kelvin sign would otherwise pass for `k`.
fn fold(text: &str) -> String {
    let lower = |c: char| c.to_lowercase().next().filter(|lower| lower.to_uppercase().eq([c])).unwrap_or(c);
    text.chars().map(lower).collect()
}
