//! The process's variables over those of the `.env` files.
//!
//! The syntax is Bun's, so that files written for opencode-chat-bridge keep their meaning. It differs from a shell's
//! and from the dotenv crates': a value may hold spaces without quotes, and a backslash is mostly a plain character.

use super::jsonc;
use anyhow::{Context, Result};
use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    path::Path,
};

pub struct Environment {
    pub variables: BTreeMap<OsString, OsString>,
    /// The file and line of each variable that a file set.
    places: BTreeMap<String, String>,
}

impl Environment {
    /// Lines that set nothing are reported in `notes`.
    pub fn load(folder: &Path, real: BTreeMap<OsString, OsString>, notes: &mut Vec<String>) -> Result<Self> {
        let mut env = Self { variables: real, places: BTreeMap::new() };
        let mode = env.get("NODE_ENV").filter(|mode| !mode.is_empty()).unwrap_or("development");
        let mut names = vec![".env".to_owned(), format!(".env.{mode}")];
        names.extend((mode != "test").then(|| ".env.local".to_owned()));
        names.push(format!(".env.{mode}.local"));
        // `.env` is also a common name for a Python environment's folder.
        for path in names.iter().map(|name| folder.join(name)).filter(|path| path.exists() && !path.is_dir()) {
            env.read(&path, notes)?;
        }
        Ok(env)
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(OsStr::new(name))?.to_str()
    }

    /// Parses a variable unless it is unset or blank. An error says where it was set.
    pub fn parse<T>(&self, name: &str, parse: impl FnOnce(&str) -> Result<T>) -> Result<Option<T>> {
        let value = self.get(name).map(str::trim).filter(|value| !value.is_empty());
        value.map(parse).transpose().with_context(|| match self.places.get(name) {
            Some(place) => format!("{place}: {name}"),
            None => format!("the variable {name}"),
        })
    }

    fn read(&mut self, path: &Path, notes: &mut Vec<String>) -> Result<()> {
        let text = jsonc::read_text(path)?.replace("\r\n", "\n").replace('\r', "\n");
        let (mut rest, mut number) = (text.as_str(), 1);
        while !rest.is_empty() {
            let place = format!("{}, line {number}", path.display());
            let (line, mut after) = rest.split_once('\n').unwrap_or((rest, ""));
            if let Some((name, value_start)) = assignment(line) {
                let (value, quote, length) = value(&rest[value_start..]);
                after = rest[value_start + length..].split_once('\n').map_or("", |(_, after)| after);
                let is_real = self.variables.contains_key(OsStr::new(name)) && !self.places.contains_key(name);
                if !is_real {
                    self.variables.insert(name.into(), self.expand(&value, quote == Some('\'')).into());
                    self.places.insert(name.to_owned(), place);
                }
            } else if !line.trim().is_empty() && !line.trim_start().starts_with('#') {
                notes.push(format!("{place} is ignored: expected NAME=value."));
            }
            number += rest[..rest.len() - after.len()].matches('\n').count();
            rest = after;
        }
        Ok(())
    }

    /// Replaces `$NAME`, `${NAME}` and `${NAME:-default}`. With `keep_unset`, a name that is not set stays as written,
    /// which leaves the `$` of a password alone.
    fn expand(&self, mut rest: &str, keep_unset: bool) -> String {
        let mut text = String::new();
        while let Some((before, after)) = rest.split_once('$') {
            let escaped = before.strip_suffix('\\');
            text += escaped.unwrap_or(before);
            let (reference, remainder) = match after.strip_prefix('{').and_then(|inner| inner.split_once('}')) {
                Some(braced) => braced,
                None => {
                    after.split_at(after.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(after.len()))
                }
            };
            let (name, default) = reference.split_once(":-").map_or((reference, None), |(a, b)| (a, Some(b)));
            let value = self.get(name).or(default);
            if escaped.is_some() || name.is_empty() || (keep_unset && value.is_none()) {
                text.push('$');
                rest = after;
            } else {
                text += value.unwrap_or_default();
                rest = remainder;
            }
        }
        text + rest
    }
}

/// The name that a line sets, and the byte at which its value starts.
fn assignment(line: &str) -> Option<(&str, usize)> {
    let (before, value) = line.split_once(['=', ':'])?;
    let name = before.trim();
    let name = name.strip_prefix("export").filter(|rest| rest.starts_with([' ', '\t'])).map_or(name, str::trim);
    let valid = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
    let separated = line[before.len()..].starts_with('=') || value.starts_with([' ', '\t']);
    (valid && separated).then(|| (name, line.len() - value.trim_start().len()))
}

/// The value at the start of `text`, the quote around it, and the bytes that it takes up there.
fn value(text: &str) -> (String, Option<char>, usize) {
    if let Some(quote) = text.chars().next().filter(|c| "\"'`".contains(*c))
        && let Some(end) = closing_quote(text, quote)
    {
        let inner = &text[1..end];
        let value = if quote == '"' { unescape_line_breaks(inner) } else { inner.to_owned() };
        return (value, Some(quote), end);
    }
    let end = text.find(['#', '\n']).unwrap_or(text.len());
    (text[..end].trim().to_owned(), None, end)
}

/// A quote closes a value only if nothing but a comment follows it. A forgotten one must not swallow other variables,
/// so past the first line only the next unescaped quote is tried.
fn closing_quote(text: &str, quote: char) -> Option<usize> {
    let ends_line =
        |at: &usize| matches!(text[at + 1..].trim_start_matches([' ', '\t']).chars().next(), None | Some('\n' | '#'));
    let first_line = text.find('\n').unwrap_or(text.len());
    let mut quotes = text.match_indices(quote).skip(1).map(|(at, _)| at);
    let on_first_line = quotes.clone().take_while(|&at| at < first_line).find(ends_line);
    on_first_line.or_else(|| quotes.find(|&at| !text[..at].ends_with('\\')).filter(ends_line))
}

fn unescape_line_breaks(text: &str) -> String {
    let parts: Vec<_> = text.split(r"\\").map(|part| part.replace(r"\n", "\n").replace(r"\r", "\r")).collect();
    parts.join(r"\\")
}
