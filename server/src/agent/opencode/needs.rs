//! What OpenCode needs of the admin's files when it runs in a sandbox. The admin's own history is not among them.

use super::files;
use crate::{
    agent::{
        environment,
        process::Env,
        sandbox::{Item, Needs, entries},
    },
    config::{Config, read_jsonc},
};
use serde_json::Value;
use std::path::{Path, PathBuf};

/// The folders from which OpenCode takes config, skills, tools and plugins.
fn config_dirs(bridges: Option<&Path>, env: &Env) -> Vec<PathBuf> {
    let own = bridges.map(PathBuf::from).or_else(|| environment::path(env, "OPENCODE_CONFIG_DIR"));
    [global_dir(env), environment::home(env).join(".opencode")].into_iter().chain(own).collect()
}

pub fn global_dir(env: &Env) -> PathBuf {
    environment::folder(env, "XDG_CONFIG_HOME", ".config").join("opencode")
}

pub fn data_dir(env: &Env) -> PathBuf {
    environment::folder(env, "XDG_DATA_HOME", ".local/share").join("opencode")
}

/// Whether a config folder has tools or plugins whose packages OpenCode has yet to install there.
pub fn lacks_packages(bridges: Option<&Path>, env: &Env) -> bool {
    let has_code = |dir: &Path| ["tool", "tools", "plugin", "plugins"].iter().any(|name| dir.join(name).is_dir());
    config_dirs(bridges, env).iter().any(|dir| has_code(dir) && !dir.join("node_modules").exists())
}

pub fn needs(bridge: &Config, config: &Value, config_dir: Option<&Path>, env: &Env) -> Needs {
    let mut items = Item::all(&data_dir(env), ".local/share/opencode", &["auth.json", "mcp-auth.json"], &[]);
    items.push(Item::link(global_dir(env), ".config/opencode"));
    items.push(Item::link(environment::home(env).join(".opencode"), ".opencode"));

    // The cache holds plugins and programs. Linked one by one, so that what the admin's lacks can be fetched.
    let cache = environment::folder(env, "XDG_CACHE_HOME", ".cache").join("opencode");
    let mut caches = vec![Item::absent(".cache/opencode")];
    caches.extend(Item::all(&cache, ".cache/opencode", &[], &["models.json", "version"]));
    for folder in ["bin", "packages"] {
        let to = Path::new(".cache/opencode").join(folder);
        let link = |path: PathBuf| Some(Item::link(path.clone(), to.join(path.file_name()?)));
        caches.extend(entries(&cache.join(folder)).filter_map(link));
    }

    let mut needs = Needs { items, caches, unset: &["OPENCODE_DB"], programs: vec!["rg".into()], ..Needs::default() };
    let dirs = config_dirs(config_dir, env);
    let named = ["OPENCODE_CONFIG", "OPENCODE_MODELS_PATH"].map(|name| environment::path(env, name));
    let names = ["config.json", "opencode.json", "opencode.jsonc"];
    for file in dirs.iter().flat_map(|dir| names.map(|name| dir.join(name))).chain(named[0].clone()) {
        if let (Ok(mut layer), Some(dir)) = (read_jsonc(&file), file.parent()) {
            files::anchor(&mut layer, dir);
            add_references(&mut needs, layer, env);
        }
    }
    add_references(&mut needs, config.clone(), env);
    needs.read.extend(dirs.into_iter().chain(named.into_iter().flatten()));
    // Listed even if they do not exist, so that the agent cannot make them.
    let roots = bridge.acp.profile_dir.iter().chain([&bridge.base_dir]);
    needs.read.extend(roots.flat_map(|dir| super::CONFIG_NAMES.iter().map(|name| dir.join(name))));
    needs
}

/// Adds the files and programs that a config names, whose relative paths were made absolute.
fn add_references(needs: &mut Needs, mut config: Value, env: &Env) {
    let path = |written: &str| match written.strip_prefix("~/").or(written.strip_prefix("{env:HOME}/")) {
        Some(rest) => environment::home(env).join(rest),
        None => written.trim_start_matches("file://").into(),
    };
    let words = |list: &Value| list.as_array().into_iter().flatten().filter_map(Value::as_str).map(path).collect();
    let mut read: Vec<PathBuf> = Vec::new();
    files::strings(&mut config, &mut |text| {
        read.extend(text.split("{file:").skip(1).filter_map(|rest| Some(path(rest.split_once('}')?.0))));
    });
    for pattern in [words(&config["instructions"]), words(&config["skills"]["paths"])].iter().flat_map(Vec::as_slice) {
        let pattern: &PathBuf = pattern;
        read.push(pattern.iter().take_while(|part| !part.to_string_lossy().contains(['*', '?', '{', '['])).collect());
    }
    let plugins: Vec<PathBuf> = words(&config["plugin"]);
    needs.programs.extend(plugins.into_iter().filter(|plugin| plugin.is_absolute()));
    let servers = config["mcp"].as_object().into_iter().flatten().filter(|(_, server)| server["enabled"] != false);
    for (_, server) in servers {
        let mut command = Vec::into_iter(words(&server["command"]));
        needs.programs.extend(command.next());
        // The first file is taken for the script. A later one may be a key, whose neighbours stay closed.
        let mut files = command.filter(|word| word.is_absolute() && word.is_file());
        needs.programs.extend(files.next());
        read.extend(files);
    }
    needs.read.extend(read.into_iter().filter(|path| path.is_absolute()));
}
