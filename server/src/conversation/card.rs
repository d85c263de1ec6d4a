//! Words what an approval would allow: all of it, with nothing that can hide from the eye.

use super::edits;
use crate::agent::FileChange;
use chat_bridge_protocol::Detail;
use serde_json::Value;

/// A request that takes more than this to show is refused, since nobody could check it.
const CARD_BYTES: usize = 512 * 1024;

/// `None` if it is too large to show. `folder` is the session's, which is left out of paths but not of commands.
pub fn details(input: &Value, changes: &[FileChange], folder: &str) -> Option<Vec<Detail>> {
    let local = |path: &str| visible(path.strip_prefix(folder).and_then(|rest| rest.strip_prefix('/')).unwrap_or(path));
    let diff = |(path, diff): (&str, String)| Detail::Diff { path: local(path), diff: visible(&diff) };
    let argument = |(name, value): (&str, &Value)| match (name, value) {
        ("command", Value::String(command)) => Detail::Command(visible(command)),
        (_, Value::String(text)) => Detail::Argument { name: visible(name), value: local(text) },
        _ => Detail::Argument { name: visible(name), value: visible(&value.to_string()) },
    };
    let fields: Vec<(&str, &Value)> = match input {
        Value::Object(fields) => fields.iter().map(|(name, value)| (name.as_str(), value)).collect(),
        other => vec![("input", other)],
    };
    // Beside a diff, the arguments only say the same again.
    let shown = |(name, value): &(&str, &Value)| {
        !value.is_null() && *value != folder && (changes.is_empty() || *name == "command")
    };
    let mut details: Vec<_> =
        edits::diffs(changes).map(diff).chain(fields.into_iter().filter(shown).map(argument)).collect();
    details.sort_by_key(|detail| !matches!(detail, Detail::Command(_)));
    (serde_json::to_string(&details).ok()?.len() <= CARD_BYTES).then_some(details)
}

fn visible(text: &str) -> String {
    let hides = |c: char| {
        let formats = matches!(c, '\u{ad}' | '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}');
        formats || c.is_control() && c != '\n' && c != '\t'
    };
    text.chars().fold(String::with_capacity(text.len()), |mut shown, c| {
        if hides(c) {
            shown.extend(c.escape_unicode());
        } else {
            shown.push(c);
        }
        shown
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_command_comes_first_and_hides_nothing() {
        let input = json!({ "description": "Lists files", "command": "ls \u{202e}\r/w/a", "cwd": "/w" });
        let description = Detail::Argument { name: "description".into(), value: "Lists files".into() };
        assert_eq!(
            details(&input, &[], "/w"),
            Some(vec![Detail::Command(r"ls \u{202e}\u{d}/w/a".into()), description])
        );
    }

    #[test]
    fn what_cannot_be_shown_whole_is_not_shown() {
        assert_eq!(details(&json!({ "command": "x".repeat(CARD_BYTES) }), &[], "/w"), None);
    }
}
