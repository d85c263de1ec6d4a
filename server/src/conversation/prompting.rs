//! Gets the session ready for a turn, and words its prompt.

use super::{actor::Actor, commands, leftovers, recap, results::Results, turn::Phase};
use crate::{
    agent::{Agent, Block, Fault, Lease, PageServer},
    limits::Place,
    logging,
    page::context,
    store::{ConversationRecord, PartRecord, Write},
};
use chat_bridge_protocol::{FailureCode, Notice, TurnId, TurnState};
use futures_util::{FutureExt, future::BoxFuture};
use std::time::SystemTime;
use tokio::time::Instant;

/// Stands for a blank message, which some providers refuse.
const ONLY_FILES: &str = "(The user sent this without a message.)";

impl Actor {
    /// Frees what the agent holds for an idle session. The next turn waits for that, and restores it.
    pub fn close_session(&mut self) {
        let (Some(session), patience) = (self.session.take(), self.context.config.timeouts.stop) else { return };
        self.phase = Phase::Cancelling { told: None, confirmed: Box::pin(session.close(patience).map(|()| None)) };
    }

    /// For a session that is about to open. The last one's secret stops working.
    async fn open_endpoint(&mut self, agent: &Agent) -> Option<PageServer> {
        self.endpoint = None;
        if agent.takes_page_tools() {
            let opened = self.context.endpoints.open(&self.page, self.context.config.timeouts.page_tool).await;
            let complain = |error: &_| tracing::error!("a session goes without page tools: no loopback port: {error}");
            self.endpoint = opened.inspect_err(complain).ok();
        }
        self.endpoint.as_ref().map(|endpoint| endpoint.server.clone())
    }

    /// Prompts at once if the session is open and has the chosen model and mode.
    pub async fn get_ready(&mut self, turn: TurnId, place: Place) {
        let Some(agent) = self.agent().cloned() else {
            return self.fail(turn, &Fault::new(FailureCode::BinaryNotFound, "the conversation's agent was removed"));
        };
        if self.log.borrow().turn(turn).is_some_and(|turn| turn.local) {
            self.phase = Phase::Picking { turn, _place: place, picked: self.pick(turn, agent) };
            return;
        }
        // Another conversation may have used the session since, so each turn claims and restores it.
        self.session.take_if(|_| agent.has_picker());
        let choice = self.record.choice.clone();
        let session: BoxFuture<_> = match self.session.take().and_then(|open| Some((open.process()?, open))) {
            Some((process, open)) if self.page.is_stale() => {
                let page = self.page.clone();
                Box::pin(async move {
                    page.relisted().await;
                    agent.adjust(open, process, choice).await
                })
            }
            Some((process, open)) if open.choice == choice => {
                self.session = Some(open);
                return self.prompt(turn, place, process).await;
            }
            Some((process, open)) => Box::pin(agent.adjust(open, process, choice)),
            None => {
                if self.record.session.is_none()
                    && !self.context.workspaces.exists(&self.record.owner, &self.record.workspace)
                {
                    self.record.workspace = agent.take_spare().unwrap_or_else(|| self.record.workspace.clone());
                }
                let (home, stored) = (self.home(), self.record.session.clone());
                let page = self.open_endpoint(&agent).await;
                Box::pin(async move { agent.open(&home, stored.as_ref(), page.as_ref(), &choice).await })
            }
        };
        self.phase = Phase::Opening { turn, place, session };
    }

    pub async fn prompt(&mut self, turn: TurnId, place: Place, process: Lease) {
        match (self.begin(turn).await, &self.session) {
            (Ok((blocks, tells)), Some(session)) => {
                let prompt = session.prompt(process, blocks);
                self.phase =
                    Phase::Prompting { turn, _place: place, prompt, tells, heard: Instant::now(), quiet: false };
            }
            (Err(error), _) => self.fail(turn, &Fault::new(FailureCode::StorageFailed, error)),
            (Ok(_), None) => unreachable!("the session was just opened"),
        }
    }

    /// Stores that the turn has begun, so that no restart runs it twice, and words its prompt.
    async fn begin(&mut self, turn: TurnId) -> anyhow::Result<(Vec<Block>, bool)> {
        let session = self.session.as_ref().map(|session| session.reference.clone());
        let folder = session.as_ref().map(|session| session.folder.to_string_lossy().into_owned());
        self.answer.begin(turn, folder.unwrap_or_default());
        self.results = Results::new(&self.answer.folder);
        let was_detached = session.as_ref().is_some_and(|it| it.borrowed.is_none()) && self.detach();
        let lost = self.record.session.clone().filter(|stored| Some(stored) != session.as_ref());
        let lost = lost.map(|stored| self.leftover(None, Some(stored)));
        let told = if lost.is_some() { TurnId(0) } else { self.record.told };

        self.set_state(turn, TurnState::Working);
        let record = ConversationRecord { session, told, ..self.record.clone() };
        self.save_as(record, Vec::from_iter(lost.clone().map(Write::Leftover))).await?;

        let untold = TurnId(told.0 + 1)..turn;
        let untold = match untold.is_empty() {
            true => Vec::new(),
            false => self.context.store.turns(&self.record.id, untold, recap::TURNS).await?.turns,
        };
        let (recap, files) = (recap::recap(&untold), self.hand_over(turn, &untold).await?);
        self.results.began = Some(SystemTime::now());
        if lost.is_some() || was_detached {
            self.log.send_if_modified(|log| log.add_part(turn, PartRecord::Notice(Notice::ContextRebuilt)).is_some());
        }
        if let Some(lost) = lost {
            // An agent may hand out the same id again.
            if lost.session.as_ref().map(|old| &old.id) != self.record.session.as_ref().map(|new| &new.id) {
                let context = self.context.clone();
                tokio::spawn(async move { leftovers::remove(&context, lost).await });
            } else {
                self.save(vec![Write::LeftoverGone(lost.id)]).await?;
            }
        }

        let log = self.log.borrow();
        let text = log.turn(turn).map(|turn| turn.text.as_str()).unwrap_or_default();
        logging::note_message(text);
        let seen = log.turn(turn).and_then(|turn| turn.context.as_ref()).map(context::describe);
        // An agent would take the text of files for the command's arguments.
        let has_files = log.turn(turn).is_some_and(|turn| !turn.files.is_empty());
        let listed = self.agent().filter(|_| !has_files).map_or(&[][..], |agent| &agent.settings().commands);
        // A command has to come first, so the recap waits for the next message.
        if let Some(command) = commands::agent_command(text, listed) {
            return Ok((vec![Block::Text(command)], recap.is_none()));
        }
        let text = if text.trim().is_empty() { ONLY_FILES.into() } else { commands::as_plain_text(text) };
        let words = recap.into_iter().chain(seen).chain([text]).map(Block::Text);
        Ok((files.into_iter().chain(words).collect(), true))
    }
}
