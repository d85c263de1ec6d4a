//! `chat-bridge init`: writes a commented config and policy to start from.

use crate::{agent::find_opencode, config::Config};
use anyhow::{Context, Result, bail, ensure};
use std::{
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
    process::ExitCode,
};

const CONFIG: &str = include_str!("init/chat-bridge.jsonc");
const POLICY: &str = include_str!("init/opencode.jsonc");
/// OpenCode's other config files, which would be merged over the policy.
const RIVALS: [&str; 3] = ["opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"];

#[derive(clap::Args)]
#[command(arg_required_else_help = true)]
pub struct Options {
    /// What colleagues will do with the agent
    #[arg(value_name = "USE")]
    purpose: Use,
    /// A name from `opencode models`
    #[arg(long, value_name = "PROVIDER/MODEL", value_parser = model_name)]
    model: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Use {
    /// Chat only: the agent has no tools
    Chat,
    /// The agent reads and searches the files of a conversation
    Documents,
    /// The agent also edits files and runs commands, each after approval
    Coding,
}

impl Use {
    /// Its lines in the config, and in the policy.
    fn parts(self) -> (&'static str, &'static str) {
        match self {
            Self::Chat => ("", include_str!("init/chat.policy")),
            Self::Documents => (include_str!("init/documents.config"), include_str!("init/documents.policy")),
            Self::Coding => (include_str!("init/coding.config"), include_str!("init/coding.policy")),
        }
    }
}

fn model_name(text: &str) -> Result<String> {
    let is_name = text.split_once('/').is_some_and(|(provider, model)| !provider.is_empty() && !model.is_empty());
    ensure!(is_name, "write it as `opencode models` does: the provider, a slash and the model");
    Ok(text.into())
}

pub fn run(config_file: Option<PathBuf>, options: Options) -> Result<ExitCode> {
    let flag = config_file.as_ref().map(|_| " with the same --config").unwrap_or_default();
    let config_file = config_file.unwrap_or("chat-bridge.json".into());
    let dir = config_file.parent().context("the config must be a file")?;
    let policy_file = dir.join("opencode.json");
    let mut taken = [config_file.clone(), policy_file.clone()].into_iter().chain(RIVALS.map(|name| dir.join(name)));
    if let Some(file) = taken.find(|file| file.symlink_metadata().is_ok()) {
        bail!("{} is there already, so nothing was written: move it away, or use another folder", file.display());
    }

    let (settings, permission) = options.purpose.parts();
    let model = match &options.model {
        Some(model) => format!("\"model\": {},", serde_json::to_string(model)?),
        None => r#"// "model": "provider/model","#.into(),
    };
    fs::create_dir_all(dir).with_context(|| format!("cannot create {}", dir.display()))?;
    create(&config_file, &CONFIG.replace("SETTINGS\n", settings))?;
    let policy = POLICY.replace("PERMISSION\n", permission).replace("MODEL", &model);
    create(&policy_file, &policy).inspect_err(|_| _ = fs::remove_file(&config_file))?;

    println!("Wrote {} and {}. Next:\n", config_file.display(), policy_file.display());
    // The config's variables include those of `.env`.
    let env = Config::load(Some(&config_file)).map_or_else(|_| std::env::vars_os().collect(), |config| config.env);
    let first = if find_opencode(&env).is_some() { "Unless you have already," } else { "Install OpenCode, and" };
    println!("  {first} log in with `opencode auth login`.");
    if options.model.is_none() {
        println!("  Put a name from `opencode models` under \"model\" in {}.", policy_file.display());
    }
    println!("  Run `chat-bridge doctor --prompt` and then `chat-bridge`{flag}.");
    Ok(ExitCode::SUCCESS)
}

fn create(path: &Path, text: &str) -> Result<()> {
    File::create_new(path)
        .and_then(|mut file| file.write_all(text.as_bytes()))
        .with_context(|| format!("cannot write {}", path.display()))
}
