//! A turn as a chat completion, whole or in chunks.

use super::{error::Error, start::Asked};
use crate::{
    conversation::{BETWEEN_TEXTS, Change},
    store::now,
};
use axum::{
    Json,
    response::{
        IntoResponse, Response, Sse,
        sse::{Event, KeepAlive},
    },
};
use chat_bridge_protocol::{ApprovalState, Notice, Outcome, Part, PartId, TurnState};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use std::{collections::BTreeMap, convert::Infallible};

pub struct Answer {
    asked: Asked,
    model: String,
    created: u64,
    content: String,
    reasoning: String,
    /// All parts but texts, as they were last seen.
    parts: BTreeMap<PartId, Part>,
    /// Whether the agent got the message.
    has_run: bool,
    outcome: Option<Outcome>,
}

impl Answer {
    pub fn new(asked: Asked, model: String) -> Self {
        let (content, reasoning, parts) = Default::default();
        Self { asked, model, created: now() / 1000, content, reasoning, parts, has_run: false, outcome: None }
    }

    pub async fn whole(mut self) -> Result<Response, Error> {
        while self.outcome.is_none() {
            self.next().await?;
        }
        let reason = self.finish().await?;
        let mut message = json!({"role": "assistant", "content": self.content, "refusal": null});
        if !self.reasoning.is_empty() {
            message["reasoning_content"] = json!(self.reasoning);
        }
        let choice = json!({"index": 0, "message": message, "logprobs": null, "finish_reason": reason});
        Ok(Json(self.object("chat.completion", choice)).into_response())
    }

    /// The status has gone out before the turn ends, so a failure comes as the last event.
    pub fn streamed(self) -> Response {
        let first = self.chunk(json!({"role": "assistant", "content": ""}), None);
        let rest = stream::unfold(Some(self), async |answer| {
            let mut answer = answer?;
            let (lines, answer) = match answer.next_chunks().await {
                Ok((lines, is_last)) => (lines, (!is_last).then_some(answer)),
                Err(error) => (vec![error.body().to_string()], None),
            };
            Some((stream::iter(lines), answer))
        });
        let lines = stream::iter([first]).chain(rest.flatten());
        let events = lines.map(|line| Ok::<_, Infallible>(Event::default().data(line)));
        // nginx would otherwise hold chunks back.
        ([("x-accel-buffering", "no")], Sse::new(events).keep_alive(KeepAlive::default())).into_response()
    }

    /// Also says whether these are the last.
    async fn next_chunks(&mut self) -> Result<(Vec<String>, bool), Error> {
        if self.outcome.is_none() {
            let deltas = self.next().await?;
            return Ok((
                deltas.into_iter().map(|(field, text)| self.chunk(json!({field: text}), None)).collect(),
                false,
            ));
        }
        let reason = self.finish().await?;
        Ok((vec![self.chunk(json!({}), Some(reason)), "[DONE]".into()], true))
    }

    /// Waits for changes, and gives what they add to each field of the message.
    async fn next(&mut self) -> Result<Vec<(&'static str, String)>, Error> {
        let mut deltas = Vec::new();
        for (change, _) in self.asked.follow.next().await?.expect("a turn's last change is its end") {
            let (mut content, mut reasoning) = (String::new(), String::new());
            match change {
                Change::Text(text) => content = text,
                Change::Part(id, part) => {
                    reasoning = progress(self.parts.get(&id), &part);
                    self.parts.insert(id, part);
                }
                Change::State(TurnState::Ended(outcome)) => {
                    self.outcome = Some(outcome);
                    for note in self.parts.values().filter_map(note) {
                        let gap = if self.content.is_empty() && content.is_empty() { "" } else { BETWEEN_TEXTS };
                        content += &format!("{gap}[{note}]");
                    }
                }
                Change::State(state) => self.has_run |= matches!(state, TurnState::Working | TurnState::Quiet),
            }
            self.content += &content;
            self.reasoning += &reasoning;
            let added = [("content", content), ("reasoning_content", reasoning)];
            deltas.extend(added.into_iter().filter(|(_, text)| !text.is_empty()));
        }
        Ok(deltas)
    }

    /// The client may ask again as soon as it has the end, so the answer is remembered first.
    async fn finish(&mut self) -> Result<&'static str, Error> {
        if self.outcome == Some(Outcome::Interrupted)
            && !self.has_run
            && self.content.is_empty()
            && self.parts.is_empty()
        {
            return Err(Error::stopping());
        }
        let reason = Error::unless_answered(self.outcome.expect("the turn has ended"))?;
        self.asked.remember(&self.content).await;
        Ok(reason)
    }

    fn chunk(&self, delta: Value, reason: Option<&str>) -> String {
        self.object("chat.completion.chunk", json!({"index": 0, "delta": delta, "finish_reason": reason})).to_string()
    }

    fn object(&self, kind: &str, choice: Value) -> Value {
        let id = format!("chatcmpl-{}-{}", self.asked.follow.conversation().id.0, self.asked.follow.turn.0);
        json!({"id": id, "object": kind, "created": self.created, "model": self.model, "choices": [choice]})
    }
}

fn tool(name: Option<&str>) -> &str {
    name.unwrap_or("a tool")
}

/// What is new of the agent's work, for clients that show a model's reasoning.
fn progress(before: Option<&Part>, part: &Part) -> String {
    match (before, part) {
        (None, Part::Thought(text)) => text.clone(),
        (Some(Part::Thought(seen)), Part::Thought(text)) => text.get(seen.len()..).unwrap_or_default().into(),
        (None, Part::Tool(call)) => format!("\nUsing {}.\n", tool(call.name.as_deref())),
        (None, Part::Approval(approval)) if approval.state == ApprovalState::Waiting => {
            format!("\nWaiting for approval {} to use {}.\n", approval.id.0, tool(approval.name.as_deref()))
        }
        _ => String::new(),
    }
}

/// What the chat would show beside the text, and a client must not miss.
fn note(part: &Part) -> Option<String> {
    let refused = |name: &Option<String>| format!("The agent was not allowed to use {}.", tool(name.as_deref()));
    Some(match part {
        Part::Notice(Notice::Refused { name, .. }) => refused(name),
        Part::Approval(it) if matches!(it.state, ApprovalState::Denied | ApprovalState::TimedOut) => refused(&it.name),
        Part::Notice(Notice::FileLeftOut { name, .. }) => format!("The file {} could not be kept.", json!(name)),
        Part::File(file) => format!("The file {} is at /api/files/{}", json!(file.name), file.id.0),
        Part::Form(_) => "The agent's form was declined, since it cannot be shown here.".into(),
        _ => return None,
    })
}
