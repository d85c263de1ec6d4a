//! A session's prompts, kept in its folder so that they outlive the process.

use serde_json::Value;
use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
};

#[derive(Clone)]
pub struct Memory(PathBuf);

impl Memory {
    /// `params` are those of the request that opens the session.
    pub fn of(session: &str, params: &Value) -> Self {
        Self(Path::new(params["cwd"].as_str().expect("a cwd")).join(format!("{session}.jsonl")))
    }

    /// A path in the session's folder.
    pub fn beside(&self, path: &str) -> PathBuf {
        self.0.with_file_name(path)
    }

    pub fn add(&self, prompt: &str) {
        let mut file = fs::File::options().create(true).append(true).open(&self.0).expect("the cwd is writable");
        file.write_all(format!("{}\n", Value::from(prompt)).as_bytes()).unwrap();
    }

    pub fn prompts(&self) -> Vec<String> {
        let lines = fs::read_to_string(&self.0).unwrap_or_default();
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}
