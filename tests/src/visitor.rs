//! A person at the other end of `/ws`, who folds frames just as the browser does.

use crate::{bridge::request, wait::DEADLINE};
use chat_bridge_protocol::*;
use futures_util::{SinkExt, StreamExt};
use reqwest::Method;
use std::{
    net::SocketAddr,
    sync::atomic::{AtomicU32, Ordering},
};
use tokio::{net::TcpStream, time::Instant};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{Error, Message, client::IntoClientRequest},
};

pub type Socket = WebSocketStream<TcpStream>;

/// Opens `/ws`. A refusal gives its HTTP status and body.
pub async fn connect(address: SocketAddr, headers: &[(&'static str, &str)]) -> Result<Socket, (u16, String)> {
    connect_to(address, "/ws", headers).await
}

pub async fn connect_to(
    address: SocketAddr,
    path: &str,
    headers: &[(&'static str, &str)],
) -> Result<Socket, (u16, String)> {
    let mut request = format!("ws://{address}{path}").into_client_request().unwrap();
    for (name, value) in headers {
        request.headers_mut().insert(*name, value.parse().unwrap());
    }
    let stream = TcpStream::connect(address).await.unwrap();
    stream.set_nodelay(true).unwrap();
    match crate::within("the handshake", tokio_tungstenite::client_async(request, stream)).await {
        Ok((socket, _)) => Ok(socket),
        Err(Error::Http(response)) => {
            let body = String::from_utf8_lossy(response.body().as_deref().unwrap_or_default());
            Err((response.status().as_u16(), body.into()))
        }
        Err(error) => panic!("the handshake failed: {error}"),
    }
}

/// Frames are read only while a method waits for something.
pub struct Visitor {
    pub address: SocketAddr,
    pub token: Option<String>,
    pub format: Format,
    pub conversation: Option<ConversationId>,
    pub position: Option<Position>,
    pub choice: Choice,
    pub transcript: Transcript,
    /// Every frame that was received, on any connection, as it was sent.
    pub frames: Vec<String>,
    pub acks: Vec<String>,
    socket: Option<Socket>,
}

impl Visitor {
    /// Gets a token and opens a conversation.
    pub async fn arrives(address: SocketAddr, format: Format) -> Self {
        let response = request(Method::POST, address, "/api/session").send().await.unwrap();
        let token = response.json::<Welcome>().await.unwrap().token.expect("a new visitor gets a token");
        Self::returns(address, &token, format).await
    }

    /// Opens the latest conversation of the visitor who holds `token`.
    pub async fn returns(address: SocketAddr, token: &str, format: Format) -> Self {
        let mut visitor = Self { token: Some(token.into()), format, ..Self::unconnected(address) };
        visitor.reconnects().await;
        visitor
    }

    /// Connects with just these headers, and sends nothing.
    pub async fn with_headers(address: SocketAddr, headers: &[(&'static str, &str)]) -> Self {
        Self::on(connect(address, headers).await.unwrap())
    }

    pub fn on(socket: Socket) -> Self {
        let address = socket.get_ref().peer_addr().unwrap();
        Self { socket: Some(socket), ..Self::unconnected(address) }
    }

    fn unconnected(address: SocketAddr) -> Self {
        Self {
            address,
            token: None,
            format: Format::Markdown,
            conversation: None,
            position: None,
            choice: Choice::default(),
            transcript: Transcript::default(),
            frames: Vec::new(),
            acks: Vec::new(),
            socket: None,
        }
    }

    pub async fn another_tab(&self) -> Self {
        Self::returns(self.address, self.token.as_ref().expect("a token"), self.format).await
    }

    /// Vanishes without a closing handshake.
    pub fn drops(&mut self) {
        self.socket = None;
    }

    /// Leaves its connection open in other hands.
    pub fn hands_over_socket(&mut self) -> Option<Socket> {
        self.socket.take()
    }

    /// Connects again and asks for what follows the position that it holds.
    pub async fn reconnects(&mut self) {
        self.drops();
        let protocols = format!("{SUBPROTOCOL}, {}", self.token.as_ref().expect("a token"));
        self.socket = Some(connect(self.address, &[("sec-websocket-protocol", &protocols)]).await.unwrap());
        self.opens(self.conversation.clone(), false, self.position).await;
    }

    /// Forgets everything but the token, and connects again.
    pub async fn reloads(&mut self) {
        (self.conversation, self.position, self.transcript) = Default::default();
        self.reconnects().await;
    }

    /// Sends `open`, and waits for `opened` and the update that follows.
    pub async fn opens(&mut self, conversation: Option<ConversationId>, new: bool, after: Option<Position>) {
        self.send(&ClientFrame::Open { conversation, new, after, format: self.format }).await;
        self.awaits("opened", |_, frame| matches!(frame, ServerFrame::Opened { .. })).await;
        self.awaits("the first update", |_, frame| matches!(frame, ServerFrame::Update { .. })).await;
    }

    pub async fn send(&mut self, frame: &ClientFrame) {
        self.send_raw(serde_json::to_string(frame).unwrap()).await;
    }

    pub async fn send_raw(&mut self, message: impl Into<Message>) {
        // The server may hang up on a bad frame before all of it is written. Reading shows what it said.
        _ = crate::within("the frame to be sent", self.socket().send(message.into())).await;
    }

    /// Sends a message under a new id and waits for nothing.
    pub async fn types(&mut self, text: &str) -> String {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let id = format!("message-{}", COUNT.fetch_add(1, Ordering::Relaxed));
        self.send(&ClientFrame::Message { text: text.into(), files: Vec::new(), id: Some(id.clone()), context: None })
            .await;
        id
    }

    /// Sends a message under this id and waits for its acknowledgement.
    pub async fn sends_as(&mut self, id: &str, text: &str) {
        self.send(&ClientFrame::Message { text: text.into(), files: Vec::new(), id: Some(id.into()), context: None })
            .await;
        self.acked(id).await;
    }

    async fn acked(&mut self, wanted: &str) {
        self.awaits("the ack", |_, frame| matches!(frame, ServerFrame::Ack { id } if id == wanted)).await;
    }

    /// Sends a message and waits for its acknowledgement.
    pub async fn sends(&mut self, text: &str) -> TurnId {
        let id = self.types(text).await;
        self.acked(&id).await;
        self.transcript.turns.iter().find(|turn| turn.message_id == id).expect("the turn precedes its ack").id
    }

    /// Sends a message and waits for the end of its turn.
    pub async fn asks(&mut self, text: &str) -> Turn {
        let turn = self.sends(text).await;
        self.sees_end(turn).await
    }

    /// Sends a message with these uploads and waits for the end of its turn.
    pub async fn asks_about(&mut self, text: &str, files: &[&FileInfo]) -> Turn {
        let (id, files) = (format!("about {text}"), files.iter().map(|file| file.id.clone()).collect());
        self.send(&ClientFrame::Message { text: text.into(), files, id: Some(id.clone()), context: None }).await;
        self.acked(&id).await;
        self.sees_end(self.transcript.turns.last().expect("the turn precedes its ack").id).await
    }

    /// An HTTP request in this visitor's name.
    pub fn request(&self, method: Method, path: &str) -> reqwest::RequestBuilder {
        request(method, self.address, path).header(TOKEN_HEADER, self.token.as_ref().expect("a token"))
    }

    /// Sends `choose` with these fields, and waits for the outcome.
    pub async fn chooses(&mut self, wish: serde_json::Value) -> Result<Choice, Refusal> {
        self.send(&ClientFrame::Choose(serde_json::from_value(wish).unwrap())).await;
        let answers = |frame: &ServerFrame| matches!(frame, ServerFrame::Chosen { .. } | ServerFrame::Error { .. });
        match self.awaits("chosen", |_, frame| answers(frame)).await {
            ServerFrame::Error { code, .. } => Err(code),
            _ => Ok(self.choice.clone()),
        }
    }

    pub async fn clears(&mut self) {
        let id = self.types("/clear").await;
        self.acked(&id).await;
    }

    pub async fn stops(&mut self) {
        self.send(&ClientFrame::Stop { turn: None }).await;
    }

    /// Waits until some answer holds `text`.
    pub async fn sees(&mut self, text: &str) {
        self.until(text, |transcript| transcript.turns.iter().any(|turn| turn.answer().contains(text))).await;
    }

    pub async fn sees_turn(&mut self, what: &str, id: TurnId, condition: impl Fn(&Turn) -> bool) -> Turn {
        self.until(what, |transcript| transcript.turn(id).is_some_and(&condition)).await;
        self.transcript.turn(id).unwrap().clone()
    }

    /// Waits for an approval card that is still open.
    pub async fn sees_card(&mut self, turn: TurnId) -> Approval {
        let open =
            |turn: &Turn| turn.approvals().into_iter().find(|card| card.state == ApprovalState::Waiting).cloned();
        open(&self.sees_turn("an approval card", turn, |turn| open(turn).is_some()).await).unwrap()
    }

    pub async fn decides(&mut self, card: &Approval, decision: Decision) {
        self.send(&ClientFrame::Decide { approval: card.id.clone(), decision }).await;
    }

    pub async fn sees_end(&mut self, turn: TurnId) -> Turn {
        self.sees_turn("the end of the turn", turn, |turn| turn.state.is_ended()).await
    }

    pub async fn until(&mut self, what: &str, condition: impl Fn(&Transcript) -> bool) {
        if !condition(&self.transcript) {
            self.awaits(what, |transcript, _| condition(transcript)).await;
        }
    }

    /// Waits for an `error` frame, and returns its code, its message and the id that it names.
    pub async fn is_refused(&mut self) -> (Refusal, String, Option<String>) {
        match self.awaits("an error", |_, frame| matches!(frame, ServerFrame::Error { .. })).await {
            ServerFrame::Error { code, message, id, .. } => (code, message, id),
            _ => unreachable!(),
        }
    }

    /// Reads until the connection ends.
    pub async fn is_disconnected(&mut self) {
        crate::within("the socket to close", async { while self.read().await.is_some() {} }).await;
    }

    /// Reads up to the frame that `wanted` picks. An `error` that it does not pick fails the test.
    pub async fn awaits(&mut self, what: &str, wanted: impl Fn(&Transcript, &ServerFrame) -> bool) -> ServerFrame {
        let deadline = Instant::now() + DEADLINE;
        let problem = loop {
            match tokio::time::timeout_at(deadline, self.read()).await {
                Ok(Some(frame)) if wanted(&self.transcript, &frame) => return frame,
                Ok(Some(error @ ServerFrame::Error { .. })) => break format!("got {error:?}"),
                Ok(Some(_)) => {}
                Ok(None) => break "the socket closed".into(),
                Err(_) => break "gave up".into(),
            }
        };
        panic!("{problem} while waiting for {what:?} in {:.4000}", format!("{:?}", self.transcript));
    }

    /// Reads and applies one frame, unless the connection has ended.
    pub async fn read(&mut self) -> Option<ServerFrame> {
        let text = loop {
            if let Message::Text(text) = self.socket().next().await?.ok()? {
                break text;
            }
        };
        let frame = serde_json::from_str(&text).unwrap_or_else(|error| panic!("{error}: {text}"));
        self.frames.push(text.as_str().into());
        match &frame {
            ServerFrame::Opened { conversation, choice, .. } => {
                (self.conversation, self.choice) = (Some(conversation.clone()), choice.clone());
            }
            ServerFrame::Chosen { choice } => self.choice = choice.clone(),
            ServerFrame::Update { position, events } => {
                events.iter().for_each(|event| self.transcript.apply(event.clone()));
                self.position = Some(*position);
            }
            ServerFrame::Ack { id } => self.acks.push(id.clone()),
            _ => {}
        }
        Some(frame)
    }

    fn socket(&mut self) -> &mut Socket {
        self.socket.as_mut().expect("a connection")
    }

    /// The events of every update that was received.
    pub fn events(&self) -> Vec<Event> {
        let events = |frame: &String| match serde_json::from_str(frame).unwrap() {
            ServerFrame::Update { events, .. } => events,
            _ => Vec::new(),
        };
        self.frames.iter().flat_map(events).collect()
    }

    /// The person's own messages, in order.
    pub fn questions(&self) -> Vec<&str> {
        self.transcript.turns.iter().map(|turn| turn.text.as_str()).collect()
    }

    #[track_caller]
    pub fn was_never_sent(&self, secret: &str) {
        assert_eq!(self.frames.iter().find(|frame| frame.contains(secret)), None, "{secret:?} left the server");
    }
}

/// Reads a turn the way a person would.
pub trait TurnExt {
    /// All of its text parts.
    fn answer(&self) -> String;
    fn tools(&self) -> Vec<&Tool>;
    fn notices(&self) -> Vec<&Notice>;
    fn approvals(&self) -> Vec<&Approval>;
    fn made(&self) -> Vec<&FileInfo>;
    fn outcome(&self) -> Outcome;
}

impl TurnExt for Turn {
    fn answer(&self) -> String {
        self.parts
            .iter()
            .filter_map(|(_, part)| if let Part::Text(text) = part { Some(&**text) } else { None })
            .collect()
    }

    fn tools(&self) -> Vec<&Tool> {
        self.parts.iter().filter_map(|(_, part)| if let Part::Tool(tool) = part { Some(tool) } else { None }).collect()
    }

    fn notices(&self) -> Vec<&Notice> {
        self.parts.iter().filter_map(|(_, part)| if let Part::Notice(it) = part { Some(it) } else { None }).collect()
    }

    fn approvals(&self) -> Vec<&Approval> {
        self.parts.iter().filter_map(|(_, part)| if let Part::Approval(it) = part { Some(it) } else { None }).collect()
    }

    fn made(&self) -> Vec<&FileInfo> {
        self.parts.iter().filter_map(|(_, part)| if let Part::File(it) = part { Some(it) } else { None }).collect()
    }

    #[track_caller]
    fn outcome(&self) -> Outcome {
        match self.state {
            TurnState::Ended(outcome) => outcome,
            state => panic!("the turn is still {state:?}"),
        }
    }
}
