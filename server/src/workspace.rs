//! The folders in which agents work.
//!
//! An agent may have left anything in its workspace, symlinks included, so every change goes through a
//! `cap_std` handle, which cannot be led outside.

use crate::{
    config::{Acp, Config, DEFAULT_AGENT},
    store::{Owner, random_id},
};
use anyhow::{Context, Result, bail};
use cap_std::{
    ambient_authority,
    fs::{Dir, OpenOptions, OpenOptionsExt, Permissions, PermissionsExt},
};
use std::{
    fs::{self, DirBuilder},
    io::{self, ErrorKind, Write},
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::{Path, PathBuf},
    time::{Duration, UNIX_EPOCH},
};

/// Where a session runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Folder {
    /// One empty folder for all.
    Empty,
    /// The conversation's workspace, beside everyone else's.
    Workspace,
    /// The conversation's workspace, below a folder that holds only this person's.
    Personal,
    /// The conversation's workspace, below a folder that one confined process for all may write.
    Communal,
}

/// The folders that a confined agent may write. The one above them is not among them, so it cannot replace them.
pub struct Quarters {
    pub workspaces: PathBuf,
    pub home: PathBuf,
    pub tmp: PathBuf,
}

impl Quarters {
    pub fn folders(&self) -> [&Path; 3] {
        [&self.workspaces, &self.home, &self.tmp]
    }

    pub fn prepare(&self) -> io::Result<()> {
        self.folders().into_iter().try_for_each(create_private)?;
        // It would make one project of all these workspaces, under a git config of the agent's own writing.
        remove_path(&self.workspaces.join(".git"))
    }
}

/// Names that an agent would load as config from a session's folder.
#[derive(Default)]
pub struct Banned {
    pub names: Vec<&'static str>,
    pub even_from_profile: bool,
}

impl Banned {
    /// Takes them out of a folder that holds workspaces, since agents also look above their own.
    pub fn clear_above(&self, workspaces: &Path) -> io::Result<()> {
        self.names.iter().try_for_each(|name| remove_path(&workspaces.join(name)))
    }
}

#[derive(Clone)]
pub struct Workspaces {
    base: PathBuf,
    /// Holds the quarters of one agent.
    root: PathBuf,
    instructions: PathBuf,
    profile: Option<PathBuf>,
}

impl Workspaces {
    pub fn new(config: &Config) -> Result<Self> {
        let dir = &config.workspaces_dir;
        let base = create_private(&dir.join("empty"))
            .and_then(|()| dir.canonicalize())
            .with_context(|| format!("cannot create the folder for workspaces, {}", dir.display()))?;
        Ok(Self { root: base.clone(), base, instructions: config.base_dir.join("AGENTS.md"), profile: None })
    }

    /// With that agent's profile, and quarters of its own, so that no agent sees another's login or changes its config.
    pub fn for_agent(&self, agent: &Acp) -> Self {
        let root = if agent.name == DEFAULT_AGENT { self.base.clone() } else { self.agents().join(&agent.name) };
        Self { root, profile: agent.profile_dir.clone(), ..self.clone() }
    }

    fn agents(&self) -> PathBuf {
        self.base.join("agents")
    }

    pub fn base(&self) -> &Path {
        &self.base
    }

    /// Agents take a whole git work tree for their project, and so everyone else's workspace too.
    pub fn check_outside_git(&self) -> Result<()> {
        if let Some(tree) = self.base.ancestors().find(|dir| dir.join(".git").exists()) {
            bail!(
                "workspaces would lie in {}, inside the git work tree {}, where an agent can read all of it: \
                 set dataDir (or SESSION_BASE_DIR) to a folder outside",
                self.base.display(),
                tree.display()
            );
        }
        Ok(())
    }

    pub fn empty(&self) -> PathBuf {
        self.base.join("empty")
    }

    /// For rules that we hand the agent as files. It can read them, and not change them.
    pub fn policy(&self) -> PathBuf {
        self.root.join("policy")
    }

    /// The folder that holds everything of one person's.
    pub fn person(&self, owner: &Owner) -> PathBuf {
        self.root.join("people").join(owner.key())
    }

    pub fn quarters(&self, folder: Folder, owner: &Owner) -> Quarters {
        let root = if folder == Folder::Communal { self.root.join("shared") } else { self.person(owner) };
        Quarters { workspaces: root.join("workspaces"), home: root.join("home"), tmp: root.join("tmp") }
    }

    pub fn path(&self, folder: Folder, owner: &Owner, name: &str) -> PathBuf {
        match folder {
            Folder::Empty => self.empty(),
            Folder::Workspace => self.base.join(name),
            Folder::Personal | Folder::Communal => self.quarters(folder, owner).workspaces.join(name),
        }
    }

    /// Makes the folder ready for a session: there, with the profile copied in, and without the `banned` names.
    pub fn prepare(&self, folder: Folder, owner: &Owner, name: &str, banned: &Banned) -> io::Result<()> {
        let path = self.path(folder, owner, name);
        let (parent, leaf) = (path.parent().unwrap_or(&self.base), path.file_name().unwrap_or_default());
        create_private(parent)?;
        if folder != Folder::Empty && !is_there(&path) {
            // A changed policy moves a workspace, and its files move along.
            self.places(owner, name).iter().find(|old| is_there(old)).map(|old| fs::rename(old, &path)).transpose()?;
        }
        banned.clear_above(parent)?;
        let dir = ensure_dir(&Dir::open_ambient_dir(parent, ambient_authority())?, leaf.as_ref())?;
        banned.names.iter().try_for_each(|name| remove(&dir, name.as_ref()))?;
        if folder != Folder::Empty {
            // The admin's instructions are put back whatever the agent did to them.
            let in_profile = self.profile.as_ref().is_some_and(|profile| profile.join("AGENTS.md").exists());
            if in_profile {
                remove(&dir, "AGENTS.md".as_ref())?;
            } else if self.instructions.is_file() {
                copy_file(&self.instructions, &dir, "AGENTS.md".as_ref())?;
            }
            if let Some(profile) = &self.profile {
                copy_tree(profile, &dir, if banned.even_from_profile { &banned.names } else { &[] })?;
            }
        }
        Ok(())
    }

    /// Names a workspace that no conversation has yet. A mark finds it again after a crash.
    pub fn add_spare(&self) -> io::Result<String> {
        let (marks, name) = (self.root.join("spares"), random_id());
        create_private(&marks).and_then(|()| fs::write(marks.join(&name), "")).map(|()| name)
    }

    pub fn claim_spare(&self, name: &str) -> io::Result<()> {
        fs::remove_file(self.root.join("spares").join(name))
    }

    pub fn remove_spares(&self) -> io::Result<()> {
        let mut marks = fs::read_dir(self.root.join("spares")).into_iter().flatten().flatten();
        marks.try_for_each(|mark| {
            remove_path(&self.base.join(mark.file_name())).and_then(|()| fs::remove_file(mark.path()))
        })
    }

    pub fn exists(&self, owner: &Owner, name: &str) -> bool {
        self.find(owner, name).is_some()
    }

    pub fn find(&self, owner: &Owner, name: &str) -> Option<PathBuf> {
        self.places(owner, name).into_iter().find(|path| is_there(path))
    }

    pub fn remove(&self, owner: &Owner, name: &str) -> io::Result<()> {
        self.places(owner, name).iter().try_for_each(|path| remove_path(path))
    }

    /// Removes a person's workspaces, home and temporary folder. Workspaces of a shared process lie elsewhere.
    pub fn remove_person(&self, owner: &Owner) -> io::Result<()> {
        remove_path(&self.person(owner))
    }

    /// Everywhere that a workspace may lie, under any placement and any agent that there is or was.
    fn places(&self, owner: &Owner, name: &str) -> Vec<PathBuf> {
        let named = fs::read_dir(self.agents()).into_iter().flatten().flatten().map(|entry| entry.path());
        let confined = named.chain([self.base.clone()]).flat_map(|root| {
            let agent = Self { root, ..self.clone() };
            [Folder::Personal, Folder::Communal].map(|folder| agent.path(folder, owner, name))
        });
        [self.path(Folder::Workspace, owner, name)].into_iter().chain(confined).collect()
    }
}

pub fn create_private(dir: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir)
}

fn is_there(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

fn copy_tree(from: &Path, to: &Dir, skip: &[&str]) -> io::Result<()> {
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (name, kind) = (PathBuf::from(entry.file_name()), entry.file_type()?);
        if skip.iter().any(|skipped| name == Path::new(skipped)) {
            continue;
        }
        if kind.is_dir() {
            copy_tree(&entry.path(), &ensure_dir(to, &name)?, &[])?;
        } else if kind.is_symlink() {
            remove(to, &name)?;
            to.symlink_contents(fs::read_link(entry.path())?, &name)?;
        } else if kind.is_file() && !is_current(&entry.metadata()?, to, &name) {
            copy_file(&entry.path(), to, &name)?;
        }
    }
    Ok(())
}

/// Whether the copy was made, or changed by the agent, after the admin last touched the original.
fn is_current(original: &fs::Metadata, to: &Dir, name: &Path) -> bool {
    let touched = UNIX_EPOCH + Duration::new(original.ctime().max(0) as u64, original.ctime_nsec() as u32);
    let copy = to.symlink_metadata(name).ok().filter(|copy| copy.is_file());
    copy.and_then(|copy| copy.modified().ok()).is_some_and(|modified| modified.into_std() > touched)
}

fn copy_file(from: &Path, to: &Dir, name: &Path) -> io::Result<()> {
    remove(to, name)?;
    let mut source = fs::File::open(from)?;
    let mut copy = to.open_with(name, OpenOptions::new().write(true).create_new(true))?.into_std();
    io::copy(&mut source, &mut copy)?;
    copy.set_permissions(source.metadata()?.permissions())
}

/// Writes a private file in one step, so that a running agent never finds it missing.
pub fn replace_file(dir: &Dir, name: &Path, content: &[u8]) -> io::Result<()> {
    let draft = Path::new(".chat-bridge-draft");
    remove(dir, draft)?;
    dir.open_with(draft, OpenOptions::new().write(true).create_new(true).mode(0o600))?.write_all(content)?;
    if dir.symlink_metadata(name).is_ok_and(|found| found.is_dir()) {
        remove(dir, name)?;
    }
    dir.rename(draft, dir, name)
}

/// Opens the real folder `name`, which replaces whatever else has that name.
pub fn ensure_dir(parent: &Dir, name: &Path) -> io::Result<Dir> {
    if !parent.symlink_metadata(name).is_ok_and(|found| found.is_dir()) {
        remove(parent, name)?;
        parent.create_dir_all(name)?;
    }
    parent.open_dir(name)
}

pub fn remove_path(path: &Path) -> io::Result<()> {
    let (parent, name) = (path.parent().unwrap_or(path), path.file_name().unwrap_or_default());
    unless_missing(Dir::open_ambient_dir(parent, ambient_authority()).and_then(|dir| remove(&dir, name.as_ref())))
}

pub fn remove(dir: &Dir, name: &Path) -> io::Result<()> {
    unless_missing(dir.symlink_metadata(name).and_then(|found| match found.is_dir() {
        true => dir.remove_dir_all(name).or_else(|_| unlock(dir, name).and_then(|()| dir.remove_dir_all(name))),
        false => dir.remove_file(name),
    }))
}

/// Makes every folder in a tree writable. Some tools, such as Go's, leave theirs read-only.
fn unlock(parent: &Dir, name: &Path) -> io::Result<()> {
    parent.set_permissions(name, Permissions::from_mode(0o700))?;
    let dir = parent.open_dir(name)?;
    for entry in dir.entries()? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            unlock(&dir, entry.file_name().as_ref())?;
        }
    }
    Ok(())
}

fn unless_missing(result: io::Result<()>) -> io::Result<()> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        other => other,
    }
}
