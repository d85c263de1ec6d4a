//! One turn: the question, the parts of the answer, and how it stands or ended.

use super::{
    Focus,
    actions::actions,
    blocks, code_in_small_print, files,
    icons::{self, icon},
    markup::{Drawn, Markup},
    offscreen, page,
    slices::{FRAME, Slices},
    tools,
};
use crate::{
    state::{
        Chat, Link,
        layout::{Activity, Item, ItemKey, Page, TurnModel},
    },
    strings,
};
use chat_bridge_protocol::{FileInfo, Outcome, PageContext, PartId, TurnId, TurnState};
use leptos::{html::Div, prelude::*};

/// HTML that is added to a text at one time. Chromium takes about 30 ms for it.
const SLICE_BYTES: usize = 32 * 1024;

pub fn turn(chat: Chat, model: TurnModel) -> AnyView {
    let TurnModel { id, question: text, files, context, state, activity, pages, .. } = model;
    let (state, activity) = (RwSignal::from(state), RwSignal::from(activity));
    let page = move |page: Page| {
        let item = move |((part, _), content): (ItemKey, Item)| item(chat, id, part, content);
        let element = NodeRef::<Div>::new();
        element.on_load(|page| offscreen::begins(&page));
        view! {
            <div class:later={page.number > 0} node_ref=element>
                <For each=move || page.items.get() key=|(key, _)| *key children=item />
            </div>
        }
    };
    let standing = move || match state.get() {
        TurnState::Ended(outcome) => ending(chat, id, outcome),
        state => waiting(chat, id, state, activity),
    };
    view! {
        <article
            class="turn"
            class:writing=move || activity.get() == Activity::Writing
            aria-busy=move || if state.get().is_ended() { "false" } else { "true" }
        >
            {question(chat, text, files, context)}
            <div class="answer">
                <h2 class="unseen">{strings::ANSWER.text()}</h2>
                <For each=one_by_one(pages) key=|page| page.number children=page />
                {standing}
            </div>
        </article>
    }
    .into_any()
}

/// The pages to draw: one more in each frame.
fn one_by_one(pages: ArcRwSignal<Vec<Page>>) -> impl Fn() -> Vec<Page> {
    let (slices, drawn) = (Slices::new(), StoredValue::new(0));
    move || {
        let pages = pages.read();
        let count = slices.size(drawn.get_value() + 1, pages.len());
        drawn.set_value(count);
        if count < pages.len() {
            slices.again(FRAME);
        }
        pages[..count].to_vec()
    }
}

/// A message that the server has not yet acknowledged.
pub fn unsent(chat: Chat, text: String, files: Vec<FileInfo>, context: Option<PageContext>) -> impl IntoView {
    view! { <article class="turn unsent">{question(chat, text, files, context)} <p class="progress">{strings::SENDING.text()}</p></article> }
}

fn question(chat: Chat, text: String, files: Vec<FileInfo>, context: Option<PageContext>) -> impl IntoView {
    view! {
        <h2 class="unseen">{strings::YOU_SAID.text()}</h2>
        {context.map(page::sent_with)}
        {files::cards(chat, files, "asked")}
        <p class="question" dir="auto">{(!text.trim().is_empty()).then_some(text)}</p>
    }
}

fn item(chat: Chat, turn: TurnId, part: PartId, item: Item) -> AnyView {
    match item {
        Item::Text(unchanged) => text(chat, turn, part, unchanged),
        Item::Plan(steps) => super::activity::plan(steps),
        Item::Thought(pieces) => super::activity::thought(pieces),
        Item::Form(form) => super::form::form(chat, (turn, part), form),
        Item::Call(call) => tools::call_row(chat, call),
        Item::Approval(approval) => super::approvals::card(chat, approval),
        Item::File(file) => files::cards(chat, vec![file], "made"),
        Item::Status(status) => tools::status_line(chat, status),
        Item::Trace(trace) => tools::trace_block(chat, trace),
        Item::Notice(notice) => {
            view! { <p class="notice">{icon(icons::INFO)} {strings::notice(&notice)}</p> }.into_any()
        }
    }
}

fn text(chat: Chat, turn: TurnId, part: PartId, unchanged: ArcRwSignal<usize>) -> AnyView {
    let (element, slices) = (NodeRef::<Div>::new(), Slices::new());
    Effect::new(move |markup: Option<Option<Markup>>| {
        let keep = unchanged.get();
        let mut markup = markup.flatten().or_else(|| Some(Markup::new(element.get()?.into())))?;
        chat.history.with_html(turn, part, |html| {
            match markup.patch(html, keep, slices.size(SLICE_BYTES, html.len())) {
                Ok(Drawn::All) => {}
                Ok(Drawn::Slice) => slices.again(FRAME),
                Err(error) => web_sys::console::error_2(&"Chat Bridge: cannot draw an answer:".into(), &error),
            }
            *unchanged.write_untracked() = html.len();
        });
        Some(markup)
    });
    view! { <div class="text" on:click=blocks::on_click node_ref=element></div> }.into_any()
}

fn waiting(chat: Chat, turn: TurnId, state: TurnState, activity: RwSignal<Activity>) -> AnyView {
    let focus: Focus = expect_context();
    if state == TurnState::Queued {
        let withdraw = move |_| {
            chat.stop(Some(turn));
            focus.composer();
        };
        return view! {
            <p class="progress queued">
                {strings::waiting(state)}
                <button type="button" disabled=move || chat.link.get() != Link::Ready on:click=withdraw>
                    {strings::WITHDRAW.text()}
                </button>
            </p>
        }
        .into_any();
    }
    // The dots rest while text arrives: an animation would have the browser draw every frame of a long answer.
    let is_still = move || state == TurnState::Working && activity.get() != Activity::Nothing;
    view! {
        <p class="progress" class:still=is_still class:starting=state == TurnState::Starting>
            <span class="dots" role="img" aria-label=strings::WORKING.text()><i></i><i></i><i></i></span>
            <span>{strings::waiting(state)}</span>
        </p>
    }
    .into_any()
}

fn ending(chat: Chat, turn: TurnId, outcome: Outcome) -> AnyView {
    let Some(words) = strings::outcome(outcome) else { return actions(chat, turn, true) };
    if matches!(outcome, Outcome::Stopped | Outcome::Cut | Outcome::Declined) {
        return view! { <p class="notice ending">{icon(icons::INFO)} {words}</p> {actions(chat, turn, true)} }
            .into_any();
    }
    let code = match outcome {
        Outcome::Failed(code) => Some(code_in_small_print(code)),
        _ => None,
    };
    let is_last =
        move || chat.outbox.is_empty() && chat.history.turns.read().last().is_some_and(|last| last.id == turn);
    let focus: Focus = expect_context();
    let retry = move |_| {
        chat.retry(turn);
        focus.composer();
    };
    view! {
        <div class="problem ending">
            {icon(icons::ALERT)}
            <p>{words} {code}</p>
            <button type="button" hidden=move || !is_last() on:click=retry>{icon(icons::AGAIN)} {strings::RETRY.text()}</button>
        </div>
        {actions(chat, turn, false)}
    }
    .into_any()
}
