//! Completes a command while the draft is a slash and the start of its name. The focus stays in the composer.

use super::composer::is_composing;
use crate::{
    state::Chat,
    strings::{Words, choices as words},
};
use leptos::{ev::KeyboardEvent, prelude::*};
use wasm_bindgen::JsCast;

const LIST_ID: &str = "commands";

/// A name, its short form, and what it does.
type Builtin = (&'static str, &'static str, Words);

const BUILTINS: &[Builtin] = &[("help", "h", words::HELP), ("status", "", words::STATUS), ("clear", "", words::CLEAR)];

#[derive(Clone, PartialEq)]
struct Match {
    name: String,
    description: String,
    /// The draft is this command already, so Enter sends it.
    is_typed: bool,
}

#[derive(Clone, Copy)]
pub struct Completion {
    chat: Chat,
    matches: Memo<Vec<Match>>,
    /// The draft for which the list was dismissed, and the place that the arrow keys moved to.
    dismissed: RwSignal<String>,
    active: RwSignal<usize>,
}

impl Completion {
    pub fn new(chat: Chat) -> Self {
        let (dismissed, active) = (RwSignal::<String>::default(), RwSignal::new(0));
        let matches = Memo::new(move |_| {
            let draft = chat.draft.read();
            let typed = draft.strip_prefix('/').filter(|_| *draft != *dismissed.read());
            typed.map(|typed| matching(chat, typed)).unwrap_or_default()
        });
        let start_over = move |_: &(), _: Option<&()>, _: Option<()>| {
            if active.get_untracked() != 0 {
                active.set(0);
            }
            if dismissed.with_untracked(|text| !text.is_empty() && *text != *chat.draft.read_untracked()) {
                dismissed.set(String::new());
            }
        };
        Effect::watch(move || chat.draft.track(), start_over, false);
        Self { chat, matches, dismissed, active }
    }

    fn is_open(self) -> bool {
        !self.matches.read().is_empty()
    }

    /// For the composer's `aria-controls`.
    pub fn list_id(self) -> Option<&'static str> {
        self.is_open().then_some(LIST_ID)
    }

    /// For the composer's `aria-activedescendant`.
    pub fn active_id(self) -> Option<String> {
        self.is_open().then(|| option_id(self.active.get()))
    }

    /// Whether the list has used the key.
    pub fn takes(self, event: &KeyboardEvent) -> bool {
        let (matches, at) = (self.matches.get_untracked(), self.active.get_untracked());
        let is_plain = !(event.shift_key() || event.ctrl_key() || event.meta_key() || is_composing(event));
        let Some(active) = matches.get(at).filter(|_| is_plain) else { return false };
        match event.key().as_str() {
            "ArrowDown" => self.move_to((at + 1) % matches.len()),
            "ArrowUp" => self.move_to((at + matches.len() - 1) % matches.len()),
            "Enter" | "Tab" if !active.is_typed => self.complete(&active.name),
            "Escape" => self.dismissed.set(self.chat.draft.get_untracked()),
            _ => return false,
        }
        event.prevent_default();
        // Escape would close the bubble too.
        event.stop_propagation();
        true
    }

    fn move_to(self, at: usize) {
        self.active.set(at);
        if let Some(option) = document().get_element_by_id(&option_id(at))
            && let Some(list) = option.parent_element()
        {
            list.set_scroll_top(
                option.unchecked_into::<web_sys::HtmlElement>().offset_top() - list.client_height() / 3,
            );
        }
    }

    /// The space closes the list, and leaves the caret where arguments go.
    fn complete(self, name: &str) {
        self.chat.set_draft(format!("/{name} "));
    }

    pub fn list(self) -> impl IntoView {
        let option = move |(at, Match { name, description, .. })| {
            view! {
                <li id=option_id(at) role="option"
                    aria-selected=move || if self.active.get() == at { "true" } else { "false" }
                    on:click={let name = name.clone(); move |_| self.complete(&name)}
                >
                    <b dir="ltr">{format!("/{name}")}</b> <span dir="auto">{description}</span>
                </li>
            }
        };
        view! {
            <ul id=LIST_ID class="commands" role="listbox" tabindex="-1" aria-label=words::COMMANDS.text()
                hidden=move || !self.is_open() on:mousedown=|event| event.prevent_default()
            >
                {move || self.matches.get().into_iter().enumerate().map(option).collect_view()}
            </ul>
            <p class="unseen" aria-live="polite">{move || self.is_open().then_some(words::COMMANDS_HINT.text())}</p>
        }
    }
}

fn option_id(at: usize) -> String {
    format!("{LIST_ID}-{at}")
}

/// The commands whose names start with `typed`. One that it spells in full comes first.
fn matching(chat: Chat, typed: &str) -> Vec<Match> {
    let agents = chat.agent().map(|agent| agent.commands).unwrap_or_default();
    let agents = agents.iter().map(|command| (command.name.as_str(), "", command.description.as_str()));
    let mut matches: Vec<Match> = Vec::new();
    for (name, short, description) in
        BUILTINS.iter().map(|(name, short, does)| (*name, *short, does.text())).chain(agents)
    {
        let starts = name.get(..typed.len()).is_some_and(|start| start.eq_ignore_ascii_case(typed));
        if starts && matches.iter().all(|listed| listed.name != name) {
            let is_typed = typed.len() == name.len() || !typed.is_empty() && typed.eq_ignore_ascii_case(short);
            let at = if is_typed { 0 } else { matches.len() };
            matches.insert(at, Match { name: name.into(), description: description.into(), is_typed });
        }
    }
    matches
}
