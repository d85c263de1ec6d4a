//! `chat-bridge backup`: a copy of the data folder, made while the server runs.

use super::doctor::SCRATCH;
use crate::{
    config::Config,
    files::{
        self,
        tree::{self, Entry},
    },
    store,
    workspace::{create_private, remove_path},
};
use anyhow::{Context, Result, bail, ensure};
use chat_bridge_protocol::FileId;
use std::{
    collections::HashSet,
    fs::{self, File, Permissions},
    io::{self, ErrorKind, Read},
    os::unix::fs::{PermissionsExt, symlink},
    path::Path,
    process::ExitCode,
};

/// How often the database is copied before giving up, if files that it names are deleted each time.
const ATTEMPTS: usize = 5;

pub async fn run(config_file: Option<&Path>, folder: &Path) -> Result<ExitCode> {
    let config = Config::load(config_file)?;
    ensure!(folder.symlink_metadata().is_err(), "{} exists already: name a new folder", folder.display());
    let cannot = || format!("cannot create {}", folder.display());
    let absolute = std::path::absolute(folder).with_context(cannot)?;
    let parent = absolute.parent().with_context(cannot)?.canonicalize().with_context(cannot)?;
    let mut own = [&config.data_dir, &config.workspaces_dir].into_iter().flat_map(|dir| dir.canonicalize());
    ensure!(!own.any(|dir| parent.starts_with(dir)), "{} lies in the data that it would copy", folder.display());

    // Only a whole backup has the name that was asked for.
    let draft = absolute.with_added_extension(format!("{}.partial", std::process::id()));
    create_private(&draft).with_context(cannot)?;
    let copied = async {
        let files = copy_store(&config, &draft).await?;
        let in_workspaces = copy_workspaces(&config.workspaces_dir, &draft.join("workspaces"))?;
        flush(&draft)?;
        fs::rename(&draft, &absolute).and_then(|()| File::open(&parent)?.sync_all()).with_context(cannot)?;
        anyhow::Ok((files, in_workspaces))
    };
    let (files, in_workspaces) = copied.await.inspect_err(|_| drop(remove_path(&draft)))?;
    println!("Copied to {}. Stored files: {files}. Files in workspaces: {in_workspaces}.", folder.display());
    Ok(ExitCode::SUCCESS)
}

/// Copies the database with exactly the files that it names, and gives their number.
async fn copy_store(config: &Config, draft: &Path) -> Result<usize> {
    let (from, to) = (files::folder(config), draft.join("files"));
    create_private(&to)?;
    let (mut copied, mut missing) = (HashSet::new(), Vec::new());
    for _ in 0..ATTEMPTS {
        let named = store::snapshot(&config.data_dir, draft).await;
        let named = named.with_context(|| format!("cannot copy the database in {}", config.data_dir.display()))?;
        let named: HashSet<_> = named.into_iter().collect();
        let missed_before = std::mem::take(&mut missing);
        for id in named.difference(&copied) {
            // Only an upload has a text. That is deleted last, so it is copied first.
            let [bytes, text] = names(id);
            copy_if_there(&from.join(&text), &to.join(&text))?;
            if !copy_if_there(&from.join(&bytes), &to.join(&bytes))? {
                missing.push(id.clone());
            }
        }
        let deleted = copied.iter().chain(&missed_before).filter(|id| !named.contains(id));
        deleted.flat_map(names).try_for_each(|name| remove_path(&to.join(name)))?;
        copied = named.into_iter().filter(|id| !missing.contains(id)).collect();
        // One that is still named after it went missing was not deleted by the server.
        if missing.iter().all(|id| missed_before.contains(id)) {
            missing.iter().for_each(|id| eprintln!("Left out, since it is missing: {:?}", from.join(&id.0)));
            return Ok(copied.len());
        }
    }
    bail!("files were deleted during each of {ATTEMPTS} attempts. Try again at a quieter time")
}

fn names(id: &FileId) -> [String; 2] {
    [id.0.clone(), format!("{}.txt", id.0)]
}

fn copy_if_there(from: &Path, to: &Path) -> Result<bool> {
    match File::open(from) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        source => {
            source.and_then(|source| copy(source, to)).map(|()| true).with_context(|| format!("cannot copy {from:?}"))
        }
    }
}

/// Copies as much as the file holds now, though it may go on growing.
fn copy(source: File, to: &Path) -> io::Result<()> {
    let (found, mut copy) = (source.metadata()?, File::create(to)?);
    io::copy(&mut source.take(found.len()), &mut copy)?;
    copy.set_permissions(Permissions::from_mode(found.permissions().mode() & 0o777))?;
    copy.set_modified(found.modified()?)
}

/// Gives the number of files.
fn copy_workspaces(from: &Path, to: &Path) -> Result<usize> {
    let from = from.canonicalize().with_context(|| format!("cannot read {}", from.display()))?;
    let mut count = 0;
    tree::walk(&from, &mut |path, entry| {
        let path: &Path = &path.iter().skip(1).collect::<std::path::PathBuf>();
        let copied = match entry {
            Entry::Folder if is_agents_own(path) => return Ok(false),
            Entry::Folder => create_private(&to.join(path)),
            Entry::File(file) => copy(file, &to.join(path)).map(|()| count += 1),
            Entry::Link(target) => symlink(target, to.join(path)),
            Entry::Unreadable => Err(ErrorKind::PermissionDenied.into()),
        };
        match copied {
            // What one agent left in its workspace must not stop everyone's backup.
            Err(error) if matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::InvalidFilename) => {
                eprintln!("Left out, since it cannot be copied: {:?}", from.join(path));
                Ok(false)
            }
            copied => copied.map(|()| true).with_context(|| format!("cannot copy {:?}", from.join(path))),
        }
    })?;
    Ok(count)
}

/// An agent's home holds a copy of the admin's login, and a database that cannot be copied while it is open.
/// The doctor's folders hold such homes too.
fn is_agents_own(path: &Path) -> bool {
    let names: Vec<_> = path.iter().map(|name| name.to_str().unwrap_or_default()).collect();
    let (["agents", _, below @ ..] | below) = &names[..];
    matches!(below, ["people", _, "home" | "tmp"] | ["shared", "home" | "tmp"])
        || matches!(names[..], [name] if name.starts_with(SCRATCH))
}

/// One wait for the disk, not one for each file.
fn flush(folder: &Path) -> io::Result<()> {
    let folder = File::open(folder)?;
    #[cfg(target_os = "linux")]
    rustix::fs::syncfs(&folder)?;
    folder.sync_all()
}
