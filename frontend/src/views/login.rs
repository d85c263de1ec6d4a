//! What stands in the chat's place for someone who is not let in, and who is signed in.

use super::{
    Focus,
    icons::{self, icon},
};
use crate::{
    state::{Chat, login::Access},
    strings::{self, login as words},
};
use leptos::prelude::*;

/// While it is there, the style sheet hides all but the header's title and Close.
pub fn gate(chat: Chat) -> AnyView {
    let (access, focus) = (chat.login.access, expect_context::<Focus>());
    let on_change = move |_: &(), _: Option<&()>, _| {
        // The composer can take the focus only once it is drawn, and must not take it from the host page.
        request_animation_frame(move || {
            if document().has_focus().unwrap_or_default() {
                focus.composer();
            }
        });
    };
    Effect::watch(move || access.track(), on_change, false);
    let body = move || {
        let access = access.get();
        let _ = document().body()?.class_list().toggle_with_force("gated", !matches!(access, Access::Open));
        let (heading, text, offer) = match access {
            Access::Open => return None,
            Access::Unconfirmed => ("", strings::CONNECTING.text().into(), None),
            Access::SignedOut => (words::SIGNED_OUT.text(), words::SIGNED_OUT_TEXT.text().into(), Some(offer())),
            Access::Expired => (words::EXPIRED.text(), words::EXPIRED_TEXT.text().into(), Some(offer())),
            Access::NotAllowed(contact) => (words::NOT_ALLOWED.text(), words::whom_to_ask(contact.as_deref()), None),
        };
        Some(view! {
            <div class="gate" class:unconfirmed=heading.is_empty() role="status">
                <h2 hidden=heading.is_empty()>{heading}</h2>
                <p>{text}</p>
                {offer}
            </div>
        })
    };
    body.into_any()
}

/// Login pages refuse to be framed. The proxy leads from the chat's own page to its login, and back.
fn offer() -> AnyView {
    let has_left = RwSignal::new(false);
    view! {
        <a href="./" target="_blank" on:click=move |_| has_left.set(true)>{words::SIGN_IN.text()}</a>
        <p class="hint" hidden=move || !has_left.get()>{words::STILL_HERE.text()}</p>
    }
    .into_any()
}

pub fn person(chat: Chat) -> AnyView {
    let name = move || Some(words::signed_in_as(&chat.welcome.read().as_ref()?.person.as_ref()?.name));
    let changed = move || {
        let notice = || view! { <p class="notice">{icon(icons::INFO)} {words::CHANGED.text()}</p> };
        (chat.login.changed.get() && chat.loaded.get()).then(notice)
    };
    Effect::watch(move || chat.acted.track(), move |_, _, _| chat.login.changed.set(false), false);
    view! { <div role="status">{changed}</div> {move || name().map(|name| view! { <p class="person">{name}</p> })} }
        .into_any()
}
