//! One conversation in the list, and what can be done with it.

use super::Sidebar;
use crate::{
    options::Surface,
    state::navigation::address,
    strings::history as words,
    views::{
        composer::is_composing,
        icons::{self, icon},
    },
};
use chat_bridge_protocol::{ConversationId, Summary, TITLE_CHARS};
use leptos::{
    ev::{KeyboardEvent, MouseEvent},
    html::{Button, Input},
    prelude::*,
    task::spawn_local,
};

/// File systems allow 255 bytes, and a character may take four.
const FILE_NAME_CHARS: usize = 60;

/// What is open below the title.
#[derive(Clone, Copy, PartialEq)]
enum Step {
    Closed,
    Options,
    Renaming,
    Deleting,
}

#[derive(Clone, Copy)]
struct Row {
    sidebar: Sidebar,
    id: StoredValue<ConversationId>,
    title: Memo<String>,
    step: RwSignal<Step>,
    options: NodeRef<Button>,
}

pub fn row(sidebar: Sidebar, Summary { id, snippet, .. }: Summary) -> AnyView {
    let (href, id) = (address(&id), StoredValue::new(id));
    let title = Memo::new(move |_| {
        let listing = sidebar.list.listing.read();
        let own = listing.iter().flat_map(|it| &it.conversations).find(|it| it.id == *id.read_value());
        own.map(|it| it.title.as_str()).filter(|title| !title.is_empty()).unwrap_or(words::UNTITLED.text()).to_owned()
    });
    let row = Row { sidebar, id, title, step: RwSignal::new(Step::Closed), options: NodeRef::new() };
    let step = row.step;
    // In a frame, a link would lead to a tab in which an anonymous visitor is someone else.
    let is_link = sidebar.surface == Surface::FullPage;
    let open = move || {
        sidebar.chat.go_to(Some(id.get_value()));
        sidebar.return_to_chat();
    };
    let on_click = move |event: MouseEvent| {
        if !(is_link && (event.ctrl_key() || event.meta_key() || event.shift_key())) {
            event.prevent_default();
            open();
        }
    };
    let on_enter = move |event: KeyboardEvent| {
        if !is_link && event.key() == "Enter" {
            open();
        }
    };
    let on_escape = move |event: KeyboardEvent| {
        if event.key() == "Escape" && !is_composing(&event) && step.get_untracked() != Step::Closed {
            event.stop_propagation();
            row.close();
        }
    };
    let is_current = move || sidebar.chat.place.current.read().as_ref() == Some(&*id.read_value());
    let piece = |(at, text): (usize, String)| match at % 2 {
        0 => text.into_any(),
        _ => view! { <mark>{text}</mark> }.into_any(),
    };
    view! {
        <li on:keydown=on_escape>
            <a href=is_link.then_some(href) role="link" tabindex="0" title=move || title.get()
                aria-current=move || is_current().to_string() on:click=on_click on:keydown=on_enter
            >
                <span dir="auto">{move || title.get()}</span>
                <small dir="auto">{snippet.into_iter().enumerate().map(piece).collect_view()}</small>
            </a>
            <button type="button" class="row-options" aria-label=move || words::options(&title.read()) node_ref=row.options
                aria-expanded=move || (step.get() != Step::Closed).to_string()
                on:click=move |_| step.update(|it| *it = if *it == Step::Closed { Step::Options } else { Step::Closed })
            >
                {icon(icons::DOTS)}
            </button>
            {move || match step.get() {
                Step::Closed => ().into_any(),
                Step::Options => row.choices(),
                Step::Renaming => row.renaming(),
                Step::Deleting => row.deleting(),
            }}
        </li>
    }
    .into_any()
}

impl Row {
    fn choices(self) -> AnyView {
        let export = move || {
            let (id, title) = (self.id.get_value(), self.title.get_untracked());
            self.close();
            spawn_local(async move {
                if let Some(markdown) = self.sidebar.list.export(&id).await {
                    download(&title, &markdown);
                }
            });
        };
        view! {
            <div class="row-step">
                {button("rename", words::RENAME.text(), move || self.step.set(Step::Renaming))}
                {button("export", words::EXPORT.text(), export)}
                {button("delete", words::DELETE.text(), move || self.step.set(Step::Deleting))}
            </div>
        }
        .into_any()
    }

    fn renaming(self) -> AnyView {
        let field = NodeRef::<Input>::new();
        field.on_load(move |field| {
            field.set_value(&self.title.read_untracked());
            let _ = field.focus();
            field.select();
        });
        let save = move || {
            let (id, title) = (self.id.get_value(), field.get_untracked().map(|it| it.value()).unwrap_or_default());
            spawn_local(async move {
                if title.trim().is_empty() || self.sidebar.list.rename(&id, title).await {
                    self.close();
                }
            });
        };
        let on_key = move |event: KeyboardEvent| {
            if event.key() == "Enter" && !is_composing(&event) {
                event.prevent_default();
                save();
            }
        };
        view! {
            <div class="row-step">
                <input dir="auto" aria-label=words::TITLE.text() maxlength=TITLE_CHARS.to_string() node_ref=field on:keydown=on_key />
                {button("cancel", words::CANCEL.text(), move || self.close())}
                {button("save", words::SAVE.text(), save)}
            </div>
        }
        .into_any()
    }

    fn deleting(self) -> AnyView {
        let cancel = NodeRef::<Button>::new();
        cancel.on_load(|button| drop(button.focus()));
        let delete = move || {
            let id = self.id.get_value();
            self.sidebar.take_focus();
            self.step.set(Step::Closed);
            spawn_local(async move { self.sidebar.list.delete(&id).await });
        };
        view! {
            <div class="row-step" role="group" aria-label=words::CONFIRM_DELETE.text()>
                <p>{words::CONFIRM_DELETE.text()}</p>
                <button type="button" class="cancel" node_ref=cancel on:click=move |_| self.close()>{words::CANCEL.text()}</button>
                {button("delete for-good", words::DELETE.text(), delete)}
            </div>
        }
        .into_any()
    }

    /// The row may have left the list while a request was under way.
    fn close(self) {
        if self.step.try_set(Step::Closed).is_none() {
            let _ = self.options.get_untracked().map(|button| button.focus());
        }
    }
}

fn button(class: &'static str, label: &'static str, press: impl Fn() + 'static) -> impl IntoView {
    let press: Box<dyn FnMut(MouseEvent)> = Box::new(move |_| press());
    view! { <button type="button" class=class on:click=press>{label}</button> }
}

fn download(title: &str, markdown: &str) {
    let name: String = title.chars().take(FILE_NAME_CHARS).collect();
    let name = format!("{}.md", name.trim_end_matches(['?', '.', '…', ' ']));
    let _ = crate::download::save_text(markdown, "text/markdown", &name);
}
