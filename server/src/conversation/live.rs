//! What an admin may know of turns: whose they are and how they stand, but nothing that was said.

use super::{Conversation, actor::Actor};
use crate::{
    metrics,
    store::{Owner, now},
};
use chat_bridge_protocol::{ConversationId, Outcome, TurnId, TurnState};
use serde::Serialize;
use std::time::Duration;

/// A turn that has not ended.
#[derive(Serialize)]
pub struct LiveTurn {
    pub conversation: ConversationId,
    pub turn: TurnId,
    pub person: Owner,
    pub agent: String,
    pub state: TurnState,
    /// When its message came.
    pub since: u64,
}

impl LiveTurn {
    /// Otherwise it waits, and a restart does not harm it.
    pub fn is_running(&self) -> bool {
        matches!(self.state, TurnState::Starting | TurnState::Working | TurnState::Quiet)
    }
}

impl Conversation {
    pub fn live_turns(&self) -> Vec<LiveTurn> {
        let log = self.log.borrow();
        let live = log.turns().filter(|turn| !turn.state.is_ended()).map(|turn| LiveTurn {
            conversation: self.id.clone(),
            turn: turn.id,
            person: self.owner.clone(),
            agent: log.choice.agent.clone(),
            state: turn.state,
            since: turn.created_at,
        });
        live.collect()
    }
}

impl Actor {
    /// Tells the metrics and the log.
    pub fn count_end(&self, turn: TurnId, outcome: Outcome) {
        let log = self.log.borrow();
        let (agent, ms) = (&log.choice.agent, log.turn(turn).map_or(0, |turn| now().saturating_sub(turn.created_at)));
        metrics::turn_ended(agent, outcome, Duration::from_millis(ms));
        let outcome = metrics::outcome_name(outcome);
        tracing::info!(conversation = self.record.id.0, turn = turn.0, agent, outcome, ms, "turn ended");
    }
}
