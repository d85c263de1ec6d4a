//! Standard input and output. Nothing that an agent wrote can act on the terminal.

use crate::progress::{Progress, name_of};
use anyhow::{Context, Result, ensure};
use chat_bridge_protocol::{Approval, Detail};
use serde::Serialize;
use std::io::{self, Read, Write};

/// Far above what a server takes by default.
const INPUT_BYTES: u64 = 64 * 1024 * 1024;

/// All of `input`, without a byte order mark and with plain line ends.
pub fn read(input: impl Read, name: &str) -> Result<String> {
    let mut bytes = Vec::new();
    input.take(INPUT_BYTES + 1).read_to_end(&mut bytes).with_context(|| format!("cannot read {name}"))?;
    ensure!(bytes.len() as u64 <= INPUT_BYTES, "{name} is longer than {INPUT_BYTES} bytes");
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!malformed, "{name} is not UTF-8 text");
    Ok(text.replace("\r\n", "\n"))
}

/// Control characters become visible, except for line ends and tabs.
pub fn harmless(text: &str) -> String {
    let shown = |c: char| if c.is_control() && c != '\n' && c != '\t' { char::REPLACEMENT_CHARACTER } else { c };
    text.chars().filter(|c| *c != '\r').map(shown).collect()
}

pub fn print(text: &str) -> io::Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(harmless(text).as_bytes())?;
    out.flush()
}

/// One line, which loses nothing: JSON leaves some control characters as they are, so those are escaped here.
pub fn print_json(value: &impl Serialize) -> io::Result<()> {
    let mut line = String::new();
    for c in serde_json::to_string(value)?.chars() {
        if c.is_control() { line += &format!("\\u{:04x}", u32::from(c)) } else { line.push(c) }
    }
    print(&(line + "\n"))
}

/// A line for the person, apart from what a pipe is to get.
pub fn tell(text: &str) {
    let _ = writeln!(io::stderr(), "{}", harmless(text));
}

pub fn time(unix_ms: u64) -> String {
    let at = time::OffsetDateTime::from_unix_timestamp((unix_ms / 1000) as i64).ok();
    at.and_then(|at| at.format(&time::format_description::well_known::Rfc3339).ok()).unwrap_or_default()
}

pub fn progress(Progress { state, code, message }: &Progress) -> String {
    [Some(name_of(state)), code.clone(), message.clone()].into_iter().flatten().collect::<Vec<_>>().join(": ")
}

/// What would run, and how to decide. Each line of the former is marked, so that none can pose as the latter.
pub fn card(Approval { id, kind, name, details, by_admin, .. }: &Approval) -> String {
    let tool = name.clone().unwrap_or_else(|| name_of(kind));
    let mut card = format!("The agent asks to use {tool:?}:\n");
    for detail in details {
        let text = match detail {
            Detail::Command(command) => command.clone(),
            Detail::Diff { path, diff } => format!("{path}\n{diff}"),
            Detail::Argument { name, value } => format!("{name}: {value}"),
        };
        card.extend(text.lines().map(|line| format!("  | {line}\n")));
    }
    let who = if *by_admin { "An admin decides" } else { "Decide" };
    card + &format!("{who} with `chat-bridge approve {0}` or `chat-bridge deny {0}`.", id.0)
}
