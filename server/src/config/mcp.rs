//! The MCP servers that an agent's sessions are given.

use super::values;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de::Error};
use std::{collections::BTreeMap, path::Path};
use url::Url;

/// The server whose tools run in the host page.
pub const PAGE_SERVER: &str = "page";

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "Written")]
pub enum McpServer {
    Stdio { command: String, args: Vec<String>, env: BTreeMap<String, String> },
    Http { url: String, headers: BTreeMap<String, String> },
}

/// An MCP server: either a `command` or a `url`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Written {
    /// Follows from `command` or `url`, so it may be left out.
    #[serde(rename = "type")]
    transport: Option<Transport>,
    /// A program that speaks MCP on its standard input and output. No shell is involved.
    command: Option<String>,
    /// The program's arguments.
    args: Vec<String>,
    /// Variables for the program.
    env: BTreeMap<String, String>,
    /// The address of a server that speaks MCP over HTTP.
    url: Option<String>,
    /// Sent with each request to `url`.
    headers: BTreeMap<String, String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
enum Transport {
    Stdio,
    Http,
}

impl TryFrom<Written> for McpServer {
    type Error = &'static str;

    fn try_from(Written { transport, command, args, env, url, headers }: Written) -> Result<Self, Self::Error> {
        match (transport, command, url) {
            (None | Some(Transport::Stdio), Some(command), None) if headers.is_empty() => {
                Ok(Self::Stdio { command, args, env })
            }
            (None | Some(Transport::Http), None, Some(url)) if args.is_empty() && env.is_empty() => {
                let url =
                    Url::parse(&url).ok().filter(|url| ["http", "https"].contains(&url.scheme())).map(String::from);
                Ok(Self::Http { url: url.ok_or(r#""url" must start with http:// or https://"#)?, headers })
            }
            _ => Err(r#"expected either "command" with "args" and "env" (stdio), or "url" with "headers" (http)"#),
        }
    }
}

impl McpServer {
    /// The program starts in a workspace, where a relative path would mean something else.
    pub(super) fn anchor(&mut self, base_dir: &Path) {
        let Self::Stdio { command, args, .. } = self else { return };
        let absolute = |word: &str| values::absolute(base_dir, word).to_string_lossy().into_owned();
        if command.contains('/') {
            *command = absolute(command);
        }
        // An argument is a path only if it names a file: the others are packages and options.
        for arg in args.iter_mut().filter(|arg| arg.contains(['/', '.']) && base_dir.join(arg).is_file()) {
            *arg = absolute(arg);
        }
    }
}

/// Whether a policy could not tell this server's tools from a page's.
pub fn is_page_name(server: &str) -> bool {
    server.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').next() == Some(PAGE_SERVER)
}

pub fn servers<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<String, McpServer>, D::Error> {
    let servers = BTreeMap::<String, McpServer>::deserialize(deserializer)?;
    match servers.keys().find(|name| is_page_name(name)) {
        Some(name) => Err(Error::custom(format!("the tools of {name:?} would pass for the host page's: rename it"))),
        None => Ok(servers),
    }
}
