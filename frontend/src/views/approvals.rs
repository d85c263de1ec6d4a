//! Approval cards: in a conversation, and in the list that an admin decides from.
//!
//! No card takes the focus or has a shortcut, and Deny is its last stop before the composer, so typing never approves.

use super::{
    Focus,
    diff::diff,
    icons::{self, icon},
};
use crate::{state::Chat, strings::approvals as words};
use chat_bridge_protocol::{Approval, ApprovalState, Decision, Detail, ToolState, WaitingApproval};
use leptos::prelude::*;
use std::time::Duration;

const ANNOUNCEMENT: Duration = Duration::from_secs(3);

pub fn card(chat: Chat, approval: ArcRwSignal<Approval>) -> AnyView {
    let approval = RwSignal::from(approval);
    // A reconnect sends the card again, which must not draw it anew.
    let state = Memo::new(move |_| approval.read().state);
    let body = move || match (state.get(), approval.get_untracked()) {
        (ApprovalState::Waiting, approval) if approval.by_admin => {
            request(&approval, view! { <p class="hint">{words::ADMIN_DECIDES.text()}</p> }.into_any())
        }
        (ApprovalState::Waiting, approval) => request(&approval, buttons(chat, &approval)),
        (_, approval) => settled(&approval),
    };
    body.into_any()
}

pub fn desk(chat: Chat) -> AnyView {
    let waiting = chat.approvals.desk;
    let entry = move |WaitingApproval { person, approval }| {
        view! { <li><p class="hint">{words::whose(&person)}</p> {request(&approval, buttons(chat, &approval))}</li> }
    };
    // Screen readers hold back what appears in a turn until it ends, so a card there is announced from outside.
    let announced = RwSignal::new("");
    let announce = move |_: &(), _: Option<&()>, _| {
        announced.set(words::ARRIVED.text());
        set_timeout(move || announced.set(""), ANNOUNCEMENT);
    };
    Effect::watch(move || chat.approvals.arrived.track(), announce, false);
    view! {
        <p class="unseen" role="status">{move || announced.get()}</p>
        <details class="desk" open hidden=move || waiting.read().is_empty()>
            <summary class="line column">
                {icon(icons::ALERT)}
                <span class="action">{move || words::desk(waiting.read().len())}</span>
                {icon(icons::CHEVRON)}
            </summary>
            <h2 class="unseen">{words::CARD.text()}</h2>
            <ul class="column">
                <For each=move || waiting.get() key=|waiting| waiting.approval.id.0.clone() children=entry />
            </ul>
        </details>
    }
    .into_any()
}

fn request(approval: &Approval, ending: AnyView) -> AnyView {
    view! {
        <section class="approval waiting" role="group" aria-label=words::CARD.text()>
            {heading(approval)} {details(approval)} {ending}
        </section>
    }
    .into_any()
}

fn settled(approval: &Approval) -> AnyView {
    let (class, mark) = match approval.state {
        ApprovalState::Allowed | ApprovalState::AllowedAlways => ("line state done", ToolState::Completed),
        ApprovalState::Denied => ("line state failed", ToolState::Refused),
        _ => ("line state", ToolState::Stopped),
    };
    view! {
        <details class="approval">
            <summary class=class>
                {icon(icons::for_state(mark))} <span>{words::ending(approval.state)}</span> {icon(icons::CHEVRON)}
            </summary>
            {heading(approval)}
            {details(approval)}
        </details>
    }
    .into_any()
}

fn heading(approval: &Approval) -> AnyView {
    let words = words::request(approval.kind, approval.name.as_deref());
    view! { <h3>{icon(icons::for_kind(approval.kind))} <span>{words}</span></h3> }.into_any()
}

fn details(approval: &Approval) -> Vec<AnyView> {
    let detail = |detail: &Detail| match detail {
        Detail::Command(command) => view! { <pre class="command" dir="ltr">{command.clone()}</pre> }.into_any(),
        Detail::Diff { path, diff: text } => diff(path, text),
        Detail::Argument { name, value } => {
            view! { <dl dir="ltr"><dt>{name.clone()}</dt><dd>{value.clone()}</dd></dl> }.into_any()
        }
    };
    approval.details.iter().map(detail).collect()
}

fn buttons(chat: Chat, approval: &Approval) -> AnyView {
    let focus: Focus = expect_context();
    let button = |class: &'static str, decision| {
        let id = approval.id.clone();
        let decide = move |_| {
            chat.decide(id.clone(), decision);
            focus.composer();
        };
        view! {
            <button type="button" class=class disabled=move || !chat.can_decide() on:click=decide>
                {words::decision(decision)}
            </button>
        }
    };
    let always = approval.may_remember.then(|| button("always", Decision::Always));
    let hint = approval.may_remember.then(|| view! { <p class="hint">{words::ALWAYS_HINT.text()}</p> });
    view! { <div class="decisions">{button("allow", Decision::Allow)} {always} {button("deny", Decision::Deny)}</div> {hint} }
        .into_any()
}
