//! The pages that show a conversation, and the calls that pass between its agent and their tools.
//!
//! The agent sees the tools of one tab: the one that sent the message it is answering.

pub mod context;
mod mcp;
mod tools;

pub use mcp::{Endpoint, Endpoints};
pub use tools::admit;

use crate::store::{now, random_id};
use chat_bridge_protocol::{PAGE_TOOL_BYTES, PageCall, PageResult};
use rmcp::model::Tool;
use std::{collections::VecDeque, sync::Arc, time::Duration};
use tokio::{
    sync::{oneshot, watch},
    time::{Instant, timeout, timeout_at},
};

pub const TAB_ID_BYTES: usize = 128;
/// The latest messages whose tab is remembered. More than can wait in a conversation.
const SENDERS: usize = 128;
/// Past this many open calls, another fails.
const CALLS_AT_ONCE: usize = 16;
/// How long a call waits for a tab that has lost its connection.
const RECONNECT: Duration = Duration::from_secs(5);
/// How long a turn waits for the agent to fetch a changed list of tools. Some agents never do.
const RELIST: Duration = Duration::from_secs(2);

const GONE: &str = "The user's page is closed or was left, so the tool did not run.";
const SILENT: &str = "The user's page did not answer in time. The tool may or may not have run.";
const NO_TURN: &str = "A page tool runs only while a message from that page is being answered.";

/// One conversation's pages.
#[derive(Clone, Default)]
pub struct Page(watch::Sender<State>);

#[derive(Default)]
struct State {
    /// Oldest first. A tab that has reconnected may be here twice, until its old socket is found dead.
    tabs: Vec<Tab>,
    /// Message ids, each with the tab that sent it.
    senders: VecDeque<(String, String)>,
    /// The tab whose message is being answered.
    asker: Option<String>,
    offered: Arc<[Tool]>,
    /// What the agent last fetched, once it has.
    listed: Option<Arc<[Tool]>>,
    calls: Vec<Call>,
}

struct Tab {
    id: String,
    socket: String,
    tools: Arc<[Tool]>,
}

struct Call {
    id: String,
    /// Taken by the socket that passes it on.
    unsent: Option<PageCall>,
    result: oneshot::Sender<PageResult>,
}

impl State {
    fn asking_tab(&self) -> Option<&Tab> {
        self.tabs.iter().rfind(|tab| Some(&tab.id) == self.asker.as_ref())
    }

    fn is_stale(&self) -> bool {
        self.listed.as_ref().is_some_and(|listed| *listed != self.offered)
    }
}

impl Page {
    /// Connects a tab, whose `id` is the same on each of its sockets.
    pub fn attach(&self, id: String) -> Attached {
        let socket = random_id();
        self.0.send_modify(|state| state.tabs.push(Tab { id: id.clone(), socket: socket.clone(), tools: [].into() }));
        Attached { page: self.clone(), tab: id, socket }
    }

    pub fn begin_turn(&self, message: &str) {
        self.0.send_modify(|state| {
            state.asker = state.senders.iter().rfind(|(id, _)| id == message).map(|(_, tab)| tab.clone());
            state.offered = state.asking_tab().map(|tab| tab.tools.clone()).unwrap_or_default();
        });
    }

    /// Open calls fail, and those that have not left never will.
    pub fn end_turn(&self) {
        self.0.send_if_modified(|state| {
            state.calls.clear();
            state.asker.take().is_some()
        });
    }

    /// Whether the agent holds another list of tools than this turn's.
    pub fn is_stale(&self) -> bool {
        self.0.borrow().is_stale()
    }

    pub async fn relisted(&self) {
        if timeout(RELIST, self.0.subscribe().wait_for(|state| !state.is_stale())).await.is_err() {
            tracing::warn!("the agent did not fetch the page's changed tools, and keeps those that it knew");
            self.0.send_modify(|state| state.listed = None);
        }
    }

    fn list(&self) -> Vec<Tool> {
        self.0.send_modify(|state| state.listed = Some(state.offered.clone()));
        self.0.borrow().offered.to_vec()
    }

    /// Waits until the tools on offer differ from `known`, and updates it.
    async fn changed(&self, known: &mut Arc<[Tool]>) {
        if let Ok(state) = self.0.subscribe().wait_for(|state| state.offered != *known).await {
            *known = state.offered.clone();
        }
    }

    /// Both the result and the error are text for the model.
    async fn call(&self, name: &str, arguments: String, patience: Duration) -> Result<String, String> {
        {
            let state = self.0.borrow();
            if state.asker.is_none() {
                return Err(NO_TURN.into());
            } else if !state.offered.iter().any(|tool| tool.name == name) {
                return Err("The user's page offers no such tool now.".into());
            } else if state.calls.len() >= CALLS_AT_ONCE {
                return Err(format!("{CALLS_AT_ONCE} calls already wait for the page, so this one did not run."));
            }
        }
        let (id, deadline, (result, answered)) = (random_id(), Instant::now() + patience, oneshot::channel());
        let call =
            PageCall { id: id.clone(), name: name.into(), arguments, until: now() + patience.as_millis() as u64 };
        self.0.send_modify(|state| state.calls.push(Call { id: id.clone(), unsent: Some(call), result }));
        let _open = OpenCall(self, &id);

        let has_left = |state: &State| !state.calls.iter().any(|call| call.id == id && call.unsent.is_some());
        timeout(RECONNECT.min(patience), self.0.subscribe().wait_for(has_left)).await.map(drop).map_err(|_| GONE)?;
        let PageResult { mut text, failed, .. } =
            timeout_at(deadline, answered).await.map_err(|_| SILENT)?.map_err(|_| NO_TURN)?;
        if text.len() > PAGE_TOOL_BYTES {
            text.truncate(text.floor_char_boundary(PAGE_TOOL_BYTES));
            text.push_str("\n(The rest of this result is left out.)");
        }
        if failed { Err(text) } else { Ok(text) }
    }
}

/// Withdraws a call for which the agent no longer waits.
struct OpenCall<'a>(&'a Page, &'a str);

impl Drop for OpenCall<'_> {
    fn drop(&mut self) {
        self.0.0.send_modify(|state| state.calls.retain(|call| call.id != self.1));
    }
}

/// One socket of a tab.
pub struct Attached {
    page: Page,
    pub tab: String,
    socket: String,
}

impl Attached {
    /// Replaces the tab's tools.
    pub fn offer(&self, tools: Vec<Tool>) {
        self.page.0.send_modify(|state| {
            if let Some(tab) = state.tabs.iter_mut().find(|tab| tab.socket == self.socket) {
                tab.tools = tools.into();
            }
            if let Some(tab) = state.asking_tab() {
                state.offered = tab.tools.clone();
            }
        });
    }

    /// Notes that a message comes from this tab.
    pub fn sends(&self, message: &str) {
        self.page.0.send_modify(|state| {
            if state.senders.len() == SENDERS {
                state.senders.pop_front();
            }
            state.senders.push_back((message.into(), self.tab.clone()));
        });
    }

    /// Whoever gets a call is the only one who ever does.
    pub async fn next_call(&self) -> PageCall {
        let mut changes = self.page.0.subscribe();
        loop {
            let mut taken = None;
            self.page.0.send_if_modified(|state| {
                if self.is_asking(state) {
                    taken = state.calls.iter_mut().find_map(|call| call.unsent.take());
                }
                taken.is_some()
            });
            match taken {
                Some(call) => return call,
                None => drop(changes.changed().await),
            }
        }
    }

    /// A result that is late, or from another tab, is ignored.
    pub fn answer(&self, result: PageResult) {
        self.page.0.send_modify(|state| {
            if let Some(at) = state.calls.iter().position(|call| call.id == result.id)
                && self.is_asking(state)
            {
                let _ = state.calls.remove(at).result.send(result);
            }
        });
    }

    fn is_asking(&self, state: &State) -> bool {
        state.asking_tab().is_some_and(|tab| tab.socket == self.socket)
    }
}

impl Drop for Attached {
    fn drop(&mut self) {
        self.page.0.send_modify(|state| state.tabs.retain(|tab| tab.socket != self.socket));
    }
}
