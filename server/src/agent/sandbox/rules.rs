//! What a confined process may reach, and how that becomes a list of grants.
//!
//! Landlock can only add: a folder is granted with all that lies below it. So a folder that holds something closed
//! is replaced by its other entries.

use serde::{Deserialize, Serialize};
use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

const SYSTEM: &[&str] = &[
    "/bin",
    "/etc",
    "/lib",
    "/lib32",
    "/lib64",
    "/sbin",
    "/usr",
    "/nix/store",
    "/snap",
    "/var/lib/ca-certificates",
    "/var/lib/sss/mc",
    // Often links that lead out of /etc.
    "/etc/hosts",
    "/etc/localtime",
    "/etc/resolv.conf",
    // The kernel keeps the memory, environment and open files of processes outside the sandbox closed.
    "/proc",
    "/sys/devices/system/cpu",
    "/sys/fs/cgroup",
    "/sys/kernel/mm",
];
/// No terminal is among them: the admin's would be open too.
const DEVICES: &[&str] = &["/dev/full", "/dev/null", "/dev/random", "/dev/urandom", "/dev/zero"];
/// The sockets behind looking up hosts and users.
const NAME_SERVICES: &[&str] = &["/run/nscd", "/run/systemd/resolve", "/run/systemd/userdb", "/var/lib/sss/pipes/nss"];
/// Searched for files that are not meant for every user, such as /etc/shadow.
const SYSTEM_SETTINGS: &[&str] = &["/etc", "/usr/local/etc"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// The names in a folder and below it.
    List,
    Read,
    Connect,
    Write,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Rules {
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    /// Closed, with all that lies in them.
    pub sealed: Vec<PathBuf>,
    /// Closed, except for what `read` and `write` name inside them.
    pub private: Vec<PathBuf>,
    /// Never writable, since they decide what the agent is and may do.
    pub fixed: Vec<PathBuf>,
    /// Folders of the server's own making, granted although they lie in a sealed one.
    pub own: Vec<PathBuf>,
    /// The same, but only to be read.
    pub given: Vec<PathBuf>,
}

impl Rules {
    /// Whether naming `path` would open nothing.
    pub fn keeps_closed(&self, path: &Path) -> bool {
        let path = real(path);
        self.sealed.iter().any(|sealed| path.starts_with(real(sealed)))
            || self.private.iter().any(|private| path == real(private))
    }

    pub fn grants(&self) -> Vec<(PathBuf, Access)> {
        let all_real = |paths: &[PathBuf]| paths.iter().map(|path| real(path)).collect::<Vec<_>>();
        let fixed_list = |paths: &[&str]| paths.iter().map(PathBuf::from).collect::<Vec<_>>();
        let (sealed, mut closed) = (all_real(&self.sealed), all_real(&self.private));
        closed.extend(sealed.iter().cloned());
        let unlisted = closed.iter().filter(|path| path.is_dir()).cloned().collect();
        SYSTEM_SETTINGS.iter().for_each(|folder| find_restricted(folder.as_ref(), &mut closed));
        let mut carver = Carver { closed, unlisted, grants: Vec::new() };

        let open = |paths: &[PathBuf]| {
            let paths = paths.iter().filter_map(|path| path.canonicalize().ok());
            paths.filter(|path| !sealed.iter().any(|sealed| path.starts_with(sealed))).collect::<Vec<_>>()
        };
        let mut readable = open(&[&fixed_list(SYSTEM)[..], &self.read, &self.write].concat());
        readable.sort();
        readable.dedup();
        readable.into_iter().for_each(|path| carver.grant(path, Access::Read));
        let fixed = all_real(&self.fixed);
        carver.closed.extend(fixed.iter().cloned());
        let writable = open(&self.write).into_iter().filter(|path| !fixed.iter().any(|fixed| path.starts_with(fixed)));
        writable.for_each(|path| carver.grant(path, Access::Write));

        let mut grants = carver.grants;
        grants.extend(open(&fixed_list(NAME_SERVICES)).into_iter().map(|path| (path, Access::Connect)));
        grants
            .extend([open(&fixed_list(DEVICES)), self.own.clone()].concat().into_iter().map(|it| (it, Access::Write)));
        grants.extend(self.given.iter().map(|folder| (folder.clone(), Access::Read)));
        grants
    }
}

struct Carver {
    closed: Vec<PathBuf>,
    /// Closed folders in which even the names are secret.
    unlisted: Vec<PathBuf>,
    grants: Vec<(PathBuf, Access)>,
}

impl Carver {
    fn grant(&mut self, path: PathBuf, access: Access) {
        let holds = |paths: &[PathBuf]| paths.iter().any(|closed| closed.starts_with(&path));
        if !holds(&self.closed) {
            self.grants.push((path, access));
        } else if !self.closed.contains(&path) {
            if !holds(&self.unlisted) {
                self.grants.push((path.clone(), Access::List));
            }
            // A link is open if its target is.
            entries(&path).filter(|entry| !entry.is_symlink()).for_each(|entry| self.grant(entry, access));
        }
    }
}

/// Adds what this user may read although others may not. For root, that is every key in the folder.
fn find_restricted(folder: &Path, found: &mut Vec<PathBuf>) {
    for path in entries(folder) {
        match path.symlink_metadata() {
            Ok(entry) if entry.mode() & 0o004 == 0 => {
                found.extend(rustix::fs::access(&path, rustix::fs::Access::READ_OK).is_ok().then_some(path));
            }
            Ok(entry) if entry.is_dir() => find_restricted(&path, found),
            _ => {}
        }
    }
}

pub fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// The path without links, even if its end does not exist yet.
fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => real(parent).join(name),
        _ => path.into(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::unix::fs::PermissionsExt;

    #[test]
    fn a_system_file_that_is_not_for_every_user_is_found() {
        let folder = tempfile::tempdir().unwrap();
        let (public, key) = (folder.path().join("hosts"), folder.path().join("key"));
        for (file, mode) in [(&public, 0o644), (&key, 0o640)] {
            fs::write(file, "").and_then(|()| fs::set_permissions(file, fs::Permissions::from_mode(mode))).unwrap();
        }
        let mut found = Vec::new();
        find_restricted(folder.path(), &mut found);
        assert_eq!(found, [key]);
    }
}
