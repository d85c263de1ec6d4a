//! Requests to `api/…` in the visitor's name.

use chat_bridge_protocol::{Denial, Refusal, TOKEN_HEADER};
use leptos::prelude::window;
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::JsFuture;
use web_sys::{AbortSignal, Headers, RequestInit, RequestRedirect, Response};

const TIMEOUT_MS: u32 = 60_000;

/// Gives the body of the reply. [`Refusal::Unknown`] stands for a server that is out of reach, too.
///
/// `token` names the visitor where no cookie can.
pub async fn call(token: Option<String>, method: &str, path: &str, json: Option<String>) -> Result<String, Refusal> {
    let exchange = async {
        let headers = Headers::new().ok()?;
        headers.set("accept", "application/json").ok()?;
        if let Some(token) = token {
            headers.set(TOKEN_HEADER, &token).ok()?;
        }
        let request = RequestInit::new();
        if let Some(json) = json {
            headers.set("content-type", "application/json").ok()?;
            request.set_body(&json.into());
        }
        request.set_method(method);
        request.set_headers(&headers);
        // A login page must not pass for the reply.
        request.set_redirect(RequestRedirect::Error);
        request.set_signal(Some(&AbortSignal::timeout_with_u32(TIMEOUT_MS)));
        let response = JsFuture::from(window().fetch_with_str_and_init(path, &request)).await.ok()?;
        let response: Response = response.unchecked_into();
        Some((response.ok(), JsFuture::from(response.text().ok()?).await.ok()?.as_string()?))
    };
    match exchange.await.ok_or(Refusal::Unknown)? {
        (true, body) => Ok(body),
        (false, body) => Err(crate::json::read(&body).map_or(Refusal::Unknown, |denial: Denial| denial.code)),
    }
}
