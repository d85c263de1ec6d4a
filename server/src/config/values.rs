//! Kinds of value that need a check or a normal form, whether they come from the file or from a variable.

use super::reader;
use anyhow::{Context, Result, bail, ensure};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{
    Deserialize, Deserializer, Serializer,
    de::{Error, Visitor},
};
use std::{
    borrow::Cow,
    fmt,
    net::IpAddr,
    path::{Path, PathBuf},
    time::Duration,
};
use url::{Host, Url};

/// Longer waits would overflow the clock when added to it.
const MAX_SECONDS: f64 = 1e9;

/// Resolves a path that starts at `base_dir`, or with `~` at the home folder.
pub fn absolute(base_dir: &Path, written: &str) -> PathBuf {
    let path = match (Path::new(written).strip_prefix("~"), dirs::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => base_dir.join(written),
    };
    path.components().collect()
}

pub fn path<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
    struct Resolved;
    impl<'de> Visitor<'de> for Resolved {
        type Value = PathBuf;

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("a path")
        }

        fn visit_newtype_struct<D: Deserializer<'de>>(self, path: D) -> Result<PathBuf, D::Error> {
            PathBuf::deserialize(path)
        }
    }
    deserializer.deserialize_newtype_struct(reader::PATH, Resolved)
}

pub fn some_path<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<PathBuf>, D::Error> {
    path(deserializer).map(Some)
}

pub fn existing_folder<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<PathBuf>, D::Error> {
    match path(deserializer)? {
        folder if folder.is_dir() => Ok(Some(folder)),
        other => Err(Error::custom(format!("there is no folder {}", other.display()))),
    }
}

pub fn positive<'de, D: Deserializer<'de>, N: Deserialize<'de> + Copy + Into<u64>>(
    deserializer: D,
) -> Result<N, D::Error> {
    match N::deserialize(deserializer)? {
        count if count.into() == 0 => Err(Error::custom("expected at least 1, found 0")),
        count => Ok(count),
    }
}

pub fn days<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    match f64::deserialize(deserializer)? {
        days if days > 0.0 => Ok(Some(Duration::from_secs_f64((days * 86_400.0).min(MAX_SECONDS)))),
        other => Err(Error::custom(format!(
            "expected a number of days above 0, found {other}. Leave it out to keep everything"
        ))),
    }
}

/// A `Duration` that is written as a number of seconds.
pub struct Seconds;

impl Seconds {
    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
        match f64::deserialize(deserializer)? {
            seconds if seconds > 0.0 => Ok(Duration::from_secs_f64(seconds.min(MAX_SECONDS))),
            other => Err(Error::custom(format!("expected a number of seconds above 0, found {other}"))),
        }
    }

    /// Gives the schema its defaults.
    pub fn serialize<S: Serializer>(duration: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(duration.as_secs_f64())
    }
}

impl JsonSchema for Seconds {
    fn schema_name() -> Cow<'static, str> {
        "Seconds".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "number", "exclusiveMinimum": 0 })
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
pub enum CommandLine {
    Program(String),
    WithArguments(Vec<String>),
}

pub fn host<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    parse_host(&String::deserialize(deserializer)?).map_err(Error::custom)
}

pub fn parse_host(written: &str) -> Result<String> {
    let host = written.trim().trim_start_matches('[').trim_end_matches(']');
    ensure!(
        host.parse::<IpAddr>().is_ok() || is_plain_name(host),
        "expected an address such as 127.0.0.1 or 0.0.0.0, without scheme or port, found {written:?}"
    );
    Ok(host.to_owned())
}

pub fn origins<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    /// Checked one by one, so that an error names the entry's own line.
    struct Entry(Option<String>);
    impl<'de> Deserialize<'de> for Entry {
        fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            let written = Option::<String>::deserialize(deserializer)?;
            written.as_deref().map(parse_origin).transpose().map(Entry).map_err(Error::custom)
        }
    }
    Ok(Vec::<Entry>::deserialize(deserializer)?.into_iter().filter_map(|entry| entry.0).collect())
}

/// Gives an origin as a browser sends it. The result is safe in a `Content-Security-Policy` header.
pub fn parse_origin(written: &str) -> Result<String> {
    if written.trim() == "*" {
        return Ok("*".into());
    }
    let url = web_address(written)?;
    let origin = url.origin().ascii_serialization();
    ensure!(url.path() == "/", "{written:?} has a path, but a browser names only the site. Write {origin:?}");
    Ok(origin)
}

pub fn public_url<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Url>, D::Error> {
    web_address(&String::deserialize(deserializer)?).map(Some).map_err(Error::custom)
}

pub fn web_address(written: &str) -> Result<Url> {
    let written = written.trim();
    ensure!(!written.contains('*'), "{written:?} is a pattern. Name each site in full");
    ensure!(written.matches("://").count() < 2, "{written:?} holds several addresses where one is expected");
    ensure!(
        written.contains("://"),
        "{written:?} has no scheme. Write \"https://{written}\" or \"http://{written}\", as in the address bar"
    );
    let url = Url::parse(written).ok().with_context(|| format!("{written:?} is not a web address"))?;
    ensure!(url.username().is_empty() && url.password().is_none(), "the address must not hold a user or password");
    ensure!(matches!(url.scheme(), "http" | "https"), "{written:?} must start with http:// or https://");
    ensure!(url.query().is_none() && url.fragment().is_none(), "{written:?} must end before the ? or #");
    match url.host() {
        Some(Host::Domain(name)) if !is_plain_name(name) => bail!("{name:?} is not a host name"),
        _ => Ok(url),
    }
}

fn is_plain_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
}
