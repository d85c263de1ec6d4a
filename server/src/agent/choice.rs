//! Decides at start-up which agent answers.

use super::{
    Agent, Fault,
    opencode::{self, OpenCode},
    pool::Pool,
    process::own_binary,
};
use crate::{config::Config, workspace::Workspaces};
use anyhow::Result;
use chat_bridge_protocol::FailureCode;
use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

/// How long start-up waits for the agent's first answer before it serves without one.
const FIRST_CHECK: Duration = Duration::from_secs(10);

pub enum Kind {
    /// Built in, and answers from the manual.
    Guide,
    OpenCode(Box<OpenCode>),
    /// Any other ACP agent. We cannot tell what its tools may do.
    Other,
}

pub struct Choice {
    pub kind: Kind,
    pub program: PathBuf,
    pub args: Vec<String>,
}

/// Starts the configured agent; with none configured, OpenCode if it has a model, else the guide.
/// Also returns why the guide was chosen.
pub async fn start(
    config: &Arc<Config>,
    workspaces: &Workspaces,
    pool: &Arc<Pool>,
) -> Result<(Arc<Agent>, Option<String>)> {
    let named = config.acp.command.as_deref();
    let path_is_set = config.env.get(OsStr::new("OPENCODE_PATH")).is_some_and(|path| !path.is_empty());
    let program = match named {
        None | Some("opencode") => opencode::find(&config.env),
        Some(command) => which::which_in(command, config.env.get(OsStr::new("PATH")), &config.base_dir).ok(),
    };
    let why = match program {
        Some(program) => match start_program(config, workspaces, pool, program).await? {
            Ok(agent) => return Ok((agent, None)),
            Err(fault) if named.is_none() && fault.code == FailureCode::ModelNotSet && !chose_model(&fault) => {
                format!("OpenCode is installed, but {}", fault.cause)
            }
            Err(fault) => return Err(fault.into()),
        },
        None if named.is_some() || path_is_set || opencode::has_config(config) => {
            let command = named.unwrap_or("opencode");
            let key = config.acp.key();
            let cause = format!("cannot find the agent \"{command}\": install it, or set {key}.command to its path");
            return Err(Fault::new(FailureCode::BinaryNotFound, cause).into());
        }
        None => r#"OpenCode is not installed. Install it, run `opencode auth login`, and put {"model": "provider/model"} in opencode.json"#.into(),
    };
    let guide = Choice { kind: Kind::Guide, program: own_binary(), args: vec!["guide".into()] };
    let guide = Agent::start(guide, config, workspaces, pool)?;
    guide.first_check(FIRST_CHECK).await?;
    Ok((guide, Some(why)))
}

/// A model that was chosen but is not on offer is a mistake to report, and no reason for the guide.
fn chose_model(fault: &Fault) -> bool {
    fault.cause != opencode::NO_MODEL
}

/// The inner error is one that only the admin can mend. After any other, the agent keeps being tried.
async fn start_program(
    config: &Arc<Config>,
    workspaces: &Workspaces,
    pool: &Arc<Pool>,
    program: PathBuf,
) -> Result<Result<Arc<Agent>, Fault>> {
    // The agent runs in another folder, so a script that the arguments name needs its whole path.
    let anchored = |arg: &String| match config.base_dir.join(arg) {
        path if arg.contains(['/', '.']) && path.is_file() => path.to_string_lossy().into_owned(),
        _ => arg.clone(),
    };
    let args: Vec<String> = config.acp.args.iter().map(anchored).collect();
    let mut is_opencode = config.acp.command.as_deref().is_none_or(|command| Path::new(command).ends_with("opencode"));
    loop {
        let kind = if is_opencode { Kind::OpenCode(Box::new(OpenCode::load(config)?)) } else { Kind::Other };
        let agent =
            Agent::start(Choice { kind, program: program.clone(), args: args.clone() }, config, workspaces, pool)?;
        // Whether OpenCode has a model decides who answers, and that must not depend on how busy the machine is.
        let patience = if is_opencode { config.timeouts.start } else { FIRST_CHECK };
        match agent.first_check(patience).await {
            Err(fault) if fault.cause == opencode::UNRECOGNISED => {
                agent.stop().await;
                is_opencode = true;
            }
            Err(fault) if matches!(fault.code, FailureCode::BinaryNotFound | FailureCode::ModelNotSet) => {
                agent.stop().await;
                return Ok(Err(fault));
            }
            _ => return Ok(Ok(agent)),
        }
    }
}
