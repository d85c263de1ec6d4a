//! Files that a person attaches, and files that come back with an answer.

use serde::{Deserialize, Serialize};

/// The most that one request of an upload may carry. It passes nginx's default of 1 MB.
pub const CHUNK_BYTES: u32 = 1_000_000;
pub const FILES_PER_MESSAGE: usize = 10;
/// The one kind of image that can hold a script, and so is never served under its own type.
pub const SVG: &str = "image/svg+xml";

/// Names a file. Knowing it grants nothing.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct FileId(pub String);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileInfo {
    pub id: FileId,
    /// Without any folder.
    pub name: String,
    pub size: u64,
    /// The media type, if the chat can show the file as a picture.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub caveats: Vec<Caveat>,
}

/// Why the agent is not given all of an attached file. Clients word it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Caveat {
    /// The agent gets only the start of the text.
    Cut,
    /// The document holds no text, as with a scan.
    NoText,
    PagesWithoutText,
    /// The text is not Unicode, so its letters may be misread.
    GuessedEncoding,
    /// The agent also gets sheets that the workbook hides.
    HiddenSheets,
    Password,
    Damaged,
    /// Reading it took too much time or memory.
    TooComplex,
    Empty,
    /// The agent or its model takes no images.
    NoImages,
    ImageTooLarge,
    /// The built-in guide answers, and it reads no files.
    NoModel,
    #[serde(other)]
    Unsupported,
}

/// The body of `POST /api/files`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NewFile {
    pub name: String,
    pub size: u64,
}

/// The reply to `GET /api/files`, each list oldest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FileList {
    pub attached: Vec<FileInfo>,
    pub made: Vec<FileInfo>,
}

/// Why a file that the agent pointed to is missing from its answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LeftOut {
    /// `limits.uploadBytes`.
    TooLarge,
    /// This file and all that follow it.
    TooMany,
    /// It does not exist, may not be served, or could not be stored.
    #[serde(other)]
    Unavailable,
}
