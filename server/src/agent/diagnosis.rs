//! Takes an agent through all that a first message would, in a session of nobody's, and tells how far it got.

use super::{
    Agent, Agents, Block, Fault, Home, Lease, Session, Update, choice::Kind, offer, opencode, placement::Sharing,
    sandbox, session,
};
use crate::{
    check::{Check, Diagnosis},
    config::Acp,
    workspace::Folder,
};
use chat_bridge_protocol::{FailureCode, Outcome};
use std::{
    sync::Arc,
    time::{Duration, Instant},
};
use tokio::time::timeout;

const QUESTION: &str = "Reply with the single word OK.";
/// Longer than OpenCode retries a provider, so that the provider's own error shows.
const ANSWER_TIME: Duration = Duration::from_secs(120);
/// Of the answer, this much is shown.
const ANSWER_BYTES: usize = 80;

impl Agents {
    /// Checks every agent, without touching any conversation or what `/health` says. `prompt` also asks each model.
    pub async fn diagnose(&self, prompt: bool) -> Vec<Diagnosis> {
        let mut found = Vec::new();
        for agent in self.iter() {
            found.push(agent.diagnose(prompt).await);
        }
        found
    }
}

/// For an error of [`Agents::start`].
pub fn diagnose_start(settings: &Acp, error: &anyhow::Error) -> Diagnosis {
    let check = match error.downcast_ref::<Fault>() {
        Some(fault) => failed("handshake", fault, settings),
        None if error.is::<sandbox::Unavailable>() => no_sandbox(error),
        None => Check::bad_config(error),
    };
    Diagnosis::new(&settings.name, vec![check])
}

impl Agent {
    /// One at a time runs. Once it has begun, it cleans up even if its caller has left.
    pub async fn diagnose(self: &Arc<Self>, prompt: bool) -> Diagnosis {
        let (agent, alone) = (self.clone(), self.diagnosing.clone().lock_owned().await);
        let work = tokio::spawn(async move {
            let (mut checks, _alone) = (Vec::new(), alone);
            if let Err(failure) = agent.examine(prompt, &mut checks).await {
                checks.push(*failure);
            }
            checks.extend(agent.about().notes.iter().map(|note| Check::warning("config", note)));
            checks
        });
        let checks = work.await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()));
        Diagnosis::new(&self.settings().name, checks)
    }

    async fn examine(self: &Arc<Self>, prompt: bool, checks: &mut Vec<Check>) -> Result<(), Box<Check>> {
        let stopped = |check, fault| Box::new(failed(check, &fault, self.settings()));
        checks.push(Check::ok("binary", self.binary().map_err(|fault| stopped("binary", fault))?));
        checks.push(self.try_sandbox().await);

        // Agents share the folder in which a workspace may lie.
        let home = Home { workspace: format!("probe-{}", self.settings().name), ..Home::probe() };
        let process = self.lease(&home).await.map_err(|fault| stopped("handshake", self.with_hint(fault)))?;
        let about = self.about();
        let name = [about.name, about.version.unwrap_or_default()].join(" ");
        checks.push(Check::ok("handshake", format_args!("{} speaks ACP version 1", name.trim_end())));

        let opened = self.restore_or_create(&home, None, None, &Default::default()).await;
        let tried = match opened {
            Ok((session, process)) => {
                self.try_session(session, process, prompt, checks).await;
                Ok(())
            }
            Err(fault) => Err(stopped("login", self.with_hint(fault))),
        };
        if self.placement.sharing != Sharing::Everyone {
            process.retire();
        }
        let _ = self.on_disk(move |agent| agent.workspaces.remove(&home.owner, &home.workspace)).await;
        tried
    }

    fn binary(&self) -> Result<String, Fault> {
        let program = self.choice.program.display();
        let missing = |cause: &str| Err(Fault::new(FailureCode::BinaryNotFound, cause));
        match self.choice.kind {
            Kind::Guide if opencode::find(&self.config.env).is_some() => {
                Err(Fault::new(FailureCode::ModelNotSet, "OpenCode has no model, so only the built-in guide answers"))
            }
            Kind::Guide => missing("OpenCode is not installed, so only the built-in guide answers"),
            _ if which::which(&self.choice.program).is_err() => missing(&format!("{program} cannot be run")),
            _ => Ok(program.to_string()),
        }
    }

    async fn try_sandbox(self: &Arc<Self>) -> Check {
        let described = self.about().sandbox;
        let Some(sandbox) = self.sandbox.clone() else {
            return if self.shell() != super::Shell::Denied {
                Check::warning("sandbox", described)
            } else {
                Check::ok("sandbox", described)
            };
        };
        let tried = self.on_disk(move |agent| {
            let quarters = agent.workspaces.quarters(agent.placement.folder, &Home::probe().owner);
            Ok(sandbox.verify(&agent.command_line(), &quarters, &agent.needs()))
        });
        match tried.await.map_err(anyhow::Error::from).flatten() {
            Ok(()) => Check::ok("sandbox", described),
            Err(error) => no_sandbox(&error),
        }
    }

    async fn try_session(&self, mut session: Session, process: Lease, prompt: bool, checks: &mut Vec<Check>) {
        let model = session.offer.model.as_ref().map_or("the agent's own choice", |model| &model.current).to_owned();
        let tools = self.tools(&session, &process).await;
        let answer = if prompt { Some(self.ask(&mut session, &process).await) } else { None };
        checks.extend(match &answer {
            None if self.known.get().is_some_and(|known| (known.lacks_login)(&self.env)) => {
                Some(Check::warning("login", "none was found in its files or the environment: try a prompt"))
            }
            None => {
                Some(Check::ok("login", "it opens a session; only a prompt shows that the provider takes the login"))
            }
            Some(Ok(_)) => Some(Check::ok("login", "the provider takes it")),
            Some(Err(fault)) if fault.code == FailureCode::AuthInvalid => None,
            Some(Err(_)) => Some(Check::ok("login", "it opens a session")),
        });
        checks.push(Check::ok("model", model));
        checks.extend(tools.unwrap_or_else(|fault| vec![failed("tools", &fault, self.settings())]));
        checks.extend(answer.map(|answer| match answer {
            Ok(answer) => Check::ok("prompt", answer),
            Err(fault) => failed("prompt", &fault, self.settings()),
        }));

        let Session { reference, updates, .. } = session;
        drop(updates);
        let _ = timeout(self.config.timeouts.stop, async {
            let _ = session::delete(&process, &reference.id).await;
            if let Some(api) = process.api.as_ref().filter(|_| self.placement.folder != Folder::Empty) {
                let _ = api.release(&reference.folder).await;
            }
        })
        .await;
    }

    async fn tools(&self, session: &Session, process: &Lease) -> Result<Vec<Check>, Fault> {
        if let (Kind::OpenCode(opencode), Some(api)) = (&self.choice.kind, &process.api) {
            return opencode.check_tools(api, &session.reference.folder).await;
        }
        if let Some(known) = self.restrained() {
            return Ok(vec![Check::ok("tools", known.tools)]);
        }
        let mode = session.offer.mode.as_ref().map(|mode| mode.current.as_str());
        Ok(vec![match mode.filter(|mode| offer::is_cautious(mode)) {
            Some(mode) => Check::ok("tools", format_args!("{} (\"{mode}\")", self.about().tools)),
            None => Check::warning(
                "tools",
                "it has no mode that is known to be cautious, so its own settings decide what runs unasked",
            ),
        }])
    }

    /// Dropping an update refuses whatever it asks for.
    async fn ask(&self, session: &mut Session, process: &Lease) -> Result<String, Fault> {
        let (began, patience) = (Instant::now(), ANSWER_TIME.min(self.config.timeouts.silence));
        let mut prompt = session.prompt(process.clone(), vec![Block::Text(QUESTION.into())]);
        let mut answer = String::new();
        let replied = timeout(patience, async {
            loop {
                tokio::select! {
                    biased;
                    Some(update) = session.updates.recv() => match update {
                        Update::Text { text, .. } if answer.len() < ANSWER_BYTES => answer += &text,
                        _ => {}
                    },
                    reply = &mut prompt.reply => return reply,
                }
            }
        });
        let unavailable = |cause: String| Err(Fault::new(FailureCode::UpstreamUnavailable, cause));
        let Ok(reply) = replied.await else {
            session.updates.close();
            prompt.cancel(self.config.timeouts.stop).await;
            return unavailable(format!("no answer in {patience:?}"));
        };
        let answer = answer[..answer.floor_char_boundary(ANSWER_BYTES)].trim();
        match reply?.outcome {
            Outcome::Finished | Outcome::Cut if !answer.is_empty() => {
                Ok(format!("the model answered {answer:?} in {:.1} s", began.elapsed().as_secs_f32()))
            }
            _ => unavailable("the turn ended without an answer".into()),
        }
    }
}

fn no_sandbox(error: &anyhow::Error) -> Check {
    let fix = "Use Linux 6.12 or later with Landlock, or OpenCode without a shell. See docs/sandbox.md.";
    Check::failed("sandbox", "SANDBOX_UNAVAILABLE", error, fix)
}

/// A fault whose code says what is wrong is filed under that, and any other under the step that it ended.
fn failed(step: &'static str, fault: &Fault, settings: &Acp) -> Check {
    let key = settings.key();
    let (check, fix) = match fault.code {
        FailureCode::BinaryNotFound => ("binary", format!("Install the agent, or set {key}.command to its path.")),
        FailureCode::AuthInvalid => {
            ("login", "Log in to the agent as the user that runs the server, or put the provider's key in .env.".into())
        }
        FailureCode::ModelNotSet => (
            "model",
            r#"Run `opencode auth login`, and put a name from `opencode models` under "model" in opencode.json."#
                .into(),
        ),
        FailureCode::ProtocolMismatch => {
            (step, format!("Check that {key}.command and {key}.args start an agent that speaks ACP version 1."))
        }
        FailureCode::StreamTerminated => {
            (step, format!("Run {key}.command with {key}.args by hand, as the server's user, to see why it ends."))
        }
        FailureCode::ConnectionRefused => (step, "Check the provider's address, the network and any proxy.".into()),
        FailureCode::AgentBusy => (step, "Try again later, or raise limits.agentProcesses.".into()),
        FailureCode::StorageFailed => (step, "Check that the server's user can write dataDir, and its disk.".into()),
        FailureCode::UpstreamUnavailable | FailureCode::Unknown => {
            (step, "Check the provider's status and your quota, and that the agent answers when run by hand.".into())
        }
    };
    Check::failed(check, &fault.code_name(), &fault.cause, fix)
}
