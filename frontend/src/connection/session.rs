//! `POST api/session`: who the visitor is, and how the server wants the chat laid out.

use crate::storage::Stored;
use chat_bridge_protocol::{Denial, Refusal, TOKEN_HEADER, Welcome};
use leptos::prelude::window;
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::JsFuture;
use web_sys::{AbortSignal, Headers, RequestInit, RequestRedirect, Response, ResponseType};

const TIMEOUT_MS: u32 = 10_000;

/// Gives the server's reply, with `token` set to the one to use from now on. An error without a denial means that
/// the server is out of reach.
///
/// `held` is the token of the last reply, which is all there is where storage is blocked.
pub async fn greet(held: Option<String>) -> Result<Welcome, Option<Denial>> {
    let stored = Stored::Token.get();
    let sent = stored.clone().or(held);
    let mut welcome = post(sent.as_deref()).await?;
    // Tabs that open together are each told that they are new. The first to store its token names them all.
    let from_another_tab = Stored::Token.get().filter(|token| Some(token) != stored.as_ref());
    welcome.token = from_another_tab.or(welcome.token).or(sent);
    Stored::Token.set(welcome.token.as_deref().unwrap_or_default());
    Ok(welcome)
}

async fn post(token: Option<&str>) -> Result<Welcome, Option<Denial>> {
    let (response, body) = fetch(token).await.ok_or(None)?;
    if let Some(welcome) = crate::json::read(&body) {
        return Ok(welcome);
    }
    // A refusal names the setting to change.
    web_sys::console::error_1(&format!("Chat Bridge: the server answered {}: {body}", response.status()).into());
    let ours = crate::json::read::<Denial>(&body).filter(|denial| denial.code != Refusal::Unknown);
    // A login proxy refuses in its own words, redirects, or answers with its login page.
    let wants_login = matches!(response.status(), 200 | 401 | 403) || response.type_() == ResponseType::Opaqueredirect;
    let signed_out = Denial { code: Refusal::SignedOut, message: String::new(), contact: None, retry_after: None };
    Err(ours.or(wants_login.then_some(signed_out)))
}

async fn fetch(token: Option<&str>) -> Option<(Response, String)> {
    let headers = Headers::new().ok()?;
    // Proxies start a login for a request that accepts a page, which could spoil one under way in another tab.
    headers.set("accept", "application/json").ok()?;
    if let Some(token) = token {
        headers.set(TOKEN_HEADER, token).ok()?;
    }
    let request = RequestInit::new();
    request.set_method("POST");
    request.set_headers(&headers);
    request.set_redirect(RequestRedirect::Manual);
    request.set_signal(Some(&AbortSignal::timeout_with_u32(TIMEOUT_MS)));
    let response = JsFuture::from(window().fetch_with_str_and_init("api/session", &request)).await.ok()?;
    let response: Response = response.unchecked_into();
    let body = JsFuture::from(response.text().ok()?).await.ok()?.as_string()?;
    Some((response, body))
}
