//! `chat-bridge task`.

use super::{
    client::{Client, persist},
    show,
    terminal::{self, tell},
};
use crate::{
    progress::{State, name_of},
    web::bodies::{Step, Task, Tasks},
};
use anyhow::{Context, Result};
use reqwest::Method;
use std::{fs::File, io, path::PathBuf, process::ExitCode};

#[derive(clap::Subcommand)]
pub enum Action {
    /// Starts the task in a JSON file, and waits for its end
    Run {
        /// The file, or - for standard input
        file: PathBuf,
        /// Prints the task's id and does not wait
        #[arg(long)]
        detach: bool,
    },
    /// Prints a task's steps and results
    Show {
        id: String,
        /// Waits for its end first
        #[arg(long)]
        wait: bool,
    },
    /// Lists tasks, the newest first
    List,
    /// Cancels a task
    Cancel {
        id: String,
        /// Cancels only this step, and those that depend on it
        #[arg(long, value_name = "ID")]
        step: Option<String>,
    },
    /// Deletes a task with its conversations
    Delete { id: String },
}

impl Action {
    pub async fn run(self, client: &Client, json: bool) -> Result<ExitCode> {
        match self {
            Self::Run { file, detach } => {
                let name = file.display().to_string();
                let text = match name.as_str() {
                    "-" => terminal::read(io::stdin(), "standard input")?,
                    _ => terminal::read(File::open(&file).with_context(|| format!("cannot read {name}"))?, &name)?,
                };
                let request = client.request(Method::POST, &["tasks"]).header("content-type", "application/json");
                let task: Task = client.read(request.body(text)).await?;
                let id = &task.summary.id.0;
                if !detach {
                    tell(&format!("Task {id} runs, and goes on if you leave."));
                    return wait_for(client, id, json).await;
                }
                show(json, &task, |_| format!("{id}\n"))?;
            }
            Self::Show { id, wait: true } => return wait_for(client, &id, json).await,
            Self::Show { id, wait: false } => show(json, &client.get(&["tasks", &id]).await?, report)?,
            Self::List => list(client, json).await?,
            Self::Cancel { id, step } => {
                client.send(client.request(Method::POST, &["tasks", &id, "cancel"]).query(&[("step", step)])).await?;
            }
            Self::Delete { id } => drop(client.send(client.request(Method::DELETE, &["tasks", &id])).await?),
        }
        Ok(ExitCode::SUCCESS)
    }
}

async fn wait_for(client: &Client, id: &str, json: bool) -> Result<ExitCode> {
    let request = || client.request(Method::GET, &["tasks", id]).query(&[("wait", true)]);
    let task: Task = persist(async || client.read(request()).await).await?;
    show(json, &task, report)?;
    Ok(if task.summary.state == State::Done { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn list(client: &Client, json: bool) -> Result<()> {
    let mut after = None;
    loop {
        let Tasks { tasks, next } =
            client.read(client.request(Method::GET, &["tasks"]).query(&[("after", after)])).await?;
        for task in tasks {
            show(json, &task, |it| format!("{}\t{}\t{}\n", it.id.0, terminal::time(it.created_at), name_of(it.state)))?;
        }
        let Some(next) = next else { return Ok(()) };
        after = Some(next);
    }
}

/// Results are indented, so that none can pose as a step.
fn report(Task { summary, steps }: &Task) -> String {
    let mut report = format!("Task {}: {}\n", summary.id.0, name_of(summary.state));
    for Step { id, progress, result, result_cut, .. } in steps {
        report += &format!("\n{id}: {}\n", terminal::progress(progress));
        let lines = result.iter().flat_map(|result| result.lines()).chain(result_cut.then_some("[cut]"));
        report.extend(lines.map(|line| format!("    {line}\n")));
    }
    report
}
