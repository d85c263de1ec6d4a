//! The log: a line for each event, as text or JSON, without secrets and without what people wrote.

use crate::config::{Config, LogFormat, LogLevel, McpServer};
use serde_json::{Map, Value};
use std::{borrow::Cow, cmp::Reverse, collections::VecDeque, fmt, io::Write, sync::Mutex};
use time::{OffsetDateTime, format_description::well_known::Rfc3339};
use tracing::{
    Event, Level, Subscriber,
    field::{Field, Visit},
};
use tracing_subscriber::{Layer, filter::Targets, layer::Context, prelude::*};

/// A variable or header with one of these in its name holds a secret.
const SECRET_NAMES: [&str; 5] = ["KEY", "TOKEN", "SECRET", "PASSWORD", "AUTHORIZATION"];
/// Shorter text can occur by chance in any line.
const DISTINCTIVE_BYTES: usize = 8;
/// A quote is known by this many bytes from the start of a message's line.
const OPENING_BYTES: usize = 24;
const OPENINGS_PER_MESSAGE: usize = 8;
/// Past it, the oldest is forgotten.
const OPENINGS_HELD: usize = 1024;

static OPENINGS: Mutex<VecDeque<Box<str>>> = Mutex::new(VecDeque::new());

pub fn start(config: &Config) {
    let level = match config.log.level {
        LogLevel::Info => Level::INFO,
        LogLevel::Warn => Level::WARN,
        LogLevel::Error => Level::ERROR,
    };
    // The MCP library tells of every connection, and the ACP library quotes the frames that it cannot use.
    let ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level).with_target("axum", Level::ERROR);
    tracing_subscriber::registry()
        .with(Lines { format: config.log.format, secrets: secrets(config) })
        .with(ours)
        .init();
}

/// Call it with each message that goes to an agent, so that [`unquoted`] knows it.
pub fn note_message(text: &str) {
    // An agent that quotes may escape these characters.
    let pieces = text.split(|c: char| c.is_control() || c == '"' || c == '\\').map(str::trim);
    let mut openings = OPENINGS.lock().unwrap();
    for piece in pieces.filter(|piece| piece.len() >= DISTINCTIVE_BYTES).take(OPENINGS_PER_MESSAGE) {
        if openings.len() == OPENINGS_HELD {
            openings.pop_front();
        }
        openings.push_back(piece[..piece.floor_char_boundary(OPENING_BYTES)].into());
    }
}

/// An agent's own words, up to where they begin to quote a recent message.
pub fn unquoted(words: &str) -> Cow<'_, str> {
    let quote = OPENINGS.lock().unwrap().iter().filter_map(|opening| words.find(&**opening)).min();
    quote.map_or(words.into(), |at| format!("{}[message]", &words[..at]).into())
}

/// The server's own, and those that an agent is given and might print.
fn secrets(config: &Config) -> Vec<String> {
    let servers = config.agents.iter().flat_map(|agent| agent.mcp_servers.values()).map(|server| match server {
        McpServer::Stdio { env, .. } => env,
        McpServer::Http { headers, .. } => headers,
    });
    let written = config.agents.iter().map(|agent| &agent.env).chain(servers).flatten();
    let inherited = config.env.iter().filter_map(|(name, value)| Some((name.to_str()?, value.to_str()?)));
    let named = inherited.chain(written.map(|(name, value)| (name.as_str(), value.as_str())));
    let given = named.filter(|(name, _)| SECRET_NAMES.iter().any(|word| name.to_ascii_uppercase().contains(word)));
    let given = given.map(|(_, value)| value.trim().trim_start_matches("Bearer ").to_owned());
    let mut secrets: Vec<_> = given.chain(config.secrets()).filter(|it| it.len() >= DISTINCTIVE_BYTES).collect();
    // One may hold another.
    secrets.sort_by_key(|secret| Reverse(secret.len()));
    secrets
}

struct Lines {
    format: LogFormat,
    secrets: Vec<String>,
}

impl<S: Subscriber> Layer<S> for Lines {
    fn on_event(&self, event: &Event, _: Context<S>) {
        let now = OffsetDateTime::now_utc();
        let time = now.replace_millisecond(now.millisecond()).unwrap_or(now).format(&Rfc3339).unwrap_or_default();
        let level = event.metadata().level();
        let mut fields = Fields { secrets: &self.secrets, values: Map::new() };
        let mut line = match self.format {
            LogFormat::Json => {
                fields.values.insert("time".into(), time.into());
                fields.values.insert("level".into(), level.as_str().to_ascii_lowercase().into());
                event.record(&mut fields);
                Value::Object(fields.values).to_string()
            }
            LogFormat::Text => {
                event.record(&mut fields);
                fields.values.iter().fold(format!("{time:24} {level:>5}"), |line, field| match field {
                    (name, Value::String(text)) if name == "message" => format!("{line} {text}"),
                    (name, value) => format!("{line} {name}={value}"),
                })
            }
        };
        line.push('\n');
        let _ = std::io::stderr().write_all(line.as_bytes());
    }
}

struct Fields<'a> {
    secrets: &'a [String],
    values: Map<String, Value>,
}

impl Visit for Fields<'_> {
    fn record_str(&mut self, field: &Field, text: &str) {
        let text = self.secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "[secret]"));
        // No value may start a line of its own, or steer a terminal.
        self.values.insert(field.name().into(), text.replace(char::is_control, " ").into());
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }

    fn record_u64(&mut self, field: &Field, number: u64) {
        self.values.insert(field.name().into(), number.into());
    }
}
