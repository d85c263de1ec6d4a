//! What is special to OpenCode: how it is found, and how the policy is made to hold in it.

mod api;
mod files;
pub mod modes;
mod needs;
mod todo;
mod tools;

pub use api::Api;
pub use todo::plan_set_by;

use super::{
    Fault, environment,
    placement::Reach,
    policy::{Action, Policy},
    process::{Env, Launch},
    sandbox::Needs,
};
use crate::config::{Config, is_page_name};
use anyhow::{Context, Result, bail};
use chat_bridge_protocol::FailureCode;
use files::AdminFiles;
use serde_json::{Value, json};
use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
};

/// What OpenCode calls itself in the handshake.
pub const NAME: &str = "OpenCode";
/// With these in a session's folder, OpenCode runs plugins whatever it is told, so they are kept out.
pub const CONFIG_NAMES: &[&str] = &[".opencode", "opencode.json", "opencode.jsonc"];
/// Its log in a person's home, which quotes commands and paths.
pub const LOG: &str = ".local/share/opencode/log/opencode.log";
pub const NO_MODEL: &str = "no model is chosen, and OpenCode would send messages to a hosted one of its own: \
    put {\"model\": \"provider/model\"} in opencode.json (`opencode models` lists them)";
/// Behind a script or `npx`, OpenCode shows only in the handshake, and must be started again with the policy.
pub const UNRECOGNISED: &str = "acp.command turned out to be OpenCode after start-up was over, so it has no policy: \
    start again, or name its binary in acp.command";
/// The agent that we define. No other config file knows this name, so none can add to its permissions.
const AGENT: &str = "bridged";
/// Stands in for OpenCode's long coding prompt when there is nothing to code with.
const CHAT_PROMPT: &str = "You are a helpful assistant in a company's chat. The people you talk to may have no \
    technical background. Answer clearly, in their language, and in Markdown. You have no tools beyond those offered \
    to you; say so when a request needs one.";

/// The first of OpenCode's usual places that holds it.
pub fn find(env: &Env) -> Option<PathBuf> {
    let var = |name: &str| env.get(OsStr::new(name)).map(PathBuf::from);
    let home = var("HOME").map(|home| home.join(".opencode/bin/opencode"));
    [var("OPENCODE_PATH"), home, Some("/usr/local/bin/opencode".into()), Some("/usr/bin/opencode".into())]
        .into_iter()
        .flatten()
        .find(|path| path.is_file())
        .and_then(|path| std::path::absolute(path).ok())
        .or_else(|| which::which_in("opencode", var("PATH"), ".").ok())
}

/// Whether the admin has written an `opencode.json` for the bridge.
pub fn has_config(config: &Config) -> bool {
    !files::config_files(config).is_empty()
}

pub struct OpenCode {
    /// The admin's config, which `prepare` completes for each process.
    config: Value,
    config_dir: Option<PathBuf>,
    pub policy: Policy,
    /// The subagents that `task` may start, each with its own restrictions.
    subagents: Vec<(String, Policy)>,
    modes: Vec<modes::Mode>,
    pub notes: Vec<String>,
}

impl OpenCode {
    pub fn load(bridge: &Config) -> Result<Self> {
        let AdminFiles { mut config, config_dir } = AdminFiles::read(bridge)?;
        let mut notes = Vec::new();
        let default = config["default_agent"].as_str().unwrap_or("build").to_owned();
        let mut agent = config["agent"][&default].clone();
        if !agent.is_object() {
            if default != "build" {
                notes.push(format!(
                    "opencode.json does not define its default_agent \"{default}\", so that agent's prompt and \
                     tools are not used: define it under \"agent\" there."
                ));
            }
            agent = json!({});
        }

        let mut policy = Policy::default();
        policy.read(&config).context("opencode.json")?;
        if let Some(text) = bridge.env.get(OsStr::new("OPENCODE_PERMISSION")).filter(|text| !text.is_empty()) {
            let permission: Value = serde_json::from_slice(text.as_encoded_bytes()).context("OPENCODE_PERMISSION")?;
            policy.read(&json!({ "permission": permission })).context("OPENCODE_PERMISSION")?;
        }
        policy.read(&agent).context("opencode.json")?;

        let modes = modes::read(&bridge.acp, &config)?;
        let mut subagents = vec![("general".to_owned(), Policy::default())];
        for (name, block) in entries(&mut config["agent"]) {
            subagents.retain(|(known, _)| known != name);
            if *name != default && block["disable"] != true && (block["mode"] == "subagent" || name == "general") {
                let mut own = Policy::default();
                own.read(block).context("opencode.json")?;
                subagents.push((name.clone(), own));
            }
            strip_policy(block);
        }
        strip_policy(&mut config);
        strip_policy(&mut agent);
        for (name, server) in entries(&mut config["mcp"]) {
            if server["enabled"] != false && !policy.permits_server(name) {
                notes.push(unnamed_server(name));
                server["enabled"] = false.into();
            }
        }

        if agent["model"].is_string() {
            config["model"] = agent["model"].clone();
        }
        if agent["prompt"].as_str().is_none_or(str::is_empty) && policy.reach() == Reach::Nothing {
            agent["prompt"] = CHAT_PROMPT.into();
        }
        files::merge(&mut agent, json!({ "mode": "primary", "disable": false, "hidden": false }));
        let off = json!({ "disable": true });
        // A title costs a request to a model that OpenCode may pick by itself.
        let agents = json!({ AGENT: agent, "build": off, "plan": off, "title": off });
        let ours = json!({
            "default_agent": AGENT, "agent": agents, "share": "disabled", "autoupdate": false, "snapshot": false,
        });
        files::merge(&mut config, ours);
        Ok(Self { config, config_dir, policy, subagents, modes, notes })
    }

    pub fn needs(&self, bridge: &Config, env: &Env) -> Needs {
        // OpenCode would make this folder itself, and in a person's home it would be writable.
        let _ = std::fs::create_dir_all(needs::global_dir(env));
        needs::needs(bridge, &self.config, self.config_dir.as_deref(), env)
    }

    pub fn lacks_packages(&self, env: &Env) -> bool {
        needs::lacks_packages(self.config_dir.as_deref(), env)
    }

    /// Whether the admin has a server of their own whose rules would also let a host page's tools in.
    pub fn has_page_server(&self) -> bool {
        self.config["mcp"].as_object().is_some_and(|servers| servers.keys().any(|name| is_page_name(name)))
    }

    /// Completes the command line and environment of one process.
    pub fn prepare(&self, launch: &mut Launch) -> Result<Api, Fault> {
        let policy = self.guarded(launch);
        let mut config = self.config.clone();
        config["agent"][AGENT]["permission"] = policy.to_json();
        let mut given = json!({ AGENT: policy.to_json() });
        for mode in &self.modes {
            let mut policy = policy.clone();
            policy.narrow(&mode.own);
            given[&mode.agent] = policy.to_json();
            config["agent"][&mode.agent] = mode.block.clone();
            config["agent"][&mode.agent]["permission"] = policy.to_json();
        }
        let api = Api::reserve(launch.cwd.clone(), given)?;
        // OpenCode never passes on a subagent's request for permission, so it would wait for ever.
        let silent = policy.never_asking();
        for (name, own) in &self.subagents {
            let mut policy = silent.clone();
            policy.narrow(own);
            policy.add("task", "*", Action::Deny);
            config["agent"][name]["permission"] = policy.to_json();
        }

        launch.args.extend(["--hostname", "127.0.0.1", "--port", &api.port.to_string()].map(String::from));
        let mut set = |name: &str, value: &dyn AsRef<OsStr>| launch.env.insert(name.into(), value.as_ref().into());
        set("OPENCODE_CONFIG_CONTENT", &config.to_string());
        set("OPENCODE_PERMISSION", &silent.to_json().to_string());
        set("OPENCODE_SERVER_USERNAME", &api::USER);
        set("OPENCODE_SERVER_PASSWORD", &api.password);
        for switch in ["PROJECT_CONFIG", "EXTERNAL_SKILLS", "CLAUDE_CODE", "AUTOUPDATE"] {
            set(&format!("OPENCODE_DISABLE_{switch}"), &"1");
        }
        if let Some(dir) = &self.config_dir {
            set("OPENCODE_CONFIG_DIR", dir);
        }
        Ok(api)
    }

    /// The admin's policy, with the rules added that keep it from being undone.
    fn guarded(&self, launch: &Launch) -> Policy {
        let mut policy = self.policy.clone();
        if policy.permits("edit") {
            policy.add("edit", "*.opencode*", Action::Deny);
            policy.add("edit", "*opencode.json*", Action::Deny);
            // OpenCode runs git in a session's folder, and git's config can name commands.
            policy.add("edit", "*.git", Action::Deny);
            policy.add("edit", "*.git/*", Action::Deny);
            if launch.rules.is_some() {
                // OpenCode matches a path relative to the project, so only its end is certain.
                let home = environment::home(&launch.env);
                let person = home.parent().and_then(Path::file_name).unwrap_or_default();
                policy.add("edit", &format!("*{}/home/.*", person.display()), Action::Deny);
                policy.add("edit", "../*home/.*", Action::Deny);
            }
        }
        if policy.permits("task") {
            // Any other subagent could have permissions of its own in the global config.
            let wanted = |name: &&String| self.policy.action("task", name) != Action::Deny;
            policy.add("task", "*", Action::Deny);
            for name in self.subagents.iter().map(|(name, _)| name).filter(wanted) {
                policy.add("task", name, self.policy.action("task", name));
            }
        }
        if !policy.permits("external_directory") {
            for dir in self.config_dir.iter().filter(|_| self.policy.permits("skill")) {
                // Skills come with files of their own.
                policy.add("external_directory", &format!("{}/skill*", dir.display()), Action::Allow);
            }
        }
        if policy.reach() != Reach::Nothing {
            // OpenCode opens this folder, which all sessions of a process share, unless it is denied by name.
            let outputs = needs::data_dir(&launch.env).join("tool-output/*");
            policy.add("external_directory", &outputs.to_string_lossy(), Action::Deny);
        }
        policy
    }

    /// Asks a running OpenCode what all its config files add up to: the admin's model, and what goes unused.
    pub async fn survey(&self, api: &Api) -> Result<(String, Vec<String>), Fault> {
        let config = api.get("config").await?;
        let Some(model) = config["model"].as_str().filter(|model| !model.is_empty()) else {
            return Err(Fault::new(FailureCode::ModelNotSet, NO_MODEL));
        };
        let servers = config["mcp"].as_object().into_iter().flatten();
        let unnamed = servers.filter(|(name, server)| server["enabled"] != false && !self.policy.permits_server(name));
        let mut notes: Vec<_> = unnamed.map(|(name, _)| unnamed_server(name)).collect();

        let skills = api.get("skill").await.unwrap_or_default();
        let own = skills.as_array().into_iter().flatten().filter(|skill| skill["location"] != "<built-in>");
        for name in own.filter_map(|skill| skill["name"].as_str()) {
            if self.policy.action("skill", name) == Action::Deny {
                notes.push(format!(
                    r#"The skill "{name}" is not used: add "skill": "allow" to "permission" in opencode.json."#
                ));
            }
        }
        for name in self.config_dir.iter().flat_map(|dir| files::custom_tools(dir)) {
            if !self.policy.permits(&name) && !self.policy.permits_server(&name) {
                notes.push(format!(
                    r#"The tool "{name}" is not used: add "{name}": "allow" to "permission" in opencode.json."#
                ));
            }
        }
        Ok((model.to_owned(), notes))
    }
}

/// OpenCode accepts images for any model, and hands one that is not declared to take them an error instead.
pub async fn sighted_models(api: &Api) -> Vec<String> {
    let listed = api.get("config/providers").await.unwrap_or_default();
    let mut names = Vec::new();
    for provider in listed["providers"].as_array().into_iter().flatten() {
        let models = provider["models"].as_object().into_iter().flatten();
        let sighted = models.filter(|(_, model)| model["capabilities"]["input"]["image"] == true);
        names.extend(sighted.map(|(name, _)| format!("{}/{name}", provider["id"].as_str().unwrap_or_default())));
    }
    names
}

/// OpenCode runs the plugins of every folder above a session's. Those in the admin's own two folders are meant to run.
pub fn check_parents(workspaces: &Path, config: &Config) -> Result<()> {
    let home = config.env.get(OsStr::new("HOME")).map(PathBuf::from);
    let admins = [home.as_ref(), Some(&config.base_dir)].map(|dir| dir.and_then(|dir| dir.canonicalize().ok()));
    for dir in workspaces.ancestors().skip(1).filter(|dir| !admins.iter().flatten().any(|own| own == dir)) {
        let has_plugins = |name: &&&str| match **name {
            ".opencode" => ["plugin", "plugins"].iter().any(|sub| dir.join(".opencode").join(sub).exists()),
            file => std::fs::read_to_string(dir.join(file)).is_ok_and(|text| text.contains("\"plugin")),
        };
        if let Some(name) = CONFIG_NAMES.iter().find(has_plugins) {
            bail!(
                "OpenCode would run the plugins of {}, which lies above the workspaces: remove it, or set another dataDir",
                dir.join(name).display()
            );
        }
    }
    Ok(())
}

/// OpenCode's database lies in the agent's home, and can hold a session's own permissions and an account whose config
/// beats ours. It cannot be replaced as files are, since it is the history; so this checks the outcome.
pub async fn check_policy(api: &Api, folder: &Path, session: &str) -> Result<(), Fault> {
    let (config, session) =
        (api.get_in(folder, "config").await?, api.get_in(folder, &format!("session/{session}")).await?);
    // OpenCode has filled these in, so the two blocks cannot be compared.
    let has_references = ["{env:", "{file:"].iter().any(|start| api.policy.to_string().contains(start));
    let mut given = api.policy.as_object().into_iter().flatten();
    let holds = config["default_agent"] == AGENT
        && (has_references || given.all(|(agent, policy)| config["agent"][agent]["permission"] == *policy))
        && session["permission"].as_array().into_iter().flatten().all(|rule| rule["action"] == "deny");
    let cause = format!("OpenCode has permissions in {} that opencode.json did not give it", folder.display());
    holds.then_some(()).ok_or_else(|| Fault::new(FailureCode::StorageFailed, cause))
}

/// The runs that rid its database of deleted rows. There are none behind a script that supplies `acp` itself.
pub fn scrubbing(launch: &Launch) -> Vec<Launch> {
    let Some(at) = launch.args.iter().position(|word| word == "acp") else { return Vec::new() };
    let run = |sql: &str| Launch { args: [&launch.args[..at], &["db".into(), sql.into()]].concat(), ..launch.clone() };
    ["VACUUM", "PRAGMA wal_checkpoint(TRUNCATE)"].map(run).into()
}

pub fn model_missing(model: &str) -> Fault {
    Fault::new(
        FailureCode::ModelNotSet,
        format_args!(
            "the chosen model {model} is not on offer: check \"model\" in opencode.json against \
             `opencode models`, and the login with `opencode auth login`"
        ),
    )
}

pub fn unnamed_server(name: &str) -> String {
    format!(r#"The MCP server "{name}" is not used: add "{name}_*": "allow" to "permission" in opencode.json."#)
}

/// The entries of an object that are objects themselves. What is no object becomes an empty one.
fn entries(value: &mut Value) -> impl Iterator<Item = (&String, &mut Value)> {
    if !value.is_object() {
        *value = json!({});
    }
    value.as_object_mut().into_iter().flatten().filter(|(_, entry)| entry.is_object())
}

fn strip_policy(block: &mut Value) {
    if let Some(block) = block.as_object_mut() {
        block.shift_remove("permission");
        block.shift_remove("tools");
    }
}
