//! `agents`, and `acp` as the short form for one.

use super::{Acp, Config};
use anyhow::{Result, ensure};
use serde::{
    Deserializer,
    de::{Error, MapAccess, Visitor},
};
use std::fmt;

/// The name of the agent that `acp` describes.
pub const DEFAULT_AGENT: &str = "default";
const NAME_BYTES: usize = 64;

/// Reads the agents in the order of the file, which is that of the picker.
pub fn in_order<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Acp>, D::Error> {
    struct Agents;
    impl<'de> Visitor<'de> for Agents {
        type Value = Vec<Acp>;

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("agents by name")
        }

        fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<Vec<Acp>, M::Error> {
            let mut agents: Vec<Acp> = Vec::new();
            while let Some((name, agent)) = map.next_entry::<String, Acp>()? {
                // It becomes the name of a folder.
                let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
                if !is_plain || !(1..=NAME_BYTES).contains(&name.len()) {
                    return Err(Error::custom(format!(
                        "{name:?} cannot name an agent: use up to {NAME_BYTES} of A-Z, a-z, 0-9, - and _, and put \
                         other words in its \"title\""
                    )));
                } else if agents.iter().any(|other| other.name.eq_ignore_ascii_case(&name)) {
                    return Err(Error::custom(format!("two agents are called {name:?}")));
                }
                agents.push(Acp { name, ..agent });
            }
            Ok(agents)
        }
    }
    deserializer.deserialize_map(Agents)
}

impl Config {
    pub(super) fn fill_in_agents(&mut self) -> Result<()> {
        let short_form = self.written_acp.take();
        ensure!(
            short_form.is_none() || self.agents.is_empty(),
            "acp is the short form for one agent, so it cannot stand beside agents: move it to agents.{DEFAULT_AGENT}"
        );
        self.agents.iter_mut().for_each(|agent| agent.fill_in(&self.base_dir));
        // Only an admin who named no agent at all gets the guide when OpenCode is missing.
        self.agents.iter_mut().for_each(|agent| _ = agent.command.get_or_insert_with(|| "opencode".into()));
        if self.agents.is_empty() {
            let mut agent = short_form.unwrap_or_default();
            agent.name = DEFAULT_AGENT.into();
            agent.fill_in(&self.base_dir);
            self.agents.push(agent);
        }
        self.agents.retain(|agent| agent.enabled != Some(false));
        let (count, limit) = (self.agents.len(), self.limits.agent_processes);
        ensure!(count > 0, "every agent has \"enabled\": false, so none could answer");
        ensure!(
            count <= limit as usize,
            "limits.agentProcesses is {limit}, but each of the {count} agents needs a process"
        );
        self.acp = self.agents[0].clone();
        Ok(())
    }

    /// The settings as they hold for one agent.
    pub fn for_agent(&self, agent: &Acp) -> Self {
        let mut config = self.clone();
        config.acp = agent.clone();
        config.isolation = agent.isolation.unwrap_or(self.isolation);
        // The bridge reads these itself, to find OpenCode and its policy.
        let read_by_us = agent.env.iter().filter(|(name, _)| name.starts_with("OPENCODE_"));
        config.env.extend(read_by_us.map(|(name, value)| (name.into(), value.into())));
        config
    }
}

impl Acp {
    /// Where the admin finds this agent in the config file.
    pub fn key(&self) -> String {
        if self.name == DEFAULT_AGENT { "acp".into() } else { format!("agents.{}", self.name) }
    }
}
