//! Tool calls: what is kept of them, and what of that a person may see.

use super::{edits, markers};
use crate::{
    agent::ToolPatch,
    config::ToolMessages,
    store::{ToolRecord, now},
};
use chat_bridge_protocol::{Tool, ToolKind, ToolMode, ToolState};
use serde_json::{Value, json};
use std::sync::Arc;

/// Longer output keeps its start and its end.
const OUTPUT_BYTES: usize = 16 * 1024;
/// Longer arguments keep their start in the audit record.
const AUDITED_BYTES: usize = 1024 * 1024;
const ARGUMENTS: usize = 3;
const ARGUMENT_CHARS: usize = 80;
/// Arguments of which the end says more than the start.
const PATH_KEYS: &[&str] =
    &["path", "filepath", "file_path", "cwd", "workdir", "directory", "dir", "folder", "url", "uri"];

pub fn begin(patch: &ToolPatch) -> ToolRecord {
    let kind = patch.kind.unwrap_or_default();
    let label = patch.name.as_deref().or(patch.title.as_deref()).unwrap_or_default();
    // A title such as `whoami` looks like a name but is the command. It shows only if it is known to be no argument.
    let is_no_argument = match &patch.input {
        Some(input) => !mentions(input, label),
        None => kind == ToolKind::Other,
    };
    let looks_like_name =
        (1..=64).contains(&label.len()) && label.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    ToolRecord {
        label: label.chars().take(200).collect(),
        name: (looks_like_name && (patch.name.is_some() || is_no_argument)).then(|| label.to_owned()),
        kind,
        state: ToolState::Pending,
        started_at: now(),
        duration_ms: None,
        arguments: Vec::new(),
        output: String::new(),
        edits: Vec::new(),
        input: None,
    }
}

fn mentions(input: &Value, word: &str) -> bool {
    match input {
        Value::String(text) => text == word || text.rsplit('/').next() == Some(word),
        Value::Array(items) => items.iter().any(|item| mentions(item, word)),
        Value::Object(fields) => fields.values().any(|field| mentions(field, word)),
        _ => false,
    }
}

/// `folder` is the session's, which is left out of paths.
pub fn revise(tool: &mut ToolRecord, patch: ToolPatch, folder: &str) {
    let local = |text: &str| text.replace(&format!("{folder}/"), "").replace(folder, ".");
    // A title only stands in for arguments until there are some.
    if has_arguments(&patch) || tool.arguments.is_empty() {
        tool.input = input_of(&patch).map(|input| audited(&input)).or(tool.input.take());
    }
    tool.kind = patch.kind.unwrap_or(tool.kind);
    if let Some(arguments) = patch.input.map(|input| arguments(&input, folder, local)).filter(|list| !list.is_empty()) {
        tool.arguments = arguments;
    }
    if !patch.changes.is_empty() {
        tool.edits = edits::of(&patch.changes, folder);
    }
    if let Some(output) = patch.output {
        tool.output = shorten_output(local(&output));
    }
    match patch.state {
        Some(state) if tool.state.is_open() => settle(tool, state),
        Some(state) if tool.state == ToolState::NoResult && !state.is_open() => tool.state = state,
        _ => {}
    }
}

/// A call's arguments. Some agents give none, and only the title says what is done.
pub fn input_of(patch: &ToolPatch) -> Option<Value> {
    patch.input.clone().filter(has_content).or_else(|| patch.title.as_ref().map(|title| json!({ "title": title })))
}

pub fn has_arguments(patch: &ToolPatch) -> bool {
    patch.input.as_ref().is_some_and(has_content)
}

fn has_content(input: &Value) -> bool {
    !input.is_null() && input.as_object().is_none_or(|fields| !fields.is_empty())
}

/// `input` as JSON for the audit record.
pub fn audited(input: &Value) -> Arc<str> {
    let text = input.to_string();
    match text.len() > AUDITED_BYTES {
        true => json!({ "cutFromBytes": text.len(), "start": text[..text.floor_char_boundary(AUDITED_BYTES)] })
            .to_string()
            .into(),
        false => text.into(),
    }
}

pub fn settle(tool: &mut ToolRecord, state: ToolState) {
    tool.state = state;
    tool.duration_ms = (!state.is_open()).then(|| now().saturating_sub(tool.started_at));
}

/// The call as the person may see it, if at all.
pub fn show(tool: &ToolRecord, display: &ToolMessages) -> Option<Tool> {
    // Past its first word a label may hold arguments, and those must not decide what is shown.
    let first_word = tool.label.split_whitespace().next().unwrap_or_default();
    let listed = |entry: &String| entry == "*" || first_word.contains(entry) || tool.label.starts_with(entry);
    let output = (!tool.output.is_empty() && display.show_output_for.iter().any(listed))
        .then(|| markers::without(&tool.output, |_| {}));
    let notices = display.mode != ToolMode::Off;
    (notices || output.is_some()).then(|| Tool {
        kind: tool.kind,
        name: tool.name.clone(),
        state: tool.state,
        started_at: tool.started_at,
        duration_ms: tool.duration_ms,
        arguments: if notices && display.show_arguments { tool.arguments.clone() } else { Vec::new() },
        output,
        edits: if notices && display.show_arguments { tool.edits.clone() } else { Vec::new() },
    })
}

fn arguments(input: &Value, folder: &str, local: impl Fn(&str) -> String) -> Vec<(String, String)> {
    let pairs: Vec<(&str, &Value)> = match input {
        Value::Object(fields) => fields.iter().map(|(key, value)| (key.as_str(), value)).collect(),
        other => vec![("raw", other)],
    };
    let says_something =
        |(key, value): &(&str, &Value)| *key != "description" && !value.is_null() && *value != "" && *value != folder;
    let pair = |(key, value): (&str, &Value)| {
        let text = local(&value.as_str().map_or_else(|| value.to_string(), str::to_owned));
        let keep_end = PATH_KEYS.iter().any(|path| key.eq_ignore_ascii_case(path));
        (shorten(key, false), shorten(&text, keep_end))
    };
    pairs.into_iter().filter(says_something).take(ARGUMENTS).map(pair).collect()
}

fn shorten(text: &str, keep_end: bool) -> String {
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let (length, kept) = (text.chars().count(), ARGUMENT_CHARS - 3);
    match (length > ARGUMENT_CHARS, keep_end) {
        (false, _) => text,
        (true, false) => text.chars().take(kept).chain("...".chars()).collect(),
        (true, true) => "...".chars().chain(text.chars().skip(length - kept)).collect(),
    }
}

fn shorten_output(output: String) -> String {
    if output.len() <= OUTPUT_BYTES {
        return output;
    }
    let (head, tail) =
        (output.floor_char_boundary(OUTPUT_BYTES / 2), output.ceil_char_boundary(output.len() - OUTPUT_BYTES / 2));
    format!("{}\n[… {} bytes left out …]\n{}", &output[..head], tail - head, &output[tail..])
}
