//! The scrolling conversation, or the welcome while there is none.

use super::{
    Focus,
    icons::{self, icon},
    scroll::Scroll,
    slices::Slices,
    turn,
};
use crate::{
    state::{Chat, layout::TurnModel},
    storage, strings,
};
use leptos::{html::Div, prelude::*};
use std::time::Duration;

/// Enough to fill a screen.
const TURNS_AT_ONCE: usize = 6;
const BETWEEN_TURNS: Duration = Duration::from_millis(60);

pub fn log(chat: Chat, greeting: Option<String>) -> impl IntoView {
    let scroll = Scroll::new();
    provide_context(scroll);
    let viewport = NodeRef::<Div>::new();
    viewport.on_load(move |viewport| scroll.watch(viewport.into()));
    scroll.hold_for_selection(move || chat.is_busy());
    Effect::watch(move || chat.acted.track(), move |_, _, _| scroll.go_to_end(), false);
    let is_all_drawn = StoredValue::new(true);
    let load_older = move || is_all_drawn.get_value().then(|| chat.load_older());
    Effect::watch(move || scroll.near_start.track(), move |_, _, _| load_older(), false);
    let is_empty = Memo::new(move |_| chat.loaded.get() && chat.is_empty());
    let history = chat.history;
    view! {
        <div class="conversation">
            <div class="viewport" tabindex="0" role="log" aria-live="off" aria-label=strings::CONVERSATION.text() node_ref=viewport
                on:scroll=move |_| scroll.on_scroll()
            >
                <div class="column" class:empty=move || is_empty.get()>
                    {move || is_empty.get().then(|| welcome(chat, greeting.clone()))}
                    <button type="button" class="earlier" hidden=move || !history.has_older.get()
                        on:click=move |_| chat.load_older()
                    >
                        {strings::EARLIER.text()}
                    </button>
                    <For each=newest_first(chat, is_all_drawn) key=|turn| turn.key children=move |model| turn::turn(chat, model) />
                    <For
                        each=move || chat.outbox.messages()
                        key=|message| message.id.clone()
                        children=move |message| turn::unsent(chat, message.text, message.files, message.context)
                    />
                </div>
            </div>
            {super::speech::finished_answers(chat, viewport)}
            <button type="button" class="to-latest" aria-label=strings::TO_LATEST.text() title=strings::TO_LATEST.text()
                hidden=move || scroll.follows.get() on:click=move |_| scroll.go_to_end()
            >
                {icon(icons::DOWN)}
            </button>
        </div>
    }
}

/// The turns to draw. A reader at the end gets the last few at once, and earlier ones while the chat is already usable.
fn newest_first(chat: Chat, is_all_drawn: StoredValue<bool>) -> impl Fn() -> Vec<TurnModel> {
    let (slices, oldest) = (Slices::new(), StoredValue::new(None));
    move || {
        let turns = chat.history.turns.read();
        let missing = turns.iter().position(|turn| Some(turn.key) == oldest.get_value()).unwrap_or(turns.len());
        let from = missing - slices.size(TURNS_AT_ONCE, missing);
        oldest.set_value(turns.get(from).map(|turn| turn.key));
        is_all_drawn.set_value(from == 0);
        if from > 0 {
            slices.again(BETWEEN_TURNS);
        }
        turns[from..].to_vec()
    }
}

fn welcome(chat: Chat, greeting: Option<String>) -> impl IntoView {
    let (is_guide, text, mut questions) = match &*chat.welcome.read() {
        Some(welcome) => (welcome.guide, welcome.welcome.clone(), welcome.starters.clone()),
        None => Default::default(),
    };
    if is_guide && questions.is_empty() {
        questions = strings::GUIDE_QUESTIONS.map(String::from).into();
    }
    let is_kept = storage::is_allowed() || chat.welcome.read().as_ref().is_some_and(|it| it.person.is_some());
    let focus: Focus = expect_context();
    let starter = move |question: String| {
        let asked = question.clone();
        let ask = move |_| {
            chat.ask_starter(asked.clone());
            focus.composer();
        };
        view! { <button type="button" dir="auto" on:click=ask>{question} {icon(icons::CHEVRON)}</button> }
    };
    view! {
        <div class="welcome">
            <span class="avatar">{icon(icons::CHAT)}</span>
            <h2>{if is_guide { strings::GUIDE_HEADING.text() } else { strings::GREETING.text() }}</h2>
            {greeting.or(text).map(|text| view! { <p dir="auto">{text}</p> })}
            {is_guide.then(|| view! { <p>{strings::GUIDE_TEXT.text()}</p> })}
            <p hidden=is_kept>{strings::NOT_KEPT.text()}</p>
            <div class="starters" hidden=questions.is_empty()>{questions.iter().cloned().map(starter).collect_view()}</div>
        </div>
    }
}
