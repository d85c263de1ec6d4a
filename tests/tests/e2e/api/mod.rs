//! The HTTP API, the command line over it, and tasks.

mod command_line;
mod conversations;
mod program;
mod streams;
mod tasks;

use crate::{choices::agent, prelude::*};
use program::*;

const CI: &str = "the-key-of-the-build-server-0123456789";
const OPS: &str = "the-key-of-the-operators-tool-0123456789";

/// Two agents, a plain key and an admin's.
fn with_keys() -> Setup {
    let setup = Setup::bare();
    let [sales, legal] =
        ["sales", "legal"].map(|it| agent(&setup, it, &[Trait::Resume, Trait::Delete, Trait::ModelOption]));
    setup
        .config(json!({"agents": {"sales": sales, "legal": legal}, "apiKeys": {"ci": CI, "ops": {"key": OPS, "admin": true}}}))
        .config(json!({"agents": {"legal": {"models": ["large"]}}, "approvals": "ask"}))
}

async fn start(settings: Value) -> (TestBridge, Program) {
    let bridge = with_keys().config(settings).start().await;
    let program = Program::new(&bridge, CI).await;
    let ready = async || column(&program.gets("/api/agents").await["agents"], "status") == ["ok", "ok"];
    wait::found("both agents", async || ready().await.then_some(())).await;
    (bridge, program)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is no text"))
}

/// One field of each object in a list.
fn column<'a>(list: &'a Value, name: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|it| it[name].as_str().unwrap_or("-")).collect()
}

fn conversation_path(turn: &Value) -> String {
    format!("/api/conversations/{}", text(&turn["conversation"]))
}

fn turn_path(turn: &Value) -> String {
    format!("{}/turns/{}", conversation_path(turn), turn["turn"])
}

/// The id of the first approval that waits for the program.
async fn approval(program: &Program) -> String {
    let first =
        async || program.gets("/api/approvals").await["waiting"][0]["approval"]["id"].as_str().map(String::from);
    wait::found("an approval", first).await
}
