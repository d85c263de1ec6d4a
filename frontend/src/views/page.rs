//! What the host page asks of the chat, and the chips that show its context.

use super::{
    Focus,
    icons::{self, icon},
};
use crate::{host::Host, options::Options, state::Chat, strings::page as strings, theme};
use chat_bridge_protocol::{PageContext, PageResult};
use leptos::prelude::*;

const WINDOW: &str = "M6 4h12a3 3 0 0 1 3 3v10a3 3 0 0 1-3 3H6a3 3 0 0 1-3-3V7a3 3 0 0 1 3-3zM3 9h18";
const UNTRUSTED: &str = "This page may only show the chat. Behind a login, web.allowedOrigins must name its origin \
    before it may send messages or pass context and tools.";

pub fn obey(chat: Chat, host: StoredValue<Host>, focus: Focus) {
    let is_trusted = host.read_value().is_trusted;
    host.read_value().listen(move |[kind, first, second, third]| match kind.as_str() {
        "focus" => focus.composer(),
        "theme" => theme::apply(&Options::changed_to(&first)),
        "prefill" => chat.prefill(first),
        "context" if first.is_empty() && second.is_empty() => chat.page.set_context(first, second),
        _ if !is_trusted => chat.page.complain(UNTRUSTED),
        "send" if first.trim().is_empty() => chat.page.complain("send needs a text."),
        "send" => chat.page_sends(first),
        "newChat" => chat.page_starts_chat(),
        "context" => chat.page.set_context(first, second),
        "tools" => chat.set_page_tools(&first),
        "result" => chat.answer_page_call(PageResult { id: first, text: second, failed: !third.is_empty() }),
        _ => {}
    });
}

/// Above the composer: what will go with the next message.
pub fn chip(chat: Chat) -> impl IntoView {
    let focus: Focus = expect_context();
    let remove = move |_| {
        chat.page.remove_context();
        focus.composer();
    };
    view! {
        <div class="context" hidden=move || chat.page.context.read().is_none()>
            {move || chat.page.context.get().map(|context| folded(context, strings::GOES_ALONG.text()))}
            <button type="button" aria-label=strings::REMOVE.text() title=strings::REMOVE.text() on:click=remove>
                {icon(icons::CROSS)}
            </button>
        </div>
    }
}

/// Above a message: what went with it.
pub fn sent_with(context: PageContext) -> AnyView {
    view! { <div class="context">{folded(context, strings::WENT_ALONG.text())}</div> }.into_any()
}

fn folded(PageContext { label, text }: PageContext, explanation: &'static str) -> AnyView {
    let all = format!("{label}\n{text}");
    view! {
        <details>
            <summary>{icon(WINDOW)} <span dir="auto">{label}</span></summary>
            <p>{explanation}</p>
            <pre dir="auto" tabindex="0">{all}</pre>
        </details>
    }
    .into_any()
}
