//! OpenCode's modes are its agents, each with permissions of its own. So every mode that the admin lists runs as a
//! copy of ours, which has the policy less what that agent denies.

use super::{AGENT, files, strip_policy};
use crate::{agent::policy::Policy, config::Acp};
use anyhow::{Context, Result, ensure};
use chat_bridge_protocol::Named;
use serde_json::{Value, json};

/// Stands for the admin's default agent.
const DEFAULT: &str = "default";

/// The name of our agent for a mode.
pub fn agent(mode: Option<&str>) -> String {
    mode.filter(|mode| *mode != DEFAULT).map_or_else(|| AGENT.into(), |mode| format!("{AGENT}-{mode}"))
}

pub fn offered(listed: &[String]) -> Vec<Named> {
    let others = listed.iter().map(String::as_str).filter(|mode| *mode != DEFAULT);
    [DEFAULT].into_iter().chain(others).map(|mode| Named { id: mode.into(), name: mode.into() }).collect()
}

pub struct Mode {
    pub agent: String,
    /// The admin's definition, without permissions.
    pub block: Value,
    pub own: Policy,
}

/// `config` is the admin's, as written.
pub fn read(settings: &Acp, config: &Value) -> Result<Vec<Mode>> {
    let read = |name: &String| {
        let mut block = config["agent"][name].clone();
        ensure!(
            block.is_object(),
            "{}.modes lists \"{name}\", which opencode.json does not define under \"agent\"",
            settings.key()
        );
        let mut own = Policy::default();
        own.read(&block).context("opencode.json")?;
        strip_policy(&mut block);
        // The model is a choice of its own, with its own list.
        block.as_object_mut().map(|block| block.shift_remove("model"));
        files::merge(&mut block, json!({ "mode": "primary", "disable": false, "hidden": false }));
        Ok(Mode { agent: agent(Some(name)), block, own })
    };
    settings.modes.iter().filter(|mode| *mode != DEFAULT).map(read).collect()
}
