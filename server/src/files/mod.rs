//! The files of all conversations: uploads, and copies of what agents made.
//!
//! They lie in one folder that no agent is given, each under its id. Only these copies are ever served, so nothing
//! that happens in a workspace later changes what a download holds.

pub mod extract;
pub mod folders;
pub mod names;
pub mod tree;
mod upload;

use crate::{
    config::Config,
    locks::Locks,
    refused::Refused,
    store::{FileRecord, Owner, Stage, Store, StoredFile, Write, now, random_id},
    workspace::create_private,
};
use anyhow::{Context, Result};
use chat_bridge_protocol::{FileId, FileInfo, Refusal, SVG};
use std::{
    fs::{self, File},
    io::{self, BufReader, ErrorKind, Read},
    path::{Path, PathBuf},
    time::Duration,
};
use tokio::{sync::Semaphore, task::spawn_blocking};

/// An upload that no message has used is removed after this long.
const UNSENT: Duration = Duration::from_secs(24 * 60 * 60);
/// A larger image is neither shown in the chat nor given to the agent.
pub const IMAGE_BYTES: u64 = 10 * 1024 * 1024;
/// Files whose text is read at one time. Others wait.
const READERS: usize = 2;

pub struct Files {
    folder: PathBuf,
    store: Store,
    /// `limits.uploadBytes`.
    pub max_bytes: u64,
    readers: Semaphore,
    senders: Locks<Owner>,
}

impl Files {
    pub fn new(config: &Config, store: &Store) -> Result<Self> {
        let folder = folder(config);
        create_private(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
        let max_bytes = config.limits.upload_bytes.into();
        Ok(Self {
            folder,
            store: store.clone(),
            max_bytes,
            readers: Semaphore::new(READERS),
            senders: Locks::default(),
        })
    }

    /// `id` must come from a stored record.
    pub fn bytes_path(&self, id: &FileId) -> PathBuf {
        self.folder.join(&id.0)
    }

    /// Where the text that was read from an upload lies.
    pub fn text_path(&self, id: &FileId) -> PathBuf {
        self.bytes_path(id).with_extension("txt")
    }

    pub async fn find(&self, owner: &Owner, id: &FileId) -> Result<FileRecord, Refused> {
        self.store.file(owner, id).await?.ok_or_else(no_such_file)
    }

    /// Stores the first `size` bytes of `source` as a file that has reached `stage`.
    pub async fn keep(
        &self,
        owner: &Owner,
        stage: Stage,
        name: &str,
        size: u64,
        source: impl Read + Send + 'static,
    ) -> Result<FileInfo> {
        let mut record = self.announce(owner, name, size).await?;
        let (path, mut info) = (self.bytes_path(&record.file.info.id), record.file.info);
        record.file.info = spawn_blocking(move || {
            let mut copy = File::create_new(&path)?;
            info.size = io::copy(&mut source.take(size), &mut copy)?;
            copy.sync_data()?;
            info.image = image_type(&path, &info);
            io::Result::Ok(info)
        })
        .await??;
        let info = record.file.info.clone();
        self.store.write(vec![Write::File(Box::new(FileRecord { stage, ..record }))]).await?;
        Ok(info)
    }

    /// The row comes before the bytes, so that a crash leaves nothing that a sweep would not find.
    async fn announce(&self, owner: &Owner, name: &str, size: u64) -> Result<FileRecord> {
        let info = FileInfo { id: FileId(random_id()), name: names::shown(name), size, image: None, caveats: vec![] };
        let file = StoredFile { info, text_bytes: 0, path: String::new() };
        let record = FileRecord { owner: owner.clone(), stage: Stage::Arriving, created_at: now(), file };
        self.store.write(vec![Write::File(Box::new(record.clone()))]).await?;
        Ok(record)
    }

    /// Removes the files of deleted turns, and uploads that were never sent.
    pub async fn sweep(&self) -> Result<()> {
        self.remove(self.store.abandoned_files(now().saturating_sub(UNSENT.as_millis() as u64)).await?).await
    }

    pub async fn remove(&self, ids: Vec<FileId>) -> Result<()> {
        if ids.is_empty() {
            return Ok(());
        }
        let paths: Vec<_> = ids.iter().flat_map(|id| [self.bytes_path(id), self.text_path(id)]).collect();
        let remove = |path| match fs::remove_file(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            other => other,
        };
        spawn_blocking(move || paths.into_iter().try_for_each(remove)).await??;
        self.store.write(ids.into_iter().map(Write::FileGone).collect()).await
    }
}

pub fn folder(config: &Config) -> PathBuf {
    config.data_dir.join("files")
}

pub fn no_such_file() -> Refused {
    Refused::new(Refusal::NoSuchFile, "You have no such file. An upload that is not sent is kept for a day.")
}

/// The media type of a file that the chat can show as a picture.
fn image_type(path: &Path, info: &FileInfo) -> Option<String> {
    let svg = names::extension(&info.name).eq_ignore_ascii_case("svg").then_some(SVG);
    let kind = raster_type(BufReader::new(File::open(path).ok()?)).or(svg)?;
    (info.size <= IMAGE_BYTES).then(|| kind.to_owned())
}

/// Goes by the bytes, whatever the name or the browser says.
fn raster_type(content: impl io::BufRead + io::Seek) -> Option<&'static str> {
    match imagesize::reader_type(content).ok()? {
        imagesize::ImageType::Png => Some("image/png"),
        imagesize::ImageType::Jpeg => Some("image/jpeg"),
        imagesize::ImageType::Gif => Some("image/gif"),
        imagesize::ImageType::Webp => Some("image/webp"),
        _ => None,
    }
}
