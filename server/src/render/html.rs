//! Writes Markdown events as HTML. Every tag comes from here, and all text goes through `escape`.

use super::{code::Listing, links, maths};
use math_core::MathDisplay;
use pulldown_cmark::{Alignment, CodeBlockKind, Event, Tag, TagEnd};
use std::mem::take;

/// Quotes, lists and emphasis nested deeper than this lose their tags, since browsers give up on very deep trees.
pub const MAX_DEPTH: usize = 64;
/// TeX that is converted in one text. Later formulas are shown as they were written.
const MAX_TEX_BYTES: usize = 256 * 1024;

/// Closes elements from its own stack, so that the HTML is well-formed whatever the events are.
#[derive(Clone, Default)]
pub struct Writer {
    html: String,
    open: Vec<Element>,
    /// Prose that is not written yet, since the parser delivers an address in several pieces.
    prose: String,
    /// Whether a line of a raw HTML block has ended. The break is written only if more follows.
    line_ended: bool,
    listing: Listing,
    tex_bytes: usize,
    /// Such a formula ends its line, so a break after it would add an empty one.
    after_block_formula: bool,
    /// The open list or quote has no text yet. `dir="auto"` passes over children that have a `dir`, so its first
    /// block must have none.
    needs_direction: bool,
    columns: Vec<Alignment>,
    column: usize,
    link: Option<Link>,
}

#[derive(Clone)]
struct Element {
    tag: TagEnd,
    /// Empty for an element that was left out.
    closing: &'static str,
}

#[derive(Clone)]
struct Link {
    depth: usize,
    /// The address, for as long as the link has no text to show.
    fallback: String,
}

impl Writer {
    /// Hands over the HTML written so far. Open elements stay open.
    pub fn take(&mut self) -> String {
        self.flush();
        take(&mut self.html)
    }

    pub fn write(&mut self, event: &Event) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(_) => self.close_to(self.open.len().saturating_sub(1)),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => self.text(text),
            Event::Code(code) => self.code_span(r#"<code dir="auto">"#, code),
            Event::SoftBreak | Event::HardBreak => {
                self.flush();
                if !take(&mut self.after_block_formula) {
                    self.html += "<br/>";
                }
            }
            Event::Rule => self.markup("<hr/>"),
            Event::TaskListMarker(true) => self.markup(r#"<input type="checkbox" disabled="" checked=""/>"#),
            Event::TaskListMarker(false) => self.markup(r#"<input type="checkbox" disabled=""/>"#),
            Event::InlineMath(source) => self.formula(source, MathDisplay::Inline),
            Event::DisplayMath(source) => self.formula(source, MathDisplay::Block),
            Event::FootnoteReference(text) => self.text(text),
        }
    }

    /// Makes `tags` the open elements. They differ only when later text has changed what a frozen block is.
    pub fn continue_in(&mut self, tags: &[&Tag]) {
        let same = self.open.iter().zip(tags).take_while(|(element, tag)| element.tag == tag.to_end()).count();
        self.close_to(same);
        tags[same..].iter().for_each(|tag| self.start(tag));
    }

    pub fn is_between_blocks(&self) -> bool {
        self.open.is_empty()
    }

    /// Closes elements until `depth` are left.
    pub fn close_to(&mut self, depth: usize) {
        self.flush();
        while self.open.len() > depth
            && let Some(element) = self.open.pop()
        {
            if let Some(link) = self.link.take_if(|link| link.depth == self.open.len()) {
                self.literal(&link.fallback);
            }
            self.listing.end_group(&mut self.html);
            self.needs_direction &= !self.open.is_empty();
            self.line_ended = false;
            self.html += element.closing;
        }
    }

    fn start(&mut self, tag: &Tag) {
        self.flush();
        let dir = if self.needs_direction { "" } else { r#" dir="auto""# };
        self.needs_direction |= matches!(tag, Tag::BlockQuote(_) | Tag::List(_));
        let closing = match tag {
            Tag::Paragraph | Tag::HtmlBlock => self.element(&format!("<p{dir}>"), "</p>"),
            Tag::Heading { level, .. } => {
                let closing = ["</h1>", "</h2>", "</h3>", "</h4>", "</h5>", "</h6>"][*level as usize - 1];
                self.element(&format!("<{level}{dir}>"), closing)
            }
            Tag::CodeBlock(kind) => self.start_code(kind),
            Tag::Table(_) | Tag::TableHead | Tag::TableRow | Tag::TableCell => self.start_in_table(tag),
            Tag::Link { link_type, dest_url, title, .. } | Tag::Image { link_type, dest_url, title, .. } => {
                self.start_link(links::target(*link_type, dest_url), title)
            }
            Tag::Item if self.open.last().is_some_and(|list| !list.closing.is_empty()) => self.element("<li>", "</li>"),
            Tag::Item if !self.html.ends_with('>') => self.element("<br/>", ""),
            _ if self.open.len() >= MAX_DEPTH => "",
            Tag::BlockQuote(_) => self.element(&format!("<blockquote{dir}>"), "</blockquote>"),
            Tag::List(None) => self.element(&format!("<ul{dir}>"), "</ul>"),
            Tag::List(Some(1)) => self.element(&format!("<ol{dir}>"), "</ol>"),
            Tag::List(Some(first)) => self.element(&format!(r#"<ol{dir} start="{first}">"#), "</ol>"),
            Tag::Emphasis => self.element("<em>", "</em>"),
            Tag::Strong => self.element("<strong>", "</strong>"),
            Tag::Strikethrough => self.element("<del>", "</del>"),
            _ => "",
        };
        self.open.push(Element { tag: tag.to_end(), closing });
    }

    fn start_code(&mut self, kind: &CodeBlockKind) -> &'static str {
        let info = if let CodeBlockKind::Fenced(info) = kind { info.as_ref() } else { "" };
        let language = info.split(|c: char| !c.is_alphanumeric() && !"+#-_.".contains(c)).next().unwrap_or_default();
        self.listing.start(language);
        let opening = format!(r#"<div class="code" dir="ltr" data-language="{language}"><pre tabindex="0"><code>"#);
        self.element(&opening, "</code></pre></div>")
    }

    fn start_in_table(&mut self, tag: &Tag) -> &'static str {
        const WITHOUT_BODY: &str = "</table></div></div>";
        let column = take(&mut self.column);
        match tag {
            Tag::Table(columns) => {
                self.columns.clone_from(columns);
                self.element(r#"<div class="sheet" dir="auto"><div class="table" tabindex="0"><table>"#, WITHOUT_BODY)
            }
            Tag::TableHead => self.element("<thead><tr>", "</tr></thead>"),
            Tag::TableRow => {
                if let Some(table) = self.open.last_mut().filter(|table| table.closing == WITHOUT_BODY) {
                    table.closing = "</tbody></table></div></div>";
                    self.html += "<tbody>";
                }
                self.element("<tr>", "</tr>")
            }
            _ => {
                let (name, closing) = if self.is_in(TagEnd::TableHead) { ("th", "</th>") } else { ("td", "</td>") };
                let class = match self.columns.get(column) {
                    Some(Alignment::Left) => r#" class="left""#,
                    Some(Alignment::Center) => r#" class="center""#,
                    Some(Alignment::Right) => r#" class="right""#,
                    Some(Alignment::None) | None => "",
                };
                self.column = column + 1;
                self.element(&format!("<{name}{class}>"), closing)
            }
        }
    }

    /// An image is a link too: loading it would tell its server whatever the agent put in the address.
    fn start_link(&mut self, target: Option<String>, title: &str) -> &'static str {
        let Some(target) = target.filter(|_| self.link.is_none()) else { return "" };
        self.anchor(&target, title);
        self.link = Some(Link { depth: self.open.len(), fallback: target });
        "</a>"
    }

    fn anchor(&mut self, target: &str, title: &str) {
        self.html += r#"<a href=""#;
        escape(&mut self.html, target);
        if !title.is_empty() {
            self.html += r#"" title=""#;
            escape(&mut self.html, title);
        }
        self.html += r#"" target="_blank" rel="noopener noreferrer">"#;
    }

    fn text(&mut self, text: &str) {
        if self.is_in(TagEnd::CodeBlock) {
            self.listing.write(&mut self.html, text);
        } else if self.is_in(TagEnd::HtmlBlock) {
            for line in text.split_inclusive('\n') {
                if take(&mut self.line_ended) {
                    self.markup("<br/>");
                }
                self.prose += line.trim_end_matches(['\r', '\n']);
                self.line_ended = line.ends_with('\n');
            }
        } else {
            self.prose += text;
        }
    }

    /// `source` includes the marks, which are two bytes each.
    fn formula(&mut self, source: &str, display: MathDisplay) {
        self.tex_bytes += source.len();
        let tex = source[2..source.len() - 2].trim();
        let Some(mathml) = (self.tex_bytes <= MAX_TEX_BYTES).then(|| maths::mathml(tex, display)).flatten() else {
            return self.code_span(r#"<code class="tex" dir="ltr">"#, source);
        };
        self.markup(match display {
            MathDisplay::Block => r#"<span class="formula block" dir="ltr" tabindex="0" data-tex=""#,
            MathDisplay::Inline => r#"<span class="formula" dir="ltr" data-tex=""#,
        });
        self.literal(source);
        self.html.extend([r#"">"#, &mathml, "</span>"]);
        self.after_block_formula = display == MathDisplay::Block;
    }

    fn code_span(&mut self, opening: &str, code: &str) {
        self.markup(opening);
        self.literal(code);
        self.markup("</code>");
    }

    fn flush(&mut self) {
        let prose = take(&mut self.prose);
        let mut written = 0;
        if self.link.is_none() {
            for address in links::bare_addresses(&prose) {
                self.literal(&prose[written..address.start]);
                written = address.end;
                self.anchor(&prose[address.clone()], "");
                self.literal(&prose[address]);
                self.html += "</a>";
            }
        }
        self.literal(&prose[written..]);
    }

    fn literal(&mut self, text: &str) {
        if let Some(link) = self.link.as_mut().filter(|_| !text.is_empty()) {
            link.fallback.clear();
        }
        self.after_block_formula &= text.is_empty();
        self.needs_direction = self.needs_direction && !text.contains(char::is_alphabetic);
        escape(&mut self.html, text);
    }

    fn markup(&mut self, markup: &str) {
        self.flush();
        self.html += markup;
    }

    fn element(&mut self, opening: &str, closing: &'static str) -> &'static str {
        self.html += opening;
        closing
    }

    fn is_in(&self, tag: TagEnd) -> bool {
        self.open.last().is_some_and(|element| element.tag == tag)
    }
}

pub fn escape(html: &mut String, text: &str) {
    let mut written = 0;
    for (at, byte) in text.bytes().enumerate() {
        let escaped = match byte {
            b'<' => "&lt;",
            b'>' => "&gt;",
            b'"' => "&quot;",
            b'&' => "&amp;",
            0 => "\u{fffd}",
            _ => continue,
        };
        html.push_str(&text[written..at]);
        html.push_str(escaped);
        written = at + 1;
    }
    html.push_str(&text[written..]);
}
