//! Starts an agent under its supervisor, logs its stderr, and sees it out.

use super::{Fault, sandbox::Rules, supervisor};
use crate::logging;
use chat_bridge_protocol::FailureCode;
use futures_util::StreamExt;
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use std::{collections::BTreeMap, ffi::OsString, io, path::PathBuf, process::Stdio, time::Duration};
use tokio::{
    process::{ChildStderr, ChildStdin, ChildStdout, Command},
    sync::watch,
    time::{Instant, timeout},
};
use tokio_util::{
    codec::{AnyDelimiterCodec, FramedRead},
    sync::CancellationToken,
    task::TaskTracker,
};

/// Longer lines of stderr are left out of the log.
const STDERR_LINE_BYTES: usize = 16 * 1024;
/// Lines of stderr past this many a second are left out of the log.
const STDERR_LINES_PER_SECOND: u32 = 200;

pub type Env = BTreeMap<OsString, OsString>;

/// How to start one process.
#[derive(Clone)]
pub struct Launch {
    pub program: PathBuf,
    pub args: Vec<String>,
    pub env: Env,
    pub cwd: PathBuf,
    /// `None` leaves it unconfined.
    pub rules: Option<Rules>,
    /// The `_meta` of each request that opens a session.
    pub session_meta: Option<serde_json::Value>,
}

/// Tells how a process ended.
#[derive(Clone)]
pub struct Exit {
    pub supervisor: Option<Pid>,
    ended: watch::Receiver<Option<Fault>>,
}

impl Exit {
    pub async fn wait(mut self) -> Fault {
        let ended = self.ended.wait_for(Option::is_some).await.ok().and_then(|fault| fault.clone());
        ended.unwrap_or_else(|| Fault::new(FailureCode::StreamTerminated, "the server is stopping"))
    }
}

/// This very program, even after an upgrade has replaced its file.
pub fn own_binary() -> PathBuf {
    if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe().unwrap_or_default() }
}

pub fn supervised(launch: &Launch) -> io::Result<Command> {
    let mut command = Command::new(own_binary());
    command
        .arg0("chat-bridge")
        .args(["supervise", &std::process::id().to_string(), "--"])
        .arg(&launch.program)
        .args(&launch.args)
        .env_clear()
        .envs(&launch.env)
        .env(supervisor::RULES, serde_json::to_string(&launch.rules)?)
        .current_dir(&launch.cwd)
        // Ctrl-C at the terminal goes to the server alone, which then stops agents in order.
        .process_group(0)
        .stdin(Stdio::null());
    Ok(command)
}

/// The process runs until `stop` is cancelled, and cancels it when it ends by itself.
pub fn spawn(
    launch: &Launch,
    stop: CancellationToken,
    tasks: &TaskTracker,
) -> io::Result<(ChildStdin, ChildStdout, Exit)> {
    let mut child = supervised(launch)?.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (Some(stdin), Some(stdout), Some(stderr)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        unreachable!("all three are piped")
    };

    let (ended, exit) = watch::channel(None);
    let last_words = tokio::spawn(log_stderr(stderr));
    let pid = child.id().and_then(|id| Pid::from_raw(id as i32));
    tasks.spawn(async move {
        if stop.run_until_cancelled(child.wait()).await.is_none() {
            pid.map(|pid| kill_process(pid, Signal::TERM));
        }
        let status = child.wait().await;
        if status.as_ref().is_ok_and(|status| status.code().is_none()) {
            // The supervisor itself was killed, so it has ended nothing.
            pid.map(|pid| kill_process_group(pid, Signal::KILL));
        }
        let last_words = timeout(Duration::from_secs(1), last_words).await.ok().and_then(Result::ok).flatten();
        let last_words = last_words.map(|line| format!("; its last words: {line}")).unwrap_or_default();
        let code = match &status {
            Ok(status) if status.code() == Some(supervisor::NOT_FOUND.into()) => FailureCode::BinaryNotFound,
            _ => FailureCode::StreamTerminated,
        };
        let status = status.map_or_else(|error| error.to_string(), |status| status.to_string());
        ended.send_replace(Some(Fault::new(code, format_args!("the agent ended ({status}){last_words}"))));
        // The reader cancels sooner, once it has passed on all that the agent wrote.
        let _ = timeout(Duration::from_secs(2), stop.cancelled()).await;
        stop.cancel();
    });
    Ok((stdin, stdout, Exit { supervisor: pid, ended: exit }))
}

/// Returns the last line.
async fn log_stderr(stderr: ChildStderr) -> Option<String> {
    let codec = AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), STDERR_LINE_BYTES);
    let mut lines = FramedRead::new(stderr, codec);
    let (mut last, mut second, mut count) = (None, Instant::now(), 0);
    while let Some(line) = lines.next().await {
        let Ok(line) = line else {
            // The stream pauses with `None` after an error, and then goes on past the long line.
            lines.next().await;
            continue;
        };
        if second.elapsed().as_secs() > 0 {
            (second, count) = (Instant::now(), 0);
        }
        count += 1;
        let line = logging::unquoted(String::from_utf8_lossy(&line).trim()).into_owned();
        if !line.is_empty() {
            if count <= STDERR_LINES_PER_SECOND {
                tracing::info!(line, "agent stderr");
            }
            last = Some(line);
        }
    }
    last
}
