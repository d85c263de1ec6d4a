//! Looks through a scratch folder without knowing how the server lays it out.

use std::{
    fs,
    path::{Path, PathBuf},
};
use walkdir::WalkDir;

fn below(root: &Path) -> impl Iterator<Item = PathBuf> {
    // Files come and go while the server runs.
    WalkDir::new(root).into_iter().filter_map(Result::ok).map(|entry| entry.into_path())
}

pub fn named(root: &Path, name: &str) -> Vec<PathBuf> {
    below(root).filter(|path| path.ends_with(name)).collect()
}

pub fn holding(root: &Path, text: &str) -> Vec<PathBuf> {
    below(root)
        .filter(|path| fs::read(path).is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains(text)))
        .collect()
}
