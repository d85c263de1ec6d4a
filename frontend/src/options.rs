//! What the page owner chose. The loader passes it in the frame's fragment.

use crate::strings;
use leptos::prelude::window;
use web_sys::UrlSearchParams;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Surface {
    Bubble,
    Inline,
    FullPage,
}

pub struct Options {
    pub surface: Surface,
    /// The origin of the page around the frame.
    pub host_origin: Option<String>,
    fragment: UrlSearchParams,
}

impl Options {
    pub fn read() -> Self {
        let location = window().location();
        let host_origin = parse(&location.search().unwrap_or_default()).get("origin");
        // Outside a frame they are ignored, so that a link cannot put words in the assistant's mouth.
        let is_framed = window().parent().is_ok_and(|parent| parent != Some(window()));
        let hash = location.hash().ok().filter(|_| is_framed).unwrap_or_default();
        let fragment = parse(hash.trim_start_matches('#'));
        let surface = match fragment.get("mode").as_deref() {
            _ if !is_framed || host_origin.is_none() => Surface::FullPage,
            Some("embedded") => Surface::Inline,
            _ => Surface::Bubble,
        };
        Self { surface, host_origin, fragment }
    }

    /// The options that a page set later, in the form of the fragment.
    pub fn changed_to(fragment: &str) -> Self {
        Self { fragment: parse(fragment), ..Self::read() }
    }

    /// What the page calls this chat, if it has several.
    pub fn chat_name() -> Option<String> {
        Self::read().get("name")
    }

    pub fn get(&self, name: &str) -> Option<String> {
        self.fragment.get(name)
    }

    pub fn title(&self) -> String {
        self.get("title").unwrap_or_else(|| strings::TITLE.text().into())
    }
}

fn parse(text: &str) -> UrlSearchParams {
    UrlSearchParams::new_with_str(text).expect("any text is a valid query")
}
