//! An answer outside the chat: as bare words for search, and as Markdown for a file.

use super::parse::parser;
use pulldown_cmark::{CodeBlockKind, Event, Tag, TagEnd};

/// The words of a text without its markup.
pub fn plain(source: &str) -> String {
    let mut plain = String::new();
    for (event, _) in parser(source) {
        match event {
            Event::Text(text) | Event::Code(text) | Event::Html(text) | Event::InlineHtml(text) => plain += &text,
            Event::InlineMath(text) | Event::DisplayMath(text) => plain += &text,
            Event::Start(Tag::Emphasis | Tag::Strong | Tag::Strikethrough | Tag::Link { .. })
            | Event::End(TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough | TagEnd::Link) => {}
            _ => plain.push(' '),
        }
    }
    plain
}

/// Markdown that another viewer shows as the chat does: HTML stays text, and images are links. A code block that
/// was cut short is closed, so that it does not swallow what follows in the file.
pub fn portable(source: &str) -> String {
    // Only a block that is still open reaches the end of this.
    let source = format!("{}\n\n", source.trim_end());
    let (mut markdown, mut done, mut closing) = (String::new(), 0, "");
    for (event, range) in parser(&source) {
        let piece = &source[range.clone()];
        let (length, replacement) = match event {
            // What looked like HTML is Markdown once it is escaped, and may then hold an image.
            Event::Html(_) | Event::InlineHtml(_) => (piece.len(), piece.replace('<', "&lt;").replace("![", "!\\[")),
            Event::Start(Tag::Image { .. }) => (1, "\\!".to_owned()),
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) if range.end == source.len() => {
                let is_nested = !source[..range.start].is_empty() && !source[..range.start].ends_with('\n');
                let fence = piece.len() - piece.trim_start_matches(['`', '~']).len();
                closing = if is_nested { "" } else { &piece[..fence] };
                continue;
            }
            _ => continue,
        };
        if range.start >= done {
            markdown.extend([&source[done..range.start], &replacement]);
            done = range.start + length;
        }
    }
    markdown += &source[done..];
    format!("{}\n{closing}", markdown.trim_end()).trim_end().to_owned()
}
