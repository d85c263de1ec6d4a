//! A program with a key. It checks every exchange against the server's own OpenAPI description.

use crate::prelude::*;
use std::net::SocketAddr;

pub struct Program {
    address: SocketAddr,
    key: &'static str,
    pub description: Value,
}

impl Program {
    pub async fn new(bridge: &TestBridge, key: &'static str) -> Self {
        let reply = bridge.request(Method::GET, "/api/openapi.json").bearer_auth(key).send().await.unwrap();
        Self { address: bridge.address, key, description: reply.json().await.unwrap() }
    }

    /// `line` is such as `GET /api/agents`.
    pub fn request(&self, line: &str) -> reqwest::RequestBuilder {
        let (method, path) = line.split_once(' ').unwrap();
        bridge::request(method.parse().unwrap(), self.address, path).bearer_auth(self.key)
    }

    /// The status and the body. A null `body` is not sent.
    pub async fn call(&self, line: &str, body: Value) -> (u16, Value) {
        let request = if body.is_null() { self.request(line) } else { self.request(line).json(&body) };
        let reply = request.send().await.unwrap();
        let (status, text) = (reply.status().as_u16(), reply.text().await.unwrap());
        let operation = self.operation(line);
        if status < 400 && !body.is_null() {
            self.check(&operation["requestBody"]["content"]["application/json"]["schema"], &body);
        }
        let refusal = (status >= 400).then(|| &operation["responses"]["default"]);
        let described = operation["responses"].get(status.to_string()).or(refusal).expect("a described status");
        if status == 204 {
            return (status, Value::Null);
        }
        let reply = serde_json::from_str(&text).unwrap_or_else(|_| panic!("{line}: {status} {text}"));
        self.check(&described["content"]["application/json"]["schema"], &reply);
        (status, reply)
    }

    pub async fn gets(&self, path: &str) -> Value {
        let (status, reply) = self.call(&format!("GET {path}"), Value::Null).await;
        assert_eq!(status, 200, "{path}: {reply}");
        reply
    }

    pub async fn posts(&self, path: &str, body: Value) -> Value {
        let (status, reply) = self.call(&format!("POST {path}"), body).await;
        assert!(status < 300, "{path}: {reply}");
        reply
    }

    /// Such as `404 NOT_FOUND: You have no such task.`
    pub async fn is_refused(&self, line: &str, body: Value) -> String {
        let (status, reply) = self.call(line, body).await;
        format!("{status} {}: {}", reply["code"].as_str().unwrap_or("none"), reply["message"].as_str().unwrap_or(""))
    }

    pub async fn streams(&self, request: reqwest::RequestBuilder) -> Events<'_> {
        let reply = request.send().await.unwrap();
        assert_eq!(reply.headers()["content-type"], "text/event-stream");
        Events { program: self, reply, unread: Vec::new(), seen: Vec::new() }
    }

    fn operation(&self, line: &str) -> &Value {
        let (method, path) = line.split('?').next().unwrap().split_once(' ').unwrap();
        let fits = |pattern: &str| {
            pattern.split('/').count() == path.split('/').count()
                && pattern.split('/').zip(path.split('/')).all(|(wanted, it)| wanted == it || wanted.starts_with('{'))
        };
        let described = self.description["paths"].as_object().unwrap().iter().find(|(pattern, _)| fits(pattern));
        &described.expect("a described path").1[method.to_lowercase()]
    }

    fn check(&self, schema: &Value, value: &Value) {
        assert!(self.allows(schema, value), "{value} does not fit {schema}");
    }

    /// Stricter than JSON Schema: an object may hold no field that is not described.
    fn allows(&self, schema: &Value, value: &Value) -> bool {
        let kind = match value {
            Value::Null => "null",
            Value::Bool(_) => "boolean",
            Value::Number(_) => "integer",
            Value::String(_) => "string",
            Value::Array(_) => "array",
            Value::Object(_) => "object",
        };
        let each = |rule: &Value| rule.as_array().cloned().unwrap_or_else(|| vec![rule.clone()]);
        let holds = |(keyword, rule): (&String, &Value)| match keyword.as_str() {
            "$ref" => self.allows(self.description.pointer(&rule.as_str().unwrap()[1..]).unwrap(), value),
            "type" => each(rule).contains(&json!(kind)),
            "enum" | "const" => each(rule).contains(value),
            "anyOf" | "oneOf" => each(rule).iter().any(|schema| self.allows(schema, value)),
            "required" => each(rule).iter().all(|name| value.get(name.as_str().unwrap()).is_some()),
            "items" => value.as_array().into_iter().flatten().all(|item| self.allows(rule, item)),
            "properties" => value.as_object().into_iter().flatten().all(|(name, it)| self.allows(&rule[name], it)),
            _ => true,
        };
        schema.as_object().is_some_and(|rules| rules.iter().all(holds))
    }
}

#[derive(Clone, Debug)]
pub struct Sent {
    pub name: String,
    pub id: String,
    pub data: Value,
}

pub struct Events<'a> {
    program: &'a Program,
    reply: reqwest::Response,
    unread: Vec<u8>,
    pub seen: Vec<Sent>,
}

impl Events<'_> {
    pub async fn until(&mut self, wanted: impl Fn(&Sent) -> bool) -> Sent {
        let responses = &self.program.operation("POST /api/ask")["responses"];
        loop {
            let Some(end) = self.unread.windows(2).position(|pair| pair == b"\n\n") else {
                self.unread.extend(self.reply.chunk().await.unwrap().expect("more events"));
                continue;
            };
            let block = String::from_utf8(self.unread.drain(..end + 2).collect()).unwrap();
            let field = |name| block.lines().find_map(|line| line.strip_prefix(name)).map(String::from);
            let (Some(name), Some(id), Some(data)) = (field("event: "), field("id: "), field("data: ")) else {
                continue;
            };
            let sent = Sent { name, id, data: serde_json::from_str(&data).unwrap() };
            self.program.check(&responses["200"]["content"]["text/event-stream"]["x-events"][&sent.name], &sent.data);
            self.seen.push(sent.clone());
            if wanted(&sent) {
                return sent;
            }
        }
    }

    /// All that was sent. Nothing may follow `end`.
    pub async fn all(mut self) -> Vec<Sent> {
        self.until(|sent| sent.name == "end").await;
        assert!(self.unread.is_empty() && self.reply.bytes().await.unwrap().is_empty());
        self.seen
    }
}

pub fn text_of(events: &[Sent]) -> String {
    events.iter().filter_map(|sent| sent.data["text"].as_str()).collect()
}
