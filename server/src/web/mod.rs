//! The HTTP server: a thin door onto the registry's conversations.

mod assets;
mod guard;
mod identity;
mod pages;
mod routes;
mod socket;

pub use pages::snippet;

use crate::{config::Config, registry::Registry};
use axum::serve::ListenerExt;
use std::sync::Arc;
use tokio::{net::TcpListener, sync::Semaphore};

struct App {
    config: Arc<Config>,
    registry: Arc<Registry>,
    /// One permit for each of `limits.sockets`.
    sockets: Arc<Semaphore>,
}

pub async fn serve(listener: TcpListener, registry: Arc<Registry>) -> std::io::Result<()> {
    let config = registry.context.config.clone();
    let sockets = Arc::new(Semaphore::new(config.limits.sockets as usize));
    // Without this, a small frame can wait 40 ms for the acknowledgement of the one before.
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    axum::serve(listener, routes::router(Arc::new(App { config, registry, sockets })).into_make_service()).await
}
