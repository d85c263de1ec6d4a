//! Keeps half-written markup at the end of a growing text from flashing up. Characters are hidden for a moment, but
//! never added.

use super::{
    Spanned,
    cut::{self, is_span, line_start},
};
use pulldown_cmark::{Event, Tag, TagEnd};
use std::ops::Range;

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
pub fn as_if_closed<'a>(events: &[Spanned<'a>], text: &'a str) -> Vec<Event<'a>> {
    let prose = last_prose(events, text);
    let plain = |events: &[Spanned<'a>]| events.iter().map(|(event, _)| event.clone()).collect::<Vec<_>>();
    [plain(&events[..prose.start]), close_spans(&events[prose.clone()], text), plain(&events[prose.end..])].concat()
}

/// The inline events of the last line, unless that is code or raw HTML.
fn last_prose(events: &[Spanned], text: &str) -> Range<usize> {
    let is_inline = |event: &Event| match event {
        Event::Start(tag) => is_span(tag.to_end()),
        Event::End(tag) => is_span(*tag),
        _ => true,
    };
    // Blocks close after it, and the parser fills up a half-written table row with empty cells.
    let end = events.iter().rposition(|(event, _)| is_inline(event)).map_or(0, |last| last + 1);
    if matches!(events.get(end), Some((Event::End(TagEnd::CodeBlock | TagEnd::HtmlBlock), _))) {
        return end..end;
    }
    let line = line_start(text, text.len());
    end - events[..end].iter().rev().take_while(|(event, range)| is_inline(event) && range.start >= line).count()..end
}

/// The parser gives each mark that it could not pair as a text of its own.
fn close_spans<'a>(events: &[Spanned<'a>], text: &'a str) -> Vec<Event<'a>> {
    let (mut shown, mut closings) = (Vec::new(), Vec::new());
    let (mut depth, mut hidden) = (0, 0..0);
    let mut label_end = text.len();
    for (event, range) in events {
        let (before, rest) = text.split_at(range.start);
        match event {
            _ if depth == 0 && range.start >= label_end => break,
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            Event::Text(_) if hidden.contains(&range.start) => continue,
            Event::Text(content) if depth == 0 && rest.len() <= MAX_HELD_BYTES && !before.ends_with('\\') => {
                if rest.starts_with('`') {
                    shown.push(Event::Code(text[range.start..label_end].trim_start_matches('`').into()));
                    break;
                } else if let Some((tag, marks)) = emphasis(before, rest) {
                    closings.push(Event::End(tag.to_end()));
                    shown.push(Event::Start(tag));
                    hidden = range.start..range.start + marks;
                    continue;
                } else if let Some(length) = link_label(before, content, &text[range.end..]) {
                    label_end = range.end + length;
                    continue;
                }
            }
            _ => {}
        }
        shown.push(event.clone());
    }
    shown.extend(closings.into_iter().rev());
    shown
}

/// The length of the label that follows `mark`, if that opens a link which is not complete yet.
fn link_label(before: &str, mark: &str, after: &str) -> Option<usize> {
    if !matches!(mark, "[" | "![") || before.ends_with(|c: char| c.is_ascii_alphanumeric() || "])".contains(c)) {
        return None;
    }
    let (label, target) = after.split_once(']').unwrap_or((after, ""));
    let is_open = target.starts_with('(') && target.matches('(').count() > target.matches(')').count();
    (target.is_empty() || is_open).then_some(label.len())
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
