//! The pickers under the composer. Each appears only where there is something to choose.

use super::{
    Focus,
    icons::{self, icon},
};
use crate::{
    state::{Chat, Link},
    strings::{self, choices as words},
};
use chat_bridge_protocol::{Named, Wish};
use leptos::prelude::*;

#[derive(Clone, Copy, PartialEq)]
enum What {
    Agent,
    Model,
    Mode,
}

pub fn pickers(chat: Chat) -> impl IntoView {
    view! { <div class="choices">{[What::Agent, What::Model, What::Mode].map(|what| picker(chat, what))}</div> }
}

fn picker(chat: Chat, what: What) -> impl IntoView {
    let options = Memo::new(move |_| match (what, chat.agent()) {
        (_, None) => Vec::new(),
        (What::Model, Some(agent)) => agent.models,
        (What::Mode, Some(agent)) => agent.modes,
        (What::Agent, Some(_)) => {
            let welcome = chat.welcome.read();
            let agents = welcome.iter().flat_map(|welcome| &welcome.agents);
            agents.map(|agent| Named { id: agent.id.clone(), name: agent.name.clone() }).collect()
        }
    });
    let is_chosen = move |id: &str| {
        // After a refusal, the picker goes back to what holds.
        chat.refusal.track();
        let choice = chat.choice.read();
        let chosen = match what {
            What::Agent => Some(&choice.agent),
            What::Model => choice.model.as_ref(),
            What::Mode => choice.mode.as_ref(),
        };
        chosen.or(options.read().first().map(|first| &first.id)).is_some_and(|chosen| chosen == id)
    };
    let choose = move |id: String| {
        chat.choose(match what {
            What::Agent => Wish { agent: Some(id), ..Wish::default() },
            What::Model => Wish { model: Some(id), ..Wish::default() },
            What::Mode => Wish { mode: Some(id), ..Wish::default() },
        });
    };
    let label = match what {
        What::Agent => words::AGENT.text(),
        What::Model => words::MODEL.text(),
        What::Mode => words::MODE.text(),
    };
    let is_fixed = move || what == What::Agent && !chat.is_empty();
    let option = move |Named { id, name }| {
        view! { <option value=id.clone() prop:selected=move || is_chosen(&id)>{name}</option> }
    };
    move || {
        (options.read().len() > 1).then(|| {
            view! {
                <select aria-label=label title=move || if is_fixed() { words::AGENT_FIXED.text() } else { label }
                    disabled=move || is_fixed() || chat.link.get() != Link::Ready
                    on:change=move |event| choose(event_target_value(&event))
                >
                    {options.get().into_iter().map(option).collect_view()}
                </select>
            }
        })
    }
}

/// Says that the conversation's agent was removed.
pub fn agent_gone(chat: Chat) -> impl IntoView {
    let focus: Focus = expect_context();
    let new_chat = move |_| {
        chat.new_chat();
        focus.composer();
    };
    let notice = move || {
        view! {
            <div class="problem gone">
                {icon(icons::INFO)}
                <p>{words::AGENT_GONE.text()}</p>
                <button type="button" on:click=new_chat>{strings::NEW_CHAT.text()}</button>
            </div>
        }
    };
    view! { <div role="status">{move || chat.choice.read().gone.then(notice)}</div> }
}
