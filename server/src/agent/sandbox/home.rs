//! Furnishes a person's home with the admin's login and settings, and takes out what the agent put in their place.
//!
//! Files are copied, so that a change reaches nobody else. Folders are linked, and the rules keep them read-only.

use crate::workspace::{ensure_dir, remove, replace_file};
use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use rustix::fs::OFlags;
use serde_json::{Map, Value};
use std::{
    fs,
    io::{self, Read},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

/// Of a login file that the agent may have written, no more than this is read.
const LOGIN_BYTES: u64 = 1024 * 1024;

/// One place in a home, and what belongs there. Where the admin has nothing, the home has nothing.
#[derive(Clone)]
pub struct Item {
    pub to: PathBuf,
    source: Source,
}

#[derive(Clone)]
enum Source {
    Nothing,
    Settings(PathBuf),
    Link(PathBuf),
    /// JSON with tokens, which the agent may renew.
    Login(PathBuf),
    /// These keys of a JSON object.
    Excerpt(PathBuf, &'static [&'static str]),
}

impl Item {
    pub fn absent(to: &str) -> Self {
        Self { to: to.into(), source: Source::Nothing }
    }

    pub fn link(from: PathBuf, to: impl Into<PathBuf>) -> Self {
        Self { to: to.into(), source: Source::Link(from) }
    }

    pub fn excerpt(from: PathBuf, to: &str, keys: &'static [&'static str]) -> Self {
        Self { to: to.into(), source: Source::Excerpt(from, keys) }
    }

    /// These entries of the admin's folder `from`, in the home's folder `to`.
    pub fn all(from: &Path, to: &str, logins: &[&str], settings: &[&str]) -> Vec<Self> {
        let item = |name: &str, source: fn(PathBuf) -> Source| Self {
            to: Path::new(to).join(name),
            source: source(from.join(name)),
        };
        let logins = logins.iter().map(|name| item(name, Source::Login));
        logins.chain(settings.iter().map(|name| item(name, Source::Settings))).collect()
    }

    /// The same place kept empty, if it is one for config.
    pub fn withheld(self) -> Option<Self> {
        (!matches!(self.source, Source::Login(_))).then_some(Self { source: Source::Nothing, ..self })
    }

    pub fn origin(&self) -> Option<&Path> {
        match &self.source {
            Source::Nothing => None,
            Source::Settings(from) | Source::Link(from) | Source::Login(from) | Source::Excerpt(from, _) => Some(from),
        }
    }

    /// What the agent reads where it lies.
    pub fn linked(&self) -> Option<&Path> {
        match &self.source {
            Source::Link(from) if from.exists() => Some(from),
            Source::Settings(from) if from.is_dir() => Some(from),
            _ => None,
        }
    }

    /// The admin's file, if it is a login that renews itself.
    pub fn renewing_login(&self) -> Option<&Path> {
        let Source::Login(from) = &self.source else { return None };
        fs::read_to_string(from).is_ok_and(|text| text.contains("\"refresh")).then_some(from)
    }

    pub fn place(&self, home: &Dir) -> io::Result<()> {
        let (Some(folders), Some(name)) = (self.to.parent(), self.to.file_name()) else { return Ok(()) };
        let from = self.origin().filter(|from| from.exists());
        if from.is_none() && !folders.iter().take(1).all(|first| home.symlink_metadata(first).is_ok()) {
            return Ok(());
        }
        let dir = folders.iter().try_fold(home.try_clone()?, |dir, name| ensure_dir(&dir, name.as_ref()))?;
        let name = Path::new(name);
        let Some(from) = from else { return remove(&dir, name) };
        if self.linked().is_some() {
            if dir.read_link_contents(name).is_ok_and(|target| target == from) {
                return Ok(());
            }
            return remove(&dir, name).and_then(|()| dir.symlink_contents(from, name));
        }
        let mut content = fs::read(from)?;
        match self.source {
            Source::Excerpt(_, keys) => {
                let mut all: Map<String, Value> = serde_json::from_slice(&content).unwrap_or_default();
                all.retain(|key, _| keys.contains(&key.as_str()));
                content = serde_json::to_vec(&all)?;
            }
            Source::Login(_) => {
                if let (Some(own), Ok(mut login)) = (newer_copy(&dir, name, from), serde_json::from_slice(&content)) {
                    keep_renewed(&mut login, &own);
                    content = serde_json::to_vec(&login)?;
                }
            }
            _ => {}
        }
        replace_file(&dir, name, &content)
    }
}

/// The home's copy of a login, unless the admin's has changed since it was written.
fn newer_copy(dir: &Dir, name: &Path, admins: &Path) -> Option<Value> {
    // Opening a pipe would otherwise wait for ever.
    let flags = (OFlags::NONBLOCK | OFlags::NOFOLLOW).bits() as i32;
    let copy = dir.open_with(name, OpenOptions::new().read(true).custom_flags(flags)).ok()?.into_std();
    let changed = |file: fs::Metadata| (file.ctime(), file.ctime_nsec());
    let is_newer = changed(copy.metadata().ok()?) > changed(admins.metadata().ok()?);
    is_newer.then(|| serde_json::from_reader(io::BufReader::new(copy.take(LOGIN_BYTES))).ok())?
}

/// Takes over tokens and their dates, and nothing else: other entries of a login file can name config to load.
fn keep_renewed(login: &mut Value, own: &Value) {
    for (key, value) in login.as_object_mut().into_iter().flatten() {
        let is_token = ["access", "refresh", "expir", "id_token", "last_refresh"].iter().any(|it| key.starts_with(it));
        match &own[key] {
            own if value.is_object() => keep_renewed(value, own),
            own @ (Value::String(_) | Value::Number(_)) if is_token => *value = own.clone(),
            _ => {}
        }
    }
}
