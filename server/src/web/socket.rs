//! `/ws`: frames in, frames out.

use super::{App, identity};
use crate::{
    conversation::{Feed, Refused, too_long},
    registry::Wanted,
    store::{Owner, now, random_id},
};
use axum::{
    extract::{
        State, WebSocketUpgrade,
        ws::{CloseFrame, Message, WebSocket, close_code},
    },
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
};
use chat_bridge_protocol::{ClientFrame, Format, HEARTBEAT_SECONDS, Position, Refusal, SUBPROTOCOL, ServerFrame};
use std::{error::Error, pin::pin, sync::Arc, time::Duration};
use tokio::time::{Instant, sleep, timeout};

const HEARTBEAT: Duration = Duration::from_secs(HEARTBEAT_SECONDS);
/// A client that neither answers a ping nor takes a frame for this long is gone. It can catch up later.
const SILENT_CLIENT: Duration = Duration::from_secs(4 * HEARTBEAT_SECONDS);

pub async fn upgrade(State(app): State<Arc<App>>, request: HeaderMap, upgrade: WebSocketUpgrade) -> Response {
    let Ok(permit) = app.sockets.clone().try_acquire_owned() else {
        let reason = format!("All {} sockets are in use (limits.sockets).", app.config.limits.sockets);
        tracing::warn!("{reason}");
        return (StatusCode::SERVICE_UNAVAILABLE, reason).into_response();
    };
    let owner = match identity::of_socket(&app, &request).await {
        Ok(owner) => owner,
        Err(refusal) => return refusal,
    };
    // JSON may spend six bytes on one.
    let frame_bytes = 6 * app.config.limits.message_bytes as usize + 1024;
    upgrade
        .protocols([SUBPROTOCOL])
        .max_frame_size(frame_bytes)
        .max_message_size(frame_bytes)
        // The defaults hold 134 KB for each idle socket.
        .read_buffer_size(1024)
        .write_buffer_size(0)
        .on_upgrade(|socket| async move {
            let _ = Client { app, owner, socket, feed: None }.run().await;
            drop(permit);
        })
}

/// The connection is over.
struct Closed;

struct Client {
    app: Arc<App>,
    owner: Owner,
    socket: WebSocket,
    feed: Option<Box<Feed>>,
}

impl Client {
    /// The rare steps are boxed, so that an idle socket does not hold the memory of the largest.
    async fn run(&mut self) -> Result<(), Closed> {
        let mut heartbeat = pin!(sleep(HEARTBEAT));
        let mut heard = Instant::now();
        loop {
            tokio::select! {
                message = self.socket.recv() => {
                    heard = Instant::now();
                    Box::pin(self.receive(message.ok_or(Closed)?)).await?;
                }
                Some(()) = async { self.feed.as_mut()?.ready().await; Some(()) } => self.deliver().await?,
                () = &mut heartbeat => {
                    if heard.elapsed() > SILENT_CLIENT {
                        return Err(Closed);
                    }
                    heartbeat.as_mut().reset(Instant::now() + HEARTBEAT);
                    // Browsers answer the one without telling the page, and show it the other.
                    self.write(Message::Ping(Default::default())).await?;
                    self.send(&ServerFrame::Ping).await?;
                }
            }
        }
    }

    async fn receive(&mut self, message: Result<Message, axum::Error>) -> Result<(), Closed> {
        let bad = |reason: String| Refused::new(Refusal::BadFrame, reason);
        let frame = match message {
            Ok(Message::Text(text)) => serde_json::from_str(&text).map_err(|error| {
                let reason = error.to_string();
                bad(format!("The frame cannot be read: {}", &reason[..reason.floor_char_boundary(300)]))
            }),
            Ok(Message::Binary(_)) => Err(bad("Frames are JSON text, not binary.".into())),
            Ok(_) => return Ok(()),
            Err(error) => return self.hang_up(&error).await,
        };
        match frame {
            Ok(frame) => self.obey(frame).await,
            Err(refused) => self.refuse(refused, None).await,
        }
    }

    /// After a broken frame the stream cannot be followed, but the client still hears why.
    async fn hang_up(&mut self, error: &axum::Error) -> Result<(), Closed> {
        let (refused, code) = match error.source().and_then(|error| error.downcast_ref()) {
            Some(tungstenite::Error::Capacity(_)) => {
                (too_long(self.app.config.limits.message_bytes as usize), close_code::SIZE)
            }
            Some(tungstenite::Error::Utf8(_)) => {
                (Refused::new(Refusal::BadFrame, "The frame is not UTF-8."), close_code::INVALID)
            }
            _ => return Err(Closed),
        };
        self.refuse(refused, None).await?;
        self.write(Message::Close(Some(CloseFrame { code, reason: Default::default() }))).await?;
        // Closing with input unread resets the connection, which could overtake these frames.
        sleep(Duration::from_secs(1)).await;
        Err(Closed)
    }

    async fn obey(&mut self, frame: ClientFrame) -> Result<(), Closed> {
        match frame {
            ClientFrame::Open { conversation, new, after, format } => {
                let wanted = if new { Wanted::Empty } else { conversation.map_or(Wanted::Latest, Wanted::Named) };
                self.open(wanted, after, format, None).await
            }
            ClientFrame::Message { text, id } => {
                if self.feed.is_none() {
                    self.open(Wanted::Latest, None, Format::Markdown, id.clone()).await?;
                }
                let Some(feed) = &self.feed else { return Ok(()) };
                let stored_as = id.clone().unwrap_or_else(random_id);
                match feed.conversation.send(stored_as.clone(), text).await {
                    Ok(()) => {
                        self.deliver().await?;
                        self.send(&ServerFrame::Ack { id: stored_as }).await
                    }
                    Err(refused) => self.refuse(refused, id).await,
                }
            }
            ClientFrame::Stop { turn } => {
                if let Some(feed) = &self.feed {
                    feed.conversation.stop(turn).await;
                }
                Ok(())
            }
            ClientFrame::Decide { .. } => {
                self.refuse(Refused::new(Refusal::NotFound, "No such approval waits."), None).await
            }
            ClientFrame::Older { before } => match &mut self.feed {
                Some(feed) => match feed.older(before).await {
                    Ok(update) => self.send(&update).await,
                    Err(error) => self.refuse(error.into(), None).await,
                },
                None => self.refuse(Refused::new(Refusal::BadFrame, "No conversation is open."), None).await,
            },
        }
    }

    /// `message` is the id of the message that needs the conversation, if one does.
    async fn open(
        &mut self,
        wanted: Wanted,
        after: Option<Position>,
        format: Format,
        message: Option<String>,
    ) -> Result<(), Closed> {
        let conversation = match self.app.registry.open(&self.owner, wanted).await {
            Ok(conversation) => conversation,
            Err(refused) => return self.refuse(refused, message).await,
        };
        self.send(&ServerFrame::Opened { conversation: conversation.id.clone(), now: now(), person: None }).await?;
        let (position, events) = self.feed.insert(Box::new(Feed::new(conversation, after, format))).read();
        self.send(&ServerFrame::Update { position, events }).await
    }

    async fn deliver(&mut self) -> Result<(), Closed> {
        match self.feed.as_mut().map(|feed| feed.read()) {
            Some((position, events)) if !events.is_empty() => {
                self.send(&ServerFrame::Update { position, events }).await
            }
            _ => Ok(()),
        }
    }

    async fn refuse(&mut self, Refused { code, message }: Refused, id: Option<String>) -> Result<(), Closed> {
        self.send(&ServerFrame::Error { code, message, id, retry_after: None }).await
    }

    async fn send(&mut self, frame: &ServerFrame) -> Result<(), Closed> {
        self.write(Message::text(serde_json::to_string(frame).map_err(|_| Closed)?)).await
    }

    async fn write(&mut self, message: Message) -> Result<(), Closed> {
        timeout(SILENT_CLIENT, self.socket.send(message)).await.map_err(|_| Closed)?.map_err(|_| Closed)
    }
}
