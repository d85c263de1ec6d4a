//! What the server itself spends on chunks and sockets.

use crate::{
    Figures, quantile,
    server::{Contender, END, PAUSE},
};
use chat_bridge_tests::{Setup, script};
use futures_util::future::join_all;
use std::time::UNIX_EPOCH;
use tokio::time::sleep;

pub async fn flood(contender: &Contender) -> Figures {
    let server = contender.start(Setup::scripted()).await;
    server.setup.agent.on("warm", script().count(2000).say(END));
    server.setup.agent.on("flood", script().count(100_000).say(END));
    let mut client = server.client().await;
    client.ask("warm", END, |_| {}).await;
    sleep(PAUSE).await;
    let (before, mut has_last) = (server.cpu(), false);
    client.ask("flood", END, |frame| has_last |= frame.contains("w99999 ")).await;
    assert!(has_last, "the answer was cut");
    vec![("Server CPU for 100,000 chunks, ms".into(), server.cpu() - before)]
}

/// A hundred answers at once, of 50 chunks a second, for 10 s.
pub async fn crowd(contender: &Contender) -> Figures {
    let server = contender.start(Setup::scripted()).await;
    server.setup.agent.on("warm", script().count(100).say(END));
    server.setup.agent.on("clock", script().clock(500, 20).say(END));
    let mut clients = Vec::new();
    for _ in 0..100 {
        clients.push(server.client().await);
        clients.last_mut().unwrap().ask("warm", END, |_| {}).await;
    }
    sleep(PAUSE).await;
    let before = server.cpu();
    let listening = clients.iter_mut().map(async |client| {
        let mut delays = Vec::new();
        let hear = |frame: &str| {
            let now = UNIX_EPOCH.elapsed().unwrap().as_micros() as f64;
            let stamps = frame.split("x ").filter_map(|piece| piece.rsplit('t').next()?.parse::<f64>().ok());
            delays.extend(stamps.map(|written| (now - written) / 1000.0));
        };
        client.ask("clock", END, hear).await;
        delays
    });
    let delays = join_all(listening).await.concat();
    assert_eq!(delays.len(), 50_000, "chunks were lost or repeated");
    vec![
        ("100 streams: server CPU, ms".into(), server.cpu() - before),
        ("100 streams: p99 delay, ms".into(), quantile(delays, 0.99)),
        ("100 streams: server memory, MB".into(), server.megabytes()),
    ]
}

pub async fn idle(contender: &Contender) -> Figures {
    let server = contender.start(Setup::scripted()).await;
    sleep(PAUSE).await;
    let (at_rest, mut clients) = (server.megabytes(), Vec::new());
    for _ in 0..5000 {
        clients.push(server.client().await);
    }
    sleep(PAUSE).await;
    vec![("Server at rest, MB".into(), at_rest), ("Server with 5,000 open sockets, MB".into(), server.megabytes())]
}
