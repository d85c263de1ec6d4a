//! JSON-RPC lines on stdout.

use serde_json::{Value, json};
use std::io::Write;

pub fn raw(bytes: &[u8]) {
    let mut out = std::io::stdout().lock();
    // A stubborn agent must outlive its reader.
    _ = out.write_all(bytes).and_then(|()| out.flush());
}

pub fn send(mut message: Value) {
    message["jsonrpc"] = "2.0".into();
    raw(format!("{message}\n").as_bytes());
}

pub fn reply(id: &Value, result: Value) {
    send(json!({"id": id, "result": result}));
}

pub fn fail(id: &Value, code: i32, message: &str) {
    send(json!({"id": id, "error": {"code": code, "message": message}}));
}

pub fn update(session: &str, update: Value) {
    send(json!({"method": "session/update", "params": {"sessionId": session, "update": update}}));
}

pub fn chunk(session: &str, kind: &str, text: &str) {
    update(session, json!({"sessionUpdate": kind, "content": {"type": "text", "text": text}}));
}
