//! `apiKeys`: each key is a person of its own.

use super::identity::checked_secret;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de::Error};

#[derive(Clone, Debug, JsonSchema)]
#[schemars(with = "Written")]
pub struct ApiKey {
    pub key: String,
    pub admin: bool,
}

/// What a program sends as `Authorization: Bearer KEY`.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields, expecting = r#"expected the key, or {"key": "…", "admin": true}"#)]
enum Written {
    Plain(String),
    WithRights {
        key: String,
        /// Gives the key the rights of those in `admins`.
        #[serde(default)]
        admin: bool,
    },
}

impl<'de> Deserialize<'de> for ApiKey {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (key, admin) = match Written::deserialize(deserializer)? {
            Written::Plain(key) => (key, false),
            Written::WithRights { key, admin } => (key, admin),
        };
        Ok(Self { key: checked_secret(&key).map_err(Error::custom)?, admin })
    }
}
