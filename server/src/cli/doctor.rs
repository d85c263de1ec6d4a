//! `chat-bridge doctor`: finds what would keep the server from starting or an agent from answering.
//!
//! A server may be running. So this takes neither its lock nor its port, and agents get folders of their own.

use crate::{
    agent::{self, Agents},
    check::{Check, Diagnosis, Status},
    config::Config,
    store::{self, random_id},
    web,
    workspace::{Workspaces, create_private, remove_path},
};
use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use std::{
    fs,
    io::Write,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    process::ExitCode,
};
use tokio::signal::unix::{SignalKind, signal};

/// Begins the name of a folder in which the agents are tried out.
pub const SCRATCH: &str = "doctor-";

/// With less room than this for the data folder, there is a warning.
const LOW_DISK_MEGABYTES: u64 = 500;

#[derive(clap::Args)]
pub struct Options {
    /// Also sends each agent's model one short message
    #[arg(long)]
    prompt: bool,
    /// Prints one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Default, Serialize)]
struct Report {
    ok: bool,
    checks: Vec<Check>,
    agents: Vec<Diagnosis>,
}

pub async fn run(config_file: Option<PathBuf>, options: Options) -> Result<ExitCode> {
    let mut report = Report::default();
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    tokio::select! {
        () = examine(config_file.as_deref(), options.prompt, &mut report) => {}
        _ = terminate.recv() => bail!("interrupted"),
        _ = interrupt.recv() => bail!("interrupted"),
    }
    report.ok = !report.checks.iter().any(Check::has_failed) && report.agents.iter().all(|agent| agent.ok);
    let text = if options.json { serde_json::to_string_pretty(&report)? + "\n" } else { report.text() };
    // The exit status counts even if nobody reads to the end.
    let _ = std::io::stdout().write_all(text.as_bytes());
    Ok(if report.ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn examine(config_file: Option<&Path>, prompt: bool, report: &mut Report) {
    let Report { checks, agents: diagnoses, .. } = report;
    let mut config = match Config::load(config_file) {
        Ok(config) => config,
        Err(error) => return checks.push(Check::bad_config(error)),
    };
    checks.push(match web::Login::new(&config).await {
        Err(error) => Check::bad_config(error),
        Ok(_) if config.file.exists() => Check::ok("config", config.file.display()),
        Ok(_) => Check::ok("config", format_args!("the defaults, as there is no {}", config.file.display())),
    });
    checks.extend(config.notes.iter().map(|note| Check::warning("config", note)));

    let made = Scratch::new(&config.data_dir).and_then(|in_data| {
        let in_workspaces = Scratch::new(&config.workspaces_dir)?;
        config.workspaces_dir = in_workspaces.path.clone();
        // The inner one is dropped first.
        Ok((Workspaces::new(&config)?, [in_workspaces, in_data]))
    });
    let (workspaces, _scratch) = match made {
        Ok(made) => made,
        Err(error) => {
            let fix = "Run this as the server's user, and give that user the folder or set another dataDir.";
            return checks.push(Check::failed("data", "STORAGE_FAILED", error, fix));
        }
    };
    checks.push(data(&config.data_dir).await);

    let mut shell = crate::agent::Shell::Denied;
    // Each by itself, so that one that cannot start hides nothing about the others.
    for settings in &config.agents {
        let mut alone = config.clone();
        alone.agents = vec![settings.clone()];
        match Agents::start(&alone, &workspaces).await {
            Ok((agents, _)) => {
                shell = shell.max(agents.first().shell());
                diagnoses.extend(agents.diagnose(prompt).await);
                agents.stop().await;
            }
            Err(error) => diagnoses.push(agent::diagnose_start(settings, &error)),
        }
    }
    match web::check_address(&config, shell).await {
        Ok(note) => checks.extend(note.map(|note| Check::warning("config", note))),
        Err(error) => checks.push(Check::bad_config(error)),
    }
}

async fn data(dir: &Path) -> Check {
    let database = match store::inspect(dir).await {
        Ok(Some(conversations)) => format!("a sound database (conversations: {conversations})"),
        Ok(None) => "no database yet".into(),
        Err(error) => {
            let fix = "Use the release and the user that wrote the database, or restore a backup.";
            return Check::failed("data", "DATABASE_UNUSABLE", error, fix);
        }
    };
    let free = rustix::fs::statvfs(dir).map_or(0, |disk| (disk.f_bavail * disk.f_frsize) >> 20);
    let found = format!("{}: {database}, and {free} MB free", dir.display());
    if dir.metadata().is_ok_and(|it| it.uid() != rustix::process::geteuid().as_raw()) {
        Check::warning("data", format_args!("{found}. It is another user's, and logins were looked for in your home"))
    } else if free < LOW_DISK_MEGABYTES {
        Check::warning("data", format_args!("{found}. The disk is nearly full"))
    } else {
        Check::ok("data", found)
    }
}

/// A folder that can be written. It goes when it is dropped, and so do those above it that were made for it.
struct Scratch {
    path: PathBuf,
    made: Vec<PathBuf>,
}

impl Scratch {
    fn new(parent: &Path) -> Result<Self> {
        ensure!(parent.is_dir() || !parent.exists(), "{} is not a folder", parent.display());
        let made = parent.ancestors().take_while(|dir| !dir.exists()).map(PathBuf::from).collect();
        let scratch = Self { path: parent.join(format!("{SCRATCH}{}", random_id())), made };
        create_private(&scratch.path)
            .and_then(|()| fs::write(scratch.path.join("written"), "by chat-bridge doctor"))
            .with_context(|| format!("cannot write in {}", parent.display()))?;
        Ok(scratch)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = remove_path(&self.path);
        self.made.iter().for_each(|dir| _ = fs::remove_dir(dir));
    }
}

impl Report {
    fn text(&self) -> String {
        let lines = |checks: &[Check]| checks.iter().map(line).collect::<String>();
        let agents = self.agents.iter().map(|it| format!("\nAgent \"{}\"\n{}", it.agent, lines(&it.checks)));
        let verdict = if self.ok { "Nothing failed." } else { "Some checks failed." };
        format!("Server\n{}{}\n{verdict}\n", lines(&self.checks), agents.collect::<String>())
    }
}

fn line(check: &Check) -> String {
    let status = match check.status {
        Status::Ok => "ok",
        Status::Warning => "warning",
        Status::Failed => "FAILED",
    };
    let code = check.code.as_ref().map(|code| format!("{code}: ")).unwrap_or_default();
    // The agent's words must not steer the terminal, or pass for a line of ours.
    let detail = check.detail.replace(char::is_control, " ");
    let fix = check.fix.as_ref().map(|fix| format!("{:22}Fix: {fix}\n", "")).unwrap_or_default();
    format!("  {status:9}{:11}{code}{detail}\n{fix}", check.check)
}
