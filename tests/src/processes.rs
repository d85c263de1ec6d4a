//! Finds the processes that one test started, however far they have moved from their parent.

use rustix::process::{Pid, Signal, kill_process};
use std::{fs, path::Path};

/// Every descendant inherits this variable. Its value is the test's scratch folder.
pub const MARK: &str = "CHAT_BRIDGE_TEST";

#[derive(Clone, Debug)]
pub struct Running {
    pub pid: u32,
    pub arguments: Vec<String>,
}

impl Running {
    pub fn is(&self, program: &str) -> bool {
        self.arguments.first().is_some_and(|first| Path::new(first).ends_with(program))
    }
}

/// The living processes that carry the mark of `scratch`.
pub fn marked(scratch: &Path) -> Vec<Running> {
    let mark = format!("{MARK}={}", scratch.display());
    let list = |pid: u32, file: &str| {
        let bytes = fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default();
        String::from_utf8_lossy(&bytes).split_terminator('\0').map(String::from).collect::<Vec<_>>()
    };
    let pids = fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    pids.filter(|pid| list(*pid, "environ").contains(&mark))
        .map(|pid| Running { pid, arguments: list(pid, "cmdline") })
        .collect()
}

/// Does nothing to a process that has ended already.
pub fn signal(pid: u32, signal: Signal) {
    _ = kill_process(Pid::from_raw(pid as i32).expect("a process id"), signal);
}
