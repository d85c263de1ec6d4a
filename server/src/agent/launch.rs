//! Gets folders and processes ready: the workspace, the environment, the sandbox and the handshake.

use super::{
    Agent, Fault, Home,
    choice::Kind,
    connection::Connection,
    known::{self, Known},
    opencode,
    pool::Process,
    process::Launch,
    sandbox::{self, Needs},
};
use crate::{
    store::Owner,
    workspace::{Banned, Folder},
};
use chat_bridge_protocol::FailureCode;
use std::{io, sync::Arc};

impl Agent {
    /// Makes a session's folder, and takes out of it and of the home whatever the agent would load as config.
    pub(super) async fn prepare(self: &Arc<Self>, home: &Home) -> Result<(), Fault> {
        let (home, folder) = (home.clone(), self.placement.folder);
        self.in_fresh_home(&home.owner.clone(), move |agent| {
            agent.workspaces.prepare(folder, &home.owner, &home.workspace, &agent.banned())
        })
        .await
    }

    /// Undoes what a confined agent has done to its config, and then does `work` while nothing else uses the home.
    pub(super) async fn in_fresh_home(
        self: &Arc<Self>,
        owner: &Owner,
        work: impl FnOnce(&Self) -> io::Result<()> + Send + 'static,
    ) -> Result<(), Fault> {
        let quarters = self.workspaces.quarters(self.placement.folder, owner);
        let alone = self.homes.lock(Some(quarters.home.clone())).await;
        self.on_disk(move |agent| {
            let _alone = alone;
            if let Some(sandbox) = &agent.sandbox {
                sandbox.furnish(&quarters, &agent.needs(), false)?;
                agent.banned().clear_above(&quarters.workspaces)?;
            }
            work(agent)
        })
        .await
    }

    pub(super) async fn launch(self: Arc<Self>, owner: Owner) -> Result<Process, Fault> {
        let was_known = self.known.get().is_some();
        let process = self.start_process(Some(owner.clone())).await?;
        self.about.lock().unwrap().restores = process.connection.restores_sessions();
        let Some(info) = &process.connection.info else { return Ok(process) };
        if process.api.is_none() && info.name == opencode::NAME {
            return Err(Fault::new(FailureCode::ProtocolMismatch, opencode::UNRECOGNISED));
        }
        {
            let mut about = self.about.lock().unwrap();
            about.name = info.title.clone().unwrap_or_else(|| info.name.clone());
            about.version = Some(info.version.clone());
        }
        // Behind a script, an agent shows only now, and has started without its login and our rules. A person's
        // process is not believed, since it could claim to be any agent in order to get that agent's login.
        if let Some(known) = known::named(&info.name).filter(|_| !was_known) {
            if owner != Home::probe().owner {
                return Err(Fault::new(FailureCode::AgentBusy, "the agent has not been recognised yet"));
            }
            let _ = self.known.set(known);
            drop(process);
            return self.start_process(Some(owner)).await;
        }
        Ok(process)
    }

    /// OpenCode installs the packages of custom tools and plugins into the admin's config folders, which it cannot
    /// do from the sandbox. So it runs outside once, with no session.
    pub(super) async fn install_packages(self: &Arc<Self>) {
        if let (Kind::OpenCode(opencode), Some(_)) = (&self.choice.kind, &self.sandbox)
            && opencode.lacks_packages(&self.env)
            && let Ok(Process { api: Some(api), connection: _running }) = self.start_process(None).await
            && let Err(fault) = api.get("experimental/tool/ids").await
        {
            tracing::warn!("OpenCode did not install the packages of its tools and plugins: {fault}");
        }
    }

    /// A process that is for nobody is not confined.
    async fn start_process(self: &Arc<Self>, owner: Option<Owner>) -> Result<Process, Fault> {
        let owner = owner.filter(|_| self.sandbox.is_some());
        let quarters = owner.map(|owner| self.workspaces.quarters(self.placement.folder, &owner));
        let _alone = match (&self.choice.kind, &quarters) {
            (Kind::OpenCode(_), _) | (_, Some(_)) => {
                Some(self.homes.lock(quarters.as_ref().map(|quarters| quarters.home.clone())).await)
            }
            _ => None,
        };
        let mut launch = self.command_line();
        let enclosed = self.on_disk(move |agent| {
            agent.workspaces.prepare(Folder::Empty, &Owner(String::new()), "", &agent.banned())?;
            agent.known.get().inspect(|known| known.add_defaults(&mut launch.env));
            if let Some(known) = agent.restrained() {
                (known.restrain)(&mut launch, agent.settings(), &agent.workspaces.policy())?;
                agent.about.lock().unwrap().tools = known.tools.into();
            }
            if let (Some(sandbox), Some(quarters)) = (&agent.sandbox, &quarters) {
                let needs = agent.needs();
                sandbox.furnish(quarters, &needs, true)?;
                sandbox.enclose(&mut launch, quarters, &needs);
            }
            Ok(launch)
        });
        let mut launch = enclosed.await?;
        let api = match &self.choice.kind {
            Kind::OpenCode(opencode) => Some(opencode.prepare(&mut launch)?),
            _ => None,
        };
        let connection = Connection::open(&launch, &self.shared, self.config.timeouts.start).await?;
        Ok(Process { connection, api })
    }

    /// Which agent it is, if we make it ask before every tool.
    pub(super) fn restrained(&self) -> Option<&'static Known> {
        self.known.get().copied().filter(|_| !self.settings().own_policy)
    }

    pub(super) fn command_line(&self) -> Launch {
        let (program, args) = (self.choice.program.clone(), self.choice.args.clone());
        Launch { program, args, env: self.env.clone(), cwd: self.workspaces.empty(), rules: None, session_meta: None }
    }

    pub(super) fn needs(&self) -> Needs {
        let mut needs = match (&self.choice.kind, self.known.get()) {
            (Kind::OpenCode(opencode), _) => opencode.needs(&self.config, &self.env),
            (_, Some(known)) => (known.needs)(&self.env),
            (_, None) => known::needs_of_unknown(&self.env),
        };
        needs.programs.extend(self.mcp.programs());
        needs
    }

    fn banned(&self) -> Banned {
        match self.choice.kind {
            Kind::Guide => Banned::default(),
            Kind::OpenCode(_) => Banned { names: opencode::CONFIG_NAMES.into(), even_from_profile: true },
            Kind::Other => {
                let names = [opencode::CONFIG_NAMES, &known::project_files(self.known.get().copied())].concat();
                Banned { names, even_from_profile: false }
            }
        }
    }

    /// Adds what to try when the sandbox may be why the agent did not start.
    pub(super) fn with_hint(&self, fault: Fault) -> Fault {
        let has_other_cause = fault.cause == opencode::UNRECOGNISED
            || matches!(fault.code, FailureCode::ModelNotSet | FailureCode::AgentBusy | FailureCode::StorageFailed);
        match self.sandbox.is_none() || has_other_cause {
            true => fault,
            false => Fault::new(fault.code, format_args!("{}. {}", fault.cause, sandbox::HINT)),
        }
    }

    pub(super) async fn on_disk<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> io::Result<T> + Send + 'static,
    ) -> Result<T, Fault> {
        let agent = self.clone();
        let done = tokio::task::spawn_blocking(move || work(&agent)).await;
        done.unwrap_or_else(|panic| Err(panic.into())).map_err(|error| {
            Fault::new(FailureCode::StorageFailed, format_args!("cannot prepare the agent's folders: {error}"))
        })
    }
}
