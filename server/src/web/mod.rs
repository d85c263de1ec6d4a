//! The HTTP server: a thin door onto the registry's conversations.

mod anonymous;
mod assets;
mod audit;
mod denial;
mod guard;
mod identity;
mod pages;
mod routes;
mod socket;

pub use pages::snippet;

use crate::{config::Config, registry::Registry};
use axum::serve::ListenerExt;
use std::sync::Arc;
use tokio::net::TcpListener;

struct App {
    config: Arc<Config>,
    registry: Arc<Registry>,
}

pub async fn serve(listener: TcpListener, registry: Arc<Registry>) -> std::io::Result<()> {
    let config = registry.context.config.clone();
    // Without this, a small frame can wait 40 ms for the acknowledgement of the one before.
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    axum::serve(listener, routes::router(Arc::new(App { config, registry })).into_make_service()).await
}
