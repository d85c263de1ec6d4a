//! All the agents that the admin set up. They share one pool, so `limits.agentProcesses` counts them together.

use super::{Agent, choice, pool::Pool};
use crate::{config::Config, workspace::Workspaces};
use anyhow::Result;
use futures_util::future::join_all;
use std::{slice, sync::Arc};

/// In the order of the config, and never empty.
pub struct Agents(Vec<Arc<Agent>>);

impl Agents {
    /// Also returns why the guide answers, if it does.
    pub async fn start(config: &Config, workspaces: &Workspaces) -> Result<(Self, Option<String>)> {
        let pool = Pool::new(config.limits.agent_processes);
        let (mut agents, mut why_guide) = (Self(Vec::new()), None);
        // One by one: OpenCode processes that start together in a fresh home break each other's database.
        for settings in &config.agents {
            match choice::start(&Arc::new(config.for_agent(settings)), &workspaces.for_agent(settings), &pool).await {
                Ok((agent, why)) => {
                    agents.0.push(agent);
                    why_guide = why;
                }
                Err(error) => {
                    agents.stop().await;
                    return Err(if config.agents.len() > 1 { error.context(settings.key()) } else { error });
                }
            }
        }
        Ok((agents, why_guide))
    }

    /// The one that a new conversation starts with.
    pub fn first(&self) -> &Arc<Agent> {
        &self.0[0]
    }

    pub fn get(&self, name: &str) -> Option<&Arc<Agent>> {
        self.iter().find(|agent| agent.settings().name == name)
    }

    pub fn iter(&self) -> slice::Iter<'_, Arc<Agent>> {
        self.0.iter()
    }

    /// Ends every process and waits until they are gone.
    pub async fn stop(&self) {
        join_all(self.iter().map(|agent| agent.stop())).await;
    }
}
