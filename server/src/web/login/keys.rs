//! The proxy's public keys, kept current as it rotates them.

use crate::{
    config::{self, Config},
    web::guard::is_loopback,
};
use anyhow::{Context, Result, ensure};
use jsonwebtoken::{AlgorithmFamily, DecodingKey, jwk::JwkSet};
use reqwest::{Client, redirect::Policy};
use std::{path::PathBuf, sync::Arc, time::Duration};
use tokio::{
    sync::{Notify, watch},
    time::{sleep, timeout},
};
use url::Url;

/// However many tokens name unknown keys, the set is loaded no more often than this.
const PAUSE: Duration = Duration::from_secs(3);
/// How long a key that was withdrawn may go on working.
const REFRESH: Duration = Duration::from_secs(600);
const FETCH_TIME: Duration = Duration::from_secs(5);
const LARGEST_SET: usize = 1 << 20;

/// Each key with its id.
type Set = Vec<(Option<String>, DecodingKey)>;

pub struct Keys {
    /// Marked as changed after each attempt to load it, whatever came of that.
    set: watch::Receiver<Set>,
    wanted: Arc<Notify>,
}

impl Keys {
    /// A bad file stops the start. A URL may be out of reach for now, such as that of a proxy which starts after us.
    pub async fn new(place: &str, config: &Config) -> Result<Self> {
        let source = Source::new(place, config)?;
        let (publisher, set) = watch::channel(match source {
            Source::File(_) => source.load().await?,
            Source::Url(..) => Set::new(),
        });
        let wanted = Arc::new(Notify::new());
        tokio::spawn(keep_current(source, publisher, wanted.clone()));
        Ok(Self { set, wanted })
    }

    /// An unknown id waits for the next load, so that a rotation signs nobody out.
    pub async fn find(&self, id: Option<&str>) -> Result<DecodingKey, &'static str> {
        let pick = |set: &Set| match (id, set.as_slice()) {
            (None, [(_, only)]) => Ok(only.clone()),
            (_, []) => Err("the proxy's keys could not be loaded (identity.keys)"),
            _ => (set.iter().find(|(name, _)| name.as_deref() == id).map(|(_, key)| key.clone()))
                .ok_or("the token's key is not among identity.keys"),
        };
        let mut set = self.set.clone();
        if pick(&set.borrow_and_update()).is_err() {
            self.wanted.notify_one();
            let _ = set.changed().await;
        }
        pick(&set.borrow())
    }
}

async fn keep_current(source: Source, publisher: watch::Sender<Set>, wanted: Arc<Notify>) {
    loop {
        match source.load().await {
            Ok(set) => drop(publisher.send_replace(set)),
            Err(error) => {
                tracing::error!("cannot load the proxy's keys (identity.keys), so those held stay in use: {error:#}");
                publisher.send_modify(|_| {});
            }
        }
        sleep(PAUSE).await;
        let _ = timeout(REFRESH, wanted.notified()).await;
    }
}

enum Source {
    File(PathBuf),
    Url(Client, Url),
}

impl Source {
    fn new(place: &str, config: &Config) -> Result<Self> {
        if !place.contains("://") {
            return Ok(Self::File(config::absolute(&config.base_dir, place)));
        }
        let url = Url::parse(place)?;
        let client = Client::builder().timeout(FETCH_TIME).redirect(Policy::none());
        let client = match url.scheme() {
            "http" if is_loopback(&url) => client.no_proxy().tls_certs_only([]),
            scheme => {
                ensure!(scheme == "https", "whoever can change the keys can be anyone, so use https:// or a file");
                client
            }
        };
        Ok(Self::Url(client.build()?, url))
    }

    async fn load(&self) -> Result<Set> {
        let json = match self {
            Self::File(path) => tokio::fs::read(path).await?,
            Self::Url(client, url) => {
                let (mut response, mut body) = (client.get(url.clone()).send().await?, Vec::new());
                ensure!(response.status().is_success(), "{url} answered {}", response.status());
                while let Some(chunk) = response.chunk().await? {
                    body.extend(chunk);
                    ensure!(body.len() <= LARGEST_SET, "{url} sent more than {LARGEST_SET} bytes");
                }
                body
            }
        };
        let JwkSet { keys } = serde_json::from_slice(&json).context("expected a JSON Web Key Set")?;
        let keys = keys.iter().filter_map(|key| Some((key.common.key_id.clone(), DecodingKey::from_jwk(key).ok()?)));
        let set: Set = keys.filter(|(_, key)| key.family() != AlgorithmFamily::Hmac).collect();
        ensure!(!set.is_empty(), "the set holds no public key");
        Ok(set)
    }
}
