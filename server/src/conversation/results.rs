//! The files that come back with an answer: which are handed over, and when.

use super::{
    Context,
    actor::Actor,
    log::Log,
    markers::{self, Markers},
    mentions::{self, Mention},
};
use crate::{
    agent::{Media, ToolPatch},
    config::Config,
    files::{folders, names},
    limits::Claim,
    store::{AuditEntry, PartRecord, Stage, ToolRecord, Write},
};
use base64::prelude::{BASE64_STANDARD, Engine};
use chat_bridge_protocol::{LeftOut, Notice, PartId, ToolState};
use futures_util::TryFutureExt;
use sha2::{Digest, Sha256};
use std::{
    collections::HashSet,
    fs::File,
    io::{Cursor, Read},
    os::unix::fs::MetadataExt,
    path::Path,
    time::{Duration, SystemTime},
};
use tokio::{task::spawn_blocking, time::Instant};

/// Files in one answer. Past it, a notice says that there were more.
const FILES: usize = 50;
/// Paths of each kind that are looked up for one answer. Later ones are not.
const PATHS: usize = 500;
/// Text that comes after its turn has ended is searched once it pauses for this long.
const LATE_TEXT: Duration = Duration::from_millis(300);

/// What the current answer has pointed to and handed over.
#[derive(Default)]
pub struct Results {
    markers: Markers,
    named: Vec<Named>,
    /// A hash of the content, or else of the identity, of each file that was dealt with.
    seen: HashSet<[u8; 32]>,
    /// When the prompt went out.
    pub began: Option<SystemTime>,
    is_over: bool,
    /// When to call [`Actor::collect_files`] again.
    pub due: Option<Instant>,
}

#[derive(Clone, PartialEq)]
struct Named {
    path: String,
    mention: Mention,
    /// The call in whose result it stood.
    call: Option<PartId>,
}

impl Results {
    pub fn new(folder: &str) -> Self {
        Self { markers: Markers::new(folder), ..Self::default() }
    }
}

fn note(named: &mut Vec<Named>, path: &str, mention: Mention, call: Option<PartId>) {
    let new = Named { path: path.into(), mention, call };
    if named.iter().filter(|old| old.mention == mention).count() < PATHS && !named.contains(&new) {
        named.push(new);
    }
}

impl Actor {
    pub fn hear_text(&mut self, text: String, message: Option<String>) {
        if self.results.markers.holds_text() && message.is_some() && message != self.answer.message {
            self.release_text();
        }
        let Results { markers, named, is_over, due, .. } = &mut self.results;
        let text = markers.push(text, |path| {
            note(named, path, Mention::Marker, None);
            self.answer.has_words = true;
        });
        if *is_over {
            *due = Some(Instant::now() + LATE_TEXT);
        }
        self.log.send_modify(|log| self.answer.text(log, text, message));
    }

    fn release_text(&mut self) {
        if self.results.markers.holds_text() {
            self.log.send_modify(|log| self.answer.text(log, self.results.markers.finish(), None));
        }
    }

    /// Notes the paths in a call's result, and gives the files that came inside it.
    pub fn hear_tool(&mut self, mut patch: ToolPatch) -> Vec<Media> {
        if patch.announced {
            self.release_text();
        }
        let media = std::mem::take(&mut patch.media);
        let (links, contents) = media.into_iter().partition::<Vec<_>, _>(|media| matches!(media, Media::Link { .. }));
        let mut stray = None;
        self.log.send_modify(|log| {
            if let Some((_, call)) = self.answer.call(log, &patch).filter(|(turn, _)| *turn == self.answer.turn) {
                let mut found = |path: &str| note(&mut self.results.named, path, Mention::Link, Some(call));
                let output = patch.output.as_deref().unwrap_or_default();
                markers::without(output, &mut found);
                mentions::labelled(output).for_each(&mut found);
                for link in &links {
                    let Media::Link { address, .. } = link else { continue };
                    mentions::path_of(address).iter().for_each(|path| found(path));
                }
            }
            stray = self.answer.tool(log, patch);
        });
        if let Some(entry) = stray.and_then(|(part, call)| AuditEntry::of(&self.record, self.answer.turn, part, &call))
        {
            let store = self.context.store.clone();
            let write = async move { store.write(vec![Write::Audit(Box::new(entry))]).await };
            tokio::spawn(write.inspect_err(|error| tracing::error!("STORAGE_FAILED: {error:#}")));
        }
        contents
    }

    /// Takes what the agent sent as content of its own.
    pub async fn hear_media(&mut self, media: Media) {
        let (name, content, is_encoded) = match media {
            Media::Base64 { name, data } => (name, data, true),
            Media::Text { name, text } => (name, text, false),
            Media::Link { name, address } => {
                let Some(path) = mentions::path_of(&address) else {
                    let (name, address) = (super::commands::escape(&name), address.replace(['<', '>', '\n'], ""));
                    return self.hear_text(format!("[{name}](<{address}>)"), None);
                };
                note(&mut self.results.named, &path, Mention::Marker, None);
                self.answer.has_words = true;
                return self.hear_text(String::new(), None);
            }
        };
        let decode = move || {
            let bytes = match is_encoded {
                true => BASE64_STANDARD.decode(content.split_ascii_whitespace().collect::<String>()).ok(),
                false => Some(content.into_bytes()),
            };
            bytes.map(|bytes| (Sha256::digest(&bytes).into(), bytes))
        };
        self.release_text();
        match spawn_blocking(decode).await.ok().flatten() {
            Some((key, bytes)) => self.hand_back(key, &name, Some((bytes.len() as u64, Cursor::new(bytes)))).await,
            None => self.hand_back(Sha256::digest(&name).into(), &name, None::<(u64, File)>).await,
        }
    }

    /// Hands over the files that the answer points to. It is over, so they are no longer being written.
    pub async fn collect_files(&mut self) {
        self.release_text();
        (self.results.is_over, self.results.due) = (true, None);
        let (texts, calls) = {
            let log = self.log.borrow();
            let Some(turn) = log.turn(self.answer.turn).filter(|_| self.answer.takes_more(&log)) else { return };
            let succeeded = |call: PartId| completed(turn.parts.get(call.0 as usize)?).map(drop);
            self.results.named.retain(|named| named.call.is_none_or(|call| succeeded(call).is_some()));
            let has_roots = !self.context.config.files.roots.is_empty();
            (turn.texts().map(str::to_owned).collect::<Vec<_>>(), has_roots.then(|| Calls::of(&log, self)))
        };
        let Some(config) = self.agent().map(|agent| agent.config.clone()) else { return };
        let (workspace, mut named) = (self.workspace(), self.results.named.clone());
        if named.is_empty() && workspace.is_none() && calls.is_none() {
            return;
        }
        let began = self.results.began;
        let search = move || {
            for text in &texts {
                mentions::in_markdown(text, |path, mention| note(&mut named, path, mention, None));
            }
            let open = |named: &Named| open(&config, workspace.as_deref(), calls.as_ref(), began, named);
            let opened = named.into_iter().map(|named| (open(&named), named));
            opened.filter(|(file, named)| file.is_some() || named.mention == Mention::Marker).collect::<Vec<_>>()
        };
        for (file, Named { path, .. }) in spawn_blocking(search).await.unwrap_or_default() {
            if file.is_none() {
                tracing::warn!(
                    "the agent pointed to {path:?}, which is neither a file of its workspace nor one in files.roots \
                     that a tool's result named"
                );
            }
            let identity = file.as_ref().map_or(path.clone(), |(_, about)| format!("{} {}", about.dev(), about.ino()));
            let content = file.map(|(file, about)| (about.len(), file));
            self.hand_back(Sha256::digest(identity).into(), &path, content).await;
        }
    }

    /// Adds a file to the answer, or a notice of why it is missing.
    async fn hand_back(&mut self, key: [u8; 32], name: &str, content: Option<(u64, impl Read + Send + 'static)>) {
        let seen = &mut self.results.seen;
        if !self.answer.takes_more(&self.log.borrow()) || seen.len() > FILES || !seen.insert(key) {
            return;
        }
        let (Context { files, limits, .. }, owner) = (&*self.context, &self.record.owner);
        let kept = match content {
            _ if seen.len() > FILES => Err(LeftOut::TooMany),
            None => Err(LeftOut::Unavailable),
            Some((size, _)) if size > files.max_bytes => Err(LeftOut::TooLarge),
            Some((size, _)) if limits.room.claim(owner, Claim::Bytes(size as usize)).await.is_err() => {
                Err(LeftOut::Unavailable)
            }
            Some((size, source)) => {
                let stage = Stage::Made(self.record.id.clone(), self.answer.turn);
                let kept = files.keep(owner, stage, name, size, source).await;
                kept.inspect_err(|error| tracing::error!("STORAGE_FAILED: {error:#}")).or(Err(LeftOut::Unavailable))
            }
        };
        let notice = |cause| PartRecord::Notice(Notice::FileLeftOut { name: names::shown(name), cause });
        self.log.send_modify(|log| self.answer.result(log, kept.map_or_else(notice, PartRecord::File)));
    }
}

fn completed(part: &PartRecord) -> Option<&ToolRecord> {
    match part {
        PartRecord::Tool(tool) if tool.state == ToolState::Completed => Some(tool),
        _ => None,
    }
}

/// The arguments and the result of each call that succeeded in the turns that are in memory.
struct Calls(Vec<(String, String)>);

impl Calls {
    fn of(log: &Log, actor: &Actor) -> Self {
        let mut calls = Vec::new();
        for turn in log.turns() {
            for (part, tool) in (0..).map(PartId).zip(&turn.parts).filter_map(|(id, it)| Some((id, completed(it)?))) {
                // A long output has lost its middle, and links are not part of it.
                let named = actor.results.named.iter().filter(|_| turn.id == actor.answer.turn);
                let named = named.filter(|named| named.call == Some(part));
                let result = named.fold(tool.output.clone(), |result, named| result + "\n" + &named.path);
                // After a restart, what a call was given is no longer known.
                if tool.input.is_some() || tool.arguments.is_empty() {
                    calls.push((tool.input.as_deref().unwrap_or_default().to_owned(), result));
                }
            }
        }
        Self(calls)
    }

    /// A tool that only repeats a path that it was given has not produced the file, unless that has just changed.
    fn produced(&self, path: &str, is_fresh: bool) -> bool {
        self.0.iter().any(|(input, result)| mentions::holds(result, path) && (is_fresh || !input.contains(path)))
    }
}

/// The file that `named` points to, if the person may have it.
fn open(
    config: &Config,
    workspace: Option<&Path>,
    calls: Option<&Calls>,
    began: Option<SystemTime>,
    named: &Named,
) -> Option<(File, std::fs::Metadata)> {
    let path = Path::new(&named.path);
    let own = workspace.and_then(|workspace| folders::in_workspace(&config.acp, workspace, path));
    let is_own = own.is_some();
    let file = own.or_else(|| calls.and_then(|_| folders::in_roots(config, path)))?;
    let about = file.metadata().ok()?;
    let is_fresh = about.modified().ok().zip(began).is_some_and(|(modified, began)| modified > began);
    let allowed = match is_own {
        true => is_fresh || named.mention > Mention::Word,
        false => calls?.produced(&named.path, is_fresh),
    };
    allowed.then_some((file, about))
}
