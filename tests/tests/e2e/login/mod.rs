//! Who gets in behind a login proxy.

mod headers;
mod lists;
mod proxies;
mod routes;
mod start_up;
mod tokens;

use crate::prelude::*;
use chat_bridge_tests::login::proxies::SECRET;

const PROOF: (&str, &str) = ("x-proxy-secret", SECRET);

/// The scripted agent behind a proxy that sends Authelia's headers and the secret.
fn behind_proxy() -> Setup {
    Setup::scripted().config(json!({"identity": {"proxy": "authelia", "secret": SECRET}}))
}

/// Who the server takes the sender of these headers for, or the status and reason of its refusal.
async fn session(bridge: &TestBridge, headers: &[(&str, impl AsRef<[u8]>)]) -> Result<SignedIn, (u16, Denial)> {
    let request = bridge.request(Method::POST, "/api/session");
    let reply = headers.iter().fold(request, |request, (name, value)| request.header(*name, value.as_ref()));
    let reply = reply.send().await.unwrap();
    match reply.status().as_u16() {
        200 => Ok(reply.json::<Welcome>().await.unwrap().person.expect("someone who is signed in")),
        status => Err((status, reply.json().await.unwrap())),
    }
}

/// Expects a 401, and gives its reason.
async fn signed_out(bridge: &TestBridge, headers: &[(&str, impl AsRef<[u8]>)]) -> String {
    let (status, denial) = session(bridge, headers).await.unwrap_err();
    assert_eq!((status, denial.code), (401, Refusal::SignedOut));
    denial.message
}

/// Opens the latest conversation of the person whom the proxy names.
async fn device(bridge: &TestBridge, user: &str) -> Visitor {
    let mut device = Visitor::with_headers(bridge.address, &[PROOF, ("remote-user", user)]).await;
    device.opens(None, false, None).await;
    device
}
