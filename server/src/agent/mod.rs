//! The agent: its processes, the policy that they run under, and their sessions.
//!
//! Nothing outside this module knows ACP's types.

mod agents;
mod choice;
mod connection;
mod diagnosis;
mod elicitation;
mod environment;
mod fault;
mod forget;
mod health;
mod known;
mod launch;
mod lines;
mod mcp;
mod media;
mod menu;
mod offer;
mod opencode;
mod placement;
mod policy;
mod pool;
mod process;
mod sandbox;
mod saved;
mod session;
mod sizes;
pub mod supervisor;
mod translate;
mod upkeep;

pub use agents::Agents;
pub use diagnosis::diagnose_start;
pub use fault::Fault;
pub use health::Health;
pub use mcp::PageServer;
pub use media::{Block, Media};
pub use opencode::{find as find_opencode, plan_set_by};
pub use pool::Lease;
pub use process::own_binary;
pub use saved::Said;
pub use session::{Prompt, Session};
pub use translate::{FileChange, Reply, ToolPatch, Update};

use crate::{
    config::{self, Config},
    locks::Locks,
    store::{ChoiceRecord, Owner, SessionRef},
    workspace::{Folder, Workspaces, create_private},
};
use anyhow::{Context, Result};
use chat_bridge_protocol::FailureCode;
use choice::{Choice, Kind};
use connection::Shared;
use known::Known;
use menu::Menu;
use offer::Offer;
use placement::{Placement, Reach, Sharing};
use pool::Pool;
use process::Env;
use sandbox::Sandbox;
use sha2::{Digest, Sha256};
use std::{
    fs::File,
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, OnceLock},
};
use tokio::sync::{OnceCell, watch};

const NOT_SEPARATED: &str = "isolation is \"shared\", so people are not separated: through the agent, each can read \
    and change the others' workspaces and chat history.";

/// Whose session it is. The placement decides what that means for process and folder.
#[derive(Clone)]
pub struct Home {
    pub owner: Owner,
    pub workspace: String,
}

impl Home {
    /// Nobody's: for the session that shows whether the agent works.
    fn probe() -> Self {
        Self { owner: Owner("probe".into()), workspace: "probe".into() }
    }
}

/// Whether an agent may run commands or leave its workspace.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shell {
    Denied,
    /// Its policy is its own.
    Unknown,
    Allowed,
}

/// What the admin reads about the agent at start-up.
#[derive(Clone, Default)]
pub struct About {
    pub name: String,
    pub version: Option<String>,
    pub model: Option<String>,
    /// It can resume or load a session.
    pub restores: bool,
    /// What colleagues may choose besides the defaults.
    pub other_models: Vec<String>,
    pub other_modes: Vec<String>,
    pub tools: String,
    pub sandbox: String,
    pub notes: Vec<String>,
}

pub struct Agent {
    choice: Choice,
    /// With this agent as its `acp`.
    pub config: Arc<Config>,
    workspaces: Workspaces,
    reach: Reach,
    placement: Placement,
    /// What its processes inherit.
    env: Env,
    sandbox: Option<Sandbox>,
    /// Which agent it is, if it is not OpenCode and we know its files.
    known: OnceLock<&'static Known>,
    /// Stored sessions resume only under the same one.
    backend: String,
    mcp: mcp::Servers,
    pool: Arc<Pool>,
    shared: Arc<Shared>,
    health: watch::Sender<Health>,
    about: Mutex<About>,
    /// The model that the admin chose for OpenCode.
    model: OnceCell<String>,
    /// Which of OpenCode's models take images. Another agent says so for all of its own, under `None`.
    sighted: Mutex<Vec<Option<String>>>,
    /// Known once the agent has opened a session.
    menu: Mutex<Option<Menu>>,
    /// OpenCode processes that start together in a fresh home break each other's database. `None` is the admin's.
    homes: Locks<Option<PathBuf>>,
    upkeep: upkeep::Upkeep,
    diagnosing: Arc<tokio::sync::Mutex<()>>,
}

impl Agent {
    fn start(choice: Choice, config: &Arc<Config>, workspaces: &Workspaces, pool: &Arc<Pool>) -> Result<Arc<Self>> {
        let about = |name: &str, tools: &str| About { name: name.into(), tools: tools.into(), ..About::default() };
        let (reach, mut about) = match &choice.kind {
            Kind::Guide => (Reach::Nothing, about("Chat Bridge guide", "searching and reading the manual")),
            Kind::OpenCode(opencode) => {
                opencode::check_parents(workspaces.base(), config)?;
                let policy = &opencode.policy;
                (policy.reach(), About { notes: opencode.notes.clone(), ..about(opencode::NAME, &policy.describe()) })
            }
            Kind::Other => {
                let name = choice.program.file_name().unwrap_or_default().to_string_lossy();
                (Reach::Machine, about(&name, "those that it runs without asking, in its most cautious mode"))
            }
        };
        if reach != Reach::Nothing {
            workspaces.check_outside_git()?;
        }
        let sandbox = match &config.sandbox {
            config::Sandbox::On(openings) if reach == Reach::Machine => {
                Some(Sandbox::new(config, openings, workspaces)?)
            }
            _ => None,
        };
        let placement = placement::place(reach, config.isolation);
        about.sandbox = match (&sandbox, reach) {
            (Some(sandbox), _) => sandbox.describe(),
            (None, Reach::Machine) => {
                "off: the agent can reach all that this user can, everyone's chats included".into()
            }
            (None, _) => "not needed: no shell, and no path outside the workspace".into(),
        };
        if placement.folder == Folder::Communal {
            about.notes.push(NOT_SEPARATED.into());
        }
        let known = OnceLock::new();
        let words = choice.program.to_str().into_iter().chain(choice.args.iter().map(String::as_str));
        // A bare argument may name a model instead.
        if let Some(named) = words.filter(|word| word.contains('/')).find_map(known::named) {
            known.get_or_init(|| named);
        }
        let backend = match (&choice.kind, &config.acp.backend_id) {
            (Kind::Guide, _) => "guide".into(),
            (_, Some(id)) => id.clone(),
            (_, None) => {
                let command =
                    [&[config.acp.command.clone().unwrap_or("opencode".into())], &config.acp.args[..]].concat();
                format!("command-sha256:{:x}", Sha256::digest(serde_json::to_string(&command)?))
            }
        };
        let mcp = mcp::Servers::new(&choice.kind, &config.acp, &mut about.notes);
        let debug_log = config.debug_log.as_deref().map(open_debug_log).transpose()?;
        let agent = Arc::new(Self {
            choice,
            config: config.clone(),
            workspaces: workspaces.clone(),
            reach,
            placement,
            env: environment::inherited(config),
            sandbox,
            known,
            backend,
            mcp,
            pool: pool.clone(),
            shared: Arc::new(Shared { debug_log, ..Shared::default() }),
            health: watch::Sender::new(Health::Starting),
            about: Mutex::new(about),
            model: OnceCell::new(),
            sighted: Mutex::default(),
            menu: Mutex::default(),
            homes: Default::default(),
            upkeep: Default::default(),
            diagnosing: Arc::default(),
        });
        if let Some(sandbox) = &agent.sandbox {
            agent.about.lock().unwrap().notes.extend(sandbox.notes(&agent.needs()));
        }
        tokio::spawn(agent.shared.shutdown.clone().run_until_cancelled_owned(agent.clone().keep()));
        Ok(agent)
    }

    pub fn about(&self) -> About {
        self.about.lock().unwrap().clone()
    }

    pub fn shell(&self) -> Shell {
        match (self.reach, &self.choice.kind) {
            (Reach::Machine, Kind::OpenCode(_)) => Shell::Allowed,
            (Reach::Machine, _) => Shell::Unknown,
            _ => Shell::Denied,
        }
    }

    pub fn is_guide(&self) -> bool {
        matches!(self.choice.kind, Kind::Guide)
    }

    /// Restores `stored` if that can be done, and otherwise opens a new session.
    pub async fn open(
        self: &Arc<Self>,
        home: &Home,
        stored: Option<&SessionRef>,
        page: Option<&PageServer>,
        choice: &ChoiceRecord,
    ) -> Result<(Session, Lease), Fault> {
        let opened = self.restore_or_create(home, stored, page, choice).await;
        self.opened(&opened);
        opened
    }

    async fn restore_or_create(
        self: &Arc<Self>,
        home: &Home,
        stored: Option<&SessionRef>,
        page: Option<&PageServer>,
        choice: &ChoiceRecord,
    ) -> Result<(Session, Lease), Fault> {
        // If an attached session is gone, the conversation's own comes next.
        let own = stored.and_then(|stored| stored.borrowed.as_ref()?.instead_of.as_ref());
        for stored in stored.into_iter().chain(own) {
            if !self.prepare_for(home, stored).await? {
                continue;
            }
            let process = self.lease(home).await?.claim(&stored.id).await;
            let servers = self.mcp_servers(&process.connection, page);
            let restore = async { Ok((stored.clone(), session::restore(&process.connection, stored, servers).await?)) };
            match self.finish_opening(&process, choice, restore).await {
                Ok(session) => return Ok((session, process)),
                // These would fail a new session too, and the old one is still good once they are mended.
                Err(fault) if matches!(fault.code, FailureCode::AuthInvalid | FailureCode::ModelNotSet) => {
                    return Err(fault);
                }
                Err(fault) => tracing::warn!("a session could not be restored: {fault}"),
            }
        }
        let folder = self.folder_of(home);
        self.prepare(home).await?;
        let process = self.lease(home).await?;
        let create = session::create(&process.connection, &folder, self.mcp_servers(&process.connection, page));
        let create = async { create.await.map(|(id, offer)| (self.reference(id, &folder), offer)) };
        let session = self.finish_opening(&process, choice, create).await?;
        let process = process.claim(&session.reference.id).await;
        Ok((session, process))
    }

    fn folder_of(&self, home: &Home) -> PathBuf {
        self.workspaces.path(self.placement.folder, &home.owner, &home.workspace)
    }

    /// Whether the session is this agent's, and lies where the placement puts that workspace today.
    pub fn can_resume(&self, home: &Home, session: &SessionRef) -> bool {
        session.backend == self.backend && session.folder == self.folder_of(home)
    }

    /// Gets the session's folder ready, if the session can be restored there.
    async fn prepare_for(self: &Arc<Self>, home: &Home, session: &SessionRef) -> Result<bool, Fault> {
        let workspace = match &session.borrowed {
            None => Some(&home.workspace),
            Some(borrowed) => borrowed.workspace.as_ref().filter(|_| session.folder.is_dir()),
        };
        let Some(home) = workspace.map(|name| Home { workspace: name.clone(), ..home.clone() }) else {
            self.in_fresh_home(&home.owner, |_| Ok(())).await?;
            return Ok(session.backend == self.backend && self.is_outside(&session.folder));
        };
        let is_in_place = self.can_resume(&home, session);
        if is_in_place {
            self.prepare(&home).await?;
        }
        Ok(is_in_place)
    }

    fn reference(&self, id: String, folder: &Path) -> SessionRef {
        let (agent, backend) = (self.settings().name.clone(), self.backend.clone());
        SessionRef { id, agent, backend, folder: folder.into(), borrowed: None }
    }

    async fn finish_opening(
        &self,
        process: &Lease,
        choice: &ChoiceRecord,
        open: impl Future<Output = Result<(SessionRef, Offer), Fault>>,
    ) -> Result<Session, Fault> {
        self.within_start_time(process, async {
            let (reference, mut offer) = open.await?;
            if let Some(api) = process.api.as_ref().filter(|_| self.sandbox.is_some() || reference.borrowed.is_some()) {
                opencode::check_policy(api, &reference.folder, &reference.id).await?;
            }
            self.configure(process, &reference.id, &mut offer, choice).await?;
            Ok(Session::listen(process, reference, self.placement.folder, offer, choice.clone()).await)
        })
        .await
    }

    /// A process that takes longer is stuck, and is replaced.
    async fn within_start_time<T>(
        &self,
        process: &Lease,
        work: impl Future<Output = Result<T, Fault>>,
    ) -> Result<T, Fault> {
        let patience = self.config.timeouts.start;
        tokio::time::timeout(patience, work).await.unwrap_or_else(|_| {
            process.retire();
            Err(Fault::new(
                FailureCode::UpstreamUnavailable,
                format_args!("the agent opened no session in {patience:?}"),
            ))
        })
    }

    /// Ends every process and waits until they are gone.
    pub async fn stop(&self) {
        self.shared.shutdown.cancel();
        self.shared.tasks.close();
        self.shared.tasks.wait().await;
    }

    /// The pool holds the processes of all agents.
    fn pool_key(&self, own: &str) -> String {
        format!("{}/{own}", self.settings().name)
    }

    async fn lease(self: &Arc<Self>, home: &Home) -> Result<Lease, Fault> {
        let key = match self.placement.sharing {
            Sharing::Everyone => String::new(),
            Sharing::Person => home.owner.key(),
            Sharing::Conversation => home.owner.key() + &home.workspace,
        };
        let (agent, owner) = (self.clone(), home.owner.clone());
        let launcher: pool::Launcher = Arc::new(move || Box::pin(agent.clone().launch(owner.clone())));
        self.pool.lease(&self.pool_key(&key), launcher, self.config.timeouts.silence).await
    }
}

fn open_debug_log(path: &Path) -> Result<File> {
    create_private(path.parent().unwrap_or(path))
        .and_then(|()| File::options().create(true).append(true).mode(0o600).open(path))
        .with_context(|| format!("cannot write {} (BRIDGE_DEBUG)", path.display()))
}
