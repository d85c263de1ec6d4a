//! Finds the formulas in a text: `$$…$$`, `\(…\)` and `\[…\]`. A single `$` is a dollar.

use std::ops::Range;

/// A longer formula is ordinary text.
const MAX_FORMULA_BYTES: usize = 4096;
/// What has shown no sign of TeX after this much is not waited for.
const MAX_DOUBTFUL_BYTES: usize = 40;
const SIGNS_OF_TEX: [char; 5] = ['\\', '^', '_', '=', '+'];

#[derive(Default)]
pub struct Formulas {
    /// Each with its marks.
    pub closed: Vec<Range<usize>>,
    /// The start of one that more text may yet close.
    pub open: Option<usize>,
}

/// `is_prose` says whether a byte lies outside code, addresses and raw HTML.
pub fn find(text: &str, is_prose: impl Fn(usize) -> bool) -> Formulas {
    let (mut found, mut next) = (Formulas::default(), 0);
    while let Some((start, mark)) = next_mark(text, next) {
        next = start + mark.len();
        let closer = match mark {
            "$$" => "$$",
            r"\(" => r"\)",
            r"\[" => r"\]",
            "$" if next == text.len() => "$",
            _ => continue,
        };
        if !is_prose(next - 1) {
            continue;
        }
        let reach = &text[..text.floor_char_boundary(start + MAX_FORMULA_BYTES)];
        let mut marks = std::iter::successors(next_mark(reach, next), |(at, mark)| next_mark(reach, at + mark.len()));
        let end = marks.find(|(_, other)| [mark, closer].contains(other));
        let tex = &text[next..end.map_or(reach.len(), |(at, _)| at)];
        let alone = matches!(text[..start].trim_end_matches([' ', '\t', '>']).chars().last(), None | Some('\n' | '\r'));
        let is_meant = || is_meant(mark, tex, alone);
        match end {
            _ if !can_be_tex(mark, tex, alone) => {}
            Some((at, end)) if end == closer && !tex.trim().is_empty() && is_meant() => {
                next = at + end.len();
                found.closed.push(start..next);
            }
            None if reach.len() == text.len() && (tex.len() < MAX_DOUBTFUL_BYTES || is_meant()) => {
                found.open = Some(start);
                break;
            }
            _ => {}
        }
    }
    found
}

/// The next run of dollars, or backslash with the punctuation that it escapes.
fn next_mark(text: &str, from: usize) -> Option<(usize, &str)> {
    let bytes = text.as_bytes();
    let at = from + memchr::memchr2(b'$', b'\\', &bytes[from..])?;
    let length = match bytes[at] {
        b'$' => bytes[at..].iter().take_while(|byte| **byte == b'$').count(),
        _ => 1 + usize::from(bytes.get(at + 1).is_some_and(u8::is_ascii_punctuation)),
    };
    Some((at, &text[at..at + length]))
}

/// A formula stays in its paragraph and out of code, and `$$` also rates prices, in lists and tables.
fn can_be_tex(mark: &str, tex: &str, alone: bool) -> bool {
    let is_blank = |line: &str| line.ends_with('\n') && line.trim_matches([' ', '\t', '>', '\r', '\n']).is_empty();
    let is_price =
        tex.starts_with([')', ',', '.', ';', ':', '/', '*']) || tex.starts_with(" | ") || tex.starts_with(" |\n");
    !(tex.contains('`') || tex.split_inclusive('\n').skip(1).any(is_blank) || mark == "$$" && !alone && is_price)
}

/// Tells formulas from `\[1\]` and from `$$ to $$`.
fn is_meant(mark: &str, tex: &str, alone: bool) -> bool {
    let is_padded = tex.starts_with(char::is_whitespace);
    match mark {
        r"\[" => is_padded || tex.contains(SIGNS_OF_TEX),
        "$$" if !alone && tex.contains('\n') => tex.contains('\\'),
        "$$" if !alone => !(is_padded || tex.ends_with(' ')) || tex.contains(SIGNS_OF_TEX),
        _ => true,
    }
}
