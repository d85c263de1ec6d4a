//! The tools that a running OpenCode really offers, held against the admin's policy.

use super::{AGENT, Api, OpenCode};
use crate::{
    agent::{Fault, policy::Policy},
    check::Check,
};
use serde_json::{Value, json};
use std::{collections::BTreeSet, path::Path};

/// Names that a policy may hold although OpenCode lists no such tool.
const UNLISTED: &[&str] = &["list", "lsp", "todoread", "codesearch"];

impl OpenCode {
    /// For a folder that has a session, so that its MCP servers have been started.
    pub async fn check_tools(&self, api: &Api, folder: &Path) -> Result<Vec<Check>, Fault> {
        let ids = api.get_in(folder, "experimental/tool/ids").await?;
        let tools: BTreeSet<_> = items(&ids).filter_map(Value::as_str).filter_map(permission_of).collect();
        let agents = api.get_in(folder, "agent").await?;
        let mut effective = Policy::default();
        for rule in items(&agents).filter(|it| it["name"] == AGENT).flat_map(|it| items(&it["permission"])) {
            if let (Some(tool), Some(pattern)) = (rule["permission"].as_str(), rule["pattern"].as_str()) {
                let _ = effective.read(&json!({"permission": {tool: {pattern: rule["action"]}}}));
            }
        }
        let (mut offered, mut checks) = (Vec::new(), Vec::new());
        for tool in tools.iter().filter(|tool| effective.permits(tool)) {
            offered.push(format!("{tool}{}", effective.conditions(tool)));
            if !self.policy.permits(tool) {
                let cause = format!("OpenCode offers {tool}, which opencode.json does not allow");
                let fix = format!("Remove the plugin or managed config that gives the agent \"{AGENT}\" permissions.");
                checks.push(Check::failed("tools", "POLICY_MISMATCH", cause, fix));
            }
        }

        let servers = api.get_in(folder, "mcp").await?;
        let servers = || servers.as_object().into_iter().flatten();
        for (name, state) in servers().filter(|(name, _)| self.policy.permits_server(name)) {
            match state["status"].as_str().unwrap_or_default() {
                "connected" => offered.push(format!("the MCP server \"{name}\"")),
                "disabled" => {}
                status => {
                    let cause = format!("the MCP server \"{name}\": {}", state["error"].as_str().unwrap_or(status));
                    let fix = "Correct its command, address or login, or take its tools out of the policy.";
                    checks.push(Check::failed("tools", "MCP_UNAVAILABLE", cause, fix));
                }
            }
        }
        // The tools of MCP servers are not listed, and each has `_` in its name.
        let is_unknown =
            |name: &&str| !name.contains(['*', '?', '_']) && !tools.contains(name) && !UNLISTED.contains(name);
        for name in self.policy.named().filter(is_unknown).collect::<BTreeSet<_>>() {
            let known = tools.iter().copied().collect::<Vec<_>>().join(", ");
            checks
                .push(Check::warning("tools", format_args!("the policy names \"{name}\", but OpenCode has: {known}")));
        }
        checks.insert(0, Check::ok("tools", if offered.is_empty() { "none".into() } else { offered.join(", ") }));
        Ok(checks)
    }
}

/// The name by which a policy knows a tool.
fn permission_of(tool: &str) -> Option<&str> {
    match tool {
        "invalid" => None,
        "write" | "apply_patch" => Some("edit"),
        other => Some(other),
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
