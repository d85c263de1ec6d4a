//! Folds the agent's plan and thoughts into the log.

use super::{fold::Answer, log::Log};
use crate::store::PartRecord;
use chat_bridge_protocol::{PartId, PlanStep};

const PLAN_STEPS: usize = 200;
const STEP_CHARS: usize = 500;
/// A part is sent and stored whole when it changes, so a long thought is a run of short ones.
const THOUGHT_BYTES: usize = 2048;

impl Answer {
    /// An answer has one plan, which changes in place.
    pub fn plan(&mut self, log: &mut Log, mut steps: Vec<PlanStep>) {
        if !self.is_running(log) {
            return;
        }
        steps.truncate(PLAN_STEPS);
        for step in &mut steps {
            step.text = step.text.replace(&format!("{}/", self.folder), "").chars().take(STEP_CHARS).collect();
        }
        match self.plan.and_then(|part| log.edit_part(self.turn, part)) {
            Some(held) => *held = PartRecord::Plan(steps),
            None if steps.is_empty() => {}
            None => self.plan = self.add(log, PartRecord::Plan(steps)),
        }
    }

    pub fn thought(&mut self, log: &mut Log, text: String) {
        let Some(parts) = log.turn(self.turn).filter(|_| self.is_running(log)).map(|turn| &turn.parts) else { return };
        self.bytes += text.len();
        let has_room = matches!(parts.last(), Some(PartRecord::Thought(so_far)) if so_far.len() < THOUGHT_BYTES);
        let last = has_room.then(|| PartId(parts.len() as u32 - 1));
        match last.and_then(|part| log.edit_part(self.turn, part)) {
            Some(PartRecord::Thought(so_far)) => so_far.push_str(&text),
            _ if text.is_empty() => {}
            _ => drop(self.add(log, PartRecord::Thought(text))),
        }
    }
}
