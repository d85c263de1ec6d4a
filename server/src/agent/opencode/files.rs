//! Reads the admin's OpenCode files, so that they can be handed over from outside the workspace.

use crate::config::{Config, read_jsonc};
use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
};

pub struct AdminFiles {
    /// Every path in it is absolute, since OpenCode runs elsewhere.
    pub config: Value,
    /// The `.opencode` folder, with skills, commands and tools.
    pub config_dir: Option<PathBuf>,
}

impl AdminFiles {
    pub fn read(bridge: &Config) -> Result<Self> {
        let mut config = json!({});
        for path in config_files(bridge) {
            let mut layer = read_jsonc(&path)?;
            ensure!(layer.is_object(), "{} must hold a JSON object", path.display());
            anchor(&mut layer, path.parent().unwrap_or(&bridge.base_dir));
            merge(&mut config, layer);
        }
        if let Some(text) = bridge.env.get(OsStr::new("OPENCODE_CONFIG_CONTENT")).filter(|text| !text.is_empty()) {
            let layer = serde_json::from_slice(text.as_encoded_bytes()).context("OPENCODE_CONFIG_CONTENT")?;
            merge(&mut config, Value::Object(layer));
        }
        if let Some(path) = find(bridge, "AGENTS.md") {
            append(&mut config["instructions"], &path);
        }

        let config_dir = find(bridge, ".opencode");
        // OpenCode takes one such folder. Where the profile has its own, the other still gives its skills.
        let hidden = Some(bridge.base_dir.join(".opencode")).filter(|dir| Some(dir) != config_dir.as_ref());
        for skills in hidden.iter().flat_map(|dir| [dir.join("skill"), dir.join("skills")]).filter(|dir| dir.is_dir()) {
            merge(&mut config, json!({ "skills": {} }));
            append(&mut config["skills"]["paths"], &skills);
        }
        Ok(Self { config, config_dir })
    }
}

/// In the order in which they are merged.
pub fn config_files(bridge: &Config) -> Vec<PathBuf> {
    let names = ["opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"];
    names.iter().filter_map(|name| find(bridge, name)).collect()
}

/// The names of the tools that `dir` defines in JavaScript.
pub fn custom_tools(dir: &Path) -> Vec<String> {
    let files = ["tool", "tools"].iter().flat_map(|name| dir.join(name).read_dir()).flatten().flatten();
    let scripts =
        files.map(|file| file.path()).filter(|path| path.extension().is_some_and(|end| end == "js" || end == "ts"));
    scripts.filter_map(|path| Some(path.file_stem()?.to_str()?.to_owned())).collect()
}

/// A file of the profile takes the place of the one beside the bridge's config.
fn find(bridge: &Config, name: &str) -> Option<PathBuf> {
    bridge.acp.profile_dir.iter().chain([&bridge.base_dir]).map(|dir| dir.join(name)).find(|path| path.exists())
}

pub fn merge(into: &mut Value, from: Value) {
    match (into, from) {
        (Value::Object(into), Value::Object(from)) => {
            from.into_iter().for_each(|(key, value)| merge(into.entry(key).or_insert(Value::Null), value));
        }
        (into, from) => *into = from,
    }
}

fn append(list: &mut Value, path: &Path) {
    let path = json!(path.to_string_lossy());
    match list.as_array_mut() {
        Some(list) if list.contains(&path) => {}
        Some(list) => list.push(path),
        None => *list = json!([path]),
    }
}

/// Makes the relative paths of a config file that lies in `dir` absolute.
pub fn anchor(config: &mut Value, dir: &Path) {
    let absolute = |path: &str| match path.starts_with(['/', '~', '{']) || path.contains("://") {
        true => path.to_owned(),
        false => dir.join(path.trim_start_matches("./")).to_string_lossy().into_owned(),
    };
    strings(config, &mut |text| {
        let mut pieces = text.split("{file:");
        let start = pieces.next().unwrap_or_default().to_owned();
        *text = pieces.fold(start, |all, rest| match rest.split_once('}') {
            Some((path, rest)) => format!("{all}{{file:{}}}{rest}", absolute(path)),
            None => format!("{all}{{file:{rest}"),
        });
    });
    for pointer in ["/instructions", "/skills/paths"] {
        config.pointer_mut(pointer).into_iter().for_each(|list| strings(list, &mut |path| *path = absolute(path)));
    }
    // Here a word is a path only if it names a file: the others are packages and arguments.
    let mut if_file = |word: &mut String| {
        if word.contains(['/', '.']) && dir.join(&*word).is_file() {
            *word = absolute(word);
        }
    };
    config.get_mut("plugin").into_iter().for_each(|list| strings(list, &mut if_file));
    let servers = config.get_mut("mcp").and_then(Value::as_object_mut).into_iter().flatten();
    servers.filter_map(|(_, server)| server.get_mut("command")).for_each(|list| strings(list, &mut if_file));
}

pub fn strings(value: &mut Value, change: &mut impl FnMut(&mut String)) {
    match value {
        Value::String(text) => change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| strings(item, change)),
        Value::Object(fields) => fields.values_mut().for_each(|field| strings(field, change)),
        _ => {}
    }
}
