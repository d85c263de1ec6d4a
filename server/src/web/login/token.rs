//! Proxies that name the person in a signed token.

use super::{Account, keys::Keys, signed_out, single};
use crate::{
    config::{Config, Proxy},
    refused::Refused,
};
use anyhow::{Context, Result};
use axum::http::{HeaderMap, HeaderName};
use jsonwebtoken::{Algorithm, Validation, errors::ErrorKind, get_current_timestamp};
use serde_json::Value;
use std::time::Duration;

/// How far the proxy's clock may run ahead of ours.
const CLOCK_SKEW_SECONDS: u64 = 30;
const GOOGLE_PREFIX: &str = "accounts.google.com:";

pub struct Tokens {
    header: HeaderName,
    /// One for each algorithm that the proxy signs with.
    validations: Vec<Validation>,
    keys: Keys,
    groups_claim: String,
    /// Stands in front of the id, and is no part of it.
    prefix: &'static str,
}

impl Tokens {
    pub async fn new(proxy: Proxy, config: &Config) -> Result<Self> {
        let identity = &config.identity;
        let own_host = config.web.public_url.as_ref().and_then(|url| url.host_str());
        let audience = identity.audience.as_deref().or(own_host.filter(|_| proxy == Proxy::Pomerium)).context(
            "identity.audience is missing. Without it, a token that was made for another application would be accepted",
        )?;
        let (header, algorithms, issuers, keys): (_, &[_], _, _) = match proxy {
            Proxy::Cloudflare => {
                let team = identity.issuer.as_deref().map(|issuer| issuer.trim_end_matches('/'));
                let team = team.context("identity.issuer is missing: write https://TEAM.cloudflareaccess.com")?;
                let keys = format!("{team}/cdn-cgi/access/certs");
                ("cf-access-jwt-assertion", &[Algorithm::RS256], vec![team.to_owned()], keys)
            }
            Proxy::Pomerium => {
                let either = || vec![audience.to_owned(), format!("https://{audience}/")];
                let issuers = identity.issuer.clone().map_or_else(either, |issuer| vec![issuer]);
                let keys = format!("https://{audience}/.well-known/pomerium/jwks.json");
                ("x-pomerium-jwt-assertion", &[Algorithm::ES256, Algorithm::RS256], issuers, keys)
            }
            _ => {
                let issuer = identity.issuer.as_deref().unwrap_or("https://cloud.google.com/iap");
                let keys = "https://www.gstatic.com/iap/verify/public_key-jwk".to_owned();
                ("x-goog-iap-jwt-assertion", &[Algorithm::ES256], vec![issuer.to_owned()], keys)
            }
        };
        let validation = |algorithm: &Algorithm| {
            let mut validation = Validation::new(*algorithm);
            validation.set_required_spec_claims(&["exp", "iss", "aud"]);
            validation.set_issuer(&issuers);
            validation.set_audience(&[audience]);
            (validation.validate_nbf, validation.leeway) = (true, CLOCK_SKEW_SECONDS);
            validation
        };
        let keys = identity.keys.as_deref().unwrap_or(&keys);
        Ok(Self {
            header: HeaderName::from_static(header),
            validations: algorithms.iter().map(validation).collect(),
            keys: Keys::new(keys, config).await.with_context(|| format!("identity.keys: {keys}"))?,
            groups_claim: identity.groups_claim.as_deref().unwrap_or("groups").to_owned(),
            prefix: if proxy == Proxy::Iap { GOOGLE_PREFIX } else { "" },
        })
    }

    pub async fn read(&self, request: &HeaderMap) -> Result<Account, Refused> {
        let claims = self.verify(request).await?;
        // No leeway here: a socket would be opened only to be closed at once, over and over.
        let seconds = (claims["exp"].as_f64().unwrap_or_default() as u64).saturating_sub(get_current_timestamp());
        if seconds == 0 {
            return Err(invalid(&ErrorKind::ExpiredSignature));
        }
        let text = |claim: &Value| claim.as_str().filter(|text| !text.is_empty()).map(str::to_owned);
        let id =
            claims["sub"].as_str().map(|id| id.strip_prefix(self.prefix).unwrap_or(id)).filter(|id| !id.is_empty());
        let is_verified = claims.get("email_verified").is_none_or(|verified| *verified == true || verified == "true");
        let groups = match self.groups_claim.split('.').fold(&claims, |object, key| &object[key]) {
            Value::Array(groups) => groups.as_slice(),
            one => std::slice::from_ref(one),
        };
        Ok(Account {
            id: id.ok_or_else(|| signed_out("the token names no person"))?.to_owned(),
            email: text(&claims["email"]).filter(|_| is_verified),
            name: text(&claims["name"]),
            groups: groups.iter().filter_map(text).collect(),
            valid_for: Duration::from_secs(seconds),
        })
    }

    /// The token only picks among our own algorithms and keys.
    async fn verify(&self, request: &HeaderMap) -> Result<Value, Refused> {
        let token = single(request, &self.header)
            .ok_or_else(|| signed_out(&format!("the header {} is missing, empty or repeated", self.header)))?;
        let header = jsonwebtoken::decode_header(token).map_err(|error| invalid(error.kind()))?;
        let validation = self.validations.iter().find(|validation| validation.algorithms == [header.alg]);
        let validation = validation.ok_or_else(|| invalid(&ErrorKind::InvalidAlgorithm))?;
        let key = self.keys.find(header.kid.as_deref()).await.map_err(signed_out)?;
        Ok(jsonwebtoken::decode(token, &key, validation).map_err(|error| invalid(error.kind()))?.claims)
    }
}

/// In our own words, since the library's may quote the token.
fn invalid(error: &ErrorKind) -> Refused {
    signed_out(match error {
        ErrorKind::ExpiredSignature => "the token has expired",
        ErrorKind::ImmatureSignature => "the token is not valid yet",
        ErrorKind::InvalidIssuer => "the token's issuer is not identity.issuer",
        ErrorKind::InvalidAudience => "the token's audience is not identity.audience",
        ErrorKind::MissingRequiredClaim(_) => "the token lacks its expiry, issuer or audience",
        ErrorKind::InvalidAlgorithm => "the token's algorithm is not one that this proxy uses",
        ErrorKind::InvalidSignature => "the token's signature is wrong",
        _ => "the token cannot be read",
    })
}
