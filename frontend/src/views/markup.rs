//! Keeps an element's contents equal to HTML whose end keeps being rewritten, at the cost of the change alone.
//!
//! This is no general HTML parser. It relies on what the server promises: tags are balanced, void tags end in `/>`,
//! attribute values are in double quotes, and `<`, `>`, `"` and `&` are escaped everywhere else.

use super::{blocks, offscreen, selection::Held};
use chat_bridge_protocol::StepState;
use leptos::prelude::document;
use wasm_bindgen::JsValue;
use web_sys::{Element, Text};

/// `&amp;` comes last, or `&amp;lt;` would be decoded twice.
const ENTITIES: [(&str, &str); 4] = [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&amp;", "&")];
const MATHML: &str = "http://www.w3.org/1998/Math/MathML";
const LONGEST_ENTITY: usize = "&quot;".len();
/// After this much HTML, the next outermost block begins a new piece.
const PIECE_BYTES: usize = 32 * 1024;

pub enum Drawn {
    All,
    /// The next call goes on.
    Slice,
}

pub struct Markup {
    root: Element,
    /// What holds the blocks that the root does not, and where in the HTML each starts.
    pieces: Vec<(usize, Element)>,
    /// Every tag and run of text that has been drawn, in order and without gaps.
    tokens: Vec<Token>,
    /// The elements that are open after the last token, outermost first.
    open: Vec<Element>,
}

struct Token {
    start: usize,
    end: usize,
    kind: Kind,
}

enum Kind {
    Text(Text),
    Open,
    Void(Element),
    Close(Option<Element>),
}

impl Markup {
    pub fn new(root: Element) -> Self {
        Self { root, pieces: Vec::new(), tokens: Vec::new(), open: Vec::new() }
    }

    /// Draws `html`, whose first `keep` bytes are as at the last call. Nodes that come from those stay in place.
    /// It stops once there are about `slice` bytes more than before.
    pub fn patch(&mut self, html: &str, keep: usize, slice: usize) -> Result<Drawn, JsValue> {
        let keep = html.floor_char_boundary(keep);
        // What was there is replaced at once, or the reader would lose their place.
        let limit = self.drawn() + slice;
        offscreen::changes(&self.root);
        // The token before the cut may be text that goes on.
        let first = self.tokens.partition_point(|token| token.end <= keep).saturating_sub(1);
        let selection = Held::within(self.texts_from(first));
        self.undo_after(keep);
        self.continue_text(html, keep)?;
        let mut start = self.drawn();
        while start < html.len().min(limit) {
            if self.open.is_empty() && start >= self.pieces.last().map_or(0, |piece| piece.0) + PIECE_BYTES {
                self.begin_piece(start)?;
            }
            let (end, kind) = if html[start..].starts_with('<') {
                let Some(length) = html[start..].find('>') else { break };
                (start + length + 1, self.draw_tag(&html[start + 1..start + length])?)
            } else {
                let end = end_of_text(html, start);
                let text = document().create_text_node(&decode(&html[start..end]));
                self.parent().append_child(&text)?;
                (end, Kind::Text(text))
            };
            self.tokens.push(Token { start, end, kind });
            start = end;
        }
        if let Some(selection) = selection {
            selection.restore(self.texts_from(first));
        }
        Ok(if (limit..html.len()).contains(&start) { Drawn::Slice } else { Drawn::All })
    }

    fn drawn(&self) -> usize {
        self.tokens.last().map_or(0, |token| token.end)
    }

    fn begin_piece(&mut self, start: usize) -> Result<(), JsValue> {
        let piece = document().create_element("div")?;
        piece.set_class_name(offscreen::PIECE);
        self.root.append_child(&piece)?;
        offscreen::begins(&piece);
        self.pieces.push((start, piece));
        Ok(())
    }

    fn texts_from(&self, first: usize) -> impl Iterator<Item = &Text> + Clone {
        self.tokens[first..].iter().filter_map(|token| match &token.kind {
            Kind::Text(text) => Some(text),
            _ => None,
        })
    }

    /// Takes back every token that reaches past `keep`, except text that begins before it.
    fn undo_after(&mut self, keep: usize) {
        let is_stale = |token: &mut Token| match token.kind {
            Kind::Text(_) => token.start >= keep,
            _ => token.end > keep,
        };
        while let Some(token) = self.tokens.pop_if(is_stale) {
            match token.kind {
                Kind::Text(text) => text.remove(),
                Kind::Void(element) => element.remove(),
                Kind::Open => self.open.pop().iter().for_each(Element::remove),
                Kind::Close(element) => self.open.extend(element),
            }
        }
        let drawn = self.drawn();
        while let Some((_, piece)) = self.pieces.pop_if(|(start, _)| *start >= drawn) {
            piece.remove();
        }
    }

    /// Rewrites only the end of the text node at the cut, so that a selection in it survives.
    fn continue_text(&mut self, html: &str, keep: usize) -> Result<(), JsValue> {
        let Some(Token { start, end, kind: Kind::Text(text) }) = self.tokens.last_mut() else { return Ok(()) };
        let mut cut = *end;
        if keep < *end {
            cut = *start + before_cut_entity(&html[*start..keep]);
            text.delete_data(decode(&html[*start..cut]).encode_utf16().count() as u32, u32::MAX)?;
        }
        *end = end_of_text(html, cut);
        if *end > cut {
            text.append_data(&decode(&html[cut..*end]))?;
        }
        Ok(())
    }

    /// Takes what stands between `<` and `>`.
    fn draw_tag(&mut self, tag: &str) -> Result<Kind, JsValue> {
        if tag.starts_with('/') {
            return Ok(Kind::Close(self.open.pop()));
        }
        let (name, mut attributes) = tag.split_at(tag.find([' ', '/']).unwrap_or(tag.len()));
        let is_maths =
            name == "math" || name.starts_with('m') && self.parent().namespace_uri().is_some_and(|it| it == MATHML);
        let element =
            if is_maths { document().create_element_ns(Some(MATHML), name) } else { document().create_element(name) }?;
        loop {
            attributes = attributes.trim_start_matches([' ', '/']);
            let (name, rest) = attributes.split_at(attributes.find([' ', '=', '/']).unwrap_or(attributes.len()));
            if name.is_empty() {
                break;
            }
            let (value, rest) = rest.strip_prefix("=\"").and_then(|rest| rest.split_once('"')).unwrap_or(("", rest));
            match name {
                // Formulas are laid out with styles, which the page's policy allows only as a property.
                "style" => drop(js_sys::Reflect::set(&element, &name.into(), &decode(value).as_ref().into())?),
                _ => element.set_attribute(name, &decode(value))?,
            }
            attributes = rest;
        }
        if name == "div" {
            blocks::add_buttons(&element)?;
        } else if name == "input" {
            let state = if element.has_attribute("checked") { StepState::Completed } else { StepState::Pending };
            element.set_attribute("aria-label", crate::strings::activity::step_state(state))?;
        }
        self.parent().append_child(&element)?;
        if tag.ends_with('/') {
            return Ok(Kind::Void(element));
        }
        self.open.push(element);
        Ok(Kind::Open)
    }

    fn parent(&self) -> &Element {
        self.open.last().or(self.pieces.last().map(|(_, piece)| piece)).unwrap_or(&self.root)
    }
}

fn end_of_text(html: &str, from: usize) -> usize {
    html[from..].find('<').map_or(html.len(), |length| from + length)
}

/// The length of `text` without an entity that its end cuts in two.
fn before_cut_entity(text: &str) -> usize {
    match text.bytes().enumerate().rev().take(LONGEST_ENTITY).find(|(_, byte)| matches!(byte, b'&' | b';')) {
        Some((at, b'&')) => at,
        _ => text.len(),
    }
}

fn decode(text: &str) -> std::borrow::Cow<'_, str> {
    if !text.contains('&') {
        return text.into();
    }
    ENTITIES.iter().fold(text.to_owned(), |text, (entity, letter)| text.replace(entity, letter)).into()
}
