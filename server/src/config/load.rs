//! Puts the settings together: a variable beats the file, which beats the default.

use super::{
    Acp, Config, Web,
    dotenv::Environment,
    jsonc,
    reader::Reader,
    values::{self, CommandLine},
};
use anyhow::{Context, Result, anyhow};
use serde::Deserialize;
use std::{collections::BTreeMap, ffi::OsString, path::Path, time::Duration};

const FILE_NAME: &str = "chat-bridge.json";

impl Config {
    /// Reads `file`, or `chat-bridge.json` in the working directory if there is one.
    pub fn load(file: Option<&Path>) -> Result<Config> {
        let path = std::path::absolute(file.unwrap_or(Path::new(FILE_NAME))).context("cannot locate the config")?;
        // A link to nowhere is a config that was meant to be read.
        let text =
            if file.is_some() || path.symlink_metadata().is_ok() { jsonc::read_text(&path)? } else { String::new() };
        Self::from_text(&path, &text, std::env::vars_os().collect())
    }

    pub(super) fn from_text(path: &Path, text: &str, variables: BTreeMap<OsString, OsString>) -> Result<Config> {
        let base_dir = path.parent().context("the config must be a file")?;
        let mut notes = Vec::new();
        let env = Environment::load(base_dir, variables, &mut notes)?;
        let written = match &jsonc::parse(path, text)? {
            Some(value) => Config::deserialize(Reader { value, env: &env, base_dir })
                .map_err(|error| anyhow!("{}: {error}", jsonc::place(path, text, error.offset.unwrap_or(0))))?,
            None => Config::default(),
        };
        let mut config = Config { base_dir: base_dir.to_owned(), file: path.to_owned(), notes, ..written };
        config.apply_older_spellings();
        config.note_unused_keys();
        config.fill_in()?;
        config.apply_variables(&env)?;
        config.check_identity()?;
        config.env = env.variables;
        Ok(config)
    }

    fn fill_in(&mut self) -> Result<()> {
        if self.data_dir.as_os_str().is_empty() {
            self.data_dir = dirs::data_dir().context("this user has no home folder. Set dataDir")?.join("chat-bridge");
        }
        self.workspaces_dir = self.data_dir.join("workspaces");
        if self.bot_name.is_empty() {
            self.bot_name = "Chat Bridge".into();
        }
        if self.web.port == 0 {
            self.web.port = Web::default().port;
        }
        if let Some(names) = self.tool_messages.written_show_output_for.take() {
            self.tool_messages.show_output_for = entries(names.iter().map(String::as_str)).map(Into::into).collect();
        }
        self.starters = entries(self.starters.iter().map(String::as_str)).map(Into::into).collect();
        self.fill_in_agents()
    }

    fn apply_variables(&mut self, env: &Environment) -> Result<()> {
        let port =
            |text: &str| text.parse().ok().with_context(|| format!("expected a port from 0 to 65535, found {text:?}"));
        if let Some(port) = env.parse("WEB_PORT", port)? {
            self.web.port = port;
        }
        if let Some(host) = env.parse("WEB_HOST", values::parse_host)? {
            self.web.host = host;
        }
        if let Some(url) = env.parse("WEB_PUBLIC_URL", values::web_address)? {
            self.web.public_url = Some(url);
        }
        let origins = |text: &str| entries(text.split(',')).map(values::parse_origin).collect();
        if let Some(origins) = env.parse("WEB_ALLOWED_ORIGINS", origins)? {
            self.web.allowed_origins = origins;
        }
        if let Some(trigger) = env.parse("WEB_TRIGGER", |text| Ok(text.to_owned()))? {
            self.trigger = Some(trigger);
        }
        if let Some(folder) = env.parse("SESSION_BASE_DIR", |text| Ok(values::absolute(&self.base_dir, text)))? {
            self.workspaces_dir = folder.join("web");
        }
        let days = env.parse("SESSION_RETENTION_DAYS", |text| retention(text, 24 * 60 * 60))?;
        let minutes = env.parse("SESSION_RETENTION_MINS", |text| retention(text, 60))?;
        self.workspace_retention = days.into_iter().chain(minutes).filter(|time| !time.is_zero()).min();
        if env.get("BRIDGE_DEBUG") == Some("1") {
            self.debug_log = Some(self.base_dir.join("logs/bridge-debug.log"));
        }
        Ok(())
    }
}

impl Acp {
    pub(super) fn fill_in(&mut self, base_dir: &Path) {
        let args = self.written_args.take();
        let (program, args) = match self.written_command.take() {
            Some(CommandLine::WithArguments(words)) if !words.is_empty() => {
                let mut words = words.into_iter();
                (words.next(), Some(words.chain(args.unwrap_or_default()).collect()))
            }
            Some(CommandLine::Program(program)) => (Some(program), args),
            _ => (None, args),
        };
        // The agent starts in a workspace, where a relative path would mean something else.
        self.command = program.map(|program| match program.contains('/') {
            true => values::absolute(base_dir, &program).to_string_lossy().into_owned(),
            false => program,
        });
        self.args = args.unwrap_or_else(|| vec!["acp".into()]);
        self.mcp_servers.values_mut().for_each(|server| server.anchor(base_dir));
        for ids in [&mut self.models, &mut self.modes] {
            *ids = entries(ids.iter().map(String::as_str)).map(Into::into).collect();
        }
        self.commands =
            entries(self.commands.iter().map(|name| name.trim().trim_start_matches('/'))).map(Into::into).collect();
    }
}

fn entries<'a>(written: impl Iterator<Item = &'a str>) -> impl Iterator<Item = &'a str> {
    written.map(str::trim).filter(|entry| !entry.is_empty())
}

fn retention(text: &str, unit_seconds: u32) -> Result<Duration> {
    let time =
        text.parse().ok().and_then(|count: f64| Duration::try_from_secs_f64(count * f64::from(unit_seconds)).ok());
    time.with_context(|| format!("expected a number, or 0 to keep workspaces, found {text:?}"))
}
