//! The HTTP API, the command line and tasks, each on a small and a large job.

use crate::{
    Figures, quantile,
    server::{Contender, END, Server},
    timed,
};
use chat_bridge_tests::{Setup, bridge::request, script};
use reqwest::Method;
use serde_json::{Value, json};

const KEY: &str = "the-key-of-the-benchmark";

async fn start(contender: &Contender) -> Server {
    contender.start(Setup::scripted().config(json!({"apiKeys": {"bench": KEY}}))).await
}

async fn call(server: &Server, method: Method, path: &str, body: Value) -> String {
    let reply = request(method, server.setup.address, path).bearer_auth(KEY).json(&body).send().await.unwrap();
    reply.error_for_status().unwrap().text().await.unwrap()
}

/// The socket is there to compare with. Each figure is the median of three, in a conversation of its own.
pub async fn answers(contender: &Contender) -> Figures {
    let (server, mut figures) = (start(contender).await, Vec::new());
    // Each visitor gets a process, so only a key lets the socket meet a warm one too.
    let bearer = format!("Bearer {KEY}");
    let models: Value = call(&server, Method::GET, "/v1/models", json!({})).await.parse().unwrap();
    let model = &models["data"][0]["id"];
    for chunks in [10, 5_000, 50_000] {
        server.setup.agent.on("Go", script().repeat("word ".repeat(20), chunks).say(END));
        for door in ["socket", "wait", "stream", "/v1", "command line"] {
            let mut waits = Vec::new();
            for _ in 0..3 {
                let created: Value =
                    call(&server, Method::POST, "/api/conversations", json!({})).await.parse().unwrap();
                let question = json!({"conversation": created["id"], "text": "Go", "stream": door == "stream"});
                let mut command = tokio::process::Command::from(server.setup.command(contender.program()));
                command.args(["ask", "-c", created["id"].as_str().unwrap(), "Go"]);
                let ask = async {
                    match door {
                        "socket" => {
                            server.client_with(&[("authorization", &bearer)]).await.ask("Go", "finished", |_| {}).await
                        }
                        "/v1" => {
                            let messages = json!([{"role": "user", "content": "Go"}]);
                            let request = json!({"model": model, "messages": messages, "stream": true});
                            assert!(
                                call(&server, Method::POST, "/v1/chat/completions", request).await.len() > 100 * chunks
                            )
                        }
                        "command line" => assert!(command.output().await.unwrap().stdout.len() > 100 * chunks),
                        _ => assert!(call(&server, Method::POST, "/api/ask", question).await.len() > 100 * chunks),
                    }
                };
                waits.push(timed(ask).await);
            }
            figures.push((format!("An answer of {} KB: {door}, ms", chunks / 10), quantile(waits, 0.5)));
        }
    }
    figures
}

pub async fn tasks(contender: &Contender) -> Figures {
    let (server, mut figures) = (start(contender).await, Vec::new());
    call(&server, Method::POST, "/api/ask", json!({"text": "Warm up"})).await;
    for (shape, count) in [("in a row", 10), ("in a row", 100), ("side by side", 10), ("side by side", 100)] {
        let step = |n: usize| match shape {
            "in a row" if n > 0 => json!({"id": n.to_string(), "prompt": format!("{{{{{}.result}}}}", n - 1)}),
            _ => json!({"id": n.to_string(), "prompt": "Go"}),
        };
        let run = async {
            let steps = json!({"steps": Vec::from_iter((0..count).map(step))});
            let task: Value = call(&server, Method::POST, "/api/tasks", steps).await.parse().unwrap();
            let path = format!("/api/tasks/{}?wait=true", task["id"].as_str().unwrap());
            assert_eq!(call(&server, Method::GET, &path, json!({})).await.parse::<Value>().unwrap()["state"], "done");
        };
        figures.push((format!("A task of {count} steps {shape}, ms"), timed(run).await));
    }
    figures
}
