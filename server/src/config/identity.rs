//! Who gets in: the login proxy, its proof, and the lists of people.

use super::{Config, values};
use anyhow::{Result, bail, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de::Error};
use std::time::Duration;

/// Long enough that guessing over the network is hopeless.
const SHORTEST_SECRET: usize = 16;

/// How a login proxy tells the server who is asking.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Identity {
    /// The product in front of the server, `header` for any other, or `none` for anonymous visitors.
    pub proxy: Option<Proxy>,
    /// What the proxy sends as `X-Proxy-Secret`, to prove that a request came through it.
    #[serde(deserialize_with = "secret")]
    pub secret: Option<String>,
    /// The name or number of the Unix user that the proxy runs as. Nobody else may use `web.socket`.
    pub proxy_user: Option<String>,
    /// The header with the person's stable id.
    pub user_header: Option<String>,
    /// The header with the person's e-mail address.
    pub email_header: Option<String>,
    /// The header with the name to show.
    pub name_header: Option<String>,
    /// The header with the person's groups.
    pub groups_header: Option<String>,
    /// What stands between two groups.
    pub groups_separator: Option<String>,
    /// Whether the proxy percent-encodes the id, the address and the groups.
    pub percent_encoded: bool,
    /// The `iss` that a signed token must have.
    pub issuer: Option<String>,
    /// The `aud` that a signed token must have.
    pub audience: Option<String>,
    /// The URL or file of the JSON Web Key Set that signed tokens are checked against.
    pub keys: Option<String>,
    /// The claim with the person's groups. Dots lead into objects.
    pub groups_claim: Option<String>,
    /// How long a socket stays open before the proxy has to check the login again.
    #[serde(rename = "recheckSeconds", with = "values::Seconds")]
    pub recheck: Duration,
}

impl Default for Identity {
    fn default() -> Self {
        Self {
            proxy: None,
            secret: None,
            proxy_user: None,
            user_header: None,
            email_header: None,
            name_header: None,
            groups_header: None,
            groups_separator: None,
            percent_encoded: false,
            issuer: None,
            audience: None,
            keys: None,
            groups_claim: None,
            recheck: Duration::from_secs(300),
        }
    }
}

impl Identity {
    /// Whether people sign in, rather than come as anonymous visitors.
    pub fn is_on(&self) -> bool {
        self.proxy.is_some_and(|proxy| proxy != Proxy::None)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Proxy {
    #[serde(rename = "oauth2-proxy")]
    Oauth2,
    Authelia,
    Authentik,
    Tailscale,
    Cloudflare,
    Pomerium,
    Iap,
    Header,
    None,
}

impl Proxy {
    /// A signed token is its own proof.
    pub fn signs(self) -> bool {
        matches!(self, Self::Cloudflare | Self::Pomerium | Self::Iap)
    }
}

/// An entry of `allowedUsers` or `admins`.
#[derive(Clone, Debug, PartialEq, Eq, JsonSchema)]
#[schemars(with = "String")]
pub enum People {
    /// A user id or an e-mail address.
    One(String),
    Domain(String),
    Group(String),
}

impl<'de> Deserialize<'de> for People {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let written = String::deserialize(deserializer)?;
        let entry = written.trim();
        let is_domain = |domain: &str| !domain.is_empty() && !domain.contains(['*', '@', ',', ' ']);
        match (entry.strip_prefix("group:").map(str::trim), entry.strip_prefix("*@")) {
            (Some(group), _) if !group.is_empty() => Ok(Self::Group(group.into())),
            (_, Some(domain)) if is_domain(domain) => Ok(Self::Domain(domain.into())),
            (None, None) if !entry.is_empty() && !entry.starts_with('@') && !entry.contains('*') => {
                Ok(Self::One(entry.into()))
            }
            _ => Err(Error::custom(format!(
                "expected a user id, an e-mail address, \"*@example.com\" or \"group:NAME\", found {written:?}"
            ))),
        }
    }
}

pub fn secret<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    checked_secret(&String::deserialize(deserializer)?).map(Some).map_err(Error::custom)
}

pub fn checked_secret(written: &str) -> Result<String> {
    let secret = written.trim();
    ensure!(
        secret.len() >= SHORTEST_SECRET && !secret.contains(char::is_control),
        "expected one line of at least {SHORTEST_SECRET} characters. `openssl rand -hex 32` makes a good secret"
    );
    Ok(secret.into())
}

impl Config {
    /// A mistake here must never leave the chat open to more people than the admin meant.
    pub(super) fn check_identity(&mut self) -> Result<()> {
        let identity = &self.identity;
        for (name, own) in &self.api_keys {
            let twin = self.api_keys.iter().find(|(other, it)| *other != name && it.key == own.key);
            twin.map_or(Ok(()), |(other, _)| {
                Err(anyhow::anyhow!("apiKeys.{name} and apiKeys.{other} are the same key"))
            })?;
        }
        ensure!(
            identity.proxy.is_some() || *identity == Identity::default(),
            "identity.proxy is missing: name the login proxy that the other identity settings are for"
        );
        ensure!(
            self.approvals != super::Approvals::Admins
                || !self.admins.is_empty()
                || self.has_admin_link()
                || self.api_keys.values().any(|key| key.admin),
            "approvals is \"admins\", but admins names nobody, so every request would time out"
        );
        let Some(proxy) = identity.proxy.filter(|_| identity.is_on()) else {
            if self.allowed_users.as_ref().is_some_and(|list| !list.is_empty()) || !self.admins.is_empty() {
                bail!("allowedUsers and admins need a login proxy, since visitors are anonymous. Set identity.proxy");
            }
            return Ok(());
        };
        ensure!(
            identity.proxy_user.is_none() || self.web.socket.is_some(),
            "identity.proxyUser needs web.socket: only on a Unix socket does the kernel show who connects"
        );
        ensure!(
            proxy.signs() || identity.secret.is_some() || identity.proxy_user.is_some(),
            "identity.secret is missing or empty, so anyone who reaches the server, the agent too, could claim to be \
             anyone. Set it and have the proxy send it as X-Proxy-Secret, or set web.socket and identity.proxyUser"
        );
        if self.allowed_users.as_ref().is_some_and(Vec::is_empty) {
            self.notes
                .push("allowedUsers is empty, so only admins get in. Remove it to let in all who sign in.".into());
        }
        if self.contact.is_none() {
            let addresses = self.admins.iter().filter_map(|admin| match admin {
                People::One(address) if address.contains('@') => Some(address.as_str()),
                _ => None,
            });
            self.contact = Some(addresses.collect::<Vec<_>>().join(", ")).filter(|list| !list.is_empty());
        }
        Ok(())
    }

    /// The values that are the server's own business, and that no agent may be given.
    pub fn secrets(&self) -> Vec<String> {
        let keys = self.api_keys.values().map(|it| &it.key);
        self.identity
            .secret
            .iter()
            .chain(&self.metrics.key)
            .chain(keys)
            .cloned()
            .chain(self.connector_secrets())
            .collect()
    }
}
