//! The `sandbox` key: `"off"`, or the paths that a confined agent gets on top of its own.

use super::values;
use schemars::JsonSchema;
use serde::{
    Deserialize, Deserializer,
    de::{Error, MapAccess, Visitor, value::MapAccessDeserializer},
};
use std::{fmt, path::PathBuf};

/// What a confined agent may reach, or `"off"` to let it reach all that the server's user can.
#[derive(Clone, Debug, JsonSchema)]
#[schemars(untagged)]
pub enum Sandbox {
    #[schemars(extend("type" = "string", "enum" = ["off"]))]
    Off,
    On(Openings),
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Openings {
    /// Files and folders that everyone's agent may read.
    #[serde(deserialize_with = "existing_paths")]
    pub read: Vec<PathBuf>,
    /// Files, folders and sockets that everyone's agent may read and change.
    #[serde(deserialize_with = "existing_paths")]
    pub write: Vec<PathBuf>,
}

impl Default for Sandbox {
    fn default() -> Self {
        Self::On(Openings::default())
    }
}

// An untagged enum would lose the line and the key of a mistake inside the object.
impl<'de> Deserialize<'de> for Sandbox {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;
        impl<'de> Visitor<'de> for Either {
            type Value = Sandbox;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str(r#""off", or an object with "read" and "write""#)
            }

            fn visit_str<E: Error>(self, word: &str) -> Result<Sandbox, E> {
                (word == "off").then_some(Sandbox::Off).ok_or_else(|| E::unknown_variant(word, &["off"]))
            }

            fn visit_map<M: MapAccess<'de>>(self, map: M) -> Result<Sandbox, M::Error> {
                Openings::deserialize(MapAccessDeserializer::new(map)).map(Sandbox::On)
            }
        }
        deserializer.deserialize_any(Either)
    }
}

fn existing_paths<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<PathBuf>, D::Error> {
    struct Entry(PathBuf);
    impl<'de> Deserialize<'de> for Entry {
        fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            match values::path(deserializer)? {
                path if path.exists() => Ok(Self(path)),
                other => Err(Error::custom(format!("there is no file or folder {}", other.display()))),
            }
        }
    }
    // A blank entry, such as an unset `{env:NAME}`, must not stand for the config's folder.
    Ok(Vec::<Option<Entry>>::deserialize(deserializer)?.into_iter().flatten().map(|entry| entry.0).collect())
}
