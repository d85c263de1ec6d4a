//! Proxies that name the person in plain headers.

use super::{Account, signed_out, single};
use crate::{
    config::{Identity, Proxy},
    refused::Refused,
};
use anyhow::{Context, Result};
use axum::http::{HeaderMap, HeaderName};
use mail_parser::parsers::MessageStream;
use percent_encoding::percent_decode;
use std::time::Duration;

/// The headers for id, address, name and groups. An empty one is not sent.
fn preset(proxy: Proxy, user_header: Option<&str>) -> [&'static str; 4] {
    // oauth2-proxy has two families. A client can send whichever is not in use, so only one is ever read.
    let is_auth_request = user_header.is_some_and(|name| name.to_ascii_lowercase().starts_with("x-auth-request-"));
    match proxy {
        Proxy::Oauth2 if is_auth_request => [
            "X-Auth-Request-User",
            "X-Auth-Request-Email",
            "X-Auth-Request-Preferred-Username",
            "X-Auth-Request-Groups",
        ],
        Proxy::Oauth2 => {
            ["X-Forwarded-User", "X-Forwarded-Email", "X-Forwarded-Preferred-Username", "X-Forwarded-Groups"]
        }
        Proxy::Authelia => ["Remote-User", "Remote-Email", "Remote-Name", "Remote-Groups"],
        Proxy::Authentik => ["X-authentik-username", "X-authentik-email", "X-authentik-name", "X-authentik-groups"],
        Proxy::Tailscale => ["Tailscale-User-Login", "", "Tailscale-User-Name", ""],
        Proxy::Header | Proxy::Cloudflare | Proxy::Pomerium | Proxy::Iap | Proxy::None => [""; 4],
    }
}

#[derive(Clone, Copy)]
enum Encoding {
    Utf8,
    Percent,
    /// As in the headers of an e-mail: `=?utf-8?q?Zo=C3=AB?=`.
    Rfc2047,
}

impl Encoding {
    /// Strict, since replacing bad bytes could make two people's ids equal.
    fn decode(self, bytes: &[u8]) -> Option<String> {
        let text = match self {
            Self::Utf8 => str::from_utf8(bytes).ok()?.to_owned(),
            Self::Percent => percent_decode(bytes).decode_utf8().ok()?.into_owned(),
            Self::Rfc2047 => MessageStream::new(&[bytes, b"\n"].concat()).parse_unstructured().as_text()?.to_owned(),
        };
        Some(text).filter(|text| !text.contains(char::REPLACEMENT_CHARACTER))
    }
}

pub struct Headers {
    user: HeaderName,
    email: Option<HeaderName>,
    name: Option<HeaderName>,
    groups: Option<HeaderName>,
    separator: String,
    encoding: Encoding,
    name_encoding: Encoding,
}

impl Headers {
    pub fn new(proxy: Proxy, identity: &Identity) -> Result<Self> {
        let [user, email, name, groups] = preset(proxy, identity.user_header.as_deref());
        let header = |key: &str, written: &Option<String>, preset: &str| {
            let name = Some(written.as_deref().unwrap_or(preset).trim()).filter(|name| !name.is_empty());
            let parse = |name: &str| name.parse().with_context(|| format!("identity.{key}: {name:?}"));
            name.map(parse).transpose()
        };
        let (encoding, name_encoding) = match proxy {
            _ if identity.percent_encoded => (Encoding::Percent, Encoding::Percent),
            Proxy::Tailscale => (Encoding::Rfc2047, Encoding::Rfc2047),
            // Percent-decoding leaves a raw name as it is. An id is not treated so, lest `%61da` become `ada`.
            _ => (Encoding::Utf8, Encoding::Percent),
        };
        let separator = if proxy == Proxy::Authentik { "|" } else { "," };
        Ok(Self {
            user: header("userHeader", &identity.user_header, user)?
                .context("identity.userHeader is missing: name the header in which the proxy sends the user's id")?,
            email: header("emailHeader", &identity.email_header, email)?,
            name: header("nameHeader", &identity.name_header, name)?,
            groups: header("groupsHeader", &identity.groups_header, groups)?,
            separator: identity.groups_separator.as_deref().unwrap_or(separator).to_owned(),
            encoding,
            name_encoding,
        })
    }

    pub fn read(&self, request: &HeaderMap) -> Result<Account, Refused> {
        let decode = |bytes| self.encoding.decode(bytes);
        let value = |name: &Option<HeaderName>| single(request, name.as_ref()?);
        let id = single(request, &self.user).and_then(decode).filter(|id| !id.trim().is_empty()).ok_or_else(|| {
            signed_out(&format!(
                "the header {} (identity.userHeader) is missing, empty, repeated or not UTF-8",
                self.user
            ))
        })?;
        // Split first: a separator that was encoded is part of a group's name.
        let groups = String::from_utf8_lossy(value(&self.groups).unwrap_or_default());
        let groups = groups.split(&self.separator).filter_map(|group| self.encoding.decode(group.trim().as_bytes()));
        Ok(Account {
            id,
            email: value(&self.email).and_then(decode),
            name: value(&self.name).and_then(|name| self.name_encoding.decode(name)),
            groups: groups.filter(|group| !group.is_empty()).collect(),
            valid_for: Duration::MAX,
        })
    }
}
