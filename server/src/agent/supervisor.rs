//! `chat-bridge supervise`: the small process between the server and each agent.
//!
//! Agents start commands in process groups of their own, and a killed server cleans up nothing. So this
//! process adopts every orphan below it and ends them all once the agent or the server is gone. It stays outside
//! the agent's sandbox, so the agent cannot end it first.

use super::sandbox::{self, Rules};
use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, WaitOptions, getpid, getppid, kill_process, wait};
use std::{
    ffi::OsString,
    fs::{self, File},
    os::unix::process::ExitStatusExt,
    process::ExitCode,
    time::Duration,
};
use tokio::{
    process::Command,
    signal::unix::{SignalKind, signal},
    time::timeout,
};

/// The shell's exit status for a command that cannot be run.
pub const NOT_FOUND: u8 = 127;
/// The variable in which the server hands over the sandbox's rules, as JSON.
pub const RULES: &str = "CHAT_BRIDGE_SANDBOX";
/// How long an agent gets to exit, first after its input closed and then again after SIGTERM.
const GRACE: Duration = Duration::from_secs(1);
/// However busy agents and their commands keep the machine, the server and the proxy get to pass on text and Stop.
const NICENESS: i32 = 10;

pub async fn run(server: i32, command: &[OsString]) -> Result<ExitCode> {
    let mut terminate = signal(SignalKind::terminate())?;
    #[cfg(target_os = "linux")]
    {
        rustix::process::set_child_subreaper(Some(getpid()))?;
        rustix::process::set_parent_process_death_signal(Some(Signal::TERM))?;
    }
    if getppid() != Pid::from_raw(server) {
        return Ok(ExitCode::FAILURE);
    }

    let _ = rustix::process::nice(NICENESS);

    let (program, args) = command.split_first().context("no command to run")?;
    let runtime = tokio::runtime::Handle::current();
    let start = || {
        let _entered = runtime.enter();
        Command::new(program).args(args).env_remove(RULES).spawn()
    };
    let started = match serde_json::from_str::<Option<Rules>>(&std::env::var(RULES).context(RULES)?)? {
        Some(rules) => sandbox::confined(&rules, start).context("cannot confine the agent")?,
        None => start(),
    };
    let mut agent = match started {
        Ok(agent) => agent,
        Err(error) => {
            eprintln!("cannot run {}: {error}", program.display());
            return Ok(ExitCode::from(NOT_FOUND));
        }
    };
    // With these copies open, the server would not notice the agent closing its ends.
    let null = File::options().read(true).write(true).open("/dev/null")?;
    rustix::stdio::dup2_stdin(&null)?;
    rustix::stdio::dup2_stdout(&null)?;

    let pid = agent.id().and_then(|id| Pid::from_raw(id as i32));
    let mut child_exited = signal(SignalKind::child())?;
    let status = loop {
        tokio::select! {
            status = agent.wait() => break status.ok(),
            _ = child_exited.recv() => reap_orphans(pid),
            _ = terminate.recv() => {
                if timeout(GRACE, agent.wait()).await.is_err() {
                    pid.map(|pid| kill_process(pid, Signal::TERM));
                }
                break timeout(GRACE, agent.wait()).await.ok().and_then(Result::ok);
            }
        }
    };
    end_descendants();
    let code = status.and_then(|status| status.code().or(status.signal().map(|signal| 128 + signal)));
    Ok(ExitCode::from(code.unwrap_or(1) as u8))
}

fn reap_orphans(agent: Option<Pid>) {
    for orphan in children().into_iter().filter(|pid| Some(*pid) != agent) {
        let _ = rustix::process::waitpid(Some(orphan), WaitOptions::NOHANG);
    }
}

/// Each child that dies hands its own children to us, so this goes on until none is left.
fn end_descendants() {
    loop {
        let killed = children().into_iter().filter(|child| kill_process(*child, Signal::KILL).is_ok()).count();
        if killed == 0 {
            return;
        }
        for _ in 0..killed {
            let _ = wait(WaitOptions::empty());
        }
    }
}

fn children() -> Vec<Pid> {
    processes().filter(|process| process.parent == getpid()).map(|process| process.pid).collect()
}

pub(super) struct Stat {
    pub pid: Pid,
    pub parent: Pid,
    pub pages: u64,
}

pub(super) fn processes() -> impl Iterator<Item = Stat> {
    let read = |entry: fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let stat = fs::read(entry.path().join("stat")).ok()?;
        // The fields follow the name, which may itself hold brackets and spaces.
        let fields: Vec<_> = str::from_utf8(stat.rsplit(|byte| *byte == b')').next()?).ok()?.split(' ').collect();
        Some(Stat { pid, parent: Pid::from_raw(fields.get(2)?.parse().ok()?)?, pages: fields.get(22)?.parse().ok()? })
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(read)
}
