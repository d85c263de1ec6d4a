//! `POST api/session`: who the visitor is, and how the server wants the chat laid out.

use crate::storage::Stored;
use chat_bridge_protocol::{TOKEN_HEADER, Welcome};
use leptos::prelude::window;
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::JsFuture;
use web_sys::{AbortSignal, Headers, RequestInit, Response};

const TIMEOUT_MS: u32 = 10_000;

/// Gives the server's reply, with `token` set to the one to use from now on.
///
/// `held` is the token of the last reply, which is all there is where storage is blocked.
pub async fn greet(held: Option<String>) -> Option<Welcome> {
    let stored = Stored::Token.get();
    let sent = stored.clone().or(held);
    let mut welcome = post(sent.as_deref()).await?;
    // Tabs that open together are each told that they are new. The first to store its token names them all.
    let from_another_tab = Stored::Token.get().filter(|token| Some(token) != stored.as_ref());
    welcome.token = from_another_tab.or(welcome.token).or(sent);
    Stored::Token.set(welcome.token.as_deref().unwrap_or_default());
    Some(welcome)
}

async fn post(token: Option<&str>) -> Option<Welcome> {
    let headers = Headers::new().ok()?;
    if let Some(token) = token {
        headers.set(TOKEN_HEADER, token).ok()?;
    }
    let request = RequestInit::new();
    request.set_method("POST");
    request.set_headers(&headers);
    request.set_signal(Some(&AbortSignal::timeout_with_u32(TIMEOUT_MS)));
    let response = JsFuture::from(window().fetch_with_str_and_init("api/session", &request)).await.ok()?;
    let response: Response = response.unchecked_into();
    let body = JsFuture::from(response.text().ok()?).await.ok()?.as_string()?;
    if !response.ok() {
        // A refusal names the setting to change.
        web_sys::console::error_1(&format!("Chat Bridge: the server answered {}: {body}", response.status()).into());
        return None;
    }
    serde_json::from_str(&body).ok()
}
