//! Finds the place up to which a growing text can be frozen, and how to resume parsing there.
//!
//! The parser cannot be paused. To resume inside a block, it is given a prelude: a few made-up lines that open the
//! same quotes, lists, table or fence as are open at the cut. The prelude's own events are then skipped.

use super::{Spanned, html::MAX_DEPTH};
use pulldown_cmark::{CodeBlockKind, Event, Tag, TagEnd};

/// The end of the text stays open by this much, since what follows may still close its emphasis or change its kind.
pub const MARGIN: usize = 1024;
/// A block is cut inside only when it is longer than this. A shorter one may still change as a whole, as a list does
/// when a blank line loosens it.
const LONG_BLOCK: usize = 2048;
/// Blocks nested so deeply that they need a longer prelude are not cut inside.
const MAX_PRELUDE: usize = 4096;
/// Enough of a first line to open the same fence or HTML block again.
const OPENER_BYTES: usize = 200;

pub struct Cut {
    /// The first event that stays open.
    pub event: usize,
    /// The first byte that stays open.
    pub offset: usize,
    pub prelude: String,
}

/// A block or span that is open, and the byte at which it starts.
struct Open<'a> {
    tag: &'a Tag<'a>,
    start: usize,
    /// For a list: whether its items hold paragraphs.
    loose: bool,
}

/// The index of the first event that starts at or after `offset`. Text that spans the offset is split in two.
pub fn split_at(events: &mut Vec<Spanned>, text: &str, offset: usize) -> usize {
    for index in 0..events.len() {
        let (event, range) = &events[index];
        match event {
            Event::End(_) => {}
            _ if range.start >= offset => return index,
            Event::Text(content) | Event::Html(content) if range.end > offset && **content == text[range.clone()] => {
                let halves = [range.start..offset, offset..range.end];
                events.splice(
                    index..=index,
                    halves.map(|half| (Event::Text(text[half.clone()].to_owned().into()), half)),
                );
                return index + 1;
            }
            _ => {}
        }
    }
    events.len()
}

/// The tags that are open after `events`, outermost first.
pub fn open_tags<'a>(events: &'a [Spanned]) -> Vec<&'a Tag<'a>> {
    let mut open = Vec::new();
    events.iter().for_each(|event| track(&mut open, event));
    open.iter().map(|block| block.tag).collect()
}

/// The last safe cut after the event `first`: between top-level blocks, or else inside a long one.
pub fn find(events: &mut Vec<Spanned>, text: &str, first: usize) -> Option<Cut> {
    let start = events.get(first)?.1.start;
    let limit = text.floor_char_boundary(text.len().checked_sub(MARGIN).filter(|&limit| limit > start)?);
    // Cutting at a space keeps a bare address in one piece.
    let limit = text[start..limit].rfind(' ').map(|at| start + at).filter(|at| limit - at < MARGIN).unwrap_or(limit);
    let last = split_at(events, text, limit);

    let (mut between, mut inside) = (None, None);
    let mut open = Vec::new();
    for (index, event) in events.iter().enumerate().take(last + 1) {
        if index > first
            && event.1.start <= limit
            && open.len() < MAX_DEPTH
            && let Some(offset) = offset_before(event, &open, text).filter(|&offset| offset > start)
        {
            *(if open.is_empty() { &mut between } else { &mut inside }) = Some((index, offset));
        }
        track(&mut open, event);
    }

    let block_start = between.map_or(start, |(_, offset)| offset);
    let inside = inside.filter(|&(_, offset)| offset > block_start + LONG_BLOCK);
    let cut_at = |(event, offset)| Some(Cut { event, offset, prelude: prelude(&events[..=event], text)? });
    inside.and_then(cut_at).or_else(|| between.and_then(cut_at))
}

fn track<'a>(open: &mut Vec<Open<'a>>, (event, range): &'a Spanned) {
    match event {
        Event::Start(tag) => {
            mark_loose(open, tag);
            open.push(Open { tag, start: range.start, loose: false });
        }
        Event::End(_) => drop(open.pop()),
        _ => {}
    }
}

fn mark_loose(open: &mut [Open], child: &Tag) {
    if let (Tag::Paragraph, [.., list, Open { tag: Tag::Item, .. }]) = (child, open) {
        list.loose = true;
    }
}

/// Where parsing would resume if the cut were made before this event, if it can be.
fn offset_before((event, range): &Spanned, open: &[Open], text: &str) -> Option<usize> {
    let parent = open.last();
    match event {
        Event::End(_) | Event::TaskListMarker(_) | Event::Start(Tag::TableHead | Tag::TableCell) => None,
        // What stands before it on its line tells a formula from a price.
        Event::DisplayMath(_) => None,
        _ if starts_block(event) => {
            let line = line_start(text, range.start);
            parent.is_none_or(|parent| parent.start < line).then_some(line)
        }
        _ => {
            let fits = match parent?.tag {
                // The backslash of an escape lies before its event.
                Tag::Paragraph | Tag::Item => !text[..range.start].ends_with('\\'),
                // Indentation that the parser made up has no source.
                Tag::CodeBlock(_) | Tag::HtmlBlock => !range.is_empty(),
                _ => false,
            };
            fits.then_some(range.start)
        }
    }
}

/// Markdown after which the last of `events` is parsed as it was.
fn prelude(events: &[Spanned], text: &str) -> Option<String> {
    let ((next, _), before) = events.split_last()?;
    let mut open = Vec::new();
    before.iter().for_each(|event| track(&mut open, event));
    if let Event::Start(tag) = next {
        mark_loose(&mut open, tag);
    }

    let mut prelude = String::new();
    for (depth, block) in open.iter().enumerate() {
        let line = text[line_start(text, block.start)..].lines().next().unwrap_or_default();
        let markers = markers(line);
        let indent = markers.replace(|c| c != '>' && c != '\t', " ");
        let holds_the_text = depth + 1 == open.len() && !starts_block(next);
        prelude += &match block.tag {
            Tag::Table(columns) => {
                format!("{markers}{}|\n{indent}{}|\n", "|x".repeat(columns.len()), "|-".repeat(columns.len()))
            }
            Tag::CodeBlock(CodeBlockKind::Fenced(_)) | Tag::HtmlBlock => {
                let opener = &line[..line.floor_char_boundary(markers.len() + OPENER_BYTES)];
                format!("{opener}\n{indent}x")
            }
            // After punctuation, any kind of emphasis can open.
            _ if holds_the_text => format!("{markers}x."),
            _ if block.loose => format!("{markers}x\n{indent}\n"),
            // Unlike a paragraph, an empty heading cannot be continued by the next line.
            _ => format!("{markers}#\n"),
        };
        if prelude.len() > MAX_PRELUDE {
            return None;
        }
    }
    Some(prelude)
}

/// The indentation, quote marks and list markers at the start of a line.
pub fn markers(line: &str) -> &str {
    let mut rest = line;
    loop {
        rest = rest.trim_start_matches([' ', '\t', '>']);
        let after_digits = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        let after = match after_digits.len() < rest.len() {
            true => after_digits.strip_prefix(['.', ')']),
            false => rest.strip_prefix(['-', '+', '*']),
        };
        match after.filter(|after| after.starts_with([' ', '\t'])) {
            Some(after) => rest = after,
            None => return &line[..line.len() - rest.len()],
        }
    }
}

pub fn line_start(text: &str, offset: usize) -> usize {
    memchr::memrchr2(b'\n', b'\r', &text.as_bytes()[..offset]).map_or(0, |at| at + 1)
}

fn starts_block(event: &Event) -> bool {
    matches!(event, Event::Rule) || matches!(event, Event::Start(tag) if !is_span(tag.to_end()))
}

pub fn is_span(tag: TagEnd) -> bool {
    matches!(tag, TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough | TagEnd::Link | TagEnd::Image)
}
