//! The HTTP server: a thin door onto the registry's conversations.

mod admin;
mod anonymous;
mod api;
mod assets;
mod audit;
mod denial;
mod files;
mod guard;
mod history;
mod host_page;
mod identity;
mod listener;
mod login;
mod openai;
mod pages;
mod routes;
mod socket;
mod unrouted;

pub use api::bodies;
pub use listener::{Listener, check_address};
pub use login::Login;
pub use pages::snippet;

use crate::{config::Config, registry::Registry, tasks::Tasks};
use axum::serve::ListenerExt;
use std::sync::Arc;

struct App {
    config: Arc<Config>,
    registry: Arc<Registry>,
    tasks: Arc<Tasks>,
    /// `None` where visitors are anonymous.
    login: Option<Login>,
    link: Option<admin::Link>,
}

pub async fn serve(
    listener: Listener,
    login: Option<Login>,
    registry: Arc<Registry>,
    tasks: Arc<Tasks>,
) -> std::io::Result<()> {
    let config = registry.context.config.clone();
    let link = match &listener {
        Listener::Port(_, address) if config.has_admin_link() => Some(admin::Link::print_first(*address)),
        _ => None,
    };
    let service = routes::router(Arc::new(App { config, registry, tasks, login, link })).into_make_service();
    match listener {
        // Without this, a small frame can wait 40 ms for the acknowledgement of the one before.
        Listener::Port(port, _) => axum::serve(port.tap_io(|stream| drop(stream.set_nodelay(true))), service).await,
        Listener::Socket(socket) => axum::serve(socket, service).await,
    }
}
