//! The approvals that wait, across all conversations, and who may decide them.

use crate::{person::Person, refused::Refused, store::Owner};
use chat_bridge_protocol::{ApprovalId, Decision, Refusal, WaitingApproval};
use tokio::sync::{mpsc, watch};

pub struct Verdict {
    pub approval: ApprovalId,
    pub decision: Decision,
    pub by: Owner,
}

pub struct Entry {
    pub owner: Owner,
    pub waiting: WaitingApproval,
    /// Leads to the conversation's actor. It gets at most one verdict for each entry.
    pub verdicts: mpsc::UnboundedSender<Verdict>,
}

impl Entry {
    fn is_for(&self, person: &Person) -> bool {
        if self.waiting.approval.by_admin { person.admin } else { self.owner == person.owner }
    }
}

#[derive(Clone, Default)]
pub struct Desk(watch::Sender<Vec<Entry>>);

impl Desk {
    pub fn add(&self, entry: Entry) {
        self.0.send_modify(|entries| entries.push(entry));
    }

    pub fn take(&self, id: &ApprovalId) -> Option<Entry> {
        let mut taken = None;
        self.0.send_if_modified(|entries| {
            taken = entries.iter().position(|entry| entry.waiting.approval.id == *id).map(|at| entries.remove(at));
            taken.is_some()
        });
        taken
    }

    pub fn decide(&self, person: &Person, approval: ApprovalId, decision: Decision) -> Result<(), Refused> {
        let missing =
            || Refused::new(Refusal::NoSuchApproval, "No such approval waits for you. It may have been settled.");
        let entries = self.0.borrow();
        let entry = entries.iter().find(|entry| entry.waiting.approval.id == approval).ok_or_else(missing)?;
        match (entry.is_for(person), entry.owner == person.owner) {
            (true, _) => drop(entries),
            (false, true) => return Err(Refused::new(Refusal::NotAllowed, "An admin decides this.")),
            _ => return Err(missing()),
        }
        let verdict = Verdict { approval, decision, by: person.owner.clone() };
        self.take(&verdict.approval).ok_or_else(missing)?.verdicts.send(verdict).map_err(|_| missing())
    }

    pub fn count(&self) -> usize {
        self.0.borrow().len()
    }

    /// For an admin: whoever decides them.
    pub fn oldest(&self, limit: usize) -> Vec<WaitingApproval> {
        self.0.borrow().iter().take(limit).map(|entry| entry.waiting.clone()).collect()
    }

    /// Those that `person` may decide, oldest first.
    pub fn waiting_for(&self, person: &Person) -> Vec<WaitingApproval> {
        self.0.borrow().iter().filter(|entry| entry.is_for(person)).map(|entry| entry.waiting.clone()).collect()
    }

    /// For an admin. The first list comes at once.
    pub fn watch(&self) -> DeskWatch {
        let mut entries = self.0.subscribe();
        entries.mark_changed();
        DeskWatch(entries)
    }
}

pub struct DeskWatch(watch::Receiver<Vec<Entry>>);

impl DeskWatch {
    pub async fn next(&mut self) -> Option<Vec<WaitingApproval>> {
        self.0.changed().await.ok()?;
        let entries = self.0.borrow_and_update();
        Some(entries.iter().map(|entry| &entry.waiting).filter(|waiting| waiting.approval.by_admin).cloned().collect())
    }
}
