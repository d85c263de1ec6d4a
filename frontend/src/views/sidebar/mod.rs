//! The list of conversations: beside the chat on a wide page, and over it everywhere else.

mod dates;
mod row;

use super::{
    Focus,
    composer::is_composing,
    has_touch_keyboard,
    icons::{self, icon},
};
use crate::{
    options::Surface,
    state::{Chat, conversations::Conversations},
    strings::history as words,
};
use chat_bridge_protocol::{QUERY_CHARS, Summary};
use leptos::{
    ev::{self, KeyboardEvent},
    html::{Button, Input},
    prelude::*,
};
use web_sys::HtmlElement;

/// A full page this wide has room for both.
const WIDE: &str = "(min-width: 900px)";
/// This near the end of the list, the next page is fetched.
const END_PX: i32 = 300;

pub type Sidebar = &'static Panel;

pub struct Panel {
    chat: Chat,
    list: Conversations,
    surface: Surface,
    docked: RwSignal<bool>,
    focus: Focus,
    toggle: NodeRef<Button>,
    hide: NodeRef<Button>,
    search: NodeRef<Input>,
}

impl Panel {
    pub fn new(chat: Chat, surface: Surface) -> Sidebar {
        let has_room = move || {
            surface == Surface::FullPage && window().match_media(WIDE).ok().flatten().is_some_and(|it| it.matches())
        };
        let (docked, list) = (RwSignal::new(has_room()), Conversations::new(chat, has_room()));
        window_event_listener(ev::resize, move |_| {
            if has_room() != docked.get_untracked() {
                docked.set(has_room());
                list.shown.set(has_room());
            }
        });
        let (toggle, hide, search) = Default::default();
        Box::leak(Box::new(Self { chat, list, surface, docked, focus: expect_context(), toggle, hide, search }))
    }

    pub fn covers_chat(&'static self) -> bool {
        self.list.shown.get() && !self.docked.get() && self.chat.login.is_open()
    }

    /// For the chat's header.
    pub fn button(&'static self) -> impl IntoView {
        let toggle = move |_| {
            self.list.shown.update(|shown| *shown = !*shown);
            request_animation_frame(move || self.take_focus());
        };
        view! {
            <button type="button" class="show-history" aria-label=words::HISTORY.text() title=words::HISTORY.text() node_ref=self.toggle
                aria-expanded=move || self.list.shown.get().to_string() on:click=toggle
            >
                {icon(if self.surface == Surface::FullPage { icons::SIDEBAR } else { icons::CLOCK })}
            </button>
        }
    }

    pub fn view(&'static self) -> AnyView {
        let list = self.list;
        let on_key = move |event: KeyboardEvent| {
            if event.key() == "Escape" && !is_composing(&event) && untrack(|| self.covers_chat()) {
                // In the bubble, the same key would close the whole chat.
                event.stop_propagation();
                self.close();
            }
        };
        let on_scroll = move |event: ev::Event| {
            let pane: HtmlElement = event_target(&event);
            if pane.scroll_height() - pane.client_height() - pane.scroll_top() < END_PX {
                list.load_more();
            }
        };
        let groups =
            Memo::new(move |_| list.listing.with(|it| dates::group(it.iter().flat_map(|it| &it.conversations))));
        let group = move |label: String| {
            let heading = label.clone();
            let rows =
                move || groups.read().iter().find(|group| group.0 == label).map(|it| it.1.clone()).unwrap_or_default();
            let key = |it: &Summary| (it.id.clone(), it.snippet.clone());
            view! { <h3>{heading}</h3> <ul><For each=rows key=key children=move |summary| row::row(self, summary) /></ul> }
        };
        let labels = move || groups.read().iter().map(|group| group.0.clone()).collect::<Vec<_>>();
        let count = move || list.listing.read().as_ref().map(|listing| listing.conversations.len());
        let status = move || match (count(), list.query.read_untracked().trim().is_empty()) {
            (Some(0), true) => words::NONE_YET.text().into(),
            (Some(0), false) => words::NONE_FOUND.text().into(),
            (Some(count), false) => words::found(count),
            _ => String::new(),
        };
        let place = move || match (self.docked.get(), self.surface) {
            (true, _) => "history",
            (false, Surface::FullPage) => "history drawer",
            (false, _) => "history cover",
        };
        view! {
            <nav class=place aria-label=words::HISTORY.text() tabindex="-1" hidden=move || !list.shown.get() on:keydown=on_key>
                <div class="history-top">
                    <button type="button" aria-label=words::HIDE.text() title=words::HIDE.text() node_ref=self.hide
                        hidden=move || self.docked.get() on:click=move |_| self.close()
                    >
                        {icon(icons::BACK)}
                    </button>
                    <h2>{words::HISTORY.text()}</h2>
                </div>
                <label class="history-search">
                    {icon(icons::for_kind(chat_bridge_protocol::ToolKind::Search))}
                    <input type="search" dir="auto" aria-label=words::SEARCH.text() placeholder=words::SEARCH.text()
                        maxlength=QUERY_CHARS.to_string() node_ref=self.search
                        on:input=move |event| list.search(event_target_value(&event))
                    />
                </label>
                <p class="history-problem" role="alert">{move || list.problem.get().map_or("", words::problem)}</p>
                <div class="history-list" on:scroll=on_scroll>
                    <p role="status" class=move || if count() == Some(0) { "history-none" } else { "unseen" }>{status}</p>
                    <For each=labels key=String::clone children=group />
                    <button type="button" class="history-more" on:click=move |_| list.load_more()
                        hidden=move || list.listing.read().as_ref().is_none_or(|listing| listing.next.is_none())
                    >
                        {words::MORE.text()}
                    </button>
                </div>
            </nav>
            <div class="history-scrim" on:click=move |_| self.close()></div>
        }
        .into_any()
    }

    /// Stands in for a conversation that cannot be opened.
    pub fn not_found(&'static self) -> impl IntoView {
        let start = move |_| {
            self.chat.new_chat();
            self.return_to_chat();
        };
        view! {
            <div class="not-found" role="alert" hidden=move || !self.chat.place.missing.get()>
                <h2>{words::MISSING.text()}</h2>
                <p>{words::MISSING_TEXT.text()}</p>
                <button type="button" on:click=start>{words::START_NEW.text()}</button>
            </div>
        }
    }

    /// On a touch screen, the search field would cover the list with a keyboard.
    fn take_focus(&'static self) {
        let _ = match has_touch_keyboard() {
            true => self.hide.get_untracked().map(|button| button.focus()),
            false => self.search.get_untracked().map(|field| field.focus()),
        };
    }

    /// The chat takes no focus until it has been drawn uncovered.
    fn close(&'static self) {
        self.list.shown.set(false);
        request_animation_frame(move || drop(self.toggle.get_untracked().map(|button| button.focus())));
    }

    fn return_to_chat(&'static self) {
        if untrack(|| self.covers_chat()) {
            self.close();
        }
        request_animation_frame(move || self.focus.composer());
    }
}
