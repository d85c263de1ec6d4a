//! Reads and writes files in folders that an agent can change. All of it blocks.
//!
//! Anything there may be a symlink or a pipe, so each step goes through a `cap_std` handle, which cannot be led outside.

use crate::{
    config::{Acp, Config},
    workspace::{ensure_dir, remove},
};
use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use rustix::fs::{Mode, OFlags};
use std::{
    fs::File,
    io,
    path::{Component, Path},
};

/// The agent can replace the workspace itself with a symlink, but not the folder above it.
fn open(folder: &Path) -> io::Result<Dir> {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(Dir::from_std_file(rustix::fs::open(folder, flags, Mode::empty())?.into()))
}

/// Copies `source` to `path` in a workspace. What is there already stays, unless `replace` is set.
pub fn place(workspace: &Path, path: &Path, source: &Path, replace: bool) -> io::Result<()> {
    let mut folders = path.iter().map(Path::new);
    let name = folders.next_back().unwrap_or(path);
    let dir = folders.try_fold(open(workspace)?, |dir, name| ensure_dir(&dir, name))?;
    if replace || dir.symlink_metadata(name).is_err() {
        remove(&dir, name)?;
        let mut copy = dir.open_with(name, OpenOptions::new().write(true).create_new(true))?.into_std();
        io::copy(&mut File::open(source)?, &mut copy)?;
    }
    Ok(())
}

/// The regular file at `path` in a workspace, unless it is hidden or one that the admin put there.
pub fn in_workspace(agent: &Acp, workspace: &Path, path: &Path) -> Option<File> {
    let path = path.strip_prefix(workspace).or(path.strip_prefix(".")).unwrap_or(path);
    let is_plain = |part| matches!(part, Component::Normal(name) if !name.as_encoded_bytes().starts_with(b"."));
    let in_profile = || agent.profile_dir.as_ref().is_some_and(|profile| profile.join(path).exists());
    if !path.components().all(is_plain) || path.as_os_str().eq_ignore_ascii_case("AGENTS.md") || in_profile() {
        return None;
    }
    regular_file(&open(workspace).ok()?, path)
}

/// The regular file at `path` in one of `files.roots`. The server's own data is in none of them.
pub fn in_roots(config: &Config, path: &Path) -> Option<File> {
    let path = path.is_absolute().then(|| path.canonicalize().ok())??;
    let private = [&config.data_dir, &config.workspaces_dir];
    if private.iter().flat_map(|folder| folder.canonicalize()).any(|folder| path.starts_with(folder)) {
        return None;
    }
    let mut roots = config.files.roots.iter().flat_map(|root| root.canonicalize());
    roots.find_map(|root| regular_file(&open(&root).ok()?, path.strip_prefix(&root).ok()?))
}

pub(super) fn regular_file(dir: &Dir, path: &Path) -> Option<File> {
    // Opening a pipe would wait for a writer.
    let flags = (OFlags::NONBLOCK | OFlags::NOCTTY).bits() as i32;
    let file = dir.open_with(path, OpenOptions::new().read(true).custom_flags(flags)).ok()?.into_std();
    file.metadata().ok()?.is_file().then_some(file)
}
