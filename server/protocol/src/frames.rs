//! The JSON text frames of `/ws`, and the body of `/api/session`.

use crate::{
    AgentOffer, ApprovalId, Choice, Decision, Event, Feedback, FileId, PageCall, PageContext, PageResult, PageTool,
    TurnId, WaitingApproval, Wish,
};
use serde::{Deserialize, Serialize};

/// The WebSocket subprotocol. A client without a cookie offers its visitor token as a second one.
pub const SUBPROTOCOL: &str = "chat-bridge";
/// Carries the visitor token on HTTP requests where no cookie can.
pub const TOKEN_HEADER: &str = "x-visitor-token";
/// The longest name that a page may give a chat, in bytes. The socket's URL carries it as `?chat=`.
pub const CHAT_NAME_BYTES: usize = 64;
/// The server sends [`ServerFrame::Ping`] this often.
pub const HEARTBEAT_SECONDS: u64 = 15;
/// The close code with which the server asks for a new socket at once, so that the proxy checks the login again.
pub const RECONNECT: u16 = 4000;

/// Names a conversation. Knowing it grants nothing.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ConversationId(pub String);

/// How far a reader has read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    /// Changes whenever earlier positions stop being valid, such as after a restart.
    pub epoch: u32,
    pub seq: u64,
}

/// The form in which a reader wants the text of answers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    /// As the agent wrote it. It only ever grows.
    #[default]
    Markdown,
    /// Safe, well-formed HTML. Its end is rewritten as more arrives.
    Html,
}

/// From the client. Frames take effect in the order in which they were sent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ClientFrame {
    /// Points the socket at a conversation: the named one, else the visitor's latest.
    Open {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        conversation: Option<ConversationId>,
        /// Asks for an empty conversation instead.
        #[serde(default)]
        new: bool,
        /// What the client already holds.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        after: Option<Position>,
        #[serde(default)]
        format: Format,
    },
    /// Something the person typed. Sending the same `id` again is harmless.
    Message {
        text: String,
        /// Uploads, or files of earlier messages in this conversation.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        files: Vec<FileId>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        id: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        context: Option<PageContext>,
    },
    /// All the tools of the page, for the messages that this tab sends. `tab` stays the same after a reconnect.
    PageTools { tab: String, tools: Vec<PageTool> },
    /// Answers a [`ServerFrame::PageCall`].
    PageResult { result: PageResult },
    /// Chooses the agent, the model or the mode. A `chosen` answers.
    Choose(Wish),
    /// Ends the named turn, waiting or running; without a name, the running one.
    Stop {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        turn: Option<TurnId>,
    },
    /// Answers a form in the open conversation with a list of values for each field, or without them declines it.
    Fill {
        turn: TurnId,
        part: crate::PartId,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        values: Option<Vec<Vec<String>>>,
    },
    /// Asks for [`ServerFrame::History`], at once and from then on.
    WatchHistory,
    /// Rates an answer that has ended, replacing any earlier rating. `rated` answers.
    Rate(Feedback),
    /// Asks for the page of turns that precede `before`.
    Older { before: TurnId },
    /// Settles an approval that this person may decide. The first decision counts.
    Decide { approval: ApprovalId, decision: Decision },
}

/// From the server.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
// The frontend's reader finds the tag by itself, which spares it much code.
#[cfg_attr(not(target_arch = "wasm32"), serde(tag = "type"))]
pub enum ServerFrame {
    /// The socket now follows this conversation. An `update` always comes next.
    Opened {
        conversation: ConversationId,
        /// The server's clock, in Unix milliseconds, against which running tools are timed.
        now: u64,
        /// The [`SignedIn::key`] of whoever the proxy named for this socket.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        person: Option<String>,
        choice: Choice,
    },
    /// Apply all of `events`, then remember `position`.
    Update { position: Position, events: Vec<Event> },
    /// Answers `choose`, and tells the conversation's other readers of the change.
    Chosen { choice: Choice },
    /// The message is stored. The `update` that shows it has been sent already.
    Ack { id: String },
    /// The list at `/api/conversations` may have changed.
    History,
    /// Ratings as they are stored: the one just given, or all of a conversation that was just opened, if it has any.
    Rated { ratings: Vec<Feedback> },
    /// Answers [`ClientFrame::PageTools`], with a sentence in English for each tool that the agent does not get.
    PageTools { problems: Vec<String> },
    /// The agent calls a tool of this tab's page.
    PageCall { call: PageCall },
    /// A frame was refused and had no effect.
    Error {
        code: Refusal,
        /// The cause, in English.
        message: String,
        /// The refused message, if it had an id.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        id: Option<String>,
        /// Seconds after which a limit has room again, where that is known.
        #[serde(default, rename = "retryAfter", skip_serializing_if = "Option::is_none")]
        retry_after: Option<u32>,
    },
    /// For admins, when they decide approvals: all that wait, sent after `opened` and on every change.
    Approvals { waiting: Vec<WaitingApproval> },
    /// Shows that the connection is alive. It needs no answer.
    Ping,
}

/// Why a frame was refused. Scripts match on these names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Refusal {
    BadFrame,
    MessageTooLong,
    /// Too many messages already wait in this conversation.
    QueueFull,
    /// No such conversation, or it is someone else's.
    NotFound,
    /// The admin does not offer that agent, model or mode.
    NotOffered,
    /// The conversation has begun with another agent.
    AgentFixed,
    /// The conversation's agent is no longer set up.
    AgentGone,
    /// The approval or form is settled already, or is someone else's.
    NoSuchApproval,
    /// No such file, or it is someone else's.
    NoSuchFile,
    /// `limits.uploadBytes`.
    FileTooLarge,
    StorageFailed,
    /// The proxy named nobody.
    SignedOut,
    /// The person is not in `allowedUsers`, or is no admin.
    NotAllowed,
    /// The request came from a page that is not ours.
    WrongOrigin,
    /// `limits.messagesPerMinute`.
    TooManyMessages,
    /// `limits.tokensPerDay`.
    OutOfTokens,
    /// `limits.sockets`, or one person's share of it.
    TooManySockets,
    /// Anonymous visitors have used all the room that they may.
    NoRoom,
    #[serde(other)]
    Unknown,
}

/// The reply to `POST /api/session`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Welcome {
    /// Present when the visitor is new. It stands in for the cookie where none can be set.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
    pub tool_mode: ToolMode,
    /// Calls in one block of a trace.
    pub max_trace_entries: u32,
    /// The longest message that is accepted, in bytes of UTF-8.
    pub message_bytes: u32,
    /// The largest file that is accepted.
    pub upload_bytes: u32,
    /// The built-in guide answers, not a model.
    pub guide: bool,
    /// The first is the one that a new conversation starts with.
    pub agents: Vec<AgentOffer>,
    /// The admin's text for an empty chat.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub welcome: Option<String>,
    /// Questions that an empty chat offers.
    pub starters: Vec<String>,
    /// Absent for an anonymous visitor.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub person: Option<SignedIn>,
}

/// Someone whom the login proxy named.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SignedIn {
    /// Tells people apart, and says nothing about them.
    pub key: String,
    pub name: String,
    pub admin: bool,
}

/// The body of an HTTP reply that refuses.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Denial {
    pub code: Refusal,
    /// The cause, in English.
    pub message: String,
    /// Whom to ask for access.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub contact: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_after: Option<u32>,
}

/// How the chat lays out tool calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolMode {
    /// No notices. Only calls with output that the admin shows reach the client.
    Off,
    /// A row for each call, where it happened.
    #[default]
    Events,
    /// One line for each answer: the current call and a count of finished ones.
    Status,
    /// One growing list for each answer.
    Trace,
}
