//! Schemas of the types that the API shares with the chat, whose crate depends on serde alone.
//!
//! Serde's `remote` has the compiler check each against its original: `Deserialize` must name every field, and
//! `Serialize` every variant.

#![allow(dead_code, reason = "only their schemas are used")]

use chat_bridge_protocol::{
    self as wire, ApprovalId, ApprovalState, Caveat, ConversationId, FileId, LeftOut, Refusal, StepState, ToolKind,
    ToolState,
};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{DeserializeOwned, Error, Visitor, value},
};
use serde_json::{Map, Value};
use std::{any::type_name, borrow::Cow, marker::PhantomData};

/// The schema of an enum without fields, from the names that serde knows.
pub struct OneOf<T>(PhantomData<T>);

impl<T: DeserializeOwned> JsonSchema for OneOf<T> {
    fn schema_name() -> Cow<'static, str> {
        type_name::<T>().rsplit("::").next().unwrap_or_default().into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let mut names = &[][..];
        let _ = T::deserialize(Names(&mut names));
        json_schema!({"type": "string", "enum": names})
    }
}

/// Notes the variants that it is asked for, and reads nothing.
struct Names<'a>(&'a mut &'static [&'static str]);

impl<'de> Deserializer<'de> for Names<'_> {
    type Error = value::Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
        Err(Error::custom("there is no input"))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Self::Error> {
        *self.0 = variants;
        self.deserialize_any(visitor)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map struct identifier ignored_any
    }
}

/// Why a request was refused.
#[derive(Deserialize, JsonSchema)]
#[serde(remote = "wire::Denial", rename_all = "camelCase")]
pub struct Denial {
    #[schemars(with = "OneOf<Refusal>")]
    code: Refusal,
    message: String,
    contact: Option<String>,
    /// Seconds until a limit has room again.
    retry_after: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(remote = "wire::Listing")]
pub struct Listing {
    #[schemars(with = "Vec<Summary>")]
    conversations: Vec<wire::Summary>,
    /// Asks for the next page, as `after`.
    next: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(remote = "wire::Summary", rename_all = "camelCase")]
struct Summary {
    #[schemars(with = "String")]
    id: ConversationId,
    title: String,
    /// Unix milliseconds.
    updated_at: u64,
    /// The text around what a search found. Every second piece is a match.
    #[serde(default)]
    snippet: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(remote = "wire::Rename")]
pub struct Rename {
    title: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(remote = "wire::NewFile")]
pub struct NewFile {
    name: String,
    size: u64,
}

#[derive(Deserialize, JsonSchema)]
#[serde(remote = "wire::FileInfo")]
pub struct FileInfo {
    #[schemars(with = "String")]
    id: FileId,
    name: String,
    size: u64,
    /// The media type of a picture.
    image: Option<String>,
    /// Why the agent is not given all of the file.
    #[serde(default)]
    #[schemars(with = "Vec<OneOf<Caveat>>")]
    caveats: Vec<Caveat>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(remote = "wire::FileList")]
pub struct FileList {
    #[schemars(with = "Vec<FileInfo>")]
    attached: Vec<wire::FileInfo>,
    #[schemars(with = "Vec<FileInfo>")]
    made: Vec<wire::FileInfo>,
}

#[derive(Serialize, JsonSchema)]
#[serde(remote = "wire::Part", rename_all = "snake_case")]
pub enum Part {
    #[schemars(skip)]
    Text(String),
    Tool(#[schemars(with = "Tool")] wire::Tool),
    Plan(#[schemars(with = "Vec<PlanStep>")] Vec<wire::PlanStep>),
    Thought(String),
    /// Questions from the agent, which are declined.
    Form(#[schemars(with = "Map<String, Value>")] wire::Form),
    File(#[schemars(with = "FileInfo")] wire::FileInfo),
    Notice(#[schemars(with = "Notice")] wire::Notice),
    Approval(#[schemars(with = "Approval")] wire::Approval),
}

/// A tool call, as far as `toolMessages` shows it.
#[derive(Deserialize, JsonSchema)]
#[serde(remote = "wire::Tool", rename_all = "camelCase")]
struct Tool {
    #[schemars(with = "OneOf<ToolKind>")]
    kind: ToolKind,
    name: Option<String>,
    #[schemars(with = "OneOf<ToolState>")]
    state: ToolState,
    started_at: u64,
    duration_ms: Option<u64>,
    #[serde(default)]
    arguments: Vec<(String, String)>,
    output: Option<String>,
    #[serde(default)]
    #[schemars(with = "Vec<Edit>")]
    edits: Vec<wire::Edit>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(remote = "wire::Edit")]
struct Edit {
    path: String,
    diff: String,
    #[serde(default)]
    cut: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(remote = "wire::PlanStep")]
struct PlanStep {
    text: String,
    #[schemars(with = "OneOf<StepState>")]
    state: StepState,
}

#[derive(Serialize, JsonSchema)]
#[serde(remote = "wire::Notice", rename_all = "snake_case")]
enum Notice {
    /// The agent asked to use a tool and was refused.
    Refused {
        #[schemars(with = "OneOf<ToolKind>")]
        kind: ToolKind,
        name: Option<String>,
    },
    FileLeftOut {
        name: String,
        #[schemars(with = "OneOf<LeftOut>")]
        cause: LeftOut,
    },
    /// The agent's session was lost, and a new one was given the transcript.
    ContextRebuilt,
}

#[derive(Deserialize, JsonSchema)]
#[serde(remote = "wire::WaitingApproval")]
pub struct WaitingApproval {
    /// Whose conversation it is in.
    person: String,
    #[schemars(with = "Approval")]
    approval: wire::Approval,
}

#[derive(Deserialize, JsonSchema)]
#[serde(remote = "wire::Approval", rename_all = "camelCase")]
struct Approval {
    #[schemars(with = "String")]
    id: ApprovalId,
    #[schemars(with = "OneOf<ToolKind>")]
    kind: ToolKind,
    name: Option<String>,
    /// Exactly what will run.
    #[serde(default)]
    #[schemars(with = "Vec<Detail>")]
    details: Vec<wire::Detail>,
    by_admin: bool,
    /// The decision `always` is on offer.
    may_remember: bool,
    #[schemars(with = "OneOf<ApprovalState>")]
    state: ApprovalState,
}

#[derive(Serialize, JsonSchema)]
#[serde(remote = "wire::Detail", rename_all = "snake_case")]
enum Detail {
    Command(String),
    Diff { path: String, diff: String },
    Argument { name: String, value: String },
}
