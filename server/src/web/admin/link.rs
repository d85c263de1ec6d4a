//! The link that makes an anonymous visitor an admin.
//!
//! An agent with a shell is on loopback too. It can read the command line of a browser that was started with the link,
//! so each link works once. It can serve a page on another port, to which the browser would send our cookies, so the
//! right lies in a proof that only the page's own storage holds.

use super::{Sent, body};
use crate::{
    refused::Refused,
    store::random_id,
    web::{App, anonymous::Visitor, denial::Denied},
};
use axum::{
    Json,
    extract::State,
    http::{HeaderMap, header},
    response::IntoResponse,
};
use chat_bridge_protocol::Refusal;
use serde::Deserialize;
use serde_json::json;
use sha2::{Digest, Sha256};
use std::{
    io::Write,
    net::SocketAddr,
    sync::{Arc, Mutex},
};
use subtle::ConstantTimeEq;

/// Its secrets are in memory only, so a restart ends every admin's rights.
pub struct Link {
    address: SocketAddr,
    key: Mutex<String>,
    seal: String,
}

impl Link {
    pub fn print_first(address: SocketAddr) -> Self {
        Self { address, key: Mutex::new(print_new(address)), seal: random_id() }
    }

    fn proof(&self, visitor: &str) -> String {
        format!("{:x}", Sha256::digest(format!("{visitor}.{}", self.seal)))
    }

    pub fn proves(&self, visitor: &str, proof: &str) -> bool {
        self.proof(visitor).as_bytes().ct_eq(proof.as_bytes()).into()
    }

    fn use_up(&self, given: &str) -> bool {
        let mut key = self.key.lock().unwrap();
        let is_right = key.as_bytes().ct_eq(given.as_bytes()).into();
        if is_right {
            tracing::info!("a browser has become an admin by the link");
            *key = print_new(self.address);
        }
        is_right
    }
}

/// Gives the key. It is in the fragment, which a browser sends to nobody.
fn print_new(address: SocketAddr) -> String {
    let key = random_id();
    let text =
        format!("To make a browser an admin, open this link. It works once:\n\n  http://{address}/admin#{key}\n\n");
    let _ = std::io::stdout().write_all(text.as_bytes());
    key
}

#[derive(Deserialize)]
pub struct Key {
    key: String,
}

/// Gives the token that the visitor uses from now on.
pub async fn redeem(
    State(app): State<Arc<App>>,
    request: HeaderMap,
    sent: Sent<Key>,
) -> Result<impl IntoResponse, Denied> {
    let Key { key } = body(sent)?;
    let Some(link) = app.link.as_ref().filter(|link| link.use_up(&key)) else {
        let message = "This link was used already, or is from an earlier start. Open the one that was printed last.";
        return Err(Refused::new(Refusal::NotAllowed, message).into());
    };
    let (mut visitor, _) = Visitor::welcome(&app, &request).await?;
    visitor.keep(&app).await?;
    let token = format!("{}.{}", visitor.id(), link.proof(&visitor.id()));
    Ok(([(header::SET_COOKIE, visitor.cookie(&request))], Json(json!({ "token": token }))))
}
