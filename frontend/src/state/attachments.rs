//! The files of the message that is being written. Those that have arrived outlive a reload.

use super::Chat;
use crate::{
    connection::files::{Failure, FileApi},
    storage::Stored,
};
use chat_bridge_protocol::{ConversationId, Event, FILES_PER_MESSAGE, FileInfo, FileList, Part, Refusal};
use leptos::{prelude::*, task::spawn_local};

#[derive(Clone, PartialEq)]
pub struct Attachment {
    pub key: u32,
    pub name: String,
    pub size: u64,
    pub upload: Upload,
}

#[derive(Clone, PartialEq)]
pub enum Upload {
    /// With the bytes that have arrived.
    Going(u64),
    Done(FileInfo),
    Failed(Failure),
}

/// What the person should know before the message can go.
#[derive(Clone, PartialEq)]
pub enum Hint {
    TooMany,
    /// Send was pressed in this conversation while files were on their way.
    SendsWhenReady(Option<ConversationId>),
    CheckFirst,
    RemoveFailed,
}

#[derive(Clone, Copy, Default)]
pub struct Attachments {
    pub list: RwSignal<Vec<Attachment>>,
    pub hint: RwSignal<Option<Hint>>,
    /// Whether the conversation holds a file, or may in turns that are not loaded.
    pub in_conversation: RwSignal<bool>,
    last_key: StoredValue<u32>,
    conversation: StoredValue<String>,
}

impl Attachments {
    /// Shows those of another conversation. Uploads that are under way end.
    pub(super) fn switch_to(self, conversation: &str) {
        self.list.set(Vec::new());
        self.carry_to(conversation, false);
    }

    /// Adds those of another conversation to the ones that are shown, which `moves` takes away from their own.
    pub(super) fn carry_to(self, conversation: &str, moves: bool) {
        if moves {
            Stored::Attachments(&self.conversation.read_value()).set("");
        }
        self.conversation.set_value(conversation.into());
        let stored = Stored::Attachments(conversation).get().and_then(|json| crate::json::read(&json));
        self.put_back(stored.unwrap_or_default());
        self.change(|_| ());
    }

    pub(super) fn put_back(self, files: Vec<FileInfo>) {
        for file in files {
            self.add(file.name.clone(), file.size, Upload::Done(file));
        }
    }

    /// The files for a message, or `None` if they hold it back.
    pub(super) fn take(self, conversation: Option<ConversationId>) -> Option<Vec<FileInfo>> {
        let any = |test: fn(&Upload) -> bool| self.list.read_untracked().iter().any(|file| test(&file.upload));
        let hint = if any(|upload| matches!(upload, Upload::Failed(_))) {
            Some(Hint::RemoveFailed)
        } else {
            any(|upload| matches!(upload, Upload::Going(_))).then_some(Hint::SendsWhenReady(conversation))
        };
        self.hint.set(hint.clone());
        hint.is_none().then(|| {
            let files = self.arrived();
            self.change(Vec::clear);
            files
        })
    }

    pub(super) fn note(self, event: &Event) {
        match event {
            Event::Reset => self.in_conversation.set(false),
            Event::Older { more: true } | Event::Part { content: Part::File(_), .. } => self.in_conversation.set(true),
            Event::Asked { files, .. } if !files.is_empty() => self.in_conversation.set(true),
            _ => {}
        }
    }

    fn add(self, name: String, size: u64, upload: Upload) -> u32 {
        let key = self.last_key.get_value() + 1;
        self.last_key.set_value(key);
        self.change(|list| list.push(Attachment { key, name, size, upload }));
        key
    }

    /// False if the file was removed meanwhile.
    fn set(self, key: u32, upload: Upload) -> bool {
        self.change(|list| list.iter_mut().find(|file| file.key == key).map(|file| file.upload = upload).is_some())
    }

    fn change<T>(self, change: impl FnOnce(&mut Vec<Attachment>) -> T) -> T {
        let result = change(&mut self.list.write());
        Stored::Attachments(&self.conversation.read_value())
            .set(&serde_json::to_string(&self.arrived()).expect("files are plain data"));
        result
    }

    fn arrived(self) -> Vec<FileInfo> {
        let done = |file: &Attachment| if let Upload::Done(info) = &file.upload { Some(info.clone()) } else { None };
        self.list.read_untracked().iter().filter_map(done).collect()
    }
}

impl Chat {
    pub fn file_api(self) -> FileApi {
        FileApi { token: self.welcome.read_untracked().as_ref().and_then(|welcome| welcome.token.clone()) }
    }

    pub async fn list_files(self) -> Option<FileList> {
        let conversation = self.cursor.read_value().conversation.clone()?;
        self.file_api().list(&conversation).await.ok()
    }

    pub fn attach(self, files: web_sys::FileList) {
        let attachments = self.attachments;
        attachments.hint.set(None);
        for file in (0..files.length()).filter_map(|at| files.get(at)) {
            if attachments.list.read_untracked().len() >= FILES_PER_MESSAGE {
                return attachments.hint.set(Some(Hint::TooMany));
            }
            let key = attachments.add(file.name(), file.size() as u64, Upload::Going(0));
            spawn_local(async move {
                let result = self
                    .file_api()
                    .upload(&file, &self.choice.get_untracked(), |sent| attachments.set(key, Upload::Going(sent)))
                    .await;
                let is_flawless = result.as_ref().is_ok_and(|info| info.caveats.is_empty());
                if attachments.set(key, result.clone().map_or_else(Upload::Failed, Upload::Done)) {
                    self.send_if_ready(is_flawless);
                } else if let Ok(info) = result {
                    self.file_api().withdraw(&info.id).await;
                }
            });
        }
    }

    /// Whether an image is seen depends on the model.
    pub(super) fn recheck_images(self) {
        for Attachment { key, upload, .. } in self.attachments.list.get_untracked() {
            if let Upload::Done(FileInfo { id, image: Some(_), .. }) = upload {
                spawn_local(async move {
                    if let Ok(info) = self.file_api().recheck(&id, &self.choice.get_untracked()).await {
                        self.attachments.set(key, Upload::Done(info));
                    }
                });
            }
        }
    }

    /// A message that waits goes by itself only if there is nothing new to know about its files.
    fn send_if_ready(self, is_flawless: bool) {
        match self.attachments.hint.get_untracked() {
            Some(Hint::SendsWhenReady(here)) if is_flawless && here == self.cursor.read_value().conversation => {
                self.send_draft();
            }
            Some(Hint::SendsWhenReady(_)) => self.attachments.hint.set(Some(Hint::CheckFirst)),
            _ => {}
        }
    }

    pub fn detach(self, key: u32) {
        let removed = self.attachments.change(|list| Some(list.remove(list.iter().position(|file| file.key == key)?)));
        self.attachments.hint.set(None);
        if self.refusal.get_untracked() == Some(Refusal::NoSuchFile) {
            self.refusal.set(None);
        }
        if let Some(Upload::Done(info)) = removed.map(|file| file.upload) {
            spawn_local(async move { self.file_api().withdraw(&info.id).await });
        }
    }
}
