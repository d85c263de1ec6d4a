//! Confines an agent that has a shell, or that we do not know, to one person's folders.
//!
//! The server works out the rules and furnishes the home. The supervisor has the kernel enforce the rules.

mod home;
mod installation;
#[cfg(target_os = "linux")]
mod kernel;
mod rules;

#[cfg(not(target_os = "linux"))]
mod kernel {
    pub fn confine(_: &super::Rules) -> anyhow::Result<()> {
        anyhow::bail!("it takes Linux")
    }
}

pub use home::Item;
pub use rules::{Rules, entries};

use super::{
    environment,
    process::{Env, Launch},
};
use crate::{
    config::{Config, Openings},
    workspace::{Quarters, Workspaces},
};
use anyhow::{Result, bail, ensure};
use cap_std::{ambient_authority, fs::Dir};
use installation::Installation;
use std::{
    ffi::OsStr,
    fmt, fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

/// Added to the cause of a failed start.
pub const HINT: &str = "The agent runs in a sandbox with a home of its own: if it needs a file outside its \
    installation, such as its login, add that to sandbox.read";
/// Where each of these variables points in a home.
const XDG: [(&str, &str); 4] = [
    ("XDG_CACHE_HOME", ".cache"),
    ("XDG_CONFIG_HOME", ".config"),
    ("XDG_DATA_HOME", ".local/share"),
    ("XDG_STATE_HOME", ".local/state"),
];
/// They name files without which the provider cannot be reached.
const FILE_VARIABLES: &[&str] =
    &["GOOGLE_APPLICATION_CREDENTIALS", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "SSL_CERT_DIR", "SSL_CERT_FILE"];
/// They lead to the admin's own login session.
const SESSION_VARIABLES: &[&str] = &["DBUS_SESSION_BUS_ADDRESS", "OLDPWD", "PWD", "SSH_AUTH_SOCK"];
/// What shells, git and Node.js would load from a home when the agent, or any command of its, starts.
const START_FILES: &[&str] = &[
    ".bash_login",
    ".bash_profile",
    ".bashrc",
    ".bunfig.toml",
    ".config/git",
    ".gitconfig",
    ".node_libraries",
    ".node_modules",
    ".npmrc",
    ".profile",
    ".zlogin",
    ".zprofile",
    ".zshenv",
    ".zshrc",
];

/// What one kind of agent needs of the admin's files.
#[derive(Default)]
pub struct Needs {
    /// Put in place before each process and each session.
    pub items: Vec<Item>,
    /// Put in place before each process only, since a running one uses them.
    pub caches: Vec<Item>,
    /// Config that is read where it lies.
    pub read: Vec<PathBuf>,
    /// Programs and scripts that it starts.
    pub programs: Vec<PathBuf>,
    /// Variables that would lead it back to the admin's folders.
    pub unset: &'static [&'static str],
    /// Variables that it reads in place of `TMPDIR`.
    pub tmp_variables: &'static [&'static str],
}

/// This system cannot confine a process.
#[derive(Debug)]
pub struct Unavailable(anyhow::Error);

impl fmt::Display for Unavailable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "the agent may run commands or reach files outside its workspace, and this system cannot confine it: \
             {:#}. To let it reach all that this user can, other people's chats included, set \"sandbox\": \"off\"",
            self.0
        )
    }
}

impl std::error::Error for Unavailable {}

#[derive(Clone)]
pub struct Sandbox {
    config: Arc<Config>,
    openings: Openings,
    workspaces: Workspaces,
    /// What the agent would inherit outside the sandbox.
    env: Env,
}

impl Sandbox {
    pub fn new(config: &Arc<Config>, openings: &Openings, workspaces: &Workspaces) -> Result<Self> {
        confined(&Rules::default(), || ()).map_err(Unavailable)?;
        let env = environment::inherited(config);
        let sandbox = Self { config: config.clone(), openings: openings.clone(), workspaces: workspaces.clone(), env };
        let closed = sandbox.closed();
        for (key, paths) in [("read", &openings.read), ("write", &openings.write)] {
            if let Some(path) = paths.iter().find(|path| closed.keeps_closed(path)) {
                bail!(
                    "sandbox.{key} names {}, but the bridge's own files and your home folder as a whole stay closed: \
                     name only what the agent needs",
                    path.display()
                );
            }
        }
        Ok(sandbox)
    }

    /// Makes the folders, and puts the admin's login and settings in place of whatever the agent left there.
    pub fn furnish(&self, quarters: &Quarters, needs: &Needs, for_new_process: bool) -> io::Result<()> {
        quarters.prepare()?;
        let home = Dir::open_ambient_dir(&quarters.home, ambient_authority())?;
        if for_new_process {
            // An agent that `npx` starts is installed here.
            Item::absent(".npm/_npx").place(&home)?;
            needs.caches.iter().try_for_each(|item| item.place(&home))?;
        }
        self.items(needs).iter().try_for_each(|item| item.place(&home))
    }

    /// Programs look for the admin's files below `~`, so what is open in that home is linked into the person's.
    fn items(&self, needs: &Needs) -> Vec<Item> {
        let admins = environment::home(&self.env);
        let link = |path: &PathBuf| Some(Item::link(path.clone(), path.strip_prefix(&admins).ok()?));
        let opened = self.openings.read.iter().chain(&self.openings.write).chain(&needs.read).filter_map(link);
        let opened = opened.filter(|item| {
            !item.to.iter().any(|part| part == "..") && !XDG.iter().any(|(_, own)| Path::new(own).starts_with(&item.to))
        });
        let (given, absent): (Vec<_>, Vec<_>) = needs.items.iter().cloned().partition(|item| item.origin().is_some());
        let mut items: Vec<Item> = Vec::new();
        for item in given.into_iter().chain(opened).chain(absent).chain(START_FILES.iter().map(|it| Item::absent(it))) {
            if !items.iter().any(|earlier| earlier.to.starts_with(&item.to) || item.to.starts_with(&earlier.to)) {
                items.push(item);
            }
        }
        items
    }

    /// Moves a process into `quarters`, and gives it its rules.
    pub fn enclose(&self, launch: &mut Launch, quarters: &Quarters, needs: &Needs) {
        launch.rules = Some(self.rules(launch, quarters, needs));
        launch.env.retain(|name, _| !SESSION_VARIABLES.iter().chain(needs.unset).any(|unset| name == unset));
        let mut set = |name: &str, path: PathBuf| drop(launch.env.insert(name.into(), path.into()));
        set("HOME", quarters.home.clone());
        XDG.iter().for_each(|(name, folder)| set(name, quarters.home.join(folder)));
        let temporary = ["TMPDIR", "TMP", "TEMP", "XDG_RUNTIME_DIR"].iter().chain(needs.tmp_variables);
        temporary.for_each(|name| set(name, quarters.tmp.clone()));
    }

    /// Tries the rules that `launch` would get: the data folder and the config must be closed.
    pub fn verify(&self, launch: &Launch, quarters: &Quarters, needs: &Needs) -> Result<()> {
        let Config { data_dir, file, .. } = &*self.config;
        let opens = || [data_dir, file].into_iter().find(|path| fs::File::open(path).is_ok());
        let open = confined(&self.rules(launch, quarters, needs), opens)?;
        ensure!(open.is_none(), "a confined process can read {}", open.unwrap_or(file).display());
        Ok(())
    }

    fn rules(&self, launch: &Launch, quarters: &Quarters, needs: &Needs) -> Rules {
        let (env, admins) = (&self.env, environment::home(&self.env));
        let mut installation = Installation::default();
        let files = launch.args.iter().map(Path::new).filter(|arg| arg.is_absolute());
        for file in files.chain([&*launch.program]).chain(needs.programs.iter().map(PathBuf::as_path)) {
            installation.add(file, env);
        }
        for folder in env.get(OsStr::new("PATH")).into_iter().flat_map(std::env::split_paths) {
            if folder.is_absolute() && !folder.starts_with(&admins) {
                installation.add_folder(&folder, env);
            }
        }

        let items = || needs.items.iter().chain(&needs.caches);
        let mut settings: Vec<_> = items().filter_map(Item::linked).map(PathBuf::from).collect();
        settings.extend(needs.read.iter().cloned());
        // Dotfile managers and skill installers fill config folders with links.
        let below = settings.iter().flat_map(|folder| entries(folder)).filter(|it| !it.ends_with("node_modules"));
        let links: Vec<_> = below.flat_map(|it| entries(&it).chain([it])).filter(|it| it.is_symlink()).collect();
        settings.extend(links);
        settings.extend(FILE_VARIABLES.iter().filter_map(|name| environment::path(env, name)));
        settings.extend(installation.files);

        let mut fixed = settings.clone();
        fixed.extend(items().filter_map(Item::origin).map(PathBuf::from));
        fixed.extend(
            [Some(self.config.base_dir.join("AGENTS.md")), self.config.acp.profile_dir.clone()].into_iter().flatten(),
        );
        fixed.extend(std::env::current_exe());
        // Inside a writable folder, the agent could swap a named path for a link to anywhere.
        let Openings { read, write } = &self.openings;
        let is_outermost = |path: &&PathBuf| !write.iter().any(|outer| path.starts_with(outer) && *path != outer);
        let read = installation.folders.iter().chain(read).filter(is_outermost).cloned().chain(settings).collect();
        Rules {
            read,
            write: write.iter().filter(is_outermost).cloned().collect(),
            fixed,
            own: quarters.folders().map(PathBuf::from).into(),
            given: vec![launch.cwd.clone(), self.workspaces.policy()],
            ..self.closed()
        }
    }

    fn closed(&self) -> Rules {
        let Config { base_dir, data_dir, file, .. } = &*self.config;
        let mut sealed = vec![file.clone(), self.workspaces.base().into()];
        // By the start of the name, which takes in editors' backups and lock files.
        let starting = |path: PathBuf| {
            let start = path.as_os_str().as_encoded_bytes().to_owned();
            let beside = entries(path.parent().unwrap_or(&path));
            beside.filter(move |it| it.as_os_str().as_encoded_bytes().starts_with(&start) && !it.is_dir())
        };
        // The last is where opencode-chat-bridge lists every visitor.
        let secrets = [file.clone(), base_dir.join(".env"), base_dir.join(".opencode/chat-sessions.json")];
        sealed.extend(secrets.into_iter().flat_map(starting));
        sealed.push(base_dir.join("logs/bridge-debug.log"));
        let logs =
            ["/proc/self/fd/1", "/proc/self/fd/2"].iter().filter_map(|output| Path::new(output).canonicalize().ok());
        sealed.extend(logs.filter(|log| log.is_file()));

        let mut private = vec![environment::home(&self.config.env), environment::home(&self.env)];
        private.extend(XDG.iter().filter_map(|(name, _)| environment::path(&self.env, name)));
        match base_dir.starts_with(data_dir) {
            true => private.push(data_dir.clone()),
            false => sealed.push(data_dir.clone()),
        }
        Rules { sealed, private, ..Rules::default() }
    }

    /// For the admin to read at start-up.
    pub fn describe(&self) -> String {
        let list = |verb: &str, paths: &[PathBuf]| {
            let paths = paths.iter().map(|path| path.display().to_string()).reduce(|all, next| all + ", " + &next);
            paths.map(|paths| format!("; it may also {verb} {paths}")).unwrap_or_default()
        };
        let (read, write) = (list("read", &self.openings.read), list("change", &self.openings.write));
        format!("Landlock keeps the agent to its workspaces and a home of its own{read}{write}")
    }

    pub fn notes(&self, needs: &Needs) -> Vec<String> {
        let renewing = needs.items.iter().filter_map(Item::renewing_login).map(|login| {
            format!(
                "Each person's agent renews its own copy of the login in {}. Where the provider allows one renewal \
                 for each token, that signs out the other copies and yours: prefer an API key.",
                login.display()
            )
        });
        let root = "The server runs as root, so the agent can change the permissions of root's files, which Landlock \
            does not guard: run it as a user of its own.";
        renewing.chain(rustix::process::geteuid().is_root().then(|| root.into())).collect()
    }
}

/// Runs `start` on a thread that is confined, so that what it starts is, and the rest of this process is not.
pub fn confined<T: Send>(rules: &Rules, start: impl FnOnce() -> T + Send) -> Result<T> {
    let joined = std::thread::scope(|scope| scope.spawn(|| kernel::confine(rules).map(|()| start())).join());
    joined.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
