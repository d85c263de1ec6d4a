//! Where the person writes, with Send and Stop, and what is wrong with the connection or the last message.

use super::{
    Focus, attach, choices, code_in_small_print,
    completion::Completion,
    has_touch_keyboard,
    icons::{self, icon},
};
use crate::{
    state::{Chat, Link},
    strings,
};
use leptos::{ev::KeyboardEvent, prelude::*};

/// Safari ends a composition before it reports the Enter that confirmed it, and marks that key with this code.
const COMPOSITION_KEY: u32 = 229;
/// More than this many bytes fill the composer at its tallest.
const SIZED_BYTES: usize = 2000;

pub fn composer(chat: Chat, placeholder: String) -> impl IntoView {
    let focus: Focus = expect_context();
    let is_blank = Memo::new(move |_| chat.draft.read().trim().is_empty() && chat.attachments.list.read().is_empty());
    let completion = Completion::new(chat);
    let on_key = move |event: KeyboardEvent| {
        if !completion.takes(&event) && sends(&event) {
            event.prevent_default();
            chat.send_draft();
        }
    };
    let send = move |_| {
        chat.send_draft();
        focus.composer();
    };
    let stop = move |_| {
        chat.stop(None);
        focus.composer();
    };
    // The style sheet lays a hidden copy of the text under the field, which makes it grow with no measuring.
    let sizer = move || chat.draft.with(|draft| draft[..draft.floor_char_boundary(SIZED_BYTES)].to_owned());
    view! {
        <footer class="column">
            <div role="status">{move || link_status(chat.link.get())}</div>
            {super::login::person(chat)}
            {choices::agent_gone(chat)}
            <div role="alert">{move || refusal(chat)}</div>
            {attach::tray(chat)}
            {super::page::chip(chat)}
            {completion.list()}
            <div class="composer">
                {attach::button(chat)}
                <label data-text=sizer>
                    <textarea rows="1" dir=move || (!is_blank.get()).then_some("auto") aria-label=strings::MESSAGE.text() placeholder=placeholder node_ref=focus.0
                        prop:value=move || chat.draft.get()
                        on:input:target=move |event| chat.set_draft(event.target().value())
                        aria-autocomplete="list" aria-haspopup="listbox" aria-controls=move || completion.list_id()
                        aria-activedescendant=move || completion.active_id()
                        on:keydown=on_key
                    ></textarea>
                </label>
                <button type="button" class="stop" aria-label=strings::STOP.text() title=strings::STOP.text()
                    hidden=move || !chat.is_busy() disabled=move || chat.link.get() != Link::Ready on:click=stop
                >
                    {icon(icons::SQUARE)}
                </button>
                <button type="button" class="send" aria-label=strings::SEND.text() title=strings::SEND.text()
                    hidden=move || chat.is_busy() && is_blank.get() disabled=move || is_blank.get() on:click=send
                >
                    {icon(icons::UP)}
                </button>
            </div>
            {super::activity::context_use(chat)}
            {choices::pickers(chat)}
        </footer>
    }
}

fn sends(event: &KeyboardEvent) -> bool {
    let is_enter = event.key() == "Enter" && !event.shift_key() && !is_composing(event);
    // A touch keyboard has no Shift+Return, so there Return adds a line and the button sends.
    is_enter && (event.ctrl_key() || event.meta_key() || !has_touch_keyboard())
}

/// Whether an input method has the key.
pub fn is_composing(event: &KeyboardEvent) -> bool {
    event.is_composing() || event.key_code() == COMPOSITION_KEY
}

fn link_status(link: Link) -> Option<impl IntoView> {
    let (class, words) = match link {
        Link::Ready => return None,
        Link::Opening => ("link opening", strings::CONNECTING.text()),
        Link::Lost => ("link", strings::RECONNECTING.text()),
    };
    Some(view! { <p class=class>{words}</p> })
}

fn refusal(chat: Chat) -> Option<impl IntoView> {
    let code = chat.refusal.get()?;
    let when = chat.wait.get().map(|wait| strings::limits::try_again(code, wait.seconds, wait.until));
    Some(view! {
        <div class="problem">{icon(icons::ALERT)} <p>{strings::refusal(code)} " " {when} {code_in_small_print(code)}</p></div>
    })
}
