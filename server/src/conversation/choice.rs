//! A conversation's agent, model and mode. The admin's lists are checked when one is chosen, and again at each turn.

use super::{
    Context, Conversation,
    actor::{Actor, Command},
};
use crate::{
    agent::Agent,
    refused::Refused,
    store::{ChoiceRecord, ConversationRecord},
};
use chat_bridge_protocol::{Choice, FailureCode, Named, Refusal, Wish};
use std::sync::Arc;
use tokio::sync::oneshot;

impl Context {
    /// `None` if the conversation began with an agent that is no longer set up.
    pub(super) fn agent_of(&self, record: &ChoiceRecord) -> Option<&Arc<Agent>> {
        let named = record.agent.as_deref().and_then(|name| self.agents.get(name));
        named.or_else(|| (!record.fixed).then(|| self.agents.first()))
    }

    /// What holds now of what was chosen.
    pub(super) fn choice_of(&self, record: &ChoiceRecord) -> Choice {
        match self.agent_of(record) {
            Some(agent) => agent.permit(record),
            None => Choice { agent: record.agent.clone().unwrap_or_default(), gone: true, ..Choice::default() },
        }
    }

    /// What a conversation that had chosen `before` has after `wish`, if the admin offers that.
    pub fn grant(&self, before: &ChoiceRecord, wish: Wish) -> Result<ChoiceRecord, Refused> {
        let (agents, mut choice) = (&self.agents, before.clone());
        let mut agent = self.agent_of(before).ok_or_else(gone)?;
        if choice.agent.as_ref() != Some(&agent.settings().name) {
            choice = ChoiceRecord::default();
        }
        if let Some(name) = wish.agent.filter(|name| *name != agent.settings().name) {
            let names = agents.iter().map(|agent| &agent.settings().name);
            agent = agents.get(&name).ok_or_else(|| not_offered("agent", names))?;
            if choice.fixed {
                let message = "A conversation keeps its agent. Open a new one to choose another.";
                return Err(Refused::new(Refusal::AgentFixed, message));
            }
            choice = ChoiceRecord::default();
        }
        let offer = agent.offer();
        choice.agent = Some(offer.id);
        pick(&mut choice.model, wish.model, &offer.models, "model")?;
        pick(&mut choice.mode, wish.mode, &offer.modes, "mode")?;
        Ok(choice)
    }
}

impl Conversation {
    /// Who answers now.
    pub fn choice(&self) -> Choice {
        Choice::clone(&self.log.borrow().choice)
    }

    /// The choice is stored when this returns. It holds from the next turn that begins.
    pub async fn choose(&self, wish: Wish) -> Result<(), Refused> {
        let (done, result) = oneshot::channel();
        let _ = self.commands.send(Command::Choose { wish, done }).await;
        result.await.unwrap_or_else(|_| Err(Refused::storage()))
    }
}

impl Actor {
    /// Records how a turn went.
    pub fn report(&self, failure: Option<FailureCode>) {
        self.agent().inspect(|agent| agent.report(failure));
    }

    pub fn agent(&self) -> Option<&Arc<Agent>> {
        self.context.agent_of(&self.record.choice)
    }

    /// `choice` once a message has gone to its agent.
    pub fn fixed_choice(&self, choice: ChoiceRecord) -> Result<ChoiceRecord, Refused> {
        let agent = self.context.agent_of(&choice).ok_or_else(gone)?.settings().name.clone();
        Ok(ChoiceRecord { agent: Some(agent), fixed: true, ..choice })
    }

    /// The choice for a message that comes with `wish`. It must not reach the turns ahead of that message.
    pub fn choice_with(&self, wish: Option<Wish>) -> Result<ChoiceRecord, Refused> {
        let Some(wish) = wish.filter(|wish| *wish != Wish::default()) else { return Ok(self.record.choice.clone()) };
        let (choice, log) = (self.context.grant(&self.record.choice, wish)?, self.log.borrow());
        if self.context.choice_of(&choice) != self.context.choice_of(&self.record.choice)
            && log.turns().any(|turn| !turn.state.is_ended())
        {
            let message = "The model and mode cannot change while turns wait or run. Send this when they have ended.";
            return Err(Refused::new(Refusal::QueueFull, message));
        }
        Ok(choice)
    }

    pub async fn choose(&mut self, wish: Wish) -> Result<(), Refused> {
        let choice = self.context.grant(&self.record.choice, wish)?;
        if choice != self.record.choice {
            self.context.limits.allowance.count_message(&self.record.owner)?;
            let record = ConversationRecord { choice, ..self.record.clone() };
            self.save_as(record, Vec::new()).await.map_err(|_| Refused::storage())?;
        }
        self.show_choice();
        Ok(())
    }

    /// Lets readers know of a change.
    pub fn show_choice(&self) {
        let choice = self.context.choice_of(&self.record.choice);
        self.log.send_if_modified(|log| std::mem::replace(&mut log.choice, choice.into()) != log.choice);
    }
}

fn pick(held: &mut Option<String>, wanted: Option<String>, offered: &[Named], what: &str) -> Result<(), Refused> {
    let Some(wanted) = wanted else { return Ok(()) };
    let at = offered.iter().position(|it| it.id == wanted);
    let at = at.ok_or_else(|| not_offered(what, offered.iter().map(|it| &it.id)))?;
    // The default is not stored by name, so that the conversation follows when the admin changes it.
    *held = (at > 0).then_some(wanted);
    Ok(())
}

fn not_offered<'a>(what: &str, offered: impl Iterator<Item = &'a String>) -> Refused {
    let offered = offered.cloned().reduce(|all, next| all + ", " + &next).unwrap_or_else(|| "none".into());
    Refused::new(Refusal::NotOffered, format!("That {what} is not offered. On offer: {offered}."))
}

fn gone() -> Refused {
    Refused::new(Refusal::AgentGone, "The agent of this conversation has been removed. Open a new conversation.")
}
