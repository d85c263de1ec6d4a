//! All of one person's data: as an archive, or erased.

use crate::{
    conversation::{export, leftovers},
    files::tree::{self, Entry},
    refused::Refused,
    registry::Registry,
    store::{Owner, PERSONAL, Stage, Write},
};
use anyhow::Result;
use futures_util::future::join_all;
use serde::Serialize;
use std::{
    fs::File,
    io::{self, Read, Write as _},
    path::Path,
};
use tokio::runtime::Handle;
use zip::{ZipWriter, write::SimpleFileOptions};

const ROWS_PER_READ: usize = 100;

/// Writes a zip archive. It blocks, and holds one conversation in memory at a time.
pub fn export(registry: &Registry, owner: &Owner, to: impl io::Write) -> Result<()> {
    let (context, runtime) = (&registry.context, Handle::current());
    let (store, mut zip) = (&context.store, ZipWriter::new_stream(to));
    let options = SimpleFileOptions::default().unix_permissions(0o600);
    for table in PERSONAL {
        zip.start_file(format!("records/{}.jsonl", table.0), options)?;
        for ids in runtime.block_on(store.row_ids(owner, *table))?.chunks(ROWS_PER_READ) {
            let rows = runtime.block_on(store.rows(owner, *table, ids))?;
            rows.iter().try_for_each(|row| zip.write_all(format!("{row}\n").as_bytes()))?;
        }
    }
    let mut files = runtime.block_on(store.loose_files(owner))?;
    let add = |zip: &mut ZipWriter<_>, name: String, file: File| {
        let size = file.metadata()?.len();
        zip.start_file(name, options.large_file(size > u64::from(u32::MAX / 2)))?;
        anyhow::Ok(io::copy(&mut file.take(size), zip).map(drop)?)
    };
    for id in runtime.block_on(store.conversations_of(owner))? {
        let Some(record) = runtime.block_on(store.conversation(&id))? else { continue };
        let Some(conversation) = runtime.block_on(registry.load(&id))? else { continue };
        if let Some(title) = runtime.block_on(store.title(owner, &id))? {
            zip.start_file(format!("conversations/{}.md", id.0), options)?;
            zip.write_all(runtime.block_on(export::markdown(conversation.clone(), title))?.as_bytes())?;
        }
        runtime.block_on(registry.release(conversation));
        files.extend(runtime.block_on(store.files_of(owner, &id))?.into_iter().map(|record| record.file.info.id));
        let Some(workspace) = context.workspaces.find(owner, &record.workspace) else { continue };
        tree::walk(&workspace, &mut |path, entry| {
            let below = path.strip_prefix(&record.workspace)?;
            // What the admin put into every workspace is not the person's, and may hold secrets.
            let mut profiles = context.config.agents.iter().filter_map(|agent| agent.profile_dir.as_ref());
            let is_admins = below == Path::new("AGENTS.md") || profiles.any(|profile| profile.join(below).is_file());
            if let (Entry::File(file), false) = (entry, is_admins) {
                add(&mut zip, format!("workspaces/{}/{}", id.0, in_archive(below)), file)?;
            }
            Ok(true)
        })?;
    }
    for id in files {
        let record = runtime.block_on(store.file(owner, &id))?.filter(|record| record.stage != Stage::Arriving);
        if let (Some(record), Ok(file)) = (record, File::open(context.files.bytes_path(&id))) {
            add(&mut zip, format!("files/{}/{}", id.0, in_archive(record.file.info.name.as_ref())), file)?;
        }
    }
    Ok(zip.finish()?.flush()?)
}

/// Percent-encodes what is not UTF-8, and what another system would take for a separator. Distinct paths stay so.
fn in_archive(path: &Path) -> String {
    let encode = |bytes: &[u8]| bytes.iter().map(|byte| format!("%{byte:02X}")).collect::<String>();
    let mut name = String::new();
    for chunk in path.as_os_str().as_encoded_bytes().utf8_chunks() {
        for c in chunk.valid().chars() {
            match c.is_control() || matches!(c, '\\' | '%') {
                true => name += &encode(c.to_string().as_bytes()),
                false => name.push(c),
            }
        }
        name += &encode(chunk.invalid());
    }
    name
}

#[derive(Serialize)]
pub struct Erased {
    pub conversations: usize,
    /// Workspaces and agent sessions that could not be removed yet. Each start tries again.
    pub pending: usize,
}

/// Stops the person's turns, and returns once all is gone that can go.
pub async fn erase(registry: &Registry, owner: &Owner, keep_audit: bool) -> Result<Erased, Refused> {
    let context = &registry.context;
    let ids = context.store.conversations_of(owner).await?;
    let mut left = Vec::new();
    let emptied = async {
        for id in &ids {
            let Some(conversation) = registry.load(id).await? else { continue };
            left.push(conversation.erase().await?);
            registry.release(conversation).await;
        }
        Ok::<_, Refused>(())
    };
    let emptied = emptied.await;
    // Only now, so that the first of them takes the person's whole folder, and no agent starts just to forget.
    for leftover in join_all(left).await {
        leftovers::remove(context, leftover).await;
    }
    emptied?;
    registry.remove_unused(&ids).await?;
    context.files.remove(context.store.loose_files(owner).await?).await?;
    context.limits.allowance.forget(owner);
    context.store.write(vec![Write::Forget { owner: owner.clone(), keep_audit }]).await?;
    context.store.scrub().await?;
    let pending = context.store.leftovers().await?.iter().filter(|leftover| leftover.owner == *owner).count();
    Ok(Erased { conversations: ids.len(), pending })
}
