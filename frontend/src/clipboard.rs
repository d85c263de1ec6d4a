//! Copying. Plain http has no `navigator.clipboard`, and a frame on another site may not use it.

use leptos::prelude::document;
use wasm_bindgen::{JsCast, closure::Closure};
use web_sys::{ClipboardEvent, HtmlDocument};

/// Says whether the browser allowed it, which it does only during a click or a key press.
pub fn copy(text: String, html: Option<String>) -> bool {
    let fill = Closure::<dyn Fn(ClipboardEvent)>::new(move |event: ClipboardEvent| {
        let Some(data) = event.clipboard_data() else { return };
        event.prevent_default();
        let _ = data.set_data("text/plain", &text);
        if let Some(html) = &html {
            let _ = data.set_data("text/html", html);
        }
    });
    let document: HtmlDocument = document().unchecked_into();
    document.set_oncopy(Some(fill.as_ref().unchecked_ref()));
    let copied = document.exec_command("copy");
    document.set_oncopy(None);
    copied == Ok(true)
}
