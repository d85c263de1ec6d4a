//! Questions from the agent, as a form.

use super::Focus;
use crate::{state::Chat, strings::activity as words};
use chat_bridge_protocol::{FieldKind, Form, FormField, FormState, PartId, TurnId};
use js_sys::Date;
use leptos::{ev::SubmitEvent, prelude::*};
use web_sys::{FormData, HtmlFormElement};

pub fn form(chat: Chat, at: (TurnId, PartId), form: ArcRwSignal<Form>) -> AnyView {
    let form = RwSignal::from(form);
    // What the person has typed stays through a reconnect, which sends the form again.
    let state = Memo::new(move |_| form.read().state);
    let body = move || match state.get() {
        FormState::Waiting => questions(chat, at, form.get_untracked().fields),
        settled => answers(settled, form.get_untracked().fields),
    };
    view! {
        <section class="form" role="group" aria-label=words::QUESTION.text()>
            <p dir="auto">{form.get_untracked().message}</p>
            {body}
        </section>
    }
    .into_any()
}

fn questions(chat: Chat, at: (TurnId, PartId), fields: Vec<FormField>) -> AnyView {
    let focus: Focus = expect_context();
    let kinds: Vec<_> = fields.iter().map(|field| field.kind).collect();
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        let Ok(data) = FormData::new_with_form(&event_target::<HtmlFormElement>(&event)) else { return };
        let values = kinds.iter().enumerate().map(|(index, kind)| {
            let typed: Vec<_> = data.get_all(&index.to_string()).iter().filter_map(|value| value.as_string()).collect();
            match (kind, typed.first()) {
                (FieldKind::Switch, None) => vec!["false".into()],
                (FieldKind::DateTime, Some(local)) if !local.is_empty() => {
                    vec![Date::new(&local.into()).to_iso_string().into()]
                }
                _ => typed,
            }
        });
        chat.fill_form(at, Some(values.collect()));
        focus.composer();
    };
    let skip = move |_| {
        chat.fill_form(at, None);
        focus.composer();
    };
    let offline = move || chat.link.get() != crate::state::Link::Ready;
    view! {
        <form on:submit=submit>
            {fields.into_iter().enumerate().map(field).collect_view()}
            <div class="buttons">
                <button type="submit" disabled=offline>{words::SUBMIT.text()}</button>
                <button type="button" disabled=offline on:click=skip>{words::SKIP.text()}</button>
            </div>
        </form>
    }
    .into_any()
}

fn field((index, field): (usize, FormField)) -> AnyView {
    let FormField { label, hint, kind, required, min, max, options, values, .. } = field;
    let hint = hint.map(|hint| view! { <small dir="auto">{hint}</small> });
    let tick = |value: String, label: String| {
        let checked = values.contains(&value);
        view! {
            <label class="option">
                <input type=if kind == FieldKind::One { "radio" } else { "checkbox" } name=index value=value
                    checked=checked required=required && kind == FieldKind::One
                />
                <span dir="auto">{label}</span>
            </label>
        }
    };
    let input_type = match kind {
        FieldKind::Switch => return view! { <div>{tick("true".into(), label)} {hint}</div> }.into_any(),
        FieldKind::One | FieldKind::Many => {
            let options = options.into_iter().map(|(value, label)| tick(value, label)).collect_view();
            return view! { <fieldset><legend dir="auto">{label}</legend> {hint} {options}</fieldset> }.into_any();
        }
        FieldKind::Text => "text",
        FieldKind::Email => "email",
        FieldKind::Url => "url",
        FieldKind::Date => "date",
        FieldKind::DateTime => "datetime-local",
        FieldKind::Number | FieldKind::Integer => "number",
    };
    // Each type of input heeds one pair of the bounds and ignores the other.
    let [min, max] = [min, max].map(|bound| {
        bound.and_then(|bound| js_sys::Number::from(bound).to_string_with_radix(10).ok()).map(String::from)
    });
    view! {
        <label>
            <span dir="auto">{if required { label } else { words::optional(&label) }}</span>
            {hint}
            <input type=input_type name=index dir="auto" required=required value=values.first().cloned()
                min=min.clone() max=max.clone() minlength=min maxlength=max
                step=(kind == FieldKind::Number).then_some("any")
            />
        </label>
    }
    .into_any()
}

fn answers(state: FormState, fields: Vec<FormField>) -> AnyView {
    let row = |field: FormField| {
        let word = |value: &String| match field.options.iter().find(|(option, _)| option == value) {
            Some((_, label)) => label.clone(),
            None if field.kind == FieldKind::Switch => words::yes_or_no(value == "true").into(),
            None => value.clone(),
        };
        let answer = field.values.iter().map(word).collect::<Vec<_>>().join(", ");
        view! { <dt dir="auto">{field.label}</dt><dd dir="auto">{answer}</dd> }
    };
    let given = fields.into_iter().filter(|field| state == FormState::Answered && !field.values.is_empty());
    view! { <dl>{given.map(row).collect_view()}</dl> <small>{words::form_state(state)}</small> }.into_any()
}
