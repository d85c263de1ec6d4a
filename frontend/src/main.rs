//! The chat, as it runs in the browser. Imports point one way: `views`, `state`, `connection`, the protocol.

mod clipboard;
mod connection;
mod download;
mod host;
mod json;
mod options;
mod state;
mod storage;
mod strings;
mod theme;
mod views;

fn main() {
    let options = options::Options::read();
    leptos::prelude::document().set_title(&options.title());
    theme::apply(&options);
    leptos::mount::mount_to_body(|| views::app(options));
}
