//! An upload: announced, sent in pieces, then read. It is the person's own until a message takes it.

use super::{Files, extract, image_type};
use crate::{
    refused::Refused,
    store::{FileRecord, Owner, Stage, Write},
};
use anyhow::Result;
use bytes::Bytes;
use chat_bridge_protocol::{Caveat, FILES_PER_MESSAGE, FileId, FileInfo, NewFile, Refusal};
use std::{
    fs::{self, File},
    io,
    os::unix::fs::FileExt,
};
use tokio::{sync::OwnedMutexGuard, task::spawn_blocking};

/// One person's uploads that no message has used. Past it, the oldest is removed.
const UNSENT_FILES: usize = 5 * FILES_PER_MESSAGE;

impl Files {
    /// To hold from a message's first upload until it is sent, so that messages do not push out each other's files.
    pub async fn one_message_at_a_time(&self, owner: &Owner) -> OwnedMutexGuard<()> {
        self.senders.lock(owner.clone()).await
    }

    pub async fn begin(&self, owner: &Owner, NewFile { name, size }: NewFile) -> Result<FileInfo, Refused> {
        if size > self.max_bytes {
            let message = format!("The file is larger than {} bytes (limits.uploadBytes).", self.max_bytes);
            return Err(Refused::new(Refusal::FileTooLarge, message));
        }
        let record = self.announce(owner, &name, size).await?;
        self.remove(self.store.loose_files(owner).await?.into_iter().skip(UNSENT_FILES).collect()).await?;
        Ok(record.file.info)
    }

    /// Takes the piece at `offset`, which may have come before. Gives the file once it is whole and has been read.
    pub async fn receive(&self, record: FileRecord, offset: u64, piece: Bytes) -> Result<Option<FileInfo>, Refused> {
        let info = &record.file.info;
        if record.stage != Stage::Arriving {
            return Ok(Some(record.file.info));
        }
        let end = offset.saturating_add(piece.len() as u64);
        if end > info.size {
            let message = format!("The piece ends at byte {end}, but the file was announced with {}.", info.size);
            return Err(Refused::bad(message));
        }
        let path = self.bytes_path(&info.id);
        let write = move || {
            let file = File::options().create(true).write(true).truncate(false).open(path)?;
            let held = file.metadata()?.len();
            (offset <= held).then(|| file.write_all_at(&piece, offset)).transpose()?;
            io::Result::Ok(held)
        };
        let held = async { anyhow::Ok(spawn_blocking(write).await??) }.await?;
        if offset > held {
            let message = format!("The piece starts at byte {offset}, but only {held} have arrived.");
            return Err(Refused::bad(message));
        }
        Ok(if end == info.size { Some(self.read(record).await?) } else { None })
    }

    async fn read(&self, mut record: FileRecord) -> Result<FileInfo> {
        let mut info = record.file.info.clone();
        let (path, text_path) = (self.bytes_path(&info.id), self.text_path(&info.id));
        let reading = {
            let _reader = self.readers.acquire().await?;
            extract::in_child(tokio::fs::File::open(&path).await?.into_std().await).await?
        };
        (info.caveats, record.file.text_bytes) = (reading.caveats, reading.text.len());
        let info = spawn_blocking(move || {
            fs::write(&text_path, reading.text)?;
            [&path, &text_path].into_iter().try_for_each(|path| File::open(path)?.sync_data())?;
            info.image = image_type(&path, &info);
            if reading.is_image && info.image.is_none() {
                info.caveats.push(Caveat::ImageTooLarge);
            }
            io::Result::Ok(info)
        })
        .await??;
        (record.stage, record.file.info) = (Stage::Unsent, info.clone());
        self.store.write(vec![Write::File(Box::new(record))]).await?;
        Ok(info)
    }

    /// Removes an upload that was not sent. A file of a message goes with its conversation.
    pub async fn withdraw(&self, owner: &Owner, id: &FileId) -> Result<(), Refused> {
        let record = self.find(owner, id).await?;
        if matches!(record.stage, Stage::Arriving | Stage::Unsent) {
            self.remove(vec![record.file.info.id]).await?;
        }
        Ok(())
    }
}
