//! Finds the server and the key, and turns replies into values or errors.

use crate::{config::Config, progress::name_of};
use anyhow::{Context, Result, anyhow, bail, ensure};
use chat_bridge_protocol::Denial;
use reqwest::{Method, RequestBuilder, Response, header::HeaderValue, redirect::Policy};
use serde::de::DeserializeOwned;
use std::{
    env, fmt,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    path::Path,
    time::{Duration, Instant},
};
use url::Url;

const URL_VARIABLE: &str = "CHAT_BRIDGE_URL";
const KEY_VARIABLE: &str = "CHAT_BRIDGE_KEY";
const CONNECT: Duration = Duration::from_secs(10);
/// A command that waits tries a lost server again this often, a second apart.
const RETRIES: u32 = 60;
const PAUSE: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Options {
    /// The server's address [default: CHAT_BRIDGE_URL, else the one in the config]
    #[arg(long, global = true)]
    url: Option<String>,
    /// The name of a key in the config [default: the key in CHAT_BRIDGE_KEY, else the config's only one]
    #[arg(long, global = true, value_name = "NAME")]
    key_name: Option<String>,
    /// Prints JSON
    #[arg(long, global = true)]
    pub json: bool,
}

pub struct Client {
    http: reqwest::Client,
    base: Url,
    authorization: HeaderValue,
}

/// The server did not answer, or a proxy did in its place. It may be back soon.
#[derive(Debug)]
pub struct Lost(pub String);

impl fmt::Display for Lost {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl Client {
    pub fn new(options: &Options, config_file: Option<&Path>) -> Result<Self> {
        let variable = |name| env::var(name).ok().filter(|value| !value.trim().is_empty());
        let url = options.url.clone().or_else(|| variable(URL_VARIABLE));
        let key = match (&options.key_name, variable(KEY_VARIABLE)) {
            (None, Some(key)) => key,
            // The config's key is for the config's server.
            (None, None) if url.is_some() => bail!("set {KEY_VARIABLE} to a key of that server, or use --key-name"),
            (name, _) => configured_key(&Config::load(config_file)?, name.as_deref())?,
        };
        let mut authorization = HeaderValue::try_from(format!("Bearer {}", key.trim())).context("that is no key")?;
        authorization.set_sensitive(true);

        let mut http = reqwest::Client::builder().redirect(Policy::none()).connect_timeout(CONNECT);
        let url = match url {
            Some(url) => url,
            None => {
                let web = Config::load(config_file)?.web;
                http = web.socket.into_iter().fold(http.no_proxy(), |http, path| http.unix_socket(path));
                format!("http://{}", authority(&web.host, web.port))
            }
        };
        let base = Url::parse(&url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let base = base.with_context(|| format!("{url:?} is not an http or https address"))?;
        if base.scheme() == "http" {
            // The machine may have no certificates, and a proxy would see the key.
            http = http.tls_certs_only([]).no_proxy();
        }
        Ok(Self { http: http.build()?, base, authorization })
    }

    /// `path` follows `/api`. Each of its segments is encoded.
    pub fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let mut url = self.base.clone();
        url.path_segments_mut().expect("an http address has a path").pop_if_empty().push("api").extend(path);
        self.http.request(method, url).header("authorization", &self.authorization)
    }

    /// Any reply but a success is an error.
    pub async fn send(&self, request: RequestBuilder) -> Result<Response> {
        let response = request.send().await.map_err(|error| self.lost(error.without_url()))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let body = response.text().await.unwrap_or_default();
        let foreign = format!("{} answered {status}: {:.300}", self.base, body.trim());
        Err(match serde_json::from_str(&body) {
            Ok(Denial { code, message, .. }) => anyhow!("{}: {message}", name_of(code)),
            Err(_) if status.is_server_error() => anyhow!(Lost(foreign)),
            Err(_) => anyhow!(foreign),
        })
    }

    pub async fn read<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T> {
        let body = self.send(request).await?.bytes().await.map_err(|error| self.lost(error.without_url()))?;
        serde_json::from_slice(&body).with_context(|| format!("{} does not answer as Chat Bridge does", self.base))
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &[&str]) -> Result<T> {
        self.read(self.request(Method::GET, path)).await
    }

    pub fn lost(&self, error: impl Into<anyhow::Error>) -> anyhow::Error {
        anyhow!(Lost(format!("cannot reach the server at {}: {}", self.base, error.into().root_cause())))
    }
}

/// Tries again while the server is lost, so that a wait outlasts a restart or a proxy's time limit.
pub async fn persist<T>(mut attempt: impl AsyncFnMut() -> Result<T>) -> Result<T> {
    let mut failures = 0;
    loop {
        let began = Instant::now();
        match attempt().await {
            Err(error) if error.is::<Lost>() && failures < RETRIES => tokio::time::sleep(PAUSE).await,
            ended => return ended,
        }
        failures = if began.elapsed() > 2 * CONNECT { 0 } else { failures + 1 };
    }
}

fn configured_key(config: &Config, name: Option<&str>) -> Result<String> {
    let (keys, file) = (&config.api_keys, config.file.display());
    ensure!(!keys.is_empty(), "apiKeys in {file} names no key. Add one, or set {URL_VARIABLE} and {KEY_VARIABLE}");
    let key = name.map_or_else(|| keys.values().next().filter(|_| keys.len() == 1), |name| keys.get(name));
    let names = keys.keys().cloned().collect::<Vec<_>>().join(", ");
    Ok(key.with_context(|| format!("choose a key with --key-name: {file} has {names}"))?.key.clone())
}

/// Where a server that listens on `host` is reached from its own machine.
fn authority(host: &str, port: u16) -> String {
    let address = match host.trim_matches(['[', ']']).parse() {
        Ok(IpAddr::V4(Ipv4Addr::UNSPECIFIED)) => Ipv4Addr::LOCALHOST.into(),
        Ok(IpAddr::V6(Ipv6Addr::UNSPECIFIED)) => Ipv6Addr::LOCALHOST.into(),
        Ok(address) => address,
        Err(_) => return format!("{host}:{port}"),
    };
    SocketAddr::new(address, port).to_string()
}
