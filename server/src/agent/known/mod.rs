//! Agents besides OpenCode that we know: where the login lies, which names are config, and how each is made to ask.

mod claude;
mod codex;
mod gemini;

use super::{
    process::{Env, Launch},
    sandbox::Needs,
};
use crate::config::Acp;
use std::{io, path::Path};

pub struct Known {
    /// Its programs and packages, as a command line or the handshake names them.
    names: &'static [&'static str],
    /// What it takes for config or instructions in a session's folder.
    project_files: &'static [&'static str],
    pub needs: fn(&Env) -> Needs,
    /// Variables without which it works badly here. Those that the admin set stay.
    defaults: fn(&Env) -> &'static [(&'static str, &'static str)],
    /// Leaves it no tool that runs unasked, which its most cautious mode does not achieve. It may keep files in the
    /// folder, which the agent can only read.
    pub restrain: fn(&mut Launch, &Acp, &Path) -> io::Result<()>,
    /// What it can do then, for the admin to read.
    pub tools: &'static str,
    /// For one that opens a session even so.
    pub lacks_login: fn(&Env) -> bool,
}

impl Known {
    pub fn add_defaults(&self, env: &mut Env) {
        for (name, value) in (self.defaults)(env) {
            env.entry(name.into()).or_insert(value.into());
        }
    }
}

static ALL: [&Known; 3] = [&claude::CLAUDE, &codex::CODEX, &gemini::GEMINI];

/// The agent that a word such as `/usr/bin/gemini` or `@google/gemini-cli@latest` names.
pub fn named(word: &str) -> Option<&'static Known> {
    let name = Path::new(word).file_stem()?.to_str()?.split('@').next()?;
    ALL.into_iter().find(|known| known.names.contains(&name))
}

/// The names that are kept out of a workspace. An agent that we do not know may read those of any other.
pub fn project_files(agent: Option<&Known>) -> Vec<&'static str> {
    match agent {
        Some(known) => known.project_files.into(),
        // Most often `.env` belongs to whatever the person is building.
        None => ALL.iter().flat_map(|known| known.project_files).copied().filter(|name| *name != ".env").collect(),
    }
}

/// Gives an agent that we do not know nothing, and keeps the config of those that we do know out of its home.
pub fn needs_of_unknown(env: &Env) -> Needs {
    let items = ALL.iter().flat_map(|known| (known.needs)(env).items);
    Needs { items: items.filter_map(|item| item.withheld()).collect(), ..Needs::default() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn programs_and_packages_are_recognised() {
        let first_name = |word| named(word).map(|known| known.names[0]);
        assert_eq!(first_name("/usr/local/bin/gemini"), Some("gemini"));
        assert_eq!(first_name("@google/gemini-cli@0.72.0"), Some("gemini"));
        assert_eq!(first_name("@agentclientprotocol/claude-agent-acp"), Some("claude-agent-acp"));
        assert_eq!(first_name("@agentclientprotocol/codex-acp@latest"), Some("codex-acp"));
        assert_eq!(first_name("/home/gemini/agent"), None);
    }
}
