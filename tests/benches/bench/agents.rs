//! Real OpenCode, on a model that answers at once.

use crate::{
    Figures, quantile,
    server::{Contender, Server},
    timed,
};
use chat_bridge_tests::{Setup, opencode};
use futures_util::future::join_all;
use serde_json::json;
use std::time::Duration;
use tokio::time::sleep;

const GAP: Duration = Duration::from_secs(3);

/// After one visitor, to warm up.
async fn start(contender: &Contender, tools: &[&str]) -> Server {
    let mut permission = json!({"*": "deny"});
    tools.iter().for_each(|tool| permission[*tool] = "allow".into());
    let setup = Setup::opencode(json!({"permission": permission}));
    let server = contender.start(setup.config(json!({"acp": {"command": opencode::path()}}))).await;
    first_word(&server).await;
    sleep(GAP).await;
    server
}

async fn first_word(server: &Server) -> f64 {
    timed(server.client().await.ask("hello", "You said", |_| {})).await
}

pub async fn arrivals(contender: &Contender, tools: &[&str]) -> Figures {
    let (server, mut waits) = (start(contender, tools).await, Vec::new());
    for _ in 1..20 {
        waits.push(first_word(&server).await);
        sleep(GAP).await;
    }
    vec![
        ("New visitor's first word, ms".into(), quantile(waits, 0.5)),
        ("All processes after 20 conversations, MB".into(), server.all_megabytes()),
    ]
}

pub async fn rush(contender: &Contender) -> Figures {
    let server = start(contender, &[]).await;
    vec![(
        "Last first word of ten at once, ms".into(),
        quantile(join_all((0..10).map(|_| first_word(&server))).await, 1.0),
    )]
}

/// One visitor right after the other, with file tools.
pub async fn marathon(contender: &Contender) -> Figures {
    let (server, mut waits, mut peak) = (start(contender, &["read", "edit"]).await, Vec::new(), 0.0_f64);
    for _ in 1..500 {
        waits.push(first_word(&server).await);
        peak = peak.max(server.all_megabytes());
    }
    sleep(3 * GAP).await;
    vec![
        ("First word with no pause between visitors, ms".into(), quantile(waits, 0.5)),
        ("All processes at their peak, MB".into(), peak),
        ("All processes after 500 conversations, MB".into(), server.all_megabytes()),
    ]
}
