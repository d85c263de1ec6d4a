//! `GET /metrics`, for Prometheus.

use crate::{
    agent::Health,
    metrics::Scrape,
    refused::Refused,
    web::{App, denial::Denied, identity},
};
use axum::{
    extract::State,
    http::{HeaderMap, header},
    response::IntoResponse,
};
use chat_bridge_protocol::Refusal;
use std::sync::Arc;

pub async fn scrape(State(app): State<Arc<App>>, request: HeaderMap) -> Result<impl IntoResponse, Denied> {
    let (settings, context) = (&app.config.metrics, &app.registry.context);
    let has_key = settings.key.as_ref().is_some_and(|key| identity::bears(&request, key));
    if !(settings.public || has_key || identity::identify(&app, &request).await?.person.admin) {
        let message = "Metrics are for admins, and for a request with metrics.key as its bearer token.";
        return Err(Refused::new(Refusal::NotAllowed, message).into());
    }
    let (live, loaded) = (app.registry.live_turns().await, app.registry.count().await);
    let running = live.iter().filter(|turn| turn.is_running()).count();

    let mut scrape = Scrape::new();
    scrape.gauge("chat_bridge_build_info", "The version.").sample(&[("version", env!("CARGO_PKG_VERSION"))], 1);
    scrape.gauge("chat_bridge_agent_up", "Whether the agent starts and opens sessions.");
    for agent in context.agents.iter() {
        let is_up = matches!(agent.health(), Health::Ready | Health::Degraded(_));
        scrape.sample(&[("agent", &agent.settings().name)], u8::from(is_up));
    }
    scrape.gauge("chat_bridge_live_turns", "Turns that have not ended.");
    scrape.sample(&[("state", "running")], running);
    scrape.sample(&[("state", "waiting")], live.len() - running);
    scrape.gauge("chat_bridge_waiting_approvals", "Approvals that wait.").sample(&[], context.desk.count());
    scrape.gauge("chat_bridge_sockets", "Open WebSockets.").sample(&[], context.limits.seats.count());
    scrape.gauge("chat_bridge_loaded_conversations", "Conversations in memory.").sample(&[], loaded);
    if let Some(bytes) = resident_bytes() {
        scrape.gauge("process_resident_memory_bytes", "The server's memory, without its agents.").sample(&[], bytes);
    }
    Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], scrape.text))
}

/// Known on Linux only.
fn resident_bytes() -> Option<usize> {
    let pages: usize = std::fs::read_to_string("/proc/self/statm").ok()?.split(' ').nth(1)?.parse().ok()?;
    Some(pages * rustix::param::page_size())
}
