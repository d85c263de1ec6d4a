//! `chat-bridge completions`.

use anyhow::Result;
use clap::Command;
use clap_complete::Shell;
use std::{io::Write, process::ExitCode};

pub fn run(shell: Shell, cli: &Command) -> Result<ExitCode> {
    // The generator would offer the hidden commands too.
    let public = cli.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    let mut cli = Command::new("chat-bridge").args(cli.get_arguments()).subcommands(public);
    // With a hyphen in the name, the script for bash would complete nothing after a subcommand.
    let (name, mut script) = (if shell == Shell::Bash { "chat_bridge" } else { "chat-bridge" }, Vec::new());
    clap_complete::generate(shell, &mut cli, name, &mut script);
    let script = String::from_utf8(script)?.replace(" chat_bridge\n", " chat-bridge\n");
    std::io::stdout().write_all(script.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}
