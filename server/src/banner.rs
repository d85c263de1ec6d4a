//! What the admin reads at start-up.

use crate::{
    agent::{Agent, Agents, Health},
    config::Config,
    web::{self, Listener},
};
use std::net::{Ipv4Addr, SocketAddr};

pub fn banner(
    config: &Config,
    listener: &Listener,
    agents: &Agents,
    why_guide: Option<String>,
    warning: Option<String>,
) -> String {
    let (local, shared) = match listener {
        Listener::Socket(socket) => (format!("unix:{}", socket.path.display()), "http://localhost".to_owned()),
        Listener::Port(_, address) if address.ip().is_unspecified() => (
            format!("http://{}", SocketAddr::from((Ipv4Addr::LOCALHOST, address.port()))),
            format!("http://{}:{}", rustix::system::uname().nodename().to_string_lossy(), address.port()),
        ),
        Listener::Port(_, address) => (format!("http://{address}"), format!("http://{address}")),
    };
    let public = config.web.public_url.as_ref().map_or(shared, |url| url.as_str().trim_end_matches('/').to_owned());
    let several = agents.iter().len() > 1;
    let described: String = agents.iter().map(|agent| describe(agent, several, why_guide.as_deref())).collect();
    let reach = match listener {
        _ if config.identity.is_on() && config.allowed_users.is_some() => {
            "those in allowedUsers or admins who sign in at the proxy".to_owned()
        }
        _ if config.identity.is_on() => "everyone who signs in at the proxy (allowedUsers)".to_owned(),
        Listener::Socket(_) => "anyone who can reach the socket or its proxy (web.socket)".to_owned(),
        Listener::Port(_, address) if address.ip().is_loopback() => "this machine only (web.host)".to_owned(),
        Listener::Port(_, address) => format!("anyone who can reach {address} (web.host)"),
    };
    let origins = match config.web.allowed_origins.as_slice() {
        [] => "none yet: add the site's origin to web.allowedOrigins".to_owned(),
        origins if origins.iter().any(|origin| origin == "*") => "every site (web.allowedOrigins has \"*\")".to_owned(),
        origins => origins.join(", "),
    };
    let agents_notes = agents.iter().flat_map(|agent| {
        let key = if several { format!("({}) ", agent.settings().name) } else { String::new() };
        agent.about().notes.into_iter().map(move |note| format!("{key}{note}"))
    });
    let notes = config.notes.iter().cloned().chain(agents_notes).chain(warning);
    let notes: String = notes.map(|note| format!("\nNote: {note}")).collect();
    format!(
        "Chat Bridge is running at {local}\n\n{described}  \
           Open to   {reach}\n  \
           Data      {}\n  \
           Demo      {public}/test\n\n\
         To embed the chat, paste this into a page:\n\n  {}\n\n\
         Sites that may embed it: {origins}\n{notes}\n",
        config.data_dir.display(),
        web::snippet(&public),
    )
}

fn describe(agent: &Agent, is_one_of_several: bool, why_guide: Option<&str>) -> String {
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
    let choices = |label: &str, ids: &[String]| match ids {
        [] => String::new(),
        ids => format!("  {label}  colleagues may also choose {}\n", ids.join(", ")),
    };
    let (key, gap) =
        if is_one_of_several { (format!("{}: ", agent.settings().name), "\n") } else { Default::default() };
    format!(
        "  Agent     {key}{}{state}\n  Model     {model}\n{}{}  Tools     {}\n  Sandbox   {}\n{gap}",
        [about.name, about.version.unwrap_or_default()].join(" ").trim_end(),
        choices("Models  ", &about.other_models),
        choices("Modes   ", &about.other_modes),
        about.tools,
        about.sandbox,
    )
}
