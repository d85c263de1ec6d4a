//! The interface. One layout serves the bubble, the inline chat and the full page.

mod actions;
mod activity;
mod approvals;
mod attach;
mod blocks;
mod choices;
mod completion;
mod composer;
mod diff;
mod files;
mod form;
mod icons;
mod log;
mod login;
mod markup;
mod offscreen;
mod page;
mod plain;
mod scroll;
mod selection;
mod sheet;
mod sidebar;
mod slices;
mod speech;
mod tools;
mod turn;

use crate::{
    host::Host,
    options::{Options, Surface},
    state::{Chat, Link},
    strings,
};
use icons::icon;
use leptos::{ev, html::Textarea, prelude::*};
use serde::Serialize;

/// Lets a button that is about to vanish hand the focus to the composer.
#[derive(Clone, Copy)]
struct Focus(NodeRef<Textarea>);

impl Focus {
    /// Does nothing on a touch screen, where it would cover the answer with a keyboard.
    fn composer(self) {
        if let Some(field) = self.0.get_untracked().filter(|_| !has_touch_keyboard()) {
            let _ = field.focus();
        }
    }
}

pub fn app(options: Options) -> impl IntoView {
    let host = StoredValue::new(Host::new(&options));
    let chat = Chat::start(host);
    let surface = options.surface;
    let focus = Focus(NodeRef::new());
    provide_context(focus);
    tools::provide_clock(chat);
    if surface == Surface::FullPage {
        chat.use_address();
    }
    let sidebar = sidebar::Panel::new(chat, surface);
    page::obey(chat, host, focus);

    Effect::watch(move || chat.answered.track(), move |_, _, _| host.read_value().report_answer(), false);
    Effect::watch(move || chat.approvals.arrived.track(), move |_, _, _| host.read_value().ask_for_attention(), false);
    focus.0.on_load(move |_| {
        host.read_value().report_ready();
        if surface == Surface::FullPage {
            focus.composer();
        }
    });
    if surface == Surface::Bubble {
        window_event_listener(ev::keydown, move |event| {
            if event.key() == "Escape" && !composer::is_composing(&event) {
                host.read_value().ask_to_close();
            }
        });
    }

    let new_chat = move |_| {
        chat.new_chat();
        focus.composer();
    };
    let close = (surface == Surface::Bubble).then(|| {
        view! {
            <button type="button" class="close" aria-label=strings::CLOSE.text() title=strings::CLOSE.text()
                on:click=move |_| host.read_value().ask_to_close()
            >
                {icon(icons::CROSS)}
            </button>
        }
    });
    let (files_button, files_list) = files::list(chat);
    view! {
        {sidebar.view()}
        <main class="chat" inert=move || sidebar.covers_chat()>
            <header>
                {sidebar.button()}
                <span class="avatar">{icon(icons::CHAT)}</span>
                <h1 dir="auto">{options.title()}</h1>
                {files_button}
                <button type="button" aria-label=strings::NEW_CHAT.text() title=strings::NEW_CHAT.text()
                    disabled=move || chat.link.get() != Link::Ready || chat.is_empty() on:click=new_chat
                >
                    {icon(icons::NEW)} <span>{strings::NEW_CHAT.text()}</span>
                </button>
                {close}
            </header>
            {login::gate(chat)}
            {approvals::desk(chat)}
            {sidebar.not_found()}
            {log::log(chat, options.get("welcome"))}
            {composer::composer(chat, options.get("placeholder").unwrap_or_else(|| strings::PLACEHOLDER.text().into()))}
            {files_list}
        </main>
    }
}

/// Goes by the kind of input and not by width: a narrow bubble on a desktop has a real keyboard.
fn has_touch_keyboard() -> bool {
    window().match_media("(hover: none) and (pointer: coarse)").ok().flatten().is_some_and(|query| query.matches())
}

/// The name that the server's log has for the same event.
fn code_in_small_print(code: impl Serialize) -> AnyView {
    let name = serde_json::to_string(&code).expect("codes are plain names");
    view! { <small>{name.trim_matches('"').to_owned()}</small> }.into_any()
}
