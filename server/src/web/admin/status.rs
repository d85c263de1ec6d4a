//! What goes on right now: agents, turns and approvals.

use super::{Admin, Sent, body};
use crate::{
    agent::{Agent, Health},
    refused::Refused,
    store::now,
    web::{App, denial::Denied, routes::health_of},
};
use axum::{Json, extract::State, http::StatusCode};
use chat_bridge_protocol::{ApprovalId, ConversationId, Decision, TurnId};
use serde::Deserialize;
use serde_json::{Value, json};
use std::sync::Arc;

/// Past these, the oldest are listed and the others only counted. Running turns come before those that wait.
const TURNS_LISTED: usize = 100;
const APPROVALS_LISTED: usize = 20;

pub async fn status(State(app): State<Arc<App>>, _: Admin) -> Result<Json<Value>, Denied> {
    let context = &app.registry.context;
    let mut live = app.registry.live_turns().await;
    live.sort_by_key(|turn| (!turn.is_running(), turn.since));
    let running = live.iter().filter(|turn| turn.is_running()).count();
    let mut turns = Vec::new();
    for turn in live.iter().take(TURNS_LISTED) {
        let mut listed = json!(turn);
        listed["name"] = context.store.conversation(&turn.conversation).await?.and_then(|it| it.owner_name).into();
        turns.push(listed);
    }
    Ok(Json(json!({
        "version": env!("CARGO_PKG_VERSION"),
        "now": now(),
        "stopping": context.limits.line.is_closed(),
        "counts": {
            "running": running,
            "waiting": live.len() - running,
            "approvals": context.desk.count(),
            "sockets": context.limits.seats.count(),
        },
        "agents": Vec::from_iter(context.agents.iter().map(|agent| describe(agent))),
        "turns": turns,
        "approvals": context.desk.oldest(APPROVALS_LISTED),
    })))
}

fn describe(agent: &Agent) -> Value {
    let (about, health) = (agent.about(), health_of(agent));
    let cause = if let Health::Down(fault) = agent.health() { Some(fault.cause) } else { None };
    json!({
        "key": agent.settings().name, "name": about.name, "version": about.version, "model": about.model,
        "status": health["status"], "code": health["code"], "cause": cause,
        "tools": about.tools, "sandbox": about.sandbox, "notes": about.notes,
    })
}

#[derive(Deserialize)]
pub struct Stop {
    conversation: ConversationId,
    turn: TurnId,
}

/// A turn that has ended meanwhile is no error.
pub async fn stop(State(app): State<Arc<App>>, admin: Admin, sent: Sent<Stop>) -> Result<StatusCode, Denied> {
    let Stop { conversation, turn } = body(sent)?;
    let conversation = app.registry.load(&conversation).await?.ok_or_else(Refused::no_conversation)?;
    if conversation.live_turns().iter().any(|live| live.turn == turn) {
        conversation.stop(Some(turn)).await;
        admin.record(&app, "stop", conversation.owner.clone()).await?;
    }
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize)]
pub struct Decide {
    approval: ApprovalId,
    decision: Decision,
}

pub async fn decide(State(app): State<Arc<App>>, admin: Admin, sent: Sent<Decide>) -> Result<StatusCode, Denied> {
    let Decide { approval, decision } = body(sent)?;
    app.registry.context.desk.decide(&admin.0, approval, decision)?;
    Ok(StatusCode::NO_CONTENT)
}
