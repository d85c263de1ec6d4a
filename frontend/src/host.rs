//! The frame's end of the messages exchanged with the loader. None of them carries any of the conversation.

use crate::options::{Options, Surface};
use leptos::{ev, prelude::*};
use wasm_bindgen::JsValue;

/// The page around the chat, if there is one.
#[derive(Clone)]
pub struct Host {
    origin: Option<String>,
}

impl Host {
    pub fn new(options: &Options) -> Self {
        Self { origin: options.host_origin.clone().filter(|_| options.surface != Surface::FullPage) }
    }

    pub fn report_ready(&self) {
        self.post("ready");
    }

    pub fn report_answer(&self) {
        self.post("answered");
    }

    pub fn ask_to_close(&self) {
        self.post("close");
    }

    /// Calls `focus` whenever the person opens the bubble.
    pub fn on_open(&self, focus: impl Fn() + 'static) {
        let origin = self.origin.clone();
        window_event_listener(ev::message, move |event| {
            let from_parent = event.source().map(JsValue::from) == window().parent().ok().flatten().map(JsValue::from);
            if from_parent && Some(event.origin()) == origin && event.data() == "focus" {
                focus();
            }
        });
    }

    fn post(&self, message: &str) {
        if let (Some(origin), Ok(Some(parent))) = (&self.origin, window().parent()) {
            // A page opened from a file has no origin by which to address it.
            let _ = parent.post_message(&message.into(), if origin == "null" { "*" } else { origin });
        }
    }
}
