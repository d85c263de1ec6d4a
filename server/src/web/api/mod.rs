//! The HTTP API, for programs that hold one of `apiKeys`.

pub mod bodies;
mod conversations;
mod events;
mod openapi;
pub mod request;
mod shared;
mod tasks;

use super::{App, denial::Denied, files, history};
use crate::{refused::Refused, tasks::NewTask};
use axum::{
    Json, Router,
    extract::State,
    http::{HeaderValue, Method, StatusCode, header},
    middleware::map_response,
    response::Response,
};
use bodies::{
    Agent, Agents, Approvals, Conversation, Examination, Findings, NewConversation, Question, Task, Tasks, Turn,
    Verdict,
};
use chat_bridge_protocol::{ApprovalId, Named, Refusal, Wish};
use openapi::Api;
use request::{InBody, InPath, Key};
use serde_json::Value;
use std::sync::Arc;

pub fn routes() -> Router<Arc<App>> {
    api().router.route_layer(map_response(async |mut response: Response| {
        response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
        response
    }))
}

fn api() -> Api {
    let mut api = Api::new();
    api.route("/api/openapi.json", Method::GET, description)
        .named("describe", "This description")
        .gives::<Value>(200, "An OpenAPI document");
    api.route("/api/agents", Method::GET, agents)
        .named("listAgents", "List the agents and their status")
        .gives::<Agents>(200, "The agents");
    api.route("/api/diagnose", Method::POST, diagnose)
        .named("diagnose", "Check agents as `chat-bridge doctor` does, with an admin key")
        .takes::<Examination>()
        .gives::<Findings>(200, "What was found, whether or not a check failed");
    api.route("/api/approvals", Method::GET, approvals)
        .named("listApprovals", "List the approvals that this key may decide")
        .gives::<Approvals>(200, "Those that wait, oldest first");
    api.route("/api/approvals/{approval}", Method::POST, decide)
        .named("decide", "Approve or deny a tool call")
        .takes::<Verdict>()
        .gives_nothing("Decided");
    add_turns(&mut api);
    add_conversations(&mut api);
    add_files(&mut api);
    add_tasks(&mut api);
    api
}

fn add_turns(api: &mut Api) {
    api.route("/api/ask", Method::POST, conversations::ask)
        .named("ask", "Ask a question")
        .takes::<Question>()
        .gives_events(events::schemas)
        .gives::<Turn>(200, "The turn, done or cancelled; or with `stream`, its events")
        .gives::<Turn>(202, "With `wait: false`, the turn as it is now")
        .gives::<Turn>(502, "The turn ended in an error");
    api.route("/api/conversations/{conversation}/turns/{turn}", Method::GET, conversations::turn)
        .named("readTurn", "Read a turn")
        .gives::<Turn>(200, "The turn as it is now");
    api.route("/api/conversations/{conversation}/turns/{turn}/events", Method::GET, conversations::follow)
        .named("followTurn", "Follow a turn from its start, or from after an event")
        .header("Last-Event-ID")
        .gives_events(events::schemas)
        .gives_nothing("The last event was `end`");
    api.route("/api/conversations/{conversation}/cancel", Method::POST, conversations::cancel)
        .named("cancel", "Cancel turns")
        .query::<conversations::Which>()
        .gives_nothing("They have ended");
}

fn add_conversations(api: &mut Api) {
    api.route("/api/conversations", Method::POST, conversations::create)
        .named("createConversation", "Create a conversation")
        .takes::<NewConversation>()
        .gives::<Conversation>(201, "The empty conversation");
    api.shared("/api/conversations", Method::GET)
        .named("listConversations", "List or search conversations")
        .query::<history::Wish>()
        .gives::<shared::Listing>(200, "A page, the last used first");
    api.route("/api/conversations/{conversation}", Method::GET, conversations::read)
        .named("readConversation", "Read a conversation")
        .query::<conversations::Earlier>()
        .gives::<Conversation>(200, "Its latest turns");
    api.shared("/api/conversations/{conversation}", Method::PATCH)
        .named("renameConversation", "Rename a conversation")
        .takes::<shared::Rename>()
        .gives_nothing("Renamed");
    api.shared("/api/conversations/{conversation}", Method::DELETE)
        .named("deleteConversation", "Delete a conversation, its files and the agent's memory of it")
        .gives_nothing("Deleted");
    api.shared("/api/conversations/{conversation}/export", Method::GET)
        .named("exportConversation", "Export a conversation")
        .gives_bytes("text/markdown", "All its turns");
}

fn add_files(api: &mut Api) {
    api.shared("/api/files", Method::POST)
        .named("beginUpload", "Begin an upload")
        .takes::<shared::NewFile>()
        .gives::<shared::FileInfo>(200, "The file, which waits for its bytes");
    api.shared("/api/files/{id}", Method::PUT)
        .named("upload", "Send up to 1,000,000 bytes of a file")
        .query::<files::Piece>()
        .takes_bytes()
        .gives::<shared::FileInfo>(200, "The file is complete")
        .gives_nothing("More is expected");
    api.shared("/api/files", Method::GET)
        .named("listFiles", "List a conversation's files")
        .query::<files::Listing>()
        .gives::<shared::FileList>(200, "Those attached, and those that the agent made");
    api.shared("/api/files/{id}", Method::GET).named("download", "Download a file").gives_bytes("*/*", "Its bytes");
    api.shared("/api/files/{id}", Method::DELETE)
        .named("withdrawUpload", "Remove an upload that no message holds")
        .gives_nothing("Removed");
}

fn add_tasks(api: &mut Api) {
    api.route("/api/tasks", Method::POST, tasks::add)
        .named("startTask", "Start a task")
        .takes::<NewTask>()
        .gives::<Task>(201, "The task, which is stored and runs");
    api.route("/api/tasks", Method::GET, tasks::list)
        .named("listTasks", "List tasks")
        .query::<tasks::Later>()
        .gives::<Tasks>(200, "A page, the newest first");
    api.route("/api/tasks/{task}", Method::GET, tasks::read)
        .named("readTask", "Read a task")
        .query::<tasks::Patience>()
        .gives::<Task>(200, "The task with its results so far");
    api.route("/api/tasks/{task}", Method::DELETE, tasks::delete)
        .named("deleteTask", "Cancel a task, and delete it with its conversations")
        .gives_nothing("Deleted");
    api.route("/api/tasks/{task}/cancel", Method::POST, tasks::cancel)
        .named("cancelTask", "Cancel a task or a step")
        .query::<tasks::Which>()
        .gives_nothing("It has ended");
}

async fn description(_: Key) -> Json<Value> {
    Json(api().description())
}

async fn agents(State(app): State<Arc<App>>, _: Key) -> Json<Agents> {
    let ids = |offered: Vec<Named>| offered.into_iter().map(|it| it.id).collect();
    let agents = app.registry.context.agents.iter().map(|agent| {
        let (offer, (status, code)) = (agent.offer(), agent.health().status());
        let (models, modes) = (ids(offer.models), ids(offer.modes));
        Agent { id: offer.id, name: offer.name, status: status.into(), code, models, modes }
    });
    Json(Agents { agents: agents.collect() })
}

async fn diagnose(
    State(app): State<Arc<App>>,
    Key(person): Key,
    InBody(Examination { agent, prompt }): InBody<Examination>,
) -> Result<Json<Findings>, Denied> {
    if !person.admin {
        return Err(
            Refused::new(Refusal::NotAllowed, "Only an admin key may diagnose: causes hold server paths.").into()
        );
    }
    let context = &app.registry.context;
    context.grant(&Default::default(), Wish { agent: agent.clone(), ..Wish::default() })?;
    context.limits.allowance.count_message(&person.owner)?;
    let agents = match agent.and_then(|name| context.agents.get(&name)) {
        Some(agent) => vec![agent.diagnose(prompt).await],
        None => context.agents.diagnose(prompt).await,
    };
    Ok(Json(Findings { ok: agents.iter().all(|agent| agent.ok), agents }))
}

async fn approvals(State(app): State<Arc<App>>, Key(person): Key) -> Json<Approvals> {
    Json(Approvals { waiting: app.registry.context.desk.waiting_for(&person) })
}

async fn decide(
    State(app): State<Arc<App>>,
    Key(person): Key,
    InPath(approval): InPath<ApprovalId>,
    InBody(Verdict { decision }): InBody<Verdict>,
) -> Result<StatusCode, Denied> {
    app.registry.context.desk.decide(&person, approval, decision)?;
    Ok(StatusCode::NO_CONTENT)
}
