//! Markdown as models write it, which differs from CommonMark in formulas and in a few rules for emphasis.
//!
//! The parser cannot be taught. It is given a copy in which some bytes are masked, and since nothing moves, the text of
//! its events is then taken from the source again.

use super::{Spanned, formulas};
use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd};
use std::ops::Range;

/// To the parser, these are a letter and a punctuation mark that take part in no syntax.
const LETTER: u8 = 1;
const PUNCTUATION: u8 = b'%';

pub struct Parsed<'a> {
    /// The text of a maths event includes its marks.
    pub events: Vec<Spanned<'a>>,
    /// The start of a formula that more text may yet close.
    pub open_formula: Option<usize>,
}

pub fn parse(text: &str) -> Parsed<'_> {
    let plain: Vec<_> = parser(text).collect();
    let prose = prose(&plain);
    let is_prose = |at| prose.get(prose.partition_point(|range| range.end <= at)).is_some_and(|it| it.contains(&at));
    let formulas = formulas::find(text, is_prose);

    let mut masked = text.as_bytes().to_vec();
    mask_emphasis(text, &mut masked, is_prose);
    formulas.closed.iter().for_each(|formula| masked[formula.clone()].fill(LETTER));
    let masked = String::from_utf8(masked).expect("characters are masked whole");
    let events = if masked == text { plain } else { unmask(text, &masked, &formulas.closed).unwrap_or(plain) };
    Parsed { events: keep_surplus_cells(events, text), open_formula: formulas.open }
}

pub fn parser(text: &str) -> impl Iterator<Item = Spanned<'_>> {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    Parser::new_ext(text, options).into_offset_iter()
}

/// Where the text is neither code, nor an address, nor raw HTML. In order.
fn prose(events: &[Spanned]) -> Vec<Range<usize>> {
    let (mut ranges, mut literal_to) = (Vec::new(), 0);
    for (event, range) in events {
        match event {
            Event::Start(
                Tag::CodeBlock(_) | Tag::HtmlBlock | Tag::Link { link_type: LinkType::Autolink | LinkType::Email, .. },
            ) => literal_to = range.end,
            Event::Text(_) if range.start >= literal_to => ranges.push(range.clone()),
            // Only the mark on the side that the event names is certainly prose.
            Event::Start(Tag::Emphasis | Tag::Strong | Tag::Strikethrough) => ranges.push(range.start..range.start + 1),
            Event::End(TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough) => {
                ranges.push(range.end - 1..range.end)
            }
            _ => {}
        }
    }
    ranges
}

/// CommonMark wants a space or punctuation outside emphasis that has punctuation inside, as in `**注意：**这`, but
/// Chinese, Japanese and Korean put none there. And the marks in `(~5) or (~6)` and `2*3*4` are no emphasis.
fn mask_emphasis(text: &str, masked: &mut [u8], is_prose: impl Fn(usize) -> bool) {
    let (bytes, mut end) = (text.as_bytes(), 0);
    while let Some(start) = memchr::memchr2(b'*', b'~', &bytes[end..]).map(|at| end + at) {
        end = start + bytes[start..].iter().take_while(|byte| **byte == bytes[start]).count();
        let before = text[..start].chars().next_back().unwrap_or(' ');
        let after = text[end..].chars().next().unwrap_or(' ');
        let is_product = before.is_ascii_digit() && after.is_ascii_digit();
        if !(start..end).any(&is_prose) {
            continue;
        } else if end - start == 1 && (bytes[start] == b'~' || is_product) {
            if before != '\\' {
                masked[start] = PUNCTUATION;
            }
            continue;
        } else if before.is_whitespace() || after.is_whitespace() || before.is_alphanumeric() == after.is_alphanumeric()
        {
            continue;
        }
        let mut sides = [(before, start - before.len_utf8(), start - 1), (after, end, end)];
        sides.sort_by_key(|(side, ..)| !side.is_alphanumeric());
        // The neighbours then count as two marks or two letters. A character between two runs shows each its own end.
        if let Some((side, at, facing)) = sides.into_iter().find(|(side, ..)| is_east_asian(*side)) {
            let (is, seems) = if side.is_alphanumeric() { (LETTER, PUNCTUATION) } else { (PUNCTUATION, LETTER) };
            if !masked[at].is_ascii() {
                masked[at..at + side.len_utf8()].fill(is);
            }
            masked[facing] = seems;
        }
    }
}

fn is_east_asian(c: char) -> bool {
    matches!(c, '\u{1100}'..='\u{11ff}' | '\u{2e80}'..='\u{d7ff}' | '\u{f900}'..='\u{faff}' | '\u{ff00}'..='\u{ffef}')
        || matches!(c, '\u{20000}'..='\u{3ffff}')
}

/// `None` if a mask has ended up where it cannot be taken off, such as in a link's title.
fn unmask<'a>(text: &'a str, masked: &str, mut formulas: &[Range<usize>]) -> Option<Vec<Spanned<'a>>> {
    let mut events = Vec::new();
    let source = |range: Range<usize>| Some((Event::Text(text.get(range.clone())?.into()), range));
    for (event, mut range) in parser(masked) {
        let is_masked = || masked.as_bytes()[range.clone()] != text.as_bytes()[range.clone()];
        match event {
            Event::Text(content) if *content == masked[range.clone()] => {
                while let Some(formula) = formulas.split_first().filter(|(formula, _)| formula.end <= range.end) {
                    let (formula, later) = formula;
                    if range.start != formula.start {
                        events.push(source(range.start..formula.start)?);
                    }
                    events.push((maths(text, formula), formula.clone()));
                    (range.start, formulas) = (formula.end, later);
                }
                if !range.is_empty() {
                    events.push(source(range)?);
                }
            }
            Event::Text(_) | Event::Code(_) | Event::Html(_) | Event::InlineHtml(_) if is_masked() => return None,
            event => events.push((event.into_static(), range)),
        }
    }
    formulas.is_empty().then_some(events)
}

fn maths<'a>(text: &'a str, formula: &Range<usize>) -> Event<'a> {
    let source = &text[formula.clone()];
    let tex = match text[..formula.start].trim_end_matches(' ').ends_with('>') {
        true => source.lines().map(|line| line.trim_start_matches([' ', '>'])).collect::<Vec<_>>().join("\n").into(),
        false => source.into(),
    };
    if source.starts_with(r"\(") { Event::InlineMath(tex) } else { Event::DisplayMath(tex) }
}

/// The parser drops the cells that a row has more than its header. Here they join the last one.
fn keep_surplus_cells<'a>(events: Vec<Spanned<'a>>, text: &'a str) -> Vec<Spanned<'a>> {
    let mut kept: Vec<Spanned> = Vec::with_capacity(events.len());
    for (event, range) in events {
        if let (Event::End(TagEnd::TableRow), Some((_, cell))) = (&event, kept.last())
            && let Some(surplus) = text.get(cell.end..range.end)
            && let surplus = surplus.trim_end_matches(['|', ' ', '\t', '\r', '\n'])
            && !surplus.is_empty()
        {
            let start = text[..cell.end].trim_end_matches(' ').len().max(cell.start);
            let range = start..cell.end + surplus.len();
            kept.insert(kept.len() - 1, (Event::Text(text[range.clone()].into()), range));
        }
        kept.push((event, range));
    }
    kept
}
