//! What the admin reads at start-up.

use crate::{
    agent::{Agent, Health},
    config::Config,
    web,
};
use std::net::{Ipv4Addr, SocketAddr};

pub fn banner(config: &Config, listening: SocketAddr, agent: &Agent, why_guide: Option<String>) -> String {
    let everywhere = listening.ip().is_unspecified();
    let local =
        format!("http://{}", if everywhere { (Ipv4Addr::LOCALHOST, listening.port()).into() } else { listening });
    let public = match &config.web.public_url {
        Some(url) => url.as_str().trim_end_matches('/').to_owned(),
        None if everywhere => {
            format!("http://{}:{}", rustix::system::uname().nodename().to_string_lossy(), listening.port())
        }
        None => local.clone(),
    };
    let about = agent.about();
    let state = match agent.health() {
        Health::Starting => " (still starting)".to_owned(),
        Health::Down(fault) => format!(" (not working: {fault})"),
        Health::Ready | Health::Degraded(_) => String::new(),
    };
    let model = match (about.model, why_guide) {
        (_, Some(why)) => format!("none, so the built-in guide answers from the manual.\n            {why}."),
        (Some(model), None) => model,
        (None, None) => "the agent's own choice".to_owned(),
    };
    let reach = match listening.ip().is_loopback() {
        true => "this machine only (web.host)".to_owned(),
        false => format!("anyone who can reach {listening} (web.host)"),
    };
    let origins = match config.web.allowed_origins.as_slice() {
        [] => "none yet: add the site's origin to web.allowedOrigins".to_owned(),
        origins if origins.iter().any(|origin| origin == "*") => "every site (web.allowedOrigins has \"*\")".to_owned(),
        origins => origins.join(", "),
    };
    let notes: String = config.notes.iter().chain(&about.notes).map(|note| format!("\nNote: {note}")).collect();
    format!(
        "Chat Bridge is running at {local}\n\n  \
           Agent     {}{state}\n  \
           Model     {model}\n  \
           Tools     {}\n  \
           Open to   {reach}\n  \
           Data      {}\n  \
           Demo      {public}/test\n\n\
         To embed the chat, paste this into a page:\n\n  {}\n\n\
         Sites that may embed it: {origins}\n{notes}\n",
        [about.name, about.version.unwrap_or_default()].join(" ").trim_end(),
        about.tools,
        config.data_dir.display(),
        web::snippet(&public),
    )
}
