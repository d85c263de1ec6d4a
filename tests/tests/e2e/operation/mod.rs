//! Running the server: its admins, metrics, log, shutdown, backup, and one person's data.

mod admin;
mod backup;
mod people;
mod shutdown;
mod telemetry;

use crate::prelude::*;

const ADMIN_KEY: &str = "the-admins-key-0123456789";

/// The scripted agent, and an API key of an admin.
fn with_admin() -> Setup {
    Setup::scripted().config(json!({"apiKeys": {"ops": {"key": ADMIN_KEY, "admin": true}}}))
}

async fn read(bridge: &TestBridge, name: &str) -> Value {
    let reply = bridge.request(Method::GET, &format!("/api/admin/{name}")).bearer_auth(ADMIN_KEY).send().await;
    reply.unwrap().error_for_status().unwrap().json().await.unwrap()
}

async fn post(bridge: &TestBridge, name: &str, body: Value) -> reqwest::Response {
    bridge.request(Method::POST, &format!("/api/admin/{name}")).bearer_auth(ADMIN_KEY).json(&body).send().await.unwrap()
}

/// The key of the `count`th admin link that this start has printed.
pub async fn link_key(bridge: &TestBridge, count: usize) -> String {
    let start = bridge.url("/admin#");
    wait::found("the admin link", async || Some(bridge.stdout().split(&start).nth(count)?.lines().next()?.into())).await
}

pub fn spends(tokens: u32) -> Script {
    script().update(json!({"sessionUpdate": "usage_update", "used": tokens, "size": 900_000}))
}
