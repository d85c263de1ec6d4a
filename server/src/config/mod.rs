//! The admin's settings: `chat-bridge.json`, `.env` and the environment, checked and with defaults filled in.
//!
//! A field here is a key of the file, and its doc comment is the key's description in the JSON Schema.

mod agents;
mod dotenv;
mod files;
mod identity;
mod jsonc;
mod keys;
mod legacy;
mod load;
mod mcp;
mod operation;
mod picker;
mod reader;
mod sandbox;
#[cfg(test)]
mod tests;
mod values;

pub use agents::DEFAULT_AGENT;
pub use identity::{Identity, People, Proxy};
pub use jsonc::read_jsonc;
pub use mcp::{McpServer, PAGE_SERVER, is_page_name};
pub use operation::{LogFormat, LogLevel};
pub use sandbox::{Openings, Sandbox};
pub use values::absolute;

use chat_bridge_protocol::ToolMode;
use legacy::Connector;
use schemars::JsonSchema;
use serde::Deserialize;
use std::{collections::BTreeMap, ffi::OsString, path::PathBuf, time::Duration};

/// Every path in here is absolute.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[schemars(title = "chat-bridge.json", description = "The settings of a Chat Bridge server.")]
pub struct Config {
    /// Where the admin's `opencode.json`, `AGENTS.md` and `.opencode/` are looked for.
    #[serde(skip)]
    pub base_dir: PathBuf,
    /// The config file, which need not exist.
    #[serde(skip)]
    pub file: PathBuf,
    /// Holds the database and the workspaces. By default `chat-bridge` in the user's data folder.
    #[serde(deserialize_with = "values::path")]
    pub data_dir: PathBuf,
    /// `SESSION_BASE_DIR/web`, else `workspaces` in the data folder.
    #[serde(skip)]
    pub workspaces_dir: PathBuf,
    /// The shorter of the two `SESSION_RETENTION_*` variables.
    #[serde(skip)]
    pub workspace_retention: Option<Duration>,
    /// Where `BRIDGE_DEBUG=1` writes the lines exchanged with the agent.
    #[serde(skip)]
    pub debug_log: Option<PathBuf>,
    /// The heading of `/help`. "Chat Bridge" by default.
    pub bot_name: String,
    /// Mentioned in `/help` when the admin set one.
    pub trigger: Option<String>,
    /// Plain text that an empty chat shows, unless the host page gives its own.
    pub welcome: Option<String>,
    /// Questions that an empty chat offers as buttons.
    pub starters: Vec<String>,
    pub web: Web,
    pub identity: Identity,
    /// Who may use the chat besides admins: user ids, e-mail addresses, `*@example.com` or `group:NAME`.
    /// Without this key, everyone who signs in.
    pub allowed_users: Option<Vec<People>>,
    /// Who decides approvals and reads the audit record, written like `allowedUsers`.
    pub admins: Vec<People>,
    /// Keys for programs, by name.
    pub api_keys: BTreeMap<String, keys::ApiKey>,
    /// Whom a refused person should ask. By default the e-mail addresses in `admins`.
    pub contact: Option<String>,
    /// The agent that these settings are for: the first, unless they come from [`Config::for_agent`].
    #[serde(skip)]
    pub acp: Acp,
    /// The short form for one agent.
    #[serde(rename = "acp")]
    written_acp: Option<Acp>,
    /// Several agents, by name. A new conversation starts with the first.
    #[serde(deserialize_with = "agents::in_order")]
    #[schemars(with = "BTreeMap<String, Acp>")]
    pub agents: Vec<Acp>,
    pub isolation: Isolation,
    pub sandbox: Sandbox,
    pub approvals: Approvals,
    /// Deletes a conversation this many days after its last use. By default nothing is deleted by age.
    #[serde(deserialize_with = "values::days")]
    #[schemars(with = "Option<f64>")]
    #[serde(rename = "retentionDays")]
    pub retention: Option<Duration>,
    pub files: files::Files,
    pub tool_messages: ToolMessages,
    pub limits: Limits,
    pub timeouts: Timeouts,
    pub log: operation::Log,
    pub metrics: operation::Metrics,
    /// The process's environment, over what the `.env` files set. Agents inherit it.
    #[serde(skip)]
    pub env: BTreeMap<OsString, OsString>,
    /// Sentences for start-up about settings that were accepted but have no effect.
    #[serde(skip)]
    pub notes: Vec<String>,

    /// Where an editor finds the JSON Schema.
    #[serde(rename = "$schema")]
    _schema: Option<String>,
    /// The older name of `toolMessages.showOutputFor`.
    stream_tools: Option<Vec<String>>,
    /// Has no effect.
    #[serde(rename = "rateLimitSeconds")]
    _rate_limit_seconds: Option<f64>,
    /// Has no effect: sessions are recorded in the database.
    #[serde(rename = "sessionStorePath")]
    _session_store_path: Option<String>,
    /// Has no effect: `default_agent` in `opencode.json` picks OpenCode's agent.
    default_agent: Option<String>,
    /// Has no effect: the cause of a failure is in the log.
    verbose_errors: bool,
    pub session_picker: picker::SessionPicker,
    discord: Connector,
    irc: Connector,
    matrix: Connector,
    mattermost: Connector,
    slack: Connector,
    telegram: Connector,
    whatsapp: Connector,
}

/// Where the server listens, and which pages may embed the chat.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Web {
    /// The address to listen on. `0.0.0.0` lets other machines in.
    #[serde(deserialize_with = "values::host")]
    pub host: String,
    /// The port to listen on. `WEB_PORT=0` picks a free one.
    pub port: u16,
    /// A Unix socket to listen on, in place of the address and port.
    #[serde(deserialize_with = "values::some_path")]
    pub socket: Option<PathBuf>,
    /// The sites that may embed the chat, each as a browser sends it in `Origin`, or `*`.
    #[serde(deserialize_with = "values::origins")]
    pub allowed_origins: Vec<String>,
    /// The address at which browsers reach the server, when that is not where it listens.
    #[serde(deserialize_with = "values::public_url")]
    #[schemars(with = "Option<String>")]
    pub public_url: Option<url::Url>,
    /// Has no effect: the server always starts.
    #[serde(rename = "enabled")]
    _enabled: Option<bool>,
}

impl Default for Web {
    fn default() -> Self {
        Self {
            host: "127.0.0.1".into(),
            port: 3420,
            socket: None,
            allowed_origins: Vec::new(),
            public_url: None,
            _enabled: None,
        }
    }
}

/// The agent: a program that speaks ACP on its standard input and output.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Acp {
    /// Its key in `agents`.
    #[serde(skip)]
    pub name: String,
    /// What the picker calls it. Its name by default.
    pub title: Option<String>,
    /// `false` leaves the agent out, and its conversations can only be read.
    pub enabled: Option<bool>,
    /// `None` when the admin named no agent.
    #[serde(skip)]
    pub command: Option<String>,
    #[serde(skip)]
    pub args: Vec<String>,
    /// The program, or a list of the program and its arguments. No shell is involved.
    #[serde(rename = "command")]
    written_command: Option<values::CommandLine>,
    /// The program's arguments. `["acp"]` by default, unless `command` is a list.
    #[serde(rename = "args")]
    written_args: Option<Vec<String>>,
    /// Variables for the agent, on top of the server's own.
    pub env: BTreeMap<String, String>,
    /// Stored sessions resume only under the same id. By default it is derived from the command line.
    pub backend_id: Option<String>,
    /// A folder whose contents are copied into each workspace.
    #[serde(deserialize_with = "values::existing_folder")]
    pub profile_dir: Option<PathBuf>,
    /// MCP servers that each session is given, by name. OpenCode uses those whose tools its policy names.
    #[serde(deserialize_with = "mcp::servers")]
    pub mcp_servers: BTreeMap<String, McpServer>,
    /// The host page's tools that an agent other than OpenCode is offered, such as `page_open_ticket` or `page_*`.
    pub page_tools: Vec<String>,
    /// Lets the settings of Gemini CLI, Claude Code or Codex decide which tools run unasked. By default none does.
    pub own_policy: bool,
    /// The agent's own commands that colleagues may run, without the slash.
    pub commands: Vec<String>,
    /// The ids of the models that colleagues may choose besides the agent's configured one.
    pub models: Vec<String>,
    /// The ids of the modes that colleagues may choose besides the default one.
    pub modes: Vec<String>,
    /// Takes the place of the general `isolation` for this agent.
    pub isolation: Option<Isolation>,
}

/// Who shares an agent process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Isolation {
    #[default]
    Auto,
    Shared,
    Person,
    Conversation,
}

/// Who answers when the agent asks for permission to use a tool.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Approvals {
    #[default]
    Refuse,
    Ask,
    Admins,
}

/// What colleagues see of the agent's tool calls.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct ToolMessages {
    /// How calls are laid out.
    #[schemars(with = "String", extend("enum" = ["off", "events", "status", "trace"]))]
    pub mode: ToolMode,
    /// Whether a call's arguments are shown, and edits as diffs.
    pub show_arguments: bool,
    /// Whether the model's reasoning is kept and shown, folded.
    pub show_thoughts: bool,
    /// Trimmed, and none is blank.
    #[serde(skip)]
    pub show_output_for: Vec<String>,
    /// Output is shown for tools whose name contains one of these, or for all with `*`. `["bash"]` by default.
    #[serde(rename = "showOutputFor")]
    written_show_output_for: Option<Vec<String>>,
    /// Calls in one block of a trace.
    #[serde(deserialize_with = "values::positive")]
    pub max_trace_entries: u32,
    /// `false` is the older way to write `"mode": "off"`.
    show_calls: bool,
}

impl Default for ToolMessages {
    fn default() -> Self {
        Self {
            mode: ToolMode::default(),
            show_arguments: false,
            show_thoughts: false,
            show_output_for: vec!["bash".into()],
            written_show_output_for: None,
            max_trace_entries: 20,
            show_calls: true,
        }
    }
}

/// Upper bounds on what the server takes on.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Limits {
    /// Answers being written at one time.
    #[serde(deserialize_with = "values::positive")]
    pub turns_at_once: u32,
    /// Agent processes running at one time.
    #[serde(deserialize_with = "values::positive")]
    pub agent_processes: u32,
    /// The memory past which an agent's process is replaced between turns.
    #[serde(deserialize_with = "values::positive")]
    pub agent_megabytes: u32,
    /// The length of one message.
    #[serde(deserialize_with = "values::positive")]
    pub message_bytes: u32,
    /// Open WebSockets.
    #[serde(deserialize_with = "values::positive")]
    pub sockets: u32,
    /// Messages from one person in any minute.
    #[serde(deserialize_with = "values::positive")]
    pub messages_per_minute: u32,
    /// Tokens that the agent reports for one person in a day (UTC).
    #[serde(deserialize_with = "values::positive")]
    pub tokens_per_day: u64,
    /// The size of one file, attached or handed back.
    #[serde(deserialize_with = "values::positive")]
    pub upload_bytes: u32,
    /// Stored conversations of all anonymous visitors together, and as many visitors.
    #[serde(deserialize_with = "values::positive")]
    pub anonymous_conversations: u32,
    /// The size of database, files and workspaces past which anonymous visitors can add nothing.
    #[serde(deserialize_with = "values::positive")]
    pub anonymous_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            turns_at_once: 100,
            agent_processes: 32,
            agent_megabytes: 1200,
            message_bytes: 256 * 1024,
            sockets: 20_000,
            messages_per_minute: 120,
            tokens_per_day: 50_000_000,
            upload_bytes: 50 * 1024 * 1024,
            anonymous_conversations: 200_000,
            anonymous_bytes: 20_000_000_000,
        }
    }
}

/// How long the server waits for the agent, in seconds, which may have fractions.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Timeouts {
    /// For the agent to start, and to open a session.
    #[serde(rename = "startSeconds", with = "values::Seconds")]
    pub start: Duration,
    /// Silence after which the person is told that the agent is slow.
    #[serde(rename = "quietSeconds", with = "values::Seconds")]
    pub quiet: Duration,
    /// Silence after which the turn ends.
    #[serde(rename = "silenceSeconds", with = "values::Seconds")]
    pub silence: Duration,
    /// For the agent to confirm a Stop before its process is replaced.
    #[serde(rename = "stopSeconds", with = "values::Seconds")]
    pub stop: Duration,
    /// For a tool in the host page to answer, before its call fails.
    #[serde(rename = "pageToolSeconds", with = "values::Seconds")]
    pub page_tool: Duration,
    /// For someone to decide an approval or answer a form, before it counts as refused.
    #[serde(rename = "approvalSeconds", with = "values::Seconds")]
    pub approval: Duration,
    /// For running turns to finish when the server is told to stop.
    #[serde(rename = "shutdownSeconds", with = "values::Seconds")]
    pub shutdown: Duration,
}

impl Default for Timeouts {
    fn default() -> Self {
        let seconds = Duration::from_secs;
        Self {
            start: seconds(60),
            quiet: seconds(20),
            silence: seconds(600),
            stop: seconds(5),
            page_tool: seconds(30),
            approval: seconds(600),
            shutdown: seconds(30),
        }
    }
}
