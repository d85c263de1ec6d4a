//! The frame's end of the messages exchanged with the loader. Each is an array of strings: a kind, then its values.
//!
//! Of the conversation, only the arguments of the page's own tools ever pass this way.

use crate::options::{Options, Surface};
use js_sys::Array;
use leptos::{ev, prelude::*};
use wasm_bindgen::{JsCast, JsValue};

/// The page around the chat, if there is one.
#[derive(Clone)]
pub struct Host {
    origin: Option<String>,
    /// The server lets this page act for the person, and not only show the chat.
    pub is_trusted: bool,
}

impl Host {
    pub fn new(options: &Options) -> Self {
        let origin = options.host_origin.clone().filter(|_| options.surface != Surface::FullPage);
        let trusted = document().body().and_then(|body| body.get_attribute("data-trusted-host"));
        Self { is_trusted: origin.is_some() && origin == trusted, origin }
    }

    pub fn report_ready(&self) {
        self.post(&["ready"]);
    }

    pub fn report_answer(&self) {
        self.post(&["answer", crate::strings::NEW_ANSWER.text()]);
    }

    pub fn ask_for_attention(&self) {
        self.post(&["waiting", crate::strings::approvals::ARRIVED.text()]);
    }

    pub fn ask_to_close(&self) {
        self.post(&["close"]);
    }

    /// Calls `obey` with each message from the page. Values that a message lacks are empty.
    pub fn listen(&self, obey: impl Fn([String; 4]) + 'static) {
        let origin = self.origin.clone();
        window_event_listener(ev::message, move |event| {
            let from_parent = event.source().map(JsValue::from) == window().parent().ok().flatten().map(JsValue::from);
            if let Some(words) =
                event.data().dyn_ref::<Array>().filter(|_| from_parent && Some(event.origin()) == origin)
            {
                obey(std::array::from_fn(|at| words.get(at as u32).as_string().unwrap_or_default()));
            }
        });
    }

    pub fn post(&self, words: &[&str]) {
        if let (Some(origin), Ok(Some(parent))) = (&self.origin, window().parent()) {
            let message: Array = words.iter().map(|word| JsValue::from_str(word)).collect();
            // A page opened from a file has no origin by which to address it.
            let _ = parent.post_message(&message, if origin == "null" { "*" } else { origin });
        }
    }
}
