//! Markdown to HTML that is safe to show, for a finished text or one that is still arriving.
//!
//! What the browser may rely on: the HTML is well-formed, a literal `<` only ever starts a tag, `<`, `>`, `"` and `&`
//! are escaped in text and attributes, void tags end in `/>`, and no whitespace stands between block tags.

mod code;
mod cut;
mod formulas;
mod html;
mod languages;
mod links;
mod maths;
mod parse;
#[cfg(test)]
mod tests;
mod text;
mod unfinished;

pub use text::{plain, portable};

use html::Writer;
use parse::parse;
use pulldown_cmark::Event;
use std::ops::Range;

/// Source that is parsed again for each push. Past this, it is frozen as it stands even without a safe place to cut
/// (one endless heading or table cell), and looks split until `finish`.
const MAX_OPEN_BYTES: usize = 32 * 1024;

/// An event and the source that it came from.
type Spanned<'a> = (Event<'a>, Range<usize>);

/// Renders a finished text.
pub fn whole(source: &str) -> String {
    let mut writer = Writer::default();
    parse(source).events.iter().for_each(|(event, _)| writer.write(event));
    writer.close_to(0);
    writer.take()
}

/// Keep the first `keep` bytes of the HTML so far, and append `text`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Splice {
    pub keep: usize,
    pub text: String,
}

/// Renders a text as it arrives. A push costs the same however long the text is.
#[derive(Default)]
pub struct Stream {
    source: String,
    html: String,
    frozen: Frozen,
}

/// The part of a text that is not parsed again until it is finished.
#[derive(Default)]
struct Frozen {
    source_bytes: usize,
    html_bytes: usize,
    /// About where the last outermost block begins in the source.
    block_start: usize,
    /// Markdown that puts the parser back inside the blocks that are open at the end of the frozen part.
    prelude: String,
    writer: Writer,
}

impl Stream {
    /// Adds text, and says how the HTML changed. Markup that is only half written is held back or shown as if closed.
    pub fn push(&mut self, more: &str) -> Option<Splice> {
        if more.is_empty() {
            return None;
        }
        self.source.push_str(more);
        let start = self.frozen.html_bytes;
        let html = self.frozen.render_rest(&self.source);
        self.replace_from(start, &html)
    }

    /// Adds the last text. The HTML is then that of `whole`.
    pub fn finish(&mut self, more: &str) -> Option<Splice> {
        self.source.push_str(more);
        self.frozen = Frozen::default();
        self.replace_from(0, &whole(&self.source))
    }

    /// The size of the table, list or other outermost block that is being written.
    pub fn open_bytes(&self) -> usize {
        self.source.len() - self.frozen.block_start
    }

    fn replace_from(&mut self, start: usize, html: &str) -> Option<Splice> {
        let old = &self.html[start..];
        if old == html {
            return None;
        }
        let same = html.floor_char_boundary(old.bytes().zip(html.bytes()).take_while(|(a, b)| a == b).count());
        let splice = Splice { keep: start + same, text: html[same..].to_owned() };
        self.html.truncate(splice.keep);
        self.html.push_str(&splice.text);
        Some(splice)
    }
}

impl Frozen {
    /// Gives the HTML that follows the frozen part, and freezes as much of it as is safe.
    fn render_rest(&mut self, source: &str) -> String {
        let resume = self.prelude.len();
        let text = [&self.prelude, &source[self.source_bytes..]].concat();
        let visible = |end: usize| &text[..unfinished::visible(&text[..end]).len().max(resume)];
        let mut text = visible(text.len());
        let parse::Parsed { mut events, open_formula } = parse(text);
        // Half a formula is unreadable, so it waits for its end.
        if let Some(start) = open_formula {
            text = visible(start);
            events = parse(text).events;
        }

        let mut next = cut::split_at(&mut events, text, resume);
        self.writer.continue_in(&cut::open_tags(&events[..next]));
        let mut frozen_to = resume;
        if let Some(cut) = cut::find(&mut events, text, next) {
            for (event, _) in &events[next..cut.event] {
                self.writer.write(event);
                if self.writer.is_between_blocks() {
                    self.block_start = self.source_bytes;
                }
            }
            (next, frozen_to, self.prelude) = (cut.event, cut.offset, cut.prelude);
        }
        if text.len() - frozen_to > MAX_OPEN_BYTES {
            events[next..].iter().for_each(|(event, _)| self.writer.write(event));
            self.writer.close_to(0);
            (next, frozen_to, self.prelude) = (events.len(), text.len(), String::new());
        }
        let html = self.writer.take();
        self.source_bytes += frozen_to - resume;
        self.html_bytes += html.len();

        let mut writer = self.writer.clone();
        unfinished::as_if_closed(&events[next..], text).iter().for_each(|event| writer.write(event));
        writer.close_to(0);
        html + &writer.take()
    }
}
