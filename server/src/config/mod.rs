//! The admin's settings: `chat-bridge.json`, `.env` and the environment, checked and with defaults filled in.

use chat_bridge_protocol::ToolMode;
use std::{collections::BTreeMap, ffi::OsString, path::PathBuf, time::Duration};

/// Every path in here is absolute.
#[derive(Clone, Debug)]
pub struct Config {
    /// Where the admin's `opencode.json`, `AGENTS.md` and `.opencode/` are looked for.
    pub base_dir: PathBuf,
    pub data_dir: PathBuf,
    /// `SESSION_BASE_DIR/web`, else `workspaces` in the data folder.
    pub workspaces_dir: PathBuf,
    /// The shorter of the two `SESSION_RETENTION_*` variables.
    pub workspace_retention: Option<Duration>,
    /// Where `BRIDGE_DEBUG=1` writes the lines exchanged with the agent.
    pub debug_log: Option<PathBuf>,
    /// The heading of `/help`.
    pub bot_name: String,
    /// Mentioned in `/help` when the admin set one.
    pub trigger: Option<String>,
    pub web: Web,
    pub acp: Acp,
    pub isolation: Isolation,
    pub tool_messages: ToolMessages,
    pub limits: Limits,
    pub timeouts: Timeouts,
    /// The process's environment, over what the `.env` files set. Agents inherit it.
    pub env: BTreeMap<OsString, OsString>,
    /// Sentences for start-up about settings that were accepted but have no effect.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Web {
    pub host: String,
    /// `WEB_PORT=0` picks a free port.
    pub port: u16,
    /// Each as a browser sends it in `Origin`, or `*`.
    pub allowed_origins: Vec<String>,
    pub public_url: Option<url::Url>,
}

#[derive(Clone, Debug)]
pub struct Acp {
    /// `None` when the admin named no agent.
    pub command: Option<String>,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// Stored sessions resume only under the same id. `None` derives it from the command line.
    pub backend_id: Option<String>,
    pub profile_dir: Option<PathBuf>,
    /// The agent's own commands that colleagues may run, without the slash.
    pub commands: Vec<String>,
}

/// Who shares an agent process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Isolation {
    #[default]
    Auto,
    Shared,
    Person,
    Conversation,
}

#[derive(Clone, Debug)]
pub struct ToolMessages {
    pub mode: ToolMode,
    pub show_arguments: bool,
    /// Trimmed, and none is blank.
    pub show_output_for: Vec<String>,
    pub max_trace_entries: u32,
}

#[derive(Clone, Debug)]
pub struct Limits {
    /// 100 by default.
    pub turns_at_once: u32,
    /// 32 by default.
    pub agent_processes: u32,
    /// 256 KiB by default.
    pub message_bytes: u32,
    /// 20,000 by default.
    pub sockets: u32,
}

/// In the file these are `timeouts.startSeconds` and so on, and may have fractions.
#[derive(Clone, Debug)]
pub struct Timeouts {
    /// For the agent to start, and to open a session. 60 s by default.
    pub start: Duration,
    /// Silence after which the person is told that the agent is slow. 20 s by default.
    pub quiet: Duration,
    /// Silence after which the turn ends. 600 s by default.
    pub silence: Duration,
    /// For the agent to confirm a Stop before its process is replaced. 5 s by default.
    pub stop: Duration,
}
