//! Reads a request, so that each mistake in one is refused with a code.

use super::{App, Denied};
use crate::{person::Person, refused::Refused, web::identity};
use axum::{
    body::{Body, Bytes, to_bytes},
    extract::{FromRequest, FromRequestParts, Path, Query, Request},
    http::request::Parts,
};
use chat_bridge_protocol::Refusal;
use serde::de::DeserializeOwned;
use std::{fmt::Display, sync::Arc, time::Duration};
use tokio::time::timeout;

/// The limit on a body, unless `limits.messageBytes` needs more.
const BODY_BYTES: usize = 4 * 1024 * 1024;
const SLOW_BODY: Duration = Duration::from_secs(5 * 60);

/// The program that asks. No cookie or login stands in for a key.
pub struct Key(pub Person);

impl FromRequestParts<Arc<App>> for Key {
    type Rejection = Denied;

    async fn from_request_parts(request: &mut Parts, app: &Arc<App>) -> Result<Self, Denied> {
        if app.config.api_keys.is_empty() {
            return Err(Refused::new(Refusal::NotFound, "The API is off until apiKeys names a key.").into());
        }
        Ok(Self(identity::key_holder(app, &request.headers).ok_or_else(Refused::no_key)?))
    }
}

pub struct InPath<T>(pub T);

impl<T: DeserializeOwned + Send> FromRequestParts<Arc<App>> for InPath<T> {
    type Rejection = Denied;

    async fn from_request_parts(request: &mut Parts, app: &Arc<App>) -> Result<Self, Denied> {
        Ok(Self(Path::from_request_parts(request, app).await.map_err(|error| unreadable("path", error))?.0))
    }
}

pub struct InQuery<T>(pub T);

impl<T: DeserializeOwned> FromRequestParts<Arc<App>> for InQuery<T> {
    type Rejection = Denied;

    async fn from_request_parts(request: &mut Parts, _: &Arc<App>) -> Result<Self, Denied> {
        Ok(Self(Query::try_from_uri(&request.uri).map_err(|error| unreadable("query", error))?.0))
    }
}

/// JSON under any content type, since no other site's form can send a key. No body counts as `{}`.
pub struct InBody<T>(pub T);

impl<T: DeserializeOwned> FromRequest<Arc<App>> for InBody<T> {
    type Rejection = Denied;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Self, Denied> {
        // JSON may spend six bytes on one.
        let limit = BODY_BYTES.max(7 * app.config.limits.message_bytes as usize);
        let json = json_text(request.into_body(), limit).await?;
        let json = if json.trim_ascii().is_empty() { b"{}" } else { &json[..] };
        Ok(Self(serde_json::from_slice(json).map_err(|error| unreadable("body", error))?))
    }
}

/// The body, without a byte order mark.
pub async fn json_text(body: Body, limit: usize) -> Result<Bytes, Refused> {
    let body = timeout(SLOW_BODY, to_bytes(body, limit)).await;
    let body = body.map_err(|_| Refused::bad(format!("A body has {SLOW_BODY:?} to arrive.")))?;
    let body = body.map_err(|_| Refused::new(Refusal::MessageTooLong, format!("A body has at most {limit} bytes.")))?;
    Ok(body.slice_ref(body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body)))
}

fn unreadable(what: &str, error: impl Display) -> Refused {
    Refused::bad(format!("The {what} cannot be read: {:.300}", error.to_string()))
}
