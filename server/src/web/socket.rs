//! `/ws`: frames in, frames out.

use super::{
    App,
    denial::Denied,
    host_page,
    identity::{self, Visit},
};
use crate::{
    config::Approvals,
    conversation::{DeskWatch, Feed},
    page::Attached,
    refused::Refused,
    registry::Wanted,
    store::{now, random_id},
};
use axum::{
    extract::{
        Query, State, WebSocketUpgrade,
        ws::{CloseFrame, Message, WebSocket, close_code},
    },
    http::HeaderMap,
    response::Response,
};
use chat_bridge_protocol::{
    CHAT_NAME_BYTES, CONTEXT_BYTES, ClientFrame, Format, HEARTBEAT_SECONDS, PAGE_TOOL_BYTES, Position, RECONNECT,
    SUBPROTOCOL, ServerFrame,
};
use serde::Deserialize;
use std::{error::Error, pin::pin, sync::Arc, time::Duration};
use tokio::time::{Instant, sleep, sleep_until, timeout};

const HEARTBEAT: Duration = Duration::from_secs(HEARTBEAT_SECONDS);
/// A client that neither answers a ping nor takes a frame for this long is gone. It can catch up later.
const SILENT_CLIENT: Duration = Duration::from_secs(4 * HEARTBEAT_SECONDS);

#[derive(Deserialize)]
pub struct Address {
    /// What the page calls this chat, if it has several.
    #[serde(default)]
    chat: String,
}

pub async fn upgrade(
    State(app): State<Arc<App>>,
    Query(Address { chat }): Query<Address>,
    request: HeaderMap,
    upgrade: WebSocketUpgrade,
) -> Result<Response, Denied> {
    let visit = identity::identify(&app, &request).await?;
    if chat.len() > CHAT_NAME_BYTES {
        return Err(Refused::bad(format!("A chat's name has at most {CHAT_NAME_BYTES} bytes.")).into());
    }
    let seat = app.registry.context.limits.seats.take(&visit.person.owner)?;
    // JSON may spend six bytes on one.
    let frame_bytes = 6 * PAGE_TOOL_BYTES.max(app.config.limits.message_bytes as usize + CONTEXT_BYTES) + 1024;
    Ok(upgrade
        .protocols([SUBPROTOCOL])
        .max_frame_size(frame_bytes)
        .max_message_size(frame_bytes)
        // The defaults hold 134 KB for each idle socket.
        .read_buffer_size(512)
        .write_buffer_size(0)
        .on_upgrade(|socket| async move {
            let _ = Client { app, visit, socket, chat, feed: None, page: None, list: None, desk: None }.run().await;
            drop(seat);
        }))
}

/// The connection is over.
struct Closed;

struct Client {
    app: Arc<App>,
    visit: Visit,
    socket: WebSocket,
    chat: String,
    feed: Option<Box<Feed>>,
    /// Changes to the person's list of conversations, if the client asked for them.
    list: Option<tokio::sync::watch::Receiver<()>>,
    /// Once the tab has offered the conversation its page's tools.
    page: Option<Box<Attached>>,
    /// For an admin who decides approvals.
    desk: Option<DeskWatch>,
}

impl Client {
    /// The rare steps are boxed, so that an idle socket does not hold the memory of the largest.
    async fn run(&mut self) -> Result<(), Closed> {
        let mut heartbeat = pin!(sleep_until(self.next_beat()));
        let mut heard = Instant::now();
        loop {
            tokio::select! {
                message = self.socket.recv() => {
                    heard = Instant::now();
                    Box::pin(self.receive(message.ok_or(Closed)?)).await?;
                }
                Some(()) = async { self.feed.as_mut()?.ready().await; Some(()) } => self.deliver().await?,
                Some(()) = async { self.list.as_mut()?.changed().await.ok() } => self.send(&ServerFrame::History).await?,
                Some(call) = async { Some(self.page.as_ref()?.next_call().await) } => {
                    self.send(&ServerFrame::PageCall { call }).await?;
                }
                Some(waiting) = async { self.desk.as_mut()?.next().await } => {
                    self.send(&ServerFrame::Approvals { waiting }).await?;
                }
                () = &mut heartbeat => {
                    if heard.elapsed() > SILENT_CLIENT {
                        return Err(Closed);
                    }
                    self.check_login().await?;
                    heartbeat.as_mut().reset(self.next_beat());
                    // Browsers answer the one without telling the page, and show it the other.
                    self.write(Message::Ping(Default::default())).await?;
                    self.send(&ServerFrame::Ping).await?;
                }
            }
        }
    }

    fn next_beat(&self) -> Instant {
        let beat = Instant::now() + HEARTBEAT;
        self.visit.until.map_or(beat, |until| until.min(beat))
    }

    /// A proxy checks a socket's login only at the handshake, so the client is sent through it again.
    async fn check_login(&mut self) -> Result<(), Closed> {
        if self.visit.until.is_none_or(|until| until > Instant::now()) {
            return Ok(());
        }
        self.write(Message::Close(Some(CloseFrame { code: RECONNECT, reason: "reconnect".into() }))).await?;
        Err(Closed)
    }

    async fn receive(&mut self, message: Result<Message, axum::Error>) -> Result<(), Closed> {
        let frame = match message {
            Ok(Message::Text(text)) => serde_json::from_str(&text).map_err(|error| {
                let reason = error.to_string();
                Refused::bad(format!("The frame cannot be read: {}", &reason[..reason.floor_char_boundary(300)]))
            }),
            Ok(Message::Binary(_)) => Err(Refused::bad("Frames are JSON text, not binary.")),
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
                (Refused::too_long(self.app.config.limits.message_bytes), close_code::SIZE)
            }
            Some(tungstenite::Error::Utf8(_)) => (Refused::bad("The frame is not UTF-8."), close_code::INVALID),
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
            ClientFrame::Message { text, files, id, context } => {
                if self.feed.is_none() {
                    self.open(Wanted::Latest, None, Format::Markdown, id.clone()).await?;
                }
                let Some(feed) = &self.feed else { return Ok(()) };
                let stored_as = id.clone().unwrap_or_else(random_id);
                self.page.iter().for_each(|page| page.sends(&stored_as));
                let kept = match &mut self.visit.visitor {
                    Some(visitor) => visitor.keep(&self.app).await,
                    None => Ok(()),
                };
                let sent = async {
                    kept?;
                    feed.conversation.send(&self.visit.person, stored_as.clone(), text, files, context).await
                };
                match sent.await {
                    Ok(()) => {
                        self.deliver().await?;
                        self.send(&ServerFrame::Ack { id: stored_as }).await
                    }
                    Err(refused) => self.refuse(refused, id).await,
                }
            }
            ClientFrame::PageTools { tab, tools } => {
                match host_page::offer(self.feed.as_deref(), &mut self.page, tab, tools) {
                    Ok(reply) => self.send(&reply).await,
                    Err(refused) => self.refuse(refused, None).await,
                }
            }
            ClientFrame::PageResult { result } => {
                if let Some(page) = &self.page {
                    page.answer(result);
                }
                Ok(())
            }
            ClientFrame::Choose(wish) => {
                if self.feed.is_none() {
                    self.open(Wanted::Latest, None, Format::Markdown, None).await?;
                }
                let Some(feed) = &mut self.feed else { return Ok(()) };
                match feed.conversation.choose(wish).await.map(|()| feed.choice()) {
                    Ok(choice) => self.send(&ServerFrame::Chosen { choice }).await,
                    Err(refused) => self.refuse(refused, None).await,
                }
            }
            ClientFrame::Stop { turn } => {
                if let Some(feed) = &self.feed {
                    feed.conversation.stop(turn).await;
                }
                Ok(())
            }
            ClientFrame::Rate(feedback) => {
                let rated = match &self.feed {
                    Some(feed) => feed.conversation.rate(feedback).await,
                    None => Err(Refused::bad("No conversation is open.")),
                };
                match rated {
                    Ok(feedback) => self.send(&ServerFrame::Rated { ratings: vec![feedback] }).await,
                    Err(refused) => self.refuse(refused, None).await,
                }
            }
            ClientFrame::Decide { approval, decision } => {
                match self.app.registry.context.desk.decide(&self.visit.person, approval, decision) {
                    Ok(()) => Ok(()),
                    Err(refused) => self.refuse(refused, None).await,
                }
            }
            ClientFrame::Fill { turn, part, values } => {
                let filled = match &self.feed {
                    Some(feed) => feed.conversation.fill((turn, part), values).await,
                    None => Err(Refused::bad("No conversation is open.")),
                };
                match filled {
                    Ok(()) => Ok(()),
                    Err(refused) => self.refuse(refused, None).await,
                }
            }
            ClientFrame::WatchHistory => {
                self.list = Some(self.app.registry.context.lists.watch(&self.visit.person.owner));
                Ok(())
            }
            ClientFrame::Older { before } => match &mut self.feed {
                Some(feed) => match feed.older(before).await {
                    Ok(update) => self.send(&update).await,
                    Err(error) => self.refuse(error.into(), None).await,
                },
                None => self.refuse(Refused::bad("No conversation is open."), None).await,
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
        if matches!(wanted, Wanted::Empty) {
            self.feed = None;
        }
        let conversation = match self.app.registry.open(&self.visit.person.owner, &self.chat, wanted).await {
            Ok(conversation) => conversation,
            Err(refused) => return self.refuse(refused, message).await,
        };
        let ratings = match conversation.ratings().await {
            Ok(ratings) => ratings,
            Err(refused) => return self.refuse(refused, message).await,
        };
        self.page = None;
        let decides = self.visit.person.admin && self.app.config.approvals == Approvals::Admins;
        self.desk = decides.then(|| self.app.registry.context.desk.watch());
        let person = self.visit.signed_in().map(|person| person.key);
        let feed = self.feed.insert(Box::new(Feed::new(conversation, after, format)));
        let (conversation, choice, (position, events)) = (feed.conversation.id.clone(), feed.choice(), feed.read());
        self.send(&ServerFrame::Opened { conversation, now: now(), person, choice }).await?;
        self.send(&ServerFrame::Update { position, events }).await?;
        if ratings.is_empty() { Ok(()) } else { self.send(&ServerFrame::Rated { ratings }).await }
    }

    async fn deliver(&mut self) -> Result<(), Closed> {
        let Some(feed) = &mut self.feed else { return Ok(()) };
        let (choice, (position, events)) = (feed.new_choice(), feed.read());
        if let Some(choice) = choice {
            self.send(&ServerFrame::Chosen { choice }).await?;
        }
        if events.is_empty() { Ok(()) } else { self.send(&ServerFrame::Update { position, events }).await }
    }

    async fn refuse(
        &mut self,
        Refused { code, message, retry_after }: Refused,
        id: Option<String>,
    ) -> Result<(), Closed> {
        self.send(&ServerFrame::Error { code, message, id, retry_after }).await
    }

    async fn send(&mut self, frame: &ServerFrame) -> Result<(), Closed> {
        self.write(Message::text(serde_json::to_string(frame).map_err(|_| Closed)?)).await
    }

    async fn write(&mut self, message: Message) -> Result<(), Closed> {
        timeout(SILENT_CLIENT, self.socket.send(message)).await.map_err(|_| Closed)?.map_err(|_| Closed)
    }
}
