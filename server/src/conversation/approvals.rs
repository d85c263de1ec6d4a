//! One conversation's requests for permission, from asking to the answer that the agent gets.

use super::{
    actor::Actor,
    card,
    desk::{Desk, Entry, Verdict},
    tools,
};
use crate::{
    agent::ToolPatch,
    config::{self, ToolMessages},
    store::{ApprovalRecord, Owner, PartRecord, ToolRecord, now, random_id},
};
use chat_bridge_protocol::{
    Approval, ApprovalId, ApprovalState, Decision, PartId, ToolKind, ToolState, TurnId, WaitingApproval,
};
use serde_json::Value;
use std::time::Duration;
use tokio::{
    sync::{mpsc, oneshot},
    time::Instant,
};

/// Requests that may wait in one conversation. Further ones are refused.
const WAITING: usize = 32;

/// OpenCode may ask for an MCP tool just before it reports the call's arguments, so a request without any waits.
const LATE_ARGUMENTS: Duration = Duration::from_secs(1);

/// What "always" covers.
type Tool = (ToolKind, Option<String>);

/// Dropping it tells the agent that the request is cancelled.
struct Request {
    id: ApprovalId,
    turn: TurnId,
    part: PartId,
    /// The tool call that it is for.
    call: (TurnId, PartId),
    tool: Tool,
    answer: oneshot::Sender<bool>,
    deadline: Instant,
}

pub struct Approvals {
    desk: Desk,
    waiting: Vec<Request>,
    /// Requests that wait for their arguments, each until its deadline.
    early: Vec<(ToolPatch, oneshot::Sender<bool>, Instant)>,
    /// Kept here and never handed to the agent, whose own "always" would reach other conversations.
    always: Vec<(Tool, Owner)>,
    sender: mpsc::UnboundedSender<Verdict>,
    pub verdicts: mpsc::UnboundedReceiver<Verdict>,
}

impl Approvals {
    pub fn new(desk: Desk) -> Self {
        let (sender, verdicts) = mpsc::unbounded_channel();
        Self { desk, waiting: Vec::new(), early: Vec::new(), always: Vec::new(), sender, verdicts }
    }

    /// When the oldest request runs out of time, if one waits.
    pub fn deadline(&self) -> Option<Instant> {
        let early = self.early.iter().map(|(.., deadline)| *deadline);
        early.chain(self.waiting.first().map(|request| request.deadline)).min()
    }

    /// Lets the requests for this call go on, if `patch` brings its arguments.
    pub fn note(&mut self, patch: &ToolPatch) {
        let described = self.early.iter_mut().filter(|(request, ..)| request.call_id == patch.call_id);
        described.filter(|_| tools::has_arguments(patch)).for_each(|(.., deadline)| *deadline = Instant::now());
    }

    pub fn withdraw_all(&mut self) {
        self.early.clear();
        self.waiting.drain(..).for_each(|request| drop(self.desk.take(&request.id)));
    }
}

impl Drop for Approvals {
    fn drop(&mut self) {
        self.withdraw_all();
    }
}

impl Actor {
    pub fn ask(&mut self, call: ToolPatch, answer: oneshot::Sender<bool>) {
        let is_described = tools::has_arguments(&call)
            || !call.changes.is_empty()
            || self.answer.knows_arguments(&self.log.borrow(), &call.call_id);
        if is_described || self.approvals.early.len() >= WAITING {
            self.put_question(call, answer);
        } else {
            self.approvals.early.push((call, answer, Instant::now() + LATE_ARGUMENTS));
        }
    }

    fn put_question(&mut self, mut call: ToolPatch, answer: oneshot::Sender<bool>) {
        let (mode, patience) = (self.context.config.approvals, self.context.config.timeouts.approval);
        let changes = std::mem::take(&mut call.changes);
        let Some((at, tool, input)) = self.describe(call) else { return };
        let details = match mode {
            config::Approvals::Refuse => None,
            _ => {
                card::details(&input, &changes, &self.answer.folder).filter(|_| self.approvals.waiting.len() < WAITING)
            }
        };
        let Some(details) = details else {
            self.log.send_modify(|log| self.answer.refuse(log, at));
            let _ = answer.send(false);
            return;
        };

        let (id, key) = (ApprovalId(random_id()), (tool.kind, tool.name.clone()));
        let approval = Approval {
            id: id.clone(),
            kind: tool.kind,
            may_remember: tool.name.is_some() || tool.kind != ToolKind::Other,
            name: tool.name,
            details,
            by_admin: mode == config::Approvals::Admins,
            state: ApprovalState::Waiting,
        };
        let granted_by = self.approvals.always.iter().find(|(tool, _)| *tool == key).map(|(_, by)| by.clone());
        let record = ApprovalRecord {
            approval: approval.clone(),
            label: tool.label,
            input: Some(tools::audited(&input)),
            asked_at: now(),
            decided_by: None,
            remembered: granted_by.is_some(),
        };
        let (turn, mut part) = (self.answer.turn, None);
        self.log.send_modify(|log| part = self.answer.add(log, PartRecord::Approval(Box::new(record))));
        let Some(part) = part else { return };

        let (owner, verdicts) = (self.record.owner.clone(), self.approvals.sender.clone());
        match granted_by {
            Some(by) => drop(verdicts.send(Verdict { approval: id.clone(), decision: Decision::Allow, by })),
            None => {
                let person = self.record.owner_name.clone().unwrap_or_else(|| owner.0.clone());
                self.approvals.desk.add(Entry { owner, waiting: WaitingApproval { person, approval }, verdicts });
            }
        }
        let deadline = Instant::now() + patience;
        self.approvals.waiting.push(Request { id, turn, part, call: at, tool: key, answer, deadline });
    }

    /// The call that a request is for, and its arguments. Agents spread those over the call and the request.
    fn describe(&mut self, mut request: ToolPatch) -> Option<((TurnId, PartId), ToolRecord, Value)> {
        let mut at = None;
        self.log.send_modify(|log| at = self.answer.call(log, &request));
        let (turn, part) = at?;
        let PartRecord::Tool(tool) = self.log.borrow().turn(turn)?.parts.get(part.0 as usize)?.clone() else {
            return None;
        };
        // Without arguments, `input` holds only a title.
        let known = tool
            .input
            .as_deref()
            .filter(|_| !tool.arguments.is_empty())
            .and_then(|input| serde_json::from_str(input).ok());
        request.input = match (known, request.input.take()) {
            (Some(Value::Object(mut known)), Some(Value::Object(asked))) => {
                known.extend(asked);
                Some(Value::Object(known))
            }
            (known, asked) => asked.or(known),
        };
        let input = tools::input_of(&request).unwrap_or_default();
        request.state = None;
        self.log.send_modify(|log| _ = self.answer.tool(log, request));
        Some(((turn, part), tool, input))
    }

    /// The agent is allowed nothing before the audit record holds who allowed it.
    pub async fn decide(&mut self, Verdict { approval, decision, by }: Verdict) {
        let Some(at) = self.approvals.waiting.iter().position(|request| request.id == approval) else { return };
        let request = self.approvals.waiting.remove(at);
        let may_remember = request.tool.1.is_some() || request.tool.0 != ToolKind::Other;
        let state = match decision {
            Decision::Always if may_remember => ApprovalState::AllowedAlways,
            Decision::Allow | Decision::Always => ApprovalState::Allowed,
            Decision::Deny => return self.turn_down(request, ApprovalState::Denied, Some(by)),
        };
        self.settle(&request, state, Some(by.clone()));
        if self.save(Vec::new()).await.is_err() {
            return self.turn_down(request, ApprovalState::Withdrawn, None);
        }
        if state == ApprovalState::AllowedAlways {
            self.approvals.always.push((request.tool, by));
        }
        let _ = request.answer.send(true);
    }

    pub fn expire_approvals(&mut self) {
        while let Some(at) = self.approvals.early.iter().position(|(.., deadline)| *deadline <= Instant::now()) {
            let (call, answer, _) = self.approvals.early.remove(at);
            self.put_question(call, answer);
        }
        while self.approvals.waiting.first().is_some_and(|request| request.deadline <= Instant::now()) {
            let request = self.approvals.waiting.remove(0);
            self.approvals.desk.take(&request.id);
            self.turn_down(request, ApprovalState::TimedOut, None);
        }
    }

    fn turn_down(&mut self, request: Request, state: ApprovalState, by: Option<Owner>) {
        self.settle(&request, state, by);
        self.log.send_modify(|log| {
            if let Some(PartRecord::Tool(tool)) = log.edit_part(request.call.0, request.call.1) {
                tools::settle(tool, ToolState::Refused);
            }
        });
        // Agents end the turn without a word after a refusal, and the card says why.
        self.answer.has_words = true;
        let _ = request.answer.send(false);
    }

    fn settle(&mut self, request: &Request, state: ApprovalState, by: Option<Owner>) {
        self.log.send_modify(|log| {
            if let Some(PartRecord::Approval(record)) = log.edit_part(request.turn, request.part) {
                (record.approval.state, record.decided_by) = (state, by);
            }
        });
        self.heard_from_agent();
    }
}

/// The approval as the person in the conversation may see it, if at all.
pub fn show(record: &ApprovalRecord, display: &ToolMessages) -> Option<Approval> {
    let mut approval = (!record.remembered).then(|| record.approval.clone())?;
    if approval.by_admin && !display.show_arguments {
        approval.details.clear();
    }
    Some(approval)
}
