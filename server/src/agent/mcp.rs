//! The MCP servers that a session is given: the admin's, and the one whose tools run in the host page.

use super::{Agent, choice::Kind, connection::Connection, opencode};
use crate::config::{Acp, McpServer, PAGE_SERVER};
use agent_client_protocol::v1::schema as acp;
use std::{
    collections::BTreeMap,
    ffi::OsStr,
    path::PathBuf,
    sync::atomic::{AtomicBool, Ordering},
};
use wildmatch::WildMatch;

/// Where one session finds its page's tools.
#[derive(Clone)]
pub struct PageServer {
    pub url: String,
    pub authorization: String,
}

pub struct Servers {
    /// Those of the admin's that the policy has a use for.
    configured: BTreeMap<String, McpServer>,
    /// For an agent whose policy we do not know.
    page_tools: Vec<WildMatch>,
    /// Shows in the handshake.
    lacks_http: AtomicBool,
}

impl Servers {
    /// Adds to `notes` what goes unused.
    pub fn new(kind: &Kind, settings: &Acp, notes: &mut Vec<String>) -> Self {
        let mut configured = settings.mcp_servers.clone();
        match kind {
            Kind::Guide => configured.clear(),
            Kind::OpenCode(opencode) => {
                let unnamed = configured.extract_if(.., |name, _| !opencode.policy.permits_server(name));
                notes.extend(unnamed.map(|(name, _)| opencode::unnamed_server(&name)));
                if !settings.page_tools.is_empty() {
                    let instead = r#"name them in "permission" in opencode.json, as in "page_*": "allow""#;
                    notes.push(format!("pageTools has no effect on OpenCode: {instead}."));
                }
            }
            Kind::Other => {}
        }
        let page_tools = settings.page_tools.iter().map(|pattern| WildMatch::new(pattern)).collect();
        Self { configured, page_tools, lacks_http: AtomicBool::new(false) }
    }

    /// What a sandbox must let the agent start: each program, and the first file after it, taken for its script.
    pub fn programs(&self) -> impl Iterator<Item = PathBuf> {
        self.configured
            .values()
            .flat_map(|server| match server {
                McpServer::Stdio { command, args, .. } => {
                    let script = args.iter().map(PathBuf::from).find(|arg| arg.is_absolute() && arg.is_file());
                    [Some(command.into()), script]
                }
                McpServer::Http { .. } => [None, None],
            })
            .flatten()
    }
}

impl Agent {
    /// Whether a session needs a [`PageServer`]. If so, it has a folder of its own, which is by what OpenCode keeps
    /// MCP servers apart.
    pub fn takes_page_tools(&self) -> bool {
        match &self.choice.kind {
            Kind::Guide => false,
            Kind::OpenCode(opencode) => opencode.policy.permits_server(PAGE_SERVER) && !opencode.has_page_server(),
            Kind::Other => !self.mcp.page_tools.is_empty(),
        }
    }

    /// The error is for the page's owner.
    pub fn permit_page_tool(&self, name: &str) -> Result<(), String> {
        let named = format!("{PAGE_SERVER}_{name}");
        Err(match &self.choice.kind {
            Kind::Guide => "the built-in guide answers, and calls no page tools".into(),
            Kind::OpenCode(opencode) if opencode.has_page_server() => {
                format!(
                    r#"the admin must rename the MCP server in opencode.json whose tools begin with "{PAGE_SERVER}_""#
                )
            }
            Kind::OpenCode(opencode) if !opencode.policy.permits(&named) => {
                format!(r#"the admin must add "{named}": "allow" to "permission" in opencode.json"#)
            }
            Kind::Other if !self.mcp.page_tools.iter().any(|pattern| pattern.matches(&named)) => {
                format!(r#"the admin must add "{named}" to the agent's pageTools in chat-bridge.json"#)
            }
            _ if self.mcp.lacks_http.load(Ordering::Relaxed) => "the agent cannot use MCP over HTTP".into(),
            _ => return Ok(()),
        })
    }

    /// Learns from a handshake which servers the agent can use.
    pub(super) fn check_transports(&self, agent: &Connection) {
        if !agent.capabilities.mcp_capabilities.http && !self.mcp.lacks_http.swap(true, Ordering::Relaxed) {
            let remote = self.mcp.configured.iter().filter(|(_, server)| matches!(server, McpServer::Http { .. }));
            let note =
                |(name, _)| format!(r#"The MCP server "{name}" is not used: the agent cannot use MCP over HTTP."#);
            self.about.lock().unwrap().notes.extend(remote.map(note));
        }
    }

    pub(super) fn mcp_servers(&self, agent: &Connection, page: Option<&PageServer>) -> Vec<acp::McpServer> {
        let http =
            |name: &str, url: &str, headers| acp::McpServer::Http(acp::McpServerHttp::new(name, url).headers(headers));
        let configured = self.mcp.configured.iter().map(|(name, server)| match server {
            McpServer::Stdio { command, args, env } => {
                // ACP asks for an absolute path.
                let found = which::which_in(command, self.config.env.get(OsStr::new("PATH")), &self.config.base_dir);
                let server = acp::McpServerStdio::new(name, found.unwrap_or_else(|_| command.into()));
                let env = env.iter().map(|(name, value)| acp::EnvVariable::new(name, value));
                acp::McpServer::Stdio(server.args(args.clone()).env(env.collect()))
            }
            McpServer::Http { url, headers } => {
                http(name, url, headers.iter().map(|(name, value)| acp::HttpHeader::new(name, value)).collect())
            }
        });
        let page = page
            .map(|page| http(PAGE_SERVER, &page.url, vec![acp::HttpHeader::new("Authorization", &page.authorization)]));
        let is_usable = |server: &acp::McpServer| {
            agent.capabilities.mcp_capabilities.http || matches!(server, acp::McpServer::Stdio(_))
        };
        configured.chain(page).filter(is_usable).collect()
    }
}
