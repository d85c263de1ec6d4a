//! The same job at a usual size and at ten times that, over the socket and HTTP.

use crate::{
    Figures, quantile,
    server::{Contender, END},
    timed,
};
use chat_bridge_protocol::{CHUNK_BYTES, FileInfo, Format, Listing};
use chat_bridge_tests::{Setup, Visitor, bridge::request, files, script};
use reqwest::Method;
use serde_json::json;
use sqlx::{Connection, SqliteConnection, query, query_scalar};
use std::time::Duration;

/// A tool that reports all its output so far, ten times.
pub async fn output(contender: &Contender) -> Figures {
    let (server, mut figures) = (contender.start(Setup::scripted()).await, Vec::new());
    for megabytes in [1, 10] {
        let report = |tenths: usize| "a line of output ..\n".repeat(5000 * megabytes * tenths);
        let call = (1..=10)
            .fold(script().tool("1", "bash", "execute"), |call, n| call.tool_output("1", "in_progress", &report(n)));
        server.setup.agent.on("Go", call.say(END));
        let before = server.cpu();
        server.client().await.ask("Go", END, |_| {}).await;
        figures.push((format!("A tool with {megabytes} MB of output: server CPU, ms"), server.cpu() - before));
    }
    figures
}

pub async fn uploads(contender: &Contender) -> Figures {
    let (server, mut figures) = (contender.start(Setup::scripted()).await, Vec::new());
    let visitor = Visitor::arrives(server.setup.address, Format::Markdown).await;
    for tenths in [25, 250] {
        let table = "Oslo;2027-01-04;125\n".repeat(5000 * tenths);
        let upload = async {
            let new = visitor.request(Method::POST, "/api/files").json(&json!({"name": "a.csv", "size": table.len()}));
            let file: FileInfo = new.send().await.unwrap().json().await.unwrap();
            for (offset, piece) in
                (0..).step_by(CHUNK_BYTES as usize).zip(table.as_bytes().chunks(CHUNK_BYTES as usize))
            {
                let put = visitor.request(Method::PUT, &format!("/api/files/{}?offset={offset}", file.id.0));
                put.body(piece.to_vec()).send().await.unwrap().error_for_status().unwrap();
            }
        };
        figures.push((format!("Upload and read a CSV of {} MB, ms", tenths as f64 / 10.0), timed(upload).await));
    }
    figures
}

/// Each conversation has one turn, and every tenth belongs to the one who searches.
const SEED: &str = r#"
    WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < $1)
    INSERT INTO conversations (id, owner, workspace, last_turn, told, created_at, updated_at, title)
    SELECT n, IIF(n % 10, 'user:' || (n % 1000), 'key:bench'), n, 1, 1, n, n, 'Question ' || n FROM numbers;
    INSERT INTO turns (conversation, id, message_id, text, local, state, ended, created_at)
    SELECT id, 1, id, 'How is the budget of project' || (id % 5000) || '?', 0, '{"ended":"finished"}', 1, 0 FROM conversations;
    INSERT INTO parts (conversation, turn, id, at, kind, body)
    SELECT id, 1, 0, 0, 'text', 'The budget holds. 予算は十分です。 Ask team' || (id % 77) || ' for the figures.' FROM conversations"#;

pub async fn history(contender: &Contender) -> Figures {
    const KEY: &str = "the-key-of-the-benchmark";
    let mut figures = Vec::new();
    for count in [10_000, 100_000] {
        let server = contender.start(Setup::scripted().config(json!({"apiKeys": {"bench": KEY}}))).await;
        let path = files::named(&server.setup.home(), "chat-bridge.db").remove(0);
        let mut database = SqliteConnection::connect(path.to_str().unwrap()).await.unwrap();
        query(SEED).bind(count).execute(&mut database).await.unwrap();
        // The end of a turn has the server index all that is new.
        server.client().await.ask("Hello", "finished", |_| {}).await;
        let waiting = "SELECT EXISTS (SELECT 1 FROM turns WHERE ended AND NOT local AND NOT searchable)";
        while query_scalar(waiting).fetch_one(&mut database).await.unwrap() {
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
        for (what, words) in
            [("list", ""), ("rare word", "project4990"), ("word in all", "budget"), ("Japanese", "予算")]
        {
            let mut waits = Vec::new();
            for _ in 0..9 {
                let ask = request(Method::GET, server.setup.address, &format!("/api/conversations?q={words}"))
                    .bearer_auth(KEY);
                let listed = async {
                    assert!(!ask.send().await.unwrap().json::<Listing>().await.unwrap().conversations.is_empty())
                };
                waits.push(timed(listed).await);
            }
            figures.push((format!("{count} conversations: {what}, ms"), quantile(waits, 0.5)));
        }
    }
    figures
}
