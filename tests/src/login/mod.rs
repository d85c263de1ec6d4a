//! What stands in front of the server in a company: real proxies, and a login provider of our own.

pub mod provider;
pub mod proxies;
pub mod signer;
pub mod tls;

use crate::setup::reserve_port;
use axum::Router;
use std::net::SocketAddr;
use tokio_util::task::AbortOnDropHandle;

/// Listens on loopback until it is dropped.
pub struct Served {
    pub address: SocketAddr,
    _task: AbortOnDropHandle<()>,
}

/// `router` is told its own address.
pub fn serve(router: impl FnOnce(SocketAddr) -> Router) -> Served {
    let listener = reserve_port().listen(128).unwrap();
    let address = listener.local_addr().unwrap();
    let router = router(address);
    Served {
        address,
        _task: AbortOnDropHandle::new(tokio::spawn(async { axum::serve(listener, router).await.unwrap() })),
    }
}
