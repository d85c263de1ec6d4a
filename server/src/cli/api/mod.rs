//! The commands that talk to a running server through its HTTP API.

mod ask;
mod client;
mod task;
mod terminal;

use crate::{
    progress::name_of,
    web::bodies::{Agents, Approvals, Verdict},
};
use anyhow::{Result, anyhow};
use chat_bridge_protocol::{Decision, Listing};
use client::{Client, Options};
use reqwest::Method;
use serde::Serialize;
use std::{io, path::Path, process::ExitCode};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Asks a question, and prints the answer as it comes
    Ask(ask::Ask),
    /// Lists conversations, the last used first
    List {
        /// Only those that hold all these words
        words: Vec<String>,
        #[command(flatten)]
        options: Options,
    },
    /// Prints each agent's status and the approvals that wait
    Status(Options),
    /// Allows a tool call that waits
    Approve {
        approval: String,
        /// Also allows later calls of that tool in that conversation
        #[arg(long)]
        always: bool,
        #[command(flatten)]
        options: Options,
    },
    /// Refuses a tool call that waits
    Deny {
        approval: String,
        #[command(flatten)]
        options: Options,
    },
    /// Cancels a conversation's running and waiting turns
    Cancel {
        conversation: String,
        #[command(flatten)]
        options: Options,
    },
    /// Runs a graph of prompts
    Task {
        #[command(subcommand)]
        action: task::Action,
        #[command(flatten)]
        options: Options,
    },
}

impl Command {
    pub async fn run(self, config_file: Option<&Path>) -> Result<ExitCode> {
        match self.obey(config_file).await {
            Err(error) if error.downcast_ref().is_some_and(|it: &io::Error| it.kind() == io::ErrorKind::BrokenPipe) => {
                Ok(ExitCode::SUCCESS)
            }
            // It may quote a server.
            ended => ended.map_err(|error| anyhow!(terminal::harmless(&format!("{error:#}")))),
        }
    }

    async fn obey(self, config_file: Option<&Path>) -> Result<ExitCode> {
        let (Self::Ask(ask::Ask { options, .. })
        | Self::List { options, .. }
        | Self::Status(options)
        | Self::Approve { options, .. }
        | Self::Deny { options, .. }
        | Self::Cancel { options, .. }
        | Self::Task { options, .. }) = &self;
        let (client, json) = (&Client::new(options, config_file)?, options.json);
        let decide =
            |approval, decision| client.request(Method::POST, &["approvals", approval]).json(&Verdict { decision });
        let request = match self {
            Self::Ask(ask) => return ask.run(client).await,
            Self::Task { action, .. } => return action.run(client, json).await,
            Self::List { words, .. } => return list(client, &words.join(" "), json).await,
            Self::Status(_) => return status(client, json).await,
            Self::Approve { ref approval, always: true, .. } => decide(approval, Decision::Always),
            Self::Approve { ref approval, .. } => decide(approval, Decision::Allow),
            Self::Deny { ref approval, .. } => decide(approval, Decision::Deny),
            Self::Cancel { ref conversation, .. } => {
                client.request(Method::POST, &["conversations", conversation, "cancel"])
            }
        };
        client.send(request).await.map(|_| ExitCode::SUCCESS)
    }
}

fn show<T: Serialize>(json: bool, value: &T, text: impl FnOnce(&T) -> String) -> io::Result<()> {
    if json { terminal::print_json(value) } else { terminal::print(&text(value)) }
}

async fn list(client: &Client, words: &str, json: bool) -> Result<ExitCode> {
    // The chat shares the list's route, which gives a stranger an empty list while the API is off.
    client.get::<Agents>(&["agents"]).await?;
    let mut after = None;
    loop {
        let request = client.request(Method::GET, &["conversations"]).query(&[("q", words)]).query(&[("after", after)]);
        let Listing { conversations, next } = client.read(request).await?;
        for summary in conversations {
            show(json, &summary, |it| format!("{}\t{}\t{}\n", it.id.0, terminal::time(it.updated_at), it.title))?;
        }
        let Some(next) = next else { return Ok(ExitCode::SUCCESS) };
        after = Some(next);
    }
}

/// Fails if an agent is down.
async fn status(client: &Client, json: bool) -> Result<ExitCode> {
    let (Agents { agents }, Approvals { waiting }) =
        (client.get(&["agents"]).await?, client.get(&["approvals"]).await?);
    show(json, &serde_json::json!({"agents": agents, "waiting": waiting}), |_| {
        let mut text = String::new();
        for agent in &agents {
            let code = agent.code.map(|code| format!(" ({})", name_of(code))).unwrap_or_default();
            text += &format!("{}: {}{code}\n", agent.id, agent.status);
            let offers = [("models", &agent.models), ("modes", &agent.modes)].into_iter().filter(|it| !it.1.is_empty());
            text.extend(offers.map(|(what, ids)| format!("  {what}: {}\n", ids.join(", "))));
        }
        text.extend(waiting.iter().map(|it| format!("\nFor {:?}. {}\n", it.person, terminal::card(&it.approval))));
        text
    })?;
    Ok(if agents.iter().any(|agent| agent.status == "down") { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
