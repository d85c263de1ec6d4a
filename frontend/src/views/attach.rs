//! Attaching files to the message: the button, dropping and pasting, and a row for each file.

use super::{
    Focus, files,
    icons::{self, icon},
};
use crate::{
    state::{
        Chat,
        attachments::{Attachment, Hint, Upload},
    },
    strings::files as words,
};
use leptos::{ev, html::Input, prelude::*};
use web_sys::DragEvent;

pub const CLIP: &str =
    "M19.5 11.5l-7.4 7.4a5 5 0 0 1-7-7l8-8a3.3 3.3 0 0 1 4.7 4.7l-7.9 7.9a1.7 1.7 0 0 1-2.4-2.4l7.2-7.2";

pub fn button(chat: Chat) -> AnyView {
    let (picker, focus) = (NodeRef::<Input>::new(), expect_context::<Focus>());
    let picked = move |_| {
        let Some(picker) = picker.get() else { return };
        picker.files().into_iter().for_each(|files| chat.attach(files));
        // Or picking the same file again would be no change.
        picker.set_value("");
        focus.composer();
    };
    view! {
        <button type="button" class="attach" aria-label=words::ATTACH.text() title=words::ATTACH.text()
            disabled=move || chat.welcome.read().is_none() on:click=move |_| picker.get().iter().for_each(|it| it.click())
        >
            {icon(CLIP)}
        </button>
        <input type="file" multiple hidden node_ref=picker on:change=picked />
    }
    .into_any()
}

/// The files of the message. It also takes those that are dropped or pasted anywhere in the chat.
pub fn tray(chat: Chat) -> AnyView {
    let depth = RwSignal::new(0_i32);
    let on_drag = move |step: i32| {
        move |event: DragEvent| {
            let Some(data) = event.data_transfer().filter(|data| data.types().includes(&"Files".into(), 0)) else {
                return;
            };
            // Or the browser would leave the chat to show the file.
            event.prevent_default();
            depth.update(|depth| *depth = depth.saturating_add(step).max(0));
            data.files().into_iter().filter(|_| event.type_() == "drop").for_each(|files| chat.attach(files));
        }
    };
    window_event_listener(ev::dragenter, on_drag(1));
    window_event_listener(ev::dragover, on_drag(0));
    window_event_listener(ev::dragleave, on_drag(-1));
    window_event_listener(ev::drop, on_drag(i32::MIN));
    window_event_listener(ev::paste, move |event| {
        let Some(data) = event.clipboard_data() else { return };
        let Some((first, files)) = data.files().and_then(|files| Some((files.get(0)?, files))) else { return };
        // Spreadsheets copy a picture of the cells beside their text, and file managers a name beside the file.
        let text = data.get_data("text/plain").unwrap_or_default();
        if text.trim().is_empty() || text.contains(&first.name()) {
            event.prevent_default();
            chat.attach(files);
        }
    });
    let list = chat.attachments.list;
    let hint = move || {
        chat.attachments.hint.get().map(|hint| match hint {
            Hint::TooMany => words::too_many(),
            Hint::SendsWhenReady(_) => words::SENDS_WHEN_READY.text().into(),
            Hint::CheckFirst => words::CHECK_FIRST.text().into(),
            Hint::RemoveFailed => words::REMOVE_FAILED.text().into(),
        })
    };
    view! {
        <p class="drop-zone" hidden=move || depth.get() == 0>{words::DROP_HERE.text()}</p>
        <ul class="files tray" aria-label=words::ATTACHMENTS.text() hidden=move || list.read().is_empty()>
            <For each=move || list.get() key=|file| file.key children=move |file| row(chat, file) />
        </ul>
        <p class="files-hint" role="status">{hint}</p>
    }
    .into_any()
}

fn row(chat: Chat, Attachment { key, name, size, upload }: Attachment) -> AnyView {
    let focus: Focus = expect_context();
    let upload = Memo::new(move |last: Option<&Upload>| {
        let list = chat.attachments.list.read();
        list.iter().find(|file| file.key == key).map(|file| &file.upload).or(last).unwrap_or(&upload).clone()
    });
    let percent = move || if let Upload::Going(sent) = upload.get() { Some(sent * 100 / size.max(1)) } else { None };
    let detail = move || match upload.get() {
        Upload::Going(sent) if sent == size => words::READING.text().into(),
        _ => percent().map_or_else(|| words::size(size), words::uploading),
    };
    let note = move || match upload.get() {
        Upload::Going(_) => String::new(),
        Upload::Done(info) => files::caveats(&info),
        Upload::Failed(cause) => {
            words::not_attached(cause, chat.welcome.read().as_ref().map_or(0, |welcome| welcome.upload_bytes.into()))
        }
    };
    let remove = move |_| {
        chat.detach(key);
        focus.composer();
    };
    view! {
        <li class="file" class:failed=move || matches!(*upload.read(), Upload::Failed(_))>
            {files::badge(&name)}
            <span class="about">
                <b dir="auto" title=name.clone()>{name.clone()}</b>
                <small>{detail}</small>
                <em role="status">{note}</em>
            </span>
            <button type="button" aria-label=words::remove(&name) title=words::remove(&name) on:click=remove>
                {icon(icons::CROSS)}
            </button>
            <progress max="100" aria-label=name.clone() hidden=move || percent().is_none() value=percent></progress>
        </li>
    }
    .into_any()
}
