//! The HTTP API that `opencode acp` opens on loopback, for what its ACP side cannot do.

use crate::{agent::Fault, store::random_id};
use chat_bridge_protocol::FailureCode;
use reqwest::{Client, Method, Response, StatusCode};
use serde_json::Value;
use std::{
    net::{Ipv4Addr, TcpListener},
    path::{Path, PathBuf},
    time::Duration,
};

pub const USER: &str = "opencode";

pub struct Api {
    pub port: u16,
    /// Without it, any local process could read every session and the provider's key.
    pub password: String,
    /// The `permission` block that the process was given for each agent of ours.
    pub policy: Value,
    /// Each call loads the folder that it names, so calls that need none name this empty one.
    folder: PathBuf,
    client: Client,
}

impl Api {
    /// Picks the port and password for a process that is about to start.
    pub fn reserve(folder: PathBuf, policy: Value) -> Result<Self, Fault> {
        let port =
            TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|free| free.local_addr()).map_err(fault)?.port();
        // Plain http on loopback, which must work on a machine without certificates.
        let client =
            Client::builder().no_proxy().tls_certs_only([]).timeout(Duration::from_secs(60)).build().map_err(fault)?;
        Ok(Self { port, password: random_id(), policy, folder, client })
    }

    pub async fn get(&self, path: &str) -> Result<Value, Fault> {
        self.get_in(&self.folder, path).await
    }

    pub async fn get_in(&self, folder: &Path, path: &str) -> Result<Value, Fault> {
        let response = self.call(Method::GET, path, folder).await?;
        match response.status().is_success() {
            true => response.json().await.map_err(fault),
            false => Err(fault(response.text().await.unwrap_or_default())),
        }
    }

    pub async fn delete_session(&self, id: &str) -> Result<(), Fault> {
        let response = self.call(Method::DELETE, &format!("session/{id}"), &self.folder).await?;
        if response.status() != StatusCode::NOT_FOUND {
            response.error_for_status().map_err(fault)?;
        }
        Ok(())
    }

    /// Does ahead what a folder's first session and first prompt would wait for.
    pub async fn load(&self, folder: &Path) -> Result<(), Fault> {
        for path in ["config/providers", "command", "file?path=."] {
            self.get_in(folder, path).await?;
        }
        Ok(())
    }

    /// Frees the memory and the MCP servers of a folder, which closing its session does not.
    pub async fn release(&self, folder: &Path) -> Result<(), Fault> {
        self.call(Method::POST, "instance/dispose", folder).await?.error_for_status().map(drop).map_err(fault)
    }

    async fn call(&self, method: Method, path: &str, folder: &Path) -> Result<Response, Fault> {
        let request = self.client.request(method, format!("http://127.0.0.1:{}/{path}", self.port));
        request.query(&[("directory", folder)]).basic_auth(USER, Some(&self.password)).send().await.map_err(fault)
    }
}

fn fault(error: impl std::fmt::Display) -> Fault {
    Fault::new(FailureCode::ProtocolMismatch, format_args!("OpenCode's HTTP API: {error}"))
}
