//! A turn as server-sent events. An event's id says how much of the turn a client has.

use super::bodies::{MoreText, Numbered, TurnHead};
use crate::{
    conversation::{Change, Follow, Seen},
    limits::Seat,
    refused::Refused,
};
use axum::{
    http::header,
    response::{
        IntoResponse, Response, Sse,
        sse::{Event, KeepAlive},
    },
};
use chat_bridge_protocol::Position;
use futures_util::{TryStreamExt, stream};
use schemars::SchemaGenerator;
use serde::Serialize;
use serde_json::{Map, Value};
use std::{future::ready, io};

/// The id of the last event.
pub const END: &str = "end";

pub fn schemas(schemas: &mut SchemaGenerator) -> Map<String, Value> {
    let events = [
        ("state", schemas.subschema_for::<TurnHead>()),
        ("text", schemas.subschema_for::<MoreText>()),
        ("part", schemas.subschema_for::<Numbered>()),
        (END, schemas.subschema_for::<TurnHead>()),
    ];
    events.into_iter().map(|(name, schema)| (name.into(), schema.into())).collect()
}

/// Reads a `Last-Event-ID`.
pub fn seen(id: &str) -> Option<Seen> {
    match id.split('-').collect::<Vec<_>>()[..] {
        [bytes] => Some(Seen { bytes: bytes.parse().ok()?, position: None }),
        [bytes, epoch, seq] => {
            let position = Some(Position { epoch: epoch.parse().ok()?, seq: seq.parse().ok()? });
            Some(Seen { bytes: bytes.parse().ok()?, position })
        }
        _ => None,
    }
}

fn id(Seen { bytes, position }: Seen) -> String {
    position.map_or_else(|| bytes.to_string(), |Position { epoch, seq }| format!("{bytes}-{epoch}-{seq}"))
}

/// The turn is read only as fast as the client takes it. If the store fails, the stream breaks off without `end`.
pub fn stream(follow: Follow, seat: Seat) -> Response {
    let (conversation, turn) = (follow.conversation().id.clone(), follow.turn);
    // Tells a client that asked where to resume, before any event.
    let place = [("x-conversation", conversation.0.clone()), ("x-turn", turn.0.to_string())];
    let reads = stream::try_unfold((follow, seat), async |(mut follow, seat)| {
        let changes = follow.next().await.map_err(|refused: Refused| io::Error::other(refused.message))?;
        io::Result::Ok(changes.map(|changes| (changes, (follow, seat))))
    });
    let changes = reads.map_ok(|changes| stream::iter(changes.into_iter().map(io::Result::Ok))).try_flatten();
    let mut told = None;
    let events = changes.try_filter_map(move |(change, seen)| {
        ready(Ok(match change {
            Change::Text(text) => Some(event("text", &id(seen), MoreText { text })),
            Change::Part(part, content) => Some(event("part", &id(seen), Numbered { part, content })),
            Change::State(state) => {
                let head = TurnHead { conversation: conversation.clone(), turn, progress: state.into() };
                // Several of a turn's states are one to a program.
                let is_new = told.replace(head.progress.state) != Some(head.progress.state);
                is_new.then(|| if state.is_ended() { event(END, END, head) } else { event("state", &id(seen), head) })
            }
        }))
    });
    // The second keeps nginx from holding events back.
    let unbuffered = [(header::CACHE_CONTROL.as_str(), "no-store"), ("x-accel-buffering", "no")];
    (place, unbuffered, Sse::new(events).keep_alive(KeepAlive::new())).into_response()
}

fn event(name: &str, id: &str, data: impl Serialize) -> Event {
    Event::default().event(name).id(id).data(serde_json::to_string(&data).expect("the bodies are plain data"))
}
