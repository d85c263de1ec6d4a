//! A conversation's files: a card for each, with its picture if it is one, and the list of them all.

use super::{
    attach::CLIP,
    icons::{self, icon},
};
use crate::{
    download,
    state::Chat,
    strings::{self, files as words},
};
use chat_bridge_protocol::{FileInfo, FileList, SVG};
use leptos::{ev::KeyboardEvent, html::Dialog, prelude::*, task::spawn_local};
use wasm_bindgen_futures::JsFuture;
use web_sys::Url;

const SAVE: &str = "M12 4v11M7.5 10.5 12 15l4.5-4.5M5 19.5h14";

/// Cards for `files`, or nothing if there are none.
pub fn cards(chat: Chat, files: Vec<FileInfo>, class: &'static str) -> AnyView {
    let has_pictures = class != "listed";
    let cards: Vec<_> = files.into_iter().map(|file| card(chat, file, has_pictures)).collect();
    (!cards.is_empty()).then(|| view! { <ul class=format!("files {class}")>{cards}</ul> }).into_any()
}

fn card(chat: Chat, file: FileInfo, has_picture: bool) -> AnyView {
    let (name, note, size) = (file.name.clone(), caveats(&file), words::size(file.size));
    let picture = (has_picture && file.image.is_some()).then(|| picture(chat, file.clone()));
    let progress = RwSignal::new("");
    let save = move |_| {
        if progress.get() == words::DOWNLOADING.text() {
            return;
        }
        progress.set(words::DOWNLOADING.text());
        let file = file.clone();
        spawn_local(async move {
            let saved = chat.file_api().download(&file.id).await.and_then(|it| download::save(&it, &file.name).ok());
            progress.try_set(if saved.is_some() { "" } else { words::DOWNLOAD_FAILED.text() });
        });
    };
    view! {
        <li>
            {picture}
            <button type="button" class="file" title=words::download(&name) on:click=save>
                {badge(&name)}
                <span class="about">
                    <b dir="auto">{name.clone()}</b>
                    <small>{size} " " <span role="status">{move || progress.get()}</span></small>
                    <em>{note}</em>
                </span>
                {icon(SAVE)}
            </button>
        </li>
    }
    .into_any()
}

fn picture(chat: Chat, file: FileInfo) -> AnyView {
    let (address, name) = (RwSignal::new(None::<String>), file.name.clone());
    let release = |address: Option<String>| address.map(|address| Url::revoke_object_url(&address));
    spawn_local(async move {
        if let Some(unused) = address.try_set(address_of(chat, &file).await) {
            release(unused);
        }
    });
    on_cleanup(move || drop(release(address.try_get_untracked().flatten())));
    // One that the browser cannot draw leaves just its card.
    let broken = move |_| drop(release(address.write().take()));
    view! { <img alt=name src=move || address.get() hidden=move || address.read().is_none() on:error=broken /> }
        .into_any()
}

async fn address_of(chat: Chat, file: &FileInfo) -> Option<String> {
    let blob = chat.file_api().download(&file.id).await?;
    if file.image.as_deref() != Some(SVG) {
        return Url::create_object_url_with_blob(&blob).ok();
    }
    // Opened in a tab of its own, a blob would have our origin, and this has none.
    let source = JsFuture::from(blob.text()).await.ok()?.as_string()?;
    Some(format!("data:{SVG},{}", String::from(js_sys::encode_uri_component(&source))))
}

/// The extension, which tells kinds apart better than an icon does.
pub fn badge(name: &str) -> AnyView {
    let extension = name.rsplit_once('.').map(|(_, extension)| extension).filter(|it| (1..=4).contains(&it.len()));
    let content = extension.map_or_else(|| icon(CLIP).into_any(), |extension| extension.to_owned().into_any());
    view! { <span class="badge" aria-hidden="true">{content}</span> }.into_any()
}

pub fn caveats(file: &FileInfo) -> String {
    file.caveats.iter().map(|caveat| words::caveat(*caveat)).collect::<Vec<_>>().join(" ")
}

/// A button for the header, and the list that it opens.
pub fn list(chat: Chat) -> (AnyView, AnyView) {
    let (dialog, listed) = (NodeRef::<Dialog>::new(), RwSignal::new(None::<Option<FileList>>));
    let open = move |_| {
        listed.set(None);
        dialog.get().iter().for_each(|dialog| drop(dialog.show_modal()));
        spawn_local(async move { listed.set(Some(chat.list_files().await)) });
    };
    let close = move || dialog.get_untracked().iter().for_each(|dialog| dialog.close());
    // It would stay over the offer to sign in.
    Effect::watch(move || chat.login.access.track(), move |_, _, _| close(), false);
    let group = move |heading: &'static str, files: Vec<FileInfo>| {
        (!files.is_empty()).then(|| view! { <h3>{heading}</h3> {cards(chat, files, "listed")} })
    };
    let content = move || {
        listed.get().map(|listed| match listed {
            Some(list) if list != FileList::default() => {
                [group(words::MADE.text(), list.made), group(words::ATTACHED.text(), list.attached)].into_any()
            }
            other => {
                view! { <p>{if other.is_some() { words::NONE_YET.text() } else { words::LIST_FAILED.text() }}</p> }
                    .into_any()
            }
        })
    };
    let button = view! {
        <button type="button" class="show-files" aria-label=words::FILES.text() title=words::FILES.text() aria-haspopup="dialog"
            hidden=move || !chat.attachments.in_conversation.get() on:click=open
        >
            {icon(CLIP)} <span>{words::FILES.text()}</span>
        </button>
    };
    // Escape would close the bubble too.
    let on_key = |event: KeyboardEvent| event.stop_propagation();
    let list = view! {
        <dialog class="file-list" aria-label=words::FILES.text() node_ref=dialog on:keydown=on_key>
            <h2>{words::FILES.text()}</h2>
            <button type="button" aria-label=strings::CLOSE.text() title=strings::CLOSE.text() on:click=move |_| close()>{icon(icons::CROSS)}</button>
            {content}
        </dialog>
    };
    (button.into_any(), list.attr("closedby", "any").into_any())
}
