//! The conversation's agent, model and mode. The server decides, and the pickers show what it says.

use super::Chat;
use chat_bridge_protocol::{AgentOffer, ClientFrame, Wish};
use leptos::prelude::*;

impl Chat {
    /// What the conversation's agent offers.
    pub fn agent(self) -> Option<AgentOffer> {
        let (welcome, choice) = (self.welcome.read(), self.choice.read());
        welcome.as_ref()?.agents.iter().find(|agent| agent.id == choice.agent).cloned()
    }

    pub fn choose(self, wish: Wish) {
        self.refusal.maybe_update(|refusal| refusal.take().is_some());
        self.send(&ClientFrame::Choose(wish));
    }
}
