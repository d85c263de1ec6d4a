//! Chat Bridge: a coding agent behind a chat in the browser.

mod agent;
mod banner;
mod check;
mod cli;
mod config;
mod conversation;
mod files;
mod guide;
mod limits;
mod locks;
mod logging;
mod metrics;
mod pace;
mod page;
mod person;
mod personal;
mod progress;
mod refused;
mod registry;
mod render;
mod retention;
mod shutdown;
mod store;
mod tasks;
mod web;
mod workspace;

use anyhow::{Context as _, Result};
use clap::{CommandFactory, Parser, Subcommand};
use config::Config;
use conversation::Context;
use registry::Registry;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use std::{ffi::OsString, io::Write, path::PathBuf, process::ExitCode, sync::Arc};
use store::{Record, Store};
use tokio::signal::unix::{SignalKind, signal};
use workspace::Workspaces;

/// Puts a coding agent behind a chat in the browser.
#[derive(Parser)]
#[command(name = "chat-bridge", version)]
struct Cli {
    /// The settings to use instead of chat-bridge.json in the working directory
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Writes a commented config and policy to start from
    Init(cli::init::Options),
    /// Checks the config, the data folder, the sandbox and every agent
    Doctor(cli::doctor::Options),
    #[command(flatten)]
    Api(cli::api::Command),
    /// Prints a script that completes these commands in a shell
    Completions { shell: clap_complete::Shell },
    /// Prints the audit record as JSON Lines
    Audit {
        /// Starts at this date or RFC 3339 time
        #[arg(long, value_name = "TIME", value_parser = store::parse_time)]
        since: Option<i64>,
    },
    /// Copies the data into a new folder, even while the server runs
    Backup { folder: PathBuf },
    /// Prints people's ratings of answers as JSON Lines
    Feedback {
        /// Starts at this date or RFC 3339 time
        #[arg(long, value_name = "TIME", value_parser = store::parse_time)]
        since: Option<i64>,
    },
    #[command(hide = true)]
    Extract,
    #[command(hide = true)]
    Guide,
    #[command(hide = true)]
    Supervise { server: i32, command: Vec<OsString> },
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    // One thread: passing a chunk on is so little work that waking another thread for it would be most of the cost.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().on_thread_park(pace::rest).build();
    runtime.map_err(Into::into).and_then(|runtime| runtime.block_on(run(cli))).unwrap_or_else(|error| {
        eprintln!("chat-bridge: {error:#}");
        ExitCode::FAILURE
    })
}

async fn run(cli: Cli) -> Result<ExitCode> {
    match cli.command {
        Some(Command::Init(options)) => cli::init::run(cli.config, options),
        Some(Command::Doctor(options)) => cli::doctor::run(cli.config, options).await,
        Some(Command::Api(command)) => command.run(cli.config.as_deref()).await,
        Some(Command::Completions { shell }) => cli::completions::run(shell, &Cli::command()),
        Some(Command::Audit { since }) => print(cli.config, Record::Audit, since).await,
        Some(Command::Backup { folder }) => cli::backup::run(cli.config.as_deref(), &folder).await,
        Some(Command::Feedback { since }) => print(cli.config, Record::Feedback, since).await,
        Some(Command::Extract) => files::extract::run().map(|()| ExitCode::SUCCESS),
        Some(Command::Guide) => guide::run().await.map(|()| ExitCode::SUCCESS),
        Some(Command::Supervise { server, command }) => agent::supervisor::run(server, &command).await,
        None => serve(cli.config).await.map(|()| ExitCode::SUCCESS),
    }
}

async fn print(config_file: Option<PathBuf>, record: Record, since: Option<i64>) -> Result<ExitCode> {
    let dir = Config::load(config_file.as_deref())?.data_dir;
    let export = store::Export::beside_server(&dir, record, since.unwrap_or(0)).await;
    let mut export = export.with_context(|| format!("cannot read the database in {} (dataDir)", dir.display()))?;
    while let Some(lines) = export.next().await? {
        match std::io::stdout().write_all(lines.as_bytes()) {
            Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => break,
            written => written?,
        }
    }
    Ok(ExitCode::SUCCESS)
}

async fn serve(config_file: Option<PathBuf>) -> Result<()> {
    let config = Arc::new(Config::load(config_file.as_deref())?);
    logging::start(&config);
    // The usual soft limit of 1,024 open files is far below `limits.sockets`.
    let files = getrlimit(Resource::Nofile);
    let _ = setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files });

    // Past `ulimit -f` a write then fails, as on a full disk, instead of ending the server.
    let _file_too_large = signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?;

    let login = web::Login::new(&config).await?;
    let listener = web::Listener::bind(&config).await?;
    let store = Store::open(&config.data_dir).await?;
    pace::start(store.clone());
    let workspaces = Workspaces::new(&config)?;
    let files = files::Files::new(&config, &store)?;
    let (agents, why_guide) = agent::Agents::start(&config, &workspaces).await?;
    let signals = shutdown::Signals::catch()?;
    let warning = match listener.check_exposure(&config, &agents) {
        Ok(warning) => warning,
        Err(error) => {
            agents.stop().await;
            return Err(error);
        }
    };
    let banner = banner::banner(&config, &listener, &agents, why_guide, warning);

    let limits = limits::Limits::new(&config, &store, &workspaces).await?;
    let (desk, lists, endpoints, shutdown, actors) = Default::default();
    let registry = Registry::start(Context {
        config,
        store,
        agents,
        workspaces,
        files,
        limits,
        desk,
        lists,
        endpoints,
        shutdown,
        actors,
    })
    .await?;
    let tasks = tasks::Tasks::start(&registry).await?;
    tokio::spawn(retention::run(registry.clone()));
    let _ = std::io::stdout().write_all(banner.as_bytes());
    tokio::select! {
        served = web::serve(listener, login, registry.clone(), tasks) => served?,
        () = shutdown::drain(signals, &registry) => {}
    }
    shutdown::stop(&registry.context).await;
    Ok(())
}
