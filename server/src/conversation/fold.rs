//! Folds what the agent does into the log.

use super::{log::Log, tools};
use crate::{
    agent::{ToolPatch, plan_set_by},
    store::{PartRecord, ToolRecord},
};
use chat_bridge_protocol::{ApprovalState, FormState, Notice, Outcome, PartId, ToolState, TurnId, TurnState};
use std::collections::HashMap;

/// An answer is cut once its text and its tools' arguments and output pass this size, or it has this many parts.
const ANSWER_BYTES: usize = 8 * 1024 * 1024;
const ANSWER_PARTS: u32 = 20_000;
/// Calls that are recorded after an answer has ended.
const STRAY_CALLS: usize = 100;

/// The answer that the agent's updates belong to: the running one, or between turns the last.
#[derive(Default)]
pub struct Answer {
    pub turn: TurnId,
    /// The session's folder.
    pub folder: String,
    pub message: Option<String>,
    calls: HashMap<String, (TurnId, PartId)>,
    strays: Vec<(String, ToolRecord)>,
    pub plan: Option<PartId>,
    pub bytes: usize,
    parts: u32,
    /// The person has been given something to read.
    pub has_words: bool,
    /// The tokens that the agent last said were in its context.
    pub tokens: Option<u64>,
}

impl Answer {
    /// Calls of the previous turn are remembered, since their last update may come late.
    pub fn begin(&mut self, turn: TurnId, folder: String) {
        let mut calls = std::mem::take(&mut self.calls);
        calls.retain(|_, (of, _)| *of == self.turn);
        *self = Self { turn, folder, calls, ..Self::default() };
    }

    pub fn is_too_long(&self) -> bool {
        self.bytes > ANSWER_BYTES || self.parts > ANSWER_PARTS
    }

    /// Late text still belongs to an answer that the agent finished, but not to one that was cut short.
    pub fn takes_more(&self, log: &Log) -> bool {
        let state = log.turn(self.turn).map(|turn| turn.state);
        let open = matches!(
            state,
            Some(TurnState::Working | TurnState::Quiet | TurnState::Ended(Outcome::Finished | Outcome::Empty))
        );
        open && !self.is_too_long()
    }

    pub fn is_running(&self, log: &Log) -> bool {
        self.takes_more(log) && log.turn(self.turn).is_some_and(|turn| !turn.state.is_ended())
    }

    pub fn text(&mut self, log: &mut Log, text: String, message: Option<String>) {
        if text.is_empty() || !self.takes_more(log) {
            return;
        }
        self.bytes += text.len();
        self.has_words = self.has_words || !text.trim().is_empty();
        let goes_on = message.is_none() || self.message.is_none() || message == self.message;
        self.message = message.or(self.message.take());
        match log.last_text(self.turn).filter(|_| goes_on).and_then(|part| log.edit_part(self.turn, part)) {
            Some(PartRecord::Text(so_far)) => so_far.push_str(&text),
            _ => drop(self.add(log, PartRecord::Text(text))),
        }
        self.correct_outcome(log);
    }

    /// Adds a file, or the notice that stands for one.
    pub fn result(&mut self, log: &mut Log, part: PartRecord) {
        self.add(log, part);
        self.has_words = true;
        self.correct_outcome(log);
    }

    /// The chat must not say that there is no answer right below one.
    fn correct_outcome(&self, log: &mut Log) {
        if self.has_words && log.turn(self.turn).is_some_and(|turn| turn.state == TurnState::Ended(Outcome::Empty)) {
            log.set_state(self.turn, TurnState::Ended(Outcome::Finished));
        }
    }

    /// Gives back a call that came too late to be part of the answer, since the audit record needs it all the same.
    pub fn tool(&mut self, log: &mut Log, patch: ToolPatch) -> Option<(PartId, PartRecord)> {
        let Some((turn, part)) = self.call(log, &patch) else { return self.stray(patch) };
        if let Some(PartRecord::Tool(tool)) = log.edit_part(turn, part) {
            self.bytes = self.bytes.saturating_sub(weight(tool));
            tools::revise(tool, patch, &self.folder);
            self.bytes += weight(tool);
            let done = tool.input.as_deref().filter(|_| tool.state == ToolState::Completed && turn == self.turn);
            if let Some(steps) = done.and_then(|input| plan_set_by(&tool.label, input)) {
                self.plan(log, steps);
            }
        }
        None
    }

    fn stray(&mut self, patch: ToolPatch) -> Option<(PartId, PartRecord)> {
        let known = self.strays.iter().position(|(id, _)| *id == patch.call_id);
        let at = known.or((self.strays.len() < STRAY_CALLS).then_some(self.strays.len()))?;
        self.strays.extend(known.is_none().then(|| (patch.call_id.clone(), tools::begin(&patch))));
        let call = &mut self.strays[at].1;
        tools::revise(call, patch, &self.folder);
        // Past the ids of the answer's own parts.
        Some((PartId(2 * ANSWER_PARTS + at as u32), PartRecord::Tool(call.clone())))
    }

    pub fn knows_arguments(&self, log: &Log, call_id: &str) -> bool {
        let part = self.calls.get(call_id).and_then(|(turn, part)| log.turn(*turn)?.parts.get(part.0 as usize));
        matches!(part, Some(PartRecord::Tool(tool)) if !tool.arguments.is_empty())
    }

    /// Records that the agent was refused a call, with nobody asked.
    pub fn refuse(&mut self, log: &mut Log, (turn, part): (TurnId, PartId)) {
        let Some(PartRecord::Tool(tool)) = log.edit_part(turn, part) else { return };
        if tool.state != ToolState::Refused && turn == self.turn {
            tools::settle(tool, ToolState::Refused);
            let notice = Notice::Refused { kind: tool.kind, name: tool.name.clone() };
            self.add(log, PartRecord::Notice(notice));
            self.has_words = true;
        }
    }

    /// The part for a call, added if it is new. Agents revise calls that they never announced, and reuse ids.
    pub fn call(&mut self, log: &mut Log, patch: &ToolPatch) -> Option<(TurnId, PartId)> {
        let known = self.calls.get(&patch.call_id).filter(|(turn, _)| *turn == self.turn || !patch.announced);
        if known.is_none() {
            let part = self.is_running(log).then(|| self.add(log, PartRecord::Tool(tools::begin(patch))))??;
            self.calls.insert(patch.call_id.clone(), (self.turn, part));
        }
        self.calls.get(&patch.call_id).copied()
    }

    pub fn add(&mut self, log: &mut Log, part: PartRecord) -> Option<PartId> {
        self.parts += 1;
        log.add_part(self.turn, part)
    }
}

fn weight(tool: &ToolRecord) -> usize {
    let edits: usize = tool.edits.iter().map(|edit| edit.diff.len()).sum();
    edits + tool.output.len() + tool.input.as_deref().map_or(0, str::len)
}

/// Settles the open tool calls, approvals and forms of a turn that ends with `outcome`.
pub fn settle_calls(log: &mut Log, id: TurnId, outcome: Outcome) {
    let Some(turn) = log.turn(id) else { return };
    let is_open = |part: &PartRecord| match part {
        PartRecord::Tool(tool) => tool.state.is_open(),
        PartRecord::Approval(record) => record.approval.state == ApprovalState::Waiting,
        PartRecord::Form(form) => form.state == FormState::Waiting,
        _ => false,
    };
    let open: Vec<_> = (0..).zip(&turn.parts).filter(|(_, part)| is_open(part)).map(|(at, _)| PartId(at)).collect();
    let state =
        if matches!(outcome, Outcome::Finished | Outcome::Empty) { ToolState::NoResult } else { ToolState::Stopped };
    for part in open {
        match log.edit_part(id, part) {
            Some(PartRecord::Tool(tool)) => {
                tools::settle(tool, state);
                // When a killed server's calls ended is not known.
                tool.duration_ms = tool.duration_ms.filter(|_| outcome != Outcome::Interrupted);
            }
            Some(PartRecord::Form(form)) => form.state = FormState::Closed,
            Some(PartRecord::Approval(record)) => record.approval.state = ApprovalState::Withdrawn,
            _ => {}
        }
    }
}
