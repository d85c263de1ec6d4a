//! Plays one script.

use crate::{Agent, Session, wire};
use chat_bridge_tests::{
    Script,
    director::{Call, Prompt},
    script::Step,
};
use serde_json::{Value, json};
use std::{
    fs,
    os::unix::fs::symlink,
    process::{self, Command, Stdio},
    sync::Arc,
    time::{Duration, UNIX_EPOCH},
};
use tokio::sync::oneshot;

pub async fn play(agent: Arc<Agent>, session: Session, request: Value, prompt: Prompt) {
    session.memory.add(&prompt.blocks.join("\n"));
    let script = agent.tell(Call::ScriptFor(prompt.message().into())).await;
    let steps = script.unwrap_or_else(|| Script::built_in(prompt.message())).0;
    // A script that deals with the cancel itself must not lose a race against it.
    let obeys = !steps.iter().any(|step| matches!(step, Step::IgnoreCancel | Step::AwaitCancel));
    let cancel = session.cancel.clone();
    let mut turn = Turn { agent, session, request: Some(request) };
    let all = async {
        for step in steps {
            turn.take(step).await;
        }
    };
    let reason = tokio::select! {
        biased;
        () = all => "end_turn",
        () = cancel.cancelled(), if obeys => "cancelled",
    };
    turn.end(reason);
}

struct Turn {
    agent: Arc<Agent>,
    session: Session,
    /// The prompt's id, until it is answered.
    request: Option<Value>,
}

impl Turn {
    async fn take(&mut self, step: Step) {
        let session = &self.session.id;
        match step {
            Step::Say { text, times } => (0..times).for_each(|_| wire::chunk(session, "agent_message_chunk", &text)),
            Step::Count(words) => {
                (0..words).for_each(|n| wire::chunk(session, "agent_message_chunk", &format!("w{n} ")))
            }
            Step::Clock { times, millis } => {
                let mut beat = tokio::time::interval(Duration::from_millis(millis));
                for _ in 0..times {
                    beat.tick().await;
                    wire::chunk(
                        session,
                        "agent_message_chunk",
                        &format!("t{}x ", UNIX_EPOCH.elapsed().unwrap().as_micros()),
                    );
                }
            }
            Step::Update(update) => wire::update(session, update),
            Step::Raw { bytes, times } => (0..times).for_each(|_| wire::raw(&bytes)),
            Step::Stderr(line) => eprintln!("{line}"),
            Step::Request { method, params } => self.ask(&method, params).await.expect("the agent holds the sender"),
            Step::Notify { method, params } => drop(self.ask(&method, params)),
            Step::Write { path, text } => fs::write(self.session.memory.beside(&path), text).unwrap(),
            Step::Link { path, to } => symlink(to, self.session.memory.beside(&path)).unwrap(),
            Step::Wait(gate) => _ = self.agent.tell(Call::Pass(gate)).await,
            Step::Pace { millis } => tokio::time::sleep(Duration::from_millis(millis)).await,
            Step::IgnoreCancel => {}
            Step::AwaitCancel => self.session.cancel.cancelled().await,
            Step::Daemon => {
                let mut daemon = Command::new("setsid");
                daemon.args(["--fork", "sleep", "600"]).stdin(Stdio::null()).status().expect("setsid is installed");
            }
            Step::Recall => {
                let known = self.session.memory.prompts().join("\n");
                wire::chunk(session, "agent_message_chunk", &format!("I recall: {known}"));
            }
            Step::End(reason) => self.end(&reason),
            Step::Fail { code, message } => wire::fail(&self.request.take().expect("an open prompt"), code, &message),
            Step::Crash => process::exit(3),
        }
    }

    fn ask(&self, method: &str, mut params: Value) -> oneshot::Receiver<()> {
        let (sender, replied) = oneshot::channel();
        let id = {
            let mut asked = self.agent.asked.lock().unwrap();
            asked.push(Some(sender));
            asked.len() - 1
        };
        params["sessionId"] = self.session.id.as_str().into();
        wire::send(json!({"id": id, "method": method, "params": params}));
        replied
    }

    fn end(&mut self, reason: &str) {
        if let Some(request) = self.request.take() {
            wire::reply(&request, json!({"stopReason": reason}));
        }
    }
}
