//! Has Linux enforce the rules: Landlock for files, sockets and signals, and a filter for what gets past it.

use super::rules::{Access, Rules};
use anyhow::{Context, Result};
use landlock::{
    ABI, Access as _, AccessFs, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, Scope,
};
use rustix::{
    fs::{Mode, OFlags},
    thread::{CapabilitySet, CapabilitySets, set_capabilities},
};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};
use std::collections::BTreeMap;

/// Linux 6.12, the first that keeps signals inside a sandbox.
const REQUIRED: ABI = ABI::V6;
/// Linux 7.1, the first that decides which socket files may be connected to.
const WANTED: ABI = ABI::V9;
/// On x86-64, a system call has a second number with this bit set.
const X32: i64 = 0x4000_0000;

fn strict() -> Ruleset {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement)
}

fn ruleset() -> Result<RulesetCreated> {
    let required =
        strict().handle_access(AccessFs::from_all(REQUIRED)).and_then(|it| it.scope(Scope::from_all(REQUIRED)));
    let required = required.ok().context("it takes Linux 6.12 or later, with Landlock turned on")?;
    Ok(required.set_compatibility(CompatLevel::BestEffort).handle_access(AccessFs::from_all(WANTED))?.create()?)
}

/// Confines the calling thread, and whatever it starts, for good.
pub fn confine(rules: &Rules) -> Result<()> {
    let mut ruleset = ruleset()?;
    for (path, access) in rules.grants() {
        // What has vanished or become a link since it was listed stays closed.
        let Ok(file) = rustix::fs::open(&path, OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty()) else {
            continue;
        };
        let rights = match access {
            Access::List => AccessFs::ReadDir.into(),
            Access::Read => AccessFs::from_read(WANTED),
            Access::Connect => AccessFs::from_read(WANTED) | AccessFs::ResolveUnix,
            Access::Write => AccessFs::from_all(WANTED) & !(AccessFs::MakeBlock | AccessFs::MakeChar),
        };
        ruleset = ruleset.add_rule(PathBeneath::new(file, rights)).with_context(|| path.display().to_string())?;
    }
    // This also sets no_new_privs, so neither root nor a setuid program gets capabilities back.
    ruleset.restrict_self()?;
    let none = CapabilitySet::empty();
    set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
    filter_calls(strict().handle_access(AccessFs::ResolveUnix).is_ok())
}

fn filter_calls(landlock_guards_sockets: bool) -> Result<()> {
    let first_argument = |is, value| {
        SeccompCondition::new(0, SeccompCmpArgLen::Dword, is, value).and_then(|it| SeccompRule::new(vec![it]))
    };
    let mut refused = BTreeMap::from([
        // Lowering another process's limits ends it as surely as a signal does.
        (libc::SYS_prlimit64, vec![first_argument(SeccompCmpOp::Ne, 0)?]),
        // The user's keyring holds the admin's keys and tickets.
        (libc::SYS_add_key, vec![]),
        (libc::SYS_keyctl, vec![]),
        (libc::SYS_request_key, vec![]),
    ]);
    if !landlock_guards_sockets {
        // The sockets of systemd, Docker or tmux would run any command outside. io_uring opens sockets too.
        refused.insert(libc::SYS_socket, vec![first_argument(SeccompCmpOp::Eq, libc::AF_UNIX as u64)?]);
        refused.insert(libc::SYS_io_uring_setup, vec![]);
    }
    if cfg!(target_arch = "x86_64") {
        refused.extend(refused.clone().into_iter().map(|(call, rules)| (call | X32, rules)));
    }
    let refusal = SeccompAction::Errno(libc::EACCES as u32);
    let filter = SeccompFilter::new(refused, SeccompAction::Allow, refusal, std::env::consts::ARCH.try_into()?)?;
    Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
}

#[cfg(test)]
mod tests {
    use std::{
        io::ErrorKind,
        net::TcpListener,
        os::unix::net::{UnixListener, UnixStream},
    };

    #[test]
    fn where_landlock_cannot_guard_socket_files_none_can_be_connected_to() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("socket");
        let _listener = UnixListener::bind(&path).unwrap();
        UnixStream::connect(&path).unwrap();
        let confined = std::thread::spawn(move || {
            super::filter_calls(false).unwrap();
            assert_eq!(UnixStream::connect(&path).unwrap_err().kind(), ErrorKind::PermissionDenied);
            UnixStream::pair().unwrap();
            TcpListener::bind("127.0.0.1:0").unwrap();
        });
        confined.join().unwrap();
    }
}
