//! What a confined agent can and cannot do, shown with marker files.

mod config;
mod history;
mod known;
mod reach;
mod start;

use crate::{opencode_policy::calls, prelude::*};
use std::path::PathBuf;

/// Real OpenCode with a shell and no folder check of its own, so that only the sandbox is in the way.
fn with_shell() -> Setup {
    Setup::opencode(json!({"permission": {"bash": "allow", "external_directory": "allow"}}))
}

/// Someone whose agent runs the commands that a test gives it.
struct Colleague<'a> {
    bridge: &'a TestBridge,
    visitor: Visitor,
}

impl<'a> Colleague<'a> {
    async fn of(bridge: &'a TestBridge) -> Self {
        Self { bridge, visitor: bridge.visitor().await }
    }

    async fn runs(&mut self, command: &str) -> String {
        let answer = calls(self.bridge, &mut self.visitor, "bash", json!({"command": command})).await.answer();
        answer.strip_prefix("Result: ").unwrap_or_else(|| panic!("the command did not run: {answer}")).trim().into()
    }

    /// A folder such as `$HOME`, as the shell sees it.
    async fn folder(&mut self, variable: &str) -> PathBuf {
        self.runs(&format!("echo {variable}")).await.into()
    }

    async fn can(&mut self, commands: &[impl AsRef<str>]) {
        self.tries(commands, "works").await;
    }

    async fn cannot(&mut self, commands: &[impl AsRef<str>]) {
        self.tries(commands, "fails").await;
    }

    async fn tries(&mut self, commands: &[impl AsRef<str>], wanted: &str) {
        let line = |command: &_| format!("({}) >/dev/null 2>&1 && echo works || echo fails\n", AsRef::as_ref(command));
        let outcomes = self.runs(&commands.iter().map(line).collect::<String>()).await;
        assert_eq!(outcomes.lines().count(), commands.len(), "{outcomes}");
        let others = commands.iter().zip(outcomes.lines()).filter(|(_, outcome)| *outcome != wanted);
        let others: Vec<_> = others.map(|(command, outcome)| format!("{outcome}: {}", command.as_ref())).collect();
        assert!(others.is_empty(), "{others:#?}");
    }
}
