//! Walks a folder that an agent can change meanwhile. No link is followed. All of it blocks.

use super::folders::regular_file;
use anyhow::Result;
use cap_std::{ambient_authority, fs::Dir};
use std::{
    fs::File,
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

/// What lies deeper counts as unreadable.
const DEEPEST: usize = 64;

pub enum Entry {
    Folder,
    File(File),
    Link(PathBuf),
    Unreadable,
}

/// Calls `visit` with each entry and its path, which begins with the name of `root`. For a folder, `visit` says
/// whether to go in. Pipes, sockets and whatever vanishes are passed over.
pub fn walk(root: &Path, visit: &mut impl FnMut(&Path, Entry) -> Result<bool>) -> Result<()> {
    let parent = Dir::open_ambient_dir(root.parent().unwrap_or(root), ambient_authority())?;
    enter(&parent, root.file_name().unwrap_or_default().as_ref(), visit)
}

fn enter(parent: &Dir, path: &Path, visit: &mut impl FnMut(&Path, Entry) -> Result<bool>) -> Result<()> {
    let name = Path::new(path.file_name().unwrap_or_default());
    let mut inside = None;
    let entry = parent.symlink_metadata(name).and_then(|found| match found.file_type() {
        kind if kind.is_symlink() => parent.read_link_contents(name).map(Entry::Link),
        kind if kind.is_file() => Ok(regular_file(parent, name).map_or(Entry::Unreadable, Entry::File)),
        kind if kind.is_dir() && path.iter().count() > DEEPEST => Ok(Entry::Unreadable),
        kind if kind.is_dir() => {
            let dir = parent.open_dir(name)?;
            let names = dir.entries()?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()?;
            inside = Some((dir, names));
            Ok(Entry::Folder)
        }
        _ => Err(ErrorKind::NotFound.into()),
    });
    if entry.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound) {
        return Ok(());
    }
    match (visit(path, entry.unwrap_or(Entry::Unreadable))?, inside) {
        (true, Some((dir, names))) => names.iter().try_for_each(|name| enter(&dir, &path.join(name), visit)),
        _ => Ok(()),
    }
}
