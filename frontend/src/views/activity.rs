//! The agent's plan, its thoughts, and how full its context is.

use super::icons::{self, icon};
use crate::{state::Chat, strings::activity as words};
use chat_bridge_protocol::{PlanStep, StepState};
use leptos::{html::Span, prelude::*};

const RING: &str = "M12 4a8 8 0 1 0 0 16 8 8 0 0 0 0-16z";
const RING_WITH_DOT: &str = "M12 4a8 8 0 1 0 0 16 8 8 0 0 0 0-16zM12 10a2 2 0 1 0 0 4 2 2 0 0 0 0-4z";
const TICK: &str = "M5 12.5l4.5 4.5L19 7.5";

pub fn plan(steps: ArcRwSignal<Vec<PlanStep>>) -> AnyView {
    let steps = RwSignal::from(steps);
    let progress = move || {
        let count = |state| steps.read().iter().filter(|step| step.state == state).count();
        words::plan_progress(count(StepState::Completed), steps.read().len() - count(StepState::Cancelled))
    };
    let line = |step: &PlanStep| {
        let (class, mark) = match step.state {
            StepState::Pending => ("", RING),
            StepState::InProgress => ("current", RING_WITH_DOT),
            StepState::Completed => ("done", TICK),
            StepState::Cancelled => ("dropped", icons::CROSS),
        };
        view! {
            <li class=class>
                <span role="img" aria-label=words::step_state(step.state)>{icon(mark)}</span>
                <span dir="auto">{step.text.clone()}</span>
            </li>
        }
    };
    view! {
        <details class="tool-trace plan" open hidden=move || steps.read().is_empty()>
            <summary class="line">
                {icon(icons::STEPS)}
                <span class="action">{words::PLAN.text()}</span>
                <span class="count">{progress}</span>
                {icon(icons::CHEVRON)}
            </summary>
            <ol>{move || steps.read().iter().map(line).collect_view()}</ol>
        </details>
    }
    .into_any()
}

pub fn thought(pieces: ArcRwSignal<Vec<ArcRwSignal<String>>>) -> AnyView {
    let element = NodeRef::<Span>::new();
    // Text is only ever appended, which leaves a selection alone.
    Effect::new(move |drawn: Option<(usize, usize)>| {
        let (mut piece, mut bytes) = drawn.unwrap_or_default();
        let Some(element) = element.get() else { return (piece, bytes) };
        for (at, text) in pieces.read().iter().enumerate().skip(piece) {
            let text = text.read();
            let _ = element.append_with_str_1(text.get(if at == piece { bytes } else { 0 }..).unwrap_or_default());
            (piece, bytes) = (at, text.len());
        }
        (piece, bytes)
    });
    view! {
        <details class="tool thought">
            <summary class="line">
                {icon(icons::for_kind(chat_bridge_protocol::ToolKind::Think))}
                <span class="action">{words::THOUGHTS.text()}</span>
                {icon(icons::CHEVRON)}
            </summary>
            <p dir="auto"><span node_ref=element></span></p>
        </details>
    }
    .into_any()
}

pub fn context_use(chat: Chat) -> impl IntoView {
    move || {
        let context = chat.history.context.get().filter(|context| context.size > 0)?;
        let percent = context.used.saturating_mul(100).div_ceil(context.size).min(100);
        Some(view! {
            <p class="context-use" class:full={percent >= 80} title=words::CONTEXT_HINT.text()>{words::context_use(percent)}</p>
        })
    }
}
