//! `files`.

use super::values;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use std::path::PathBuf;

/// Which files an answer may hand to the person.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Files {
    /// Folders besides the workspace. A file in one is handed over only if a tool's result in the same conversation
    /// named it.
    #[serde(deserialize_with = "folders")]
    pub roots: Vec<PathBuf>,
}

fn folders<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<PathBuf>, D::Error> {
    /// Checked one by one, so that an error names the entry's own line.
    #[derive(Deserialize)]
    #[serde(transparent)]
    struct Entry(#[serde(deserialize_with = "values::existing_folder")] Option<PathBuf>);
    Ok(Vec::<Entry>::deserialize(deserializer)?.into_iter().filter_map(|entry| entry.0).collect())
}
