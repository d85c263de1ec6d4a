//! Chat Bridge: a coding agent behind a chat in the browser.

mod agent;
mod banner;
mod config;
mod conversation;
mod guide;
mod person;
mod registry;
mod render;
mod store;
mod web;
mod workspace;

use anyhow::{Context as _, Result};
use clap::{Parser, Subcommand};
use config::Config;
use conversation::Context;
use registry::Registry;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use std::{ffi::OsString, io::Write, path::PathBuf, process::ExitCode, sync::Arc, time::Duration};
use store::Store;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
    sync::Semaphore,
};
use workspace::Workspaces;

/// How long a shutdown waits for conversations to be stored.
const LAST_WRITES: Duration = Duration::from_secs(10);

/// Puts a coding agent behind a chat in the browser.
#[derive(Parser)]
#[command(name = "chat-bridge", version)]
struct Cli {
    /// The settings to use instead of chat-bridge.json in the working directory
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(subcommand)]
    command: Option<Internal>,
}

#[derive(Subcommand)]
enum Internal {
    #[command(hide = true)]
    Guide,
    #[command(hide = true)]
    Supervise { server: i32, command: Vec<OsString> },
}

// One thread: passing a chunk on is so little work that waking another thread for it would be most of the cost.
#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let cli = Cli::parse();
    let result = match cli.command {
        Some(Internal::Guide) => guide::run().await.map(|()| ExitCode::SUCCESS),
        Some(Internal::Supervise { server, command }) => agent::supervisor::run(server, &command).await,
        None => serve(cli.config).await.map(|()| ExitCode::SUCCESS),
    };
    result.unwrap_or_else(|error| {
        eprintln!("Chat Bridge cannot start: {error:#}");
        ExitCode::FAILURE
    })
}

async fn serve(config_file: Option<PathBuf>) -> Result<()> {
    tracing_subscriber::fmt().with_writer(std::io::stderr).with_target(false).log_internal_errors(false).init();
    let config = Arc::new(Config::load(config_file.as_deref())?);
    // The usual soft limit of 1,024 open files is far below `limits.sockets`.
    let files = getrlimit(Resource::Nofile);
    let _ = setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files });

    let (host, port) = (config.web.host.as_str(), config.web.port);
    let listener = TcpListener::bind((host, port))
        .await
        .with_context(|| format!("cannot listen on {host}:{port} (web.host and web.port)"))?;
    let store = Store::open(&config.data_dir).await?;
    let workspaces = Workspaces::new(&config)?;
    let (agent, why_guide) = agent::start(&config, &workspaces).await?;
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let banner = banner::banner(&config, listener.local_addr()?, &agent, why_guide);

    let turns = Arc::new(Semaphore::new(config.limits.turns_at_once as usize));
    let (shutdown, actors) = Default::default();
    let registry = Registry::start(Context { config, store, agent, workspaces, turns, shutdown, actors }).await?;
    let _ = std::io::stdout().write_all(banner.as_bytes());
    tokio::select! {
        served = web::serve(listener, registry.clone()) => served?,
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }

    let Context { shutdown, actors, agent, .. } = &*registry.context;
    shutdown.cancel();
    actors.close();
    let _ = tokio::time::timeout(LAST_WRITES, actors.wait()).await;
    agent.stop().await;
    Ok(())
}
