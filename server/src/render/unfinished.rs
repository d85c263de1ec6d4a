//! Keeps half-written markup at the end of a growing text from flashing up. Characters are hidden for a moment, but
//! never added.

use super::{
    Spanned,
    cut::{self, is_span, line_start},
};
use pulldown_cmark::{Event, Tag, TagEnd};

/// More than this is shown as it is, so that text never seems to stall. It must not reach into frozen text.
const MAX_HELD_BYTES: usize = cut::MARGIN / 2;

/// The text without an end whose meaning depends on what comes next.
pub fn visible(text: &str) -> &str {
    let last = line_start(text, text.len());
    let end = table_header(text, last).or(is_undecided(&text[last..], last == 0).then_some(last));
    let shown = end.map_or_else(|| text.trim_end_matches(['*', '~', '`', '\\', '[']), |end| &text[..end]);
    if text.len() - shown.len() > MAX_HELD_BYTES { text } else { shown }
}

/// Whether a line may yet become a list item, heading, rule, underline, fence or table row.
fn is_undecided(line: &str, is_first: bool) -> bool {
    let rest = line[cut::markers(line).len()..].trim_end();
    let number = rest.strip_suffix(['.', ')']).unwrap_or(rest);
    rest.chars().all(|c| "-=*_+#`~| ".contains(c))
        || matches!(rest, "[" | "[ ]" | "[x" | "[x]")
        || (!is_first && (1..=3).contains(&number.len()) && number.bytes().all(|byte| byte.is_ascii_digit()))
}

/// The start of a table's first row, while the row of dashes under it is incomplete.
fn table_header(text: &str, last: usize) -> Option<usize> {
    let content = |start: usize| {
        let line = text[start..].lines().next().unwrap_or_default();
        &line[cut::markers(line).len()..]
    };
    let above = |start: usize| text[..start].strip_suffix('\n').map(|rest| rest.rfind('\n').map_or(0, |at| at + 1));
    let is_row = |start: usize| content(start).starts_with('|');
    let is_dashes = |start: usize| content(start).chars().all(|c| "|-: ".contains(c));
    let is_header = |start: usize| is_row(start) && !above(start).is_some_and(is_row);
    above(last).filter(|&row| is_header(row) && is_dashes(last)).or(is_header(last).then_some(last))
}

/// The events, with emphasis, code or a link that is still open on the last line treated as if it closed at the end.
/// Elements are left open for the writer to close.
pub fn as_if_closed<'a>(events: &[Spanned<'a>], text: &'a str) -> Vec<Event<'a>> {
    let ends_block = |event: &Event| matches!(event, Event::End(tag) if !is_span(*tag));
    let end = events.iter().rposition(|(event, _)| !ends_block(event) && !is_empty_cell(event)).map_or(0, |at| at + 1);
    let line = line_start(text, text.len());
    let is_prose = !matches!(events.get(end), None | Some((Event::End(TagEnd::CodeBlock | TagEnd::HtmlBlock), _)));
    let in_last_span = |(event, range): &&Spanned| match event {
        Event::Start(tag) => is_span(tag.to_end()) && range.start >= line,
        other => !ends_block(other) && range.start >= line,
    };
    let start = end - events[..end].iter().rev().take_while(in_last_span).count();
    let plain = |events: &[Spanned<'a>]| events.iter().map(|(event, _)| event.clone()).collect::<Vec<_>>();
    if !is_prose || start == end {
        return plain(events);
    }

    let mut shown = plain(&events[..start]);
    let (mut depth, mut opened, mut hidden_to) = (0, 0, 0);
    let mut bracket = None;
    for (event, range) in &events[start..end] {
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            Event::Text(_) if range.end <= hidden_to => continue,
            Event::Text(content) if depth == 0 && **content == text[range.clone()] => {
                let (before, rest) = text.split_at(range.start);
                if before.ends_with('\\') || rest.len() > MAX_HELD_BYTES {
                } else if rest.starts_with('`') {
                    shown.push(Event::Code(rest.trim_start_matches('`').into()));
                    break;
                } else if let Some((tag, marks)) = emphasis(before, rest) {
                    shown.push(Event::Start(tag));
                    (opened, hidden_to) = (opened + 1, range.start + marks);
                    continue;
                } else if &**content == "[" || &**content == "![" {
                    bracket = Some(shown.len());
                } else if rest.starts_with("](")
                    && !rest.contains(')')
                    && let Some(bracket) = bracket
                {
                    shown.remove(bracket);
                    break;
                }
            }
            _ => {}
        }
        shown.push(event.clone());
    }
    shown.extend(std::iter::repeat_n(Event::End(TagEnd::Emphasis), opened));
    shown.extend(plain(&events[end..]));
    shown
}

/// The parser fills up a half-written table row with cells.
fn is_empty_cell(event: &Event) -> bool {
    matches!(event, Event::Start(Tag::TableCell))
}

/// The emphasis that `rest` opens, and the number of its marks. Underscores are left alone: they are mostly in names.
fn emphasis(before: &str, rest: &str) -> Option<(Tag<'static>, usize)> {
    if before.ends_with(|c: char| c.is_ascii_alphanumeric() || c == '/') {
        return None;
    }
    let opens =
        |marks: &str, first: fn(char) -> bool| rest.strip_prefix(marks).is_some_and(|rest| rest.starts_with(first));
    if opens("**", |c| !c.is_whitespace() && c != '/') {
        Some((Tag::Strong, 2))
    } else if opens("~~", |c| !c.is_whitespace()) {
        Some((Tag::Strikethrough, 2))
    } else {
        opens("*", char::is_alphabetic).then_some((Tag::Emphasis, 1))
    }
}
