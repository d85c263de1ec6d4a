//! Conversations and their turns: create, read, ask, follow and cancel.

use super::{
    App, Denied,
    bodies::{self, NewConversation, Question, Turn},
    events,
    request::{InBody, InPath, InQuery, Key},
};
use crate::{
    conversation::{Conversation, Follow},
    person::Person,
    progress,
    refused::Refused,
    store::{ChoiceRecord, random_id},
};
use axum::{
    Json,
    extract::State,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
};
use chat_bridge_protocol::{ConversationId, FileId, TurnId, Wish};
use schemars::JsonSchema;
use serde::Deserialize;
use std::sync::Arc;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Earlier {
    /// Only the turns before this one.
    before: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Which {
    /// Without it, all turns that run or wait.
    turn: Option<u32>,
}

pub async fn create(
    State(app): State<Arc<App>>,
    Key(person): Key,
    InBody(NewConversation { agent, model, mode }): InBody<NewConversation>,
) -> Result<impl IntoResponse, Denied> {
    let choice = app.registry.context.grant(&ChoiceRecord::default(), Wish { agent, model, mode })?;
    app.registry.context.limits.allowance.count_message(&person.owner)?;
    let conversation = app.registry.create(&person.owner, choice).await?;
    Ok((StatusCode::CREATED, Json(page(&conversation, String::new(), None).await?)))
}

pub async fn read(
    State(app): State<Arc<App>>,
    Key(person): Key,
    InPath(id): InPath<ConversationId>,
    InQuery(Earlier { before }): InQuery<Earlier>,
) -> Result<Json<bodies::Conversation>, Denied> {
    let title = app.registry.listed(&person.owner, &id).await?;
    let conversation = app.registry.own(&person.owner, &id).await?;
    Ok(Json(page(&conversation, title, before).await?))
}

pub async fn ask(
    State(app): State<Arc<App>>,
    Key(person): Key,
    InBody(question): InBody<Question>,
) -> Result<Response, Denied> {
    let Question { text, conversation, id, files, agent, model, mode, stream, wait } = question;
    let (seat, wish) = (app.registry.context.limits.seats.take(&person.owner)?, Wish { agent, model, mode });
    let follow = match conversation {
        Some(conversation) => {
            app.registry.listed(&person.owner, &conversation).await?;
            let conversation = app.registry.own(&person.owner, &conversation).await?;
            conversation.ask(&person, id.unwrap_or_else(random_id), text, files, wish).await?
        }
        None if id.is_some() => return Err(Refused::bad("`id` needs `conversation`. Create one first.").into()),
        None => begin(&app, &person, wish, text, files).await?,
    };
    if stream {
        return Ok(events::stream(follow, seat));
    }
    let conversation = follow.conversation().clone();
    let turn = if wait == Some(false) { conversation.turn(follow.turn).await? } else { follow.end().await? };
    let turn = Turn::new(&conversation.id, turn);
    let status = match turn.head.progress.state {
        _ if wait == Some(false) => StatusCode::ACCEPTED,
        progress::State::Error => StatusCode::BAD_GATEWAY,
        _ => StatusCode::OK,
    };
    Ok((status, Json(turn)).into_response())
}

async fn begin(app: &App, person: &Person, wish: Wish, text: String, files: Vec<FileId>) -> Result<Follow, Refused> {
    let ask = |new: Arc<Conversation>| async move { new.ask(person, random_id(), text, files, Wish::default()).await };
    app.registry.begin(&person.owner, wish, ask).await
}

pub async fn turn(
    State(app): State<Arc<App>>,
    Key(person): Key,
    InPath((id, turn)): InPath<(ConversationId, TurnId)>,
) -> Result<Json<Turn>, Denied> {
    Ok(Json(Turn::new(&id, app.registry.own(&person.owner, &id).await?.turn(turn).await?)))
}

pub async fn follow(
    State(app): State<Arc<App>>,
    Key(person): Key,
    InPath((id, turn)): InPath<(ConversationId, TurnId)>,
    request: HeaderMap,
) -> Result<Response, Denied> {
    let conversation = app.registry.own(&person.owner, &id).await?;
    conversation.turn(turn).await?;
    let seen = match request.get("last-event-id").map(|id| id.to_str().unwrap_or("?")) {
        None | Some("") => Default::default(),
        // This is how an `EventSource` is told not to come back.
        Some(events::END) => return Ok(StatusCode::NO_CONTENT.into_response()),
        Some(id) => events::seen(id).ok_or_else(|| Refused::bad("Last-Event-ID must be the id of an event."))?,
    };
    Ok(events::stream(conversation.follow(turn, seen), app.registry.context.limits.seats.take(&person.owner)?))
}

pub async fn cancel(
    State(app): State<Arc<App>>,
    Key(person): Key,
    InPath(id): InPath<ConversationId>,
    InQuery(Which { turn }): InQuery<Which>,
) -> Result<StatusCode, Denied> {
    let (conversation, turn) = (app.registry.own(&person.owner, &id).await?, turn.map(TurnId));
    if let Some(turn) = turn {
        conversation.turn(turn).await?;
    }
    conversation.cancel(turn).await;
    Ok(StatusCode::NO_CONTENT)
}

async fn page(
    conversation: &Conversation,
    title: String,
    before: Option<u32>,
) -> Result<bodies::Conversation, Refused> {
    let (turns, more) = conversation.turns(TurnId(before.unwrap_or(u32::MAX))).await?;
    let (id, choice) = (conversation.id.clone(), conversation.choice());
    let turns = turns.into_iter().map(|turn| Turn::new(&id, turn)).collect();
    Ok(bodies::Conversation { id, title, agent: choice.agent, model: choice.model, mode: choice.mode, turns, more })
}
