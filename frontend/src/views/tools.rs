//! Tool calls: a row for each, one status line, or a trace.

use super::icons::{self, icon};
use crate::{
    state::{
        Chat,
        layout::{Call, Status, Tally, Trace},
    },
    strings,
};
use chat_bridge_protocol::{Edit, Tool, ToolState};
use leptos::prelude::*;
use std::time::Duration;

/// Fires each second while an answer is under way. Only running calls listen.
#[derive(Clone, Copy)]
struct Tick(Trigger);

pub fn provide_clock(chat: Chat) {
    let tick = Trigger::new();
    provide_context(Tick(tick));
    let on_second = move || {
        if untrack(|| chat.is_busy()) {
            tick.notify();
        }
    };
    set_interval(on_second, Duration::from_secs(1));
}

pub fn call_row(chat: Chat, call: Call) -> AnyView {
    let call = RwSignal::from(call);
    // The fold is made once and only its contents change, so it stays as the person left it.
    let has_details = Memo::new(move |_| {
        call.with(|tool| !tool.arguments.is_empty() || tool.output.is_some() || !tool.edits.is_empty())
    });
    let row = move || {
        if !has_details.get() {
            return view! { <div class="line">{call_line(chat, call)}</div> }.into_any();
        }
        let arguments = move || call.with(|tool| tool.arguments.iter().cloned().map(argument).collect_view());
        let edits = move || call.with(|tool| tool.edits.iter().map(edit).collect_view());
        view! {
            <details>
                <summary class="line">{call_line(chat, call)} {icon(icons::CHEVRON)}</summary>
                <dl hidden=move || !call.read().edits.is_empty()>{arguments}</dl>
                {edits}
                <pre tabindex="0" hidden=move || call.read().output.is_none()>
                    {move || call.read().output.clone().unwrap_or_default()}
                </pre>
            </details>
        }
        .into_any()
    };
    view! { <div class="tool">{row}</div> }.into_any()
}

fn argument((name, value): (String, String)) -> impl IntoView {
    view! { <dt>{name}</dt><dd>{value}</dd> }
}

fn edit(edit: &Edit) -> AnyView {
    let cut = edit.cut.then_some(strings::activity::EDIT_CUT.text());
    view! { <div class="edits">{super::diff::diff(&edit.path, &edit.diff)} {cut}</div> }.into_any()
}

fn call_line(chat: Chat, call: RwSignal<Tool>) -> impl IntoView {
    let Tick(tick) = expect_context();
    move || {
        let tool = call.read();
        let elapsed = tool.duration_ms.or_else(|| {
            tool.state.is_open().then(|| tick.track())?;
            Some(chat.now().saturating_sub(tool.started_at) / 1000 * 1000).filter(|elapsed| *elapsed > 0)
        });
        let tone = match tool.state {
            ToolState::Pending | ToolState::Running => "state running",
            ToolState::Completed => "state done",
            ToolState::Failed | ToolState::Refused => "state failed",
            ToolState::Stopped | ToolState::NoResult => "state",
        };
        view! {
            {icon(icons::for_kind(tool.kind))}
            <span class="action" title=tool.name.clone()>
                {strings::tool_action(tool.kind, tool.name.as_deref(), tool.state)}
            </span>
            <span class=tone>{icon(icons::for_state(tool.state))} {strings::tool_state(tool.state)}</span>
            <span class="duration">{elapsed.map(strings::duration).unwrap_or_default()}</span>
        }
    }
}

pub fn status_line(chat: Chat, Status { current, tally }: Status) -> AnyView {
    let tally = RwSignal::from(tally);
    let line = move || {
        let Some(call) = current.get() else {
            let summary = move || finished(tally.get());
            return view! { <div class="line">{icon(icons::STEPS)} <span class="action">{summary}</span></div> }
                .into_any();
        };
        let count = move || Some(tally.get().finished).filter(|count| *count > 0).map(strings::finished_so_far);
        view! { {call_row(chat, call)} <span class="count">{count}</span> }.into_any()
    };
    view! { <div class="tool-status">{line}</div> }.into_any()
}

pub fn trace_block(chat: Chat, Trace { number, blocks, calls, tally }: Trace) -> AnyView {
    let heading = move || match tally.get() {
        Tally { open: 0, .. } => finished(tally.get()),
        _ => strings::WORKING.text().into(),
    };
    let part = move || (blocks.get() > 1).then(|| strings::trace_part(number, blocks.get()));
    view! {
        <details class="tool-trace" open>
            <summary class="line">
                {icon(icons::STEPS)}
                <span class="action">{heading}</span>
                <span class="count">{part}</span>
                {icon(icons::CHEVRON)}
            </summary>
            <div>
                <For each=move || calls.get() key=|(id, _)| *id children=move |(_, call)| call_row(chat, call) />
            </div>
        </details>
    }
    .into_any()
}

fn finished(tally: Tally) -> String {
    strings::steps_finished(tally.finished, tally.unsuccessful)
}
