//! What a login proxy says about a request: whether to believe it, and whether that person gets in.

mod headers;
mod keys;
mod lists;
mod token;

use super::denial::Denied;
use crate::{config::Config, person::Person, refused::Refused, store::Owner};
use anyhow::Result;
use axum::http::{HeaderMap, HeaderName};
use chat_bridge_protocol::{Denial, Refusal};
use headers::Headers;
use lists::List;
use sha2::{Digest, Sha256};
use std::time::Duration;
use subtle::ConstantTimeEq;
use token::Tokens;
use tokio::time::Instant;

const SECRET_HEADER: HeaderName = HeaderName::from_static("x-proxy-secret");
const LONGEST_NAME: usize = 100;

/// A person as the proxy describes them.
struct Account {
    id: String,
    email: Option<String>,
    name: Option<String>,
    groups: Vec<String>,
    /// How much longer the proxy vouches for this.
    valid_for: Duration,
}

enum Source {
    Headers(Box<Headers>),
    Tokens(Box<Tokens>),
}

pub struct Login {
    source: Source,
    /// Digests are compared, so that the time taken does not give away the secret's length either.
    secret: Option<[u8; 32]>,
    allowed: Option<List>,
    admins: List,
    contact: Option<String>,
    recheck: Duration,
}

impl Login {
    /// `None` where visitors are anonymous.
    pub async fn new(config: &Config) -> Result<Option<Self>> {
        let identity = &config.identity;
        let source = match identity.proxy.filter(|_| identity.is_on()) {
            None => return Ok(None),
            Some(proxy) if proxy.signs() => Source::Tokens(Tokens::new(proxy, config).await?.into()),
            Some(proxy) => Source::Headers(Headers::new(proxy, identity)?.into()),
        };
        Ok(Some(Self {
            source,
            secret: identity.secret.as_ref().map(|secret| Sha256::digest(secret).into()),
            allowed: config.allowed_users.as_deref().map(List::new),
            admins: List::new(&config.admins),
            contact: config.contact.clone(),
            recheck: identity.recheck,
        }))
    }

    /// Who is asking, and until when that may be relied on.
    pub async fn admit(&self, request: &HeaderMap) -> Result<(Person, Instant), Denied> {
        // Without a secret, the proof is the token's signature or the listener's check of its peer.
        if let Some(secret) = &self.secret
            && !single(request, &SECRET_HEADER).is_some_and(|sent| Sha256::digest(sent).ct_eq(secret).into())
        {
            return Err(signed_out("X-Proxy-Secret is missing or is not identity.secret").into());
        }
        let mut account = match &self.source {
            Source::Headers(headers) => headers.read(request)?,
            Source::Tokens(tokens) => tokens.read(request).await?,
        };
        account.email = account.email.filter(|email| lists::domain_of(email).is_some());

        let admin = self.admins.has(&account);
        if !admin && self.allowed.as_ref().is_some_and(|allowed| !allowed.has(&account)) {
            return Err(self.not_allowed(&account));
        }
        let names = [account.name.as_ref(), account.email.as_ref(), Some(&account.id)];
        let name = names.into_iter().flatten().map(|name| printable(name)).find(|name| !name.is_empty());
        let person =
            Person { owner: Owner(format!("user:{}", account.id)), name: Some(name.unwrap_or_default()), admin };
        Ok((person, Instant::now() + self.recheck.min(account.valid_for)))
    }

    fn not_allowed(&self, Account { id, email, groups, .. }: &Account) -> Denied {
        tracing::warn!(?id, ?email, ?groups, "NOT_ALLOWED: someone who is not in allowedUsers was refused");
        let message = format!(
            "You are signed in as {}, who may not use this chat (allowedUsers). Ask {} for access.",
            printable(email.as_ref().unwrap_or(id)),
            self.contact.as_deref().unwrap_or("your administrator"),
        );
        Denied(Denial { code: Refusal::NotAllowed, message, contact: self.contact.clone(), retry_after: None })
    }
}

/// A header that came twice counts as absent, since one of the two may be the client's own.
fn single<'a>(request: &'a HeaderMap, name: &HeaderName) -> Option<&'a [u8]> {
    let mut values = request.get_all(name).iter();
    let value = values.next().filter(|_| values.next().is_none())?;
    Some(value.as_bytes()).filter(|value| !value.is_empty())
}

/// A working proxy stops those who are signed out itself, so the admin should hear of each one who gets this far.
fn signed_out(cause: &str) -> Refused {
    tracing::warn!("SIGNED_OUT: {cause}");
    Refused::new(Refusal::SignedOut, format!("The login proxy did not vouch for this request: {cause}."))
}

/// An admin reads names beside approvals, where one must not break lines or reorder what follows.
fn printable(name: &str) -> String {
    let is_shown = |c: &char| !c.is_control() && !matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    name.chars().filter(is_shown).take(LONGEST_NAME).collect::<String>().trim().to_owned()
}
