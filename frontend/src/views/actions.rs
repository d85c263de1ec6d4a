//! What can be done with an answer that has ended: copy it, ask again, or rate it.

use super::{
    Focus,
    blocks::CONFIRMATION,
    composer::is_composing,
    icons::{self, icon},
    plain, slices,
};
use crate::{
    clipboard,
    state::{Chat, Link},
    strings::{self, answer as words},
};
use chat_bridge_protocol::{COMMENT_CHARS, Feedback, Rating, TurnId};
use leptos::{
    ev::{KeyboardEvent, MouseEvent},
    html::{Button, Textarea},
    prelude::*,
};
use wasm_bindgen::JsCast;
use web_sys::{Element, HtmlElement};

const COPY: &str = "M11 9h7a2 2 0 0 1 2 2v7a2 2 0 0 1-2 2h-7a2 2 0 0 1-2-2v-7a2 2 0 0 1 2-2zM15 5.5A2 2 0 0 0 13 4H6a2 2 0 0 0-2 2v7a2 2 0 0 0 1.5 2";
const THUMB: &str = "M8 11l3.5-7.5c2 0 3 1.5 2.5 3.5l-.6 2.5H18a2 2 0 0 1 2 2.4l-1.3 6.5a2 2 0 0 1-2 1.6H8zM8 11H4v9h4";

/// `has_retry` is false where something else offers to retry.
pub fn actions(chat: Chat, turn: TurnId, has_retry: bool) -> AnyView {
    let focus: Focus = expect_context();
    let status = RwSignal::new("");
    let say = move |words| {
        status.set(words);
        set_timeout(move || _ = status.try_set(""), CONFIRMATION);
    };
    let stored = Memo::new(move |_| chat.ratings.read().iter().find(|feedback| feedback.turn == turn).cloned());
    let rating = move || stored.read().as_ref().and_then(|feedback| feedback.rating);
    let is_open = RwSignal::new(false);
    // Changing thumbs must not draw the box anew, and lose what is typed in it.
    let shows_box = Memo::new(move |_| is_open.get());
    let thumbs = [NodeRef::<Button>::new(), NodeRef::new()];
    let thumb = move |value: Rating, class: &'static str, label: &'static str| {
        let rate = move |_| {
            let Feedback { rating, comment, .. } = stored.get().unwrap_or_default();
            let rating = (rating != Some(value)).then_some(value);
            chat.rate(Feedback { turn, rating, comment });
            is_open.set(rating.is_some());
        };
        view! {
            <button type="button" class=class aria-label=label title=label node_ref=thumbs[value as usize]
                aria-pressed=move || if rating() == Some(value) { "true" } else { "false" }
                disabled=move || chat.link.get() != Link::Ready on:click=rate
            >
                {icon(THUMB)}
            </button>
        }
    };
    let close = move |thanks: bool| {
        if let Some(thumb) = untrack(rating).and_then(|rating| thumbs[rating as usize].get_untracked()) {
            let _ = thumb.focus();
        }
        is_open.set(false);
        if thanks {
            say(words::THANKS.text());
        }
    };
    let retry = move |_| {
        chat.retry(turn);
        focus.composer();
    };
    let has_text = chat.history.html_of(turn).is_some();
    view! {
        <div class="answer-actions">
            <button type="button" class="copy-answer" aria-label=words::COPY_ANSWER.text() title=words::COPY_ANSWER.text() hidden=!has_text
                on:click=move |event| say(words::copied(copy(chat, turn, &event) == Some(true)))
            >
                {icon(COPY)}
            </button>
            <button type="button" class="again" aria-label=strings::RETRY.text() title=strings::RETRY.text() hidden=!has_retry on:click=retry>
                {icon(icons::AGAIN)}
            </button>
            {thumb(Rating::Up, "thumb-up", words::GOOD.text())}
            {thumb(Rating::Down, "thumb-down", words::BAD.text())}
            <span role="status">{move || status.get()}</span>
        </div>
        {move || shows_box.get().then(|| comment_box(chat, stored, close))}
    }
    .into_any()
}

/// It stays open until the server has stored the comment, so that none is lost.
fn comment_box(chat: Chat, stored: Memo<Option<Feedback>>, close: impl Fn(bool) + Copy + Send + 'static) -> AnyView {
    let field = NodeRef::<Textarea>::new();
    field.on_load(move |field| {
        field.set_value(&stored.get_untracked().unwrap_or_default().comment);
        if !super::has_touch_keyboard() {
            let _ = field.focus();
        }
        if let Some(form) = field.closest(".comment").ok().flatten() {
            let options = web_sys::ScrollIntoViewOptions::new();
            options.set_block(web_sys::ScrollLogicalPosition::Nearest);
            form.scroll_into_view_with_scroll_into_view_options(&options);
        }
    });
    let sent = RwSignal::new(None);
    Effect::new(move || {
        if sent.read().is_some() && *sent.read() == *stored.read() {
            close(true);
        }
    });
    let send = move |_| {
        let (Some(feedback), Some(field)) = (stored.get(), field.get()) else { return };
        let feedback = Feedback { comment: field.value().trim().into(), ..feedback };
        sent.set(Some(feedback.clone()));
        chat.rate(feedback);
    };
    let on_key = move |event: KeyboardEvent| {
        if event.key() == "Escape" && !is_composing(&event) {
            // It would close the bubble too.
            event.stop_propagation();
            close(false);
        }
    };
    view! {
        <div class="comment" on:keydown=on_key>
            <label>{words::COMMENT.text()} <textarea rows="2" dir="auto" maxlength=COMMENT_CHARS node_ref=field></textarea></label>
            <p>{words::WHO_SEES.text()}</p>
            <button type="button" on:click=move |_| close(false)>{strings::CLOSE.text()}</button>
            <button type="button" class="submit" disabled=move || chat.link.get() != Link::Ready on:click=send>
                {words::SEND_COMMENT.text()}
            </button>
        </div>
    }
    .into_any()
}

/// Formatted for mail and documents, and plain for everywhere else.
fn copy(chat: Chat, turn: TurnId, event: &MouseEvent) -> Option<bool> {
    if slices::are_pending() {
        return None;
    }
    let answer: Element = event.current_target()?.unchecked_into::<HtmlElement>().closest(".answer").ok()??;
    let parts = plain::children(&answer).flat_map(|page| plain::children(&page));
    let texts = parts.filter(|part| part.dyn_ref::<Element>().is_some_and(|part| part.class_list().contains("text")));
    let texts: Vec<_> = texts.map(|text| plain::text(&text)).collect();
    Some(clipboard::copy(texts.join("\n\n"), chat.history.html_of(turn)))
}
