//! Where the server listens, and who can reach it there.

use super::guard::is_loopback;
use crate::{
    agent::{Agents, Shell},
    config::Config,
};
use anyhow::{Context, Result, bail, ensure};
use rustix::process::geteuid;
use std::{
    fs::{self, Permissions},
    io::{self, ErrorKind},
    net::SocketAddr,
    os::unix::fs::{FileTypeExt, PermissionsExt},
    path::{Path, PathBuf},
};
use tokio::net::{TcpListener, UnixListener, UnixStream, unix};

pub enum Listener {
    Port(TcpListener, SocketAddr),
    Socket(Socket),
}

impl Listener {
    pub async fn bind(config: &Config) -> Result<Self> {
        if let Some(path) = &config.web.socket {
            let peer = config.identity.proxy_user.as_deref().map(proxy_uid).transpose()?;
            let socket = Socket::bind(path, peer).await;
            return socket
                .map(Self::Socket)
                .with_context(|| format!("cannot listen on {} (web.socket)", path.display()));
        }
        let (host, port) = (config.web.host.as_str(), config.web.port);
        let listener = TcpListener::bind((host, port))
            .await
            .with_context(|| format!("cannot listen on {host}:{port} (web.host and web.port)"))?;
        let address = listener.local_addr()?;
        Ok(Self::Port(listener, address))
    }

    /// Refuses to offer a shell to strangers by accident. Gives a note for the admin about a weak proof.
    pub fn check_exposure(&self, config: &Config, agents: &Agents) -> Result<Option<String>> {
        let address = if let Self::Port(_, address) = self { Some(*address) } else { None };
        check_exposure(config, address, agents.iter().map(|agent| agent.shell()).fold(Shell::Denied, Ord::max))
    }
}

/// Checks what can be known without listening, which would get in a running server's way.
pub async fn check_address(config: &Config, shell: Shell) -> Result<Option<String>> {
    if config.web.socket.is_some() {
        config.identity.proxy_user.as_deref().map(proxy_uid).transpose()?;
        return check_exposure(config, None, shell);
    }
    let host = config.web.host.as_str();
    let any_port = TcpListener::bind((host, 0)).await.with_context(|| format!("cannot listen on {host} (web.host)"))?;
    check_exposure(config, Some(SocketAddr::new(any_port.local_addr()?.ip(), config.web.port)), shell)
}

/// No `address` means a Unix socket.
fn check_exposure(config: &Config, address: Option<SocketAddr>, shell: Shell) -> Result<Option<String>> {
    const RISK: &str = "the agent may run commands or leave its workspace, and visitors are anonymous";
    const REMEDY: &str =
        r#"Put a login proxy in front and set identity.proxy, or accept this with "identity": {"proxy": "none"}"#;
    if shell == Shell::Denied {
        return Ok(None);
    }
    if config.identity.proxy.is_some() {
        let could_pose = config.identity.proxy_user.is_some() && geteuid().is_root();
        let note = "The server runs as root, so the agent may be able to act as identity.proxyUser. Use another user.";
        return Ok(could_pose.then(|| note.into()));
    }
    match address {
        None => bail!("{RISK}, while web.socket lets a proxy's clients in. {REMEDY}"),
        Some(address) if !address.ip().is_loopback() => {
            bail!("{RISK}, while other machines can reach {address} (web.host). {REMEDY}")
        }
        Some(address) => match config.web.public_url.as_ref().filter(|url| !is_loopback(url)) {
            // With our own port, it may be just another name for this machine.
            Some(url) if shell == Shell::Allowed && url.port() != Some(address.port()) => {
                bail!("{RISK}, while a proxy lets others in at {url} (web.publicUrl). {REMEDY}")
            }
            Some(url) => Ok(Some(format!("Take care if others can reach {url} (web.publicUrl): {RISK}. {REMEDY}."))),
            None => Ok(None),
        },
    }
}

fn proxy_uid(user: &str) -> Result<u32> {
    let uid = user.parse().ok().or_else(|| uzers::get_user_by_name(user).map(|user| user.uid()));
    let uid = uid.with_context(|| format!("identity.proxyUser: this machine has no user {user:?}"))?;
    ensure!(
        uid != geteuid().as_raw(),
        "identity.proxyUser: the server and its agent run as {user:?} too, so the agent could pose as the proxy. \
         Run the two as different users, or use identity.secret"
    );
    Ok(uid)
}

/// A Unix socket, whose file goes when it is dropped.
pub struct Socket {
    listener: UnixListener,
    pub path: PathBuf,
    /// The only user who is served.
    peer: Option<u32>,
}

impl Socket {
    async fn bind(path: &Path, peer: Option<u32>) -> Result<Self> {
        if let Ok(found) = path.symlink_metadata() {
            ensure!(found.file_type().is_socket(), "a file that is not a socket is in the way");
            match UnixStream::connect(path).await {
                Ok(_) => bail!("another server listens there"),
                // A server that was killed left it behind.
                Err(error) if error.kind() == ErrorKind::ConnectionRefused => fs::remove_file(path)?,
                Err(error) => return Err(error.into()),
            }
        }
        let socket = Self { listener: UnixListener::bind(path)?, path: path.to_owned(), peer };
        // The proxy is another user. Who is served is settled by the check of the peer, or by the secret.
        fs::set_permissions(path, Permissions::from_mode(0o666))?;
        Ok(socket)
    }
}

impl axum::serve::Listener for Socket {
    type Io = UnixStream;
    type Addr = unix::SocketAddr;

    async fn accept(&mut self) -> (UnixStream, unix::SocketAddr) {
        loop {
            let (stream, address) = axum::serve::Listener::accept(&mut self.listener).await;
            match stream.peer_cred().map(|peer| peer.uid()) {
                Ok(uid) if self.peer.is_none_or(|peer| peer == uid) => return (stream, address),
                Ok(uid) => tracing::warn!("user {uid} was turned away from web.socket: it is not identity.proxyUser"),
                Err(error) => tracing::warn!("cannot tell who connected to web.socket: {error}"),
            }
        }
    }

    fn local_addr(&self) -> io::Result<unix::SocketAddr> {
        self.listener.local_addr()
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
