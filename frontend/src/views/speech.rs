//! Tells a screen reader each answer once, when it has ended. The log itself is silent, or every chunk would be read.

use super::{plain, slices};
use crate::state::Chat;
use js_sys::{Function, Reflect};
use leptos::{html::Div, prelude::*};
use std::time::Duration;
use wasm_bindgen::JsCast;
use web_sys::Node;

/// Of a longer answer only the start is spoken, since speech cannot be skimmed.
const SPOKEN_BYTES: usize = 4000;
/// The live region is emptied again, so that nobody comes upon the answer twice.
const KEPT: Duration = Duration::from_secs(3);

pub fn finished_answers(chat: Chat, log: NodeRef<Div>) -> impl IntoView {
    let spoken = RwSignal::new(String::new());
    let speak = move || {
        let ended = log.get_untracked()?.query_selector_all(".turn[aria-busy=false]").ok()?;
        let turn: web_sys::Element = ended.get(ended.length().checked_sub(1)?)?.unchecked_into();
        let parts = turn.query_selector_all(".text, .notice, .problem p, .made b").ok()?;
        let (mut text, mut room) = (String::new(), SPOKEN_BYTES);
        for part in (0..parts.length()).filter_map(|at| parts.get(at)) {
            text.extend(start_of(&part, &mut room).map(|start| plain::text(&start) + "\n"));
        }
        text.truncate(text.floor_char_boundary(SPOKEN_BYTES));
        match Reflect::get(&document(), &"ariaNotify".into()).ok()?.dyn_into::<Function>() {
            Ok(notify) => drop(notify.call1(&document(), &text.trim().into())),
            Err(_) => {
                spoken.set(text);
                set_timeout(move || spoken.set(String::new()), KEPT);
            }
        }
        Some(())
    };
    // The turn is drawn as ended only after this effect has run.
    Effect::watch(move || chat.answered.track(), move |_, _, _| once_drawn(speak), false);
    view! { <p class="unseen spoken" role="status">{move || spoken.get()}</p> }
}

fn once_drawn(speak: impl Fn() -> Option<()> + 'static) {
    set_timeout(move || if slices::are_pending() { once_drawn(speak) } else { _ = speak() }, slices::FRAME);
}

/// A copy of `node` that ends once `room` bytes of text are used up.
fn start_of(node: &Node, room: &mut usize) -> Option<Node> {
    let copy = (*room > 0).then(|| node.clone_node().ok())??;
    *room = room.saturating_sub(node.node_value().map_or(0, |text| text.len()));
    for child in plain::children(node).map_while(|child| start_of(&child, room)) {
        copy.append_child(&child).ok()?;
    }
    Some(copy)
}
