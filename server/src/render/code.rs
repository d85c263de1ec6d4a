//! Writes the lines of a code block, coloured, in groups. A browser lays out only the last group as the code grows.
//!
//! The highlighter cannot be paused, so a group is held until it is full and then coloured in one go. Where a group
//! ends depends on the code alone, never on the pieces in which it arrived.

use super::{html::escape, languages::Language};
use hl_lite::Kind;
use std::mem::take;

const GROUP_LINES: usize = 50;
/// A group also ends with the line that takes it past this.
const GROUP_BYTES: usize = 2048;
/// A longer line is not coloured.
const MAX_LINE_BYTES: usize = 2048;
/// Code that is coloured in one text. The rest is plain.
const MAX_COLOURED_BYTES: usize = 256 * 1024;
/// Enough of a string or comment to open it again.
const OPENER_BYTES: usize = 16;
const GROUP: &str = r#"<span class="lines">"#;

/// Serves all the code blocks of a text, one after the other.
#[derive(Clone, Default)]
pub struct Listing {
    language: Option<Language>,
    /// The group so far, of which the first `complete` bytes are `lines` whole lines.
    held: String,
    complete: usize,
    lines: usize,
    /// The start of the string or comment in which the last group ended.
    opener: String,
    /// Such a line is a group of its own, and is written as it comes.
    in_long_line: bool,
    coloured_bytes: usize,
}

impl Listing {
    pub fn start(&mut self, language: &str) {
        *self = Self { language: Language::named(language), coloured_bytes: self.coloured_bytes, ..Self::default() };
    }

    pub fn write(&mut self, html: &mut String, code: &str) {
        for piece in code.split_inclusive('\n') {
            if !self.in_long_line && self.held.len() - self.complete + piece.len() > MAX_LINE_BYTES {
                let begun = self.held.split_off(self.complete);
                self.end_group(html);
                html.push_str(GROUP);
                escape(html, &begun);
                self.in_long_line = true;
            }
            if self.in_long_line {
                escape(html, piece);
            } else {
                self.held += piece;
            }
            if piece.ends_with('\n') {
                (self.lines, self.complete) = (self.lines + 1, self.held.len());
                if self.in_long_line || self.lines == GROUP_LINES || self.complete > GROUP_BYTES {
                    self.end_group(html);
                }
            }
        }
    }

    pub fn end_group(&mut self, html: &mut String) {
        let code = take(&mut self.held);
        (self.lines, self.complete) = (0, 0);
        if take(&mut self.in_long_line) {
            self.opener.clear();
        } else if code.is_empty() {
            return;
        } else {
            html.push_str(GROUP);
            match self.language.filter(|_| self.coloured_bytes < MAX_COLOURED_BYTES) {
                Some(language) => self.colour(html, language, &code),
                None => escape(html, &code),
            }
        }
        html.push_str("</span>");
    }

    fn colour(&mut self, html: &mut String, language: Language, code: &str) {
        self.coloured_bytes += code.len();
        let mut skip = self.opener.len();
        let code = take(&mut self.opener) + code;
        let spans = language.spans(&code);
        let mut open = None;
        for span in &spans {
            let text = &span.text[skip.min(span.text.len())..];
            skip -= span.text.len() - text.len();
            let class = class(span.kind);
            // Neighbours of one colour share an element, across the spaces between them.
            if class != open && !text.trim_start_matches(' ').is_empty() {
                html.extend(open.map(|_| "</span>"));
                html.extend(class.into_iter().flat_map(|class| [r#"<span class=""#, class, r#"">"#]));
                open = class;
            }
            escape(html, text);
        }
        html.extend(open.map(|_| "</span>"));
        if let Some(last) = spans.last().filter(|last| matches!(last.kind, Kind::String | Kind::Comment)) {
            let line = last.text.lines().next().unwrap_or_default();
            self.opener = format!("{}\n", &line[..line.floor_char_boundary(OPENER_BYTES)]);
        }
    }
}

/// Operators and punctuation stay plain: they would double the elements.
fn class(kind: Kind) -> Option<&'static str> {
    match kind {
        Kind::Keyword | Kind::Tag => Some("hl-k"),
        Kind::String => Some("hl-s"),
        Kind::Comment => Some("hl-c"),
        Kind::Number | Kind::Constant | Kind::Property | Kind::Attribute | Kind::Variable => Some("hl-v"),
        Kind::Function | Kind::Type => Some("hl-n"),
        Kind::Plain | Kind::Operator | Kind::Punctuation => None,
    }
}
