//! The words about attached and returned files.

use chat_bridge_protocol::{Caveat, FILES_PER_MESSAGE, LeftOut, Refusal};

pub const ATTACH: &str = "Attach files";
pub const ATTACHMENTS: &str = "Attachments";
pub const DROP_HERE: &str = "Drop files to attach them";
pub const READING: &str = "Reading…";
pub const FILES: &str = "Files";
pub const NONE_YET: &str = "Files that you attach and files that the assistant makes will be listed here.";
pub const ATTACHED: &str = "Attached by you";
pub const MADE: &str = "From the assistant";
pub const LIST_FAILED: &str = "The files could not be listed. Try again in a moment.";
pub const DOWNLOADING: &str = "Downloading…";
pub const DOWNLOAD_FAILED: &str = "The download failed. Select the file to try again.";
pub const GONE: &str = "An attached file is no longer available. Remove it and attach it again.";
pub const SENDS_WHEN_READY: &str = "Your message will be sent when its files are ready.";
pub const CHECK_FIRST: &str = "Not sent yet. Check the notes on your files, then send again.";
pub const REMOVE_FAILED: &str = "Not sent yet. Remove the files that could not be attached.";

pub fn remove(name: &str) -> String {
    format!("Remove {name}")
}

pub fn download(name: &str) -> String {
    format!("Download {name}")
}

pub fn uploading(percent: u64) -> String {
    format!("Uploading… {percent}%")
}

pub fn too_many() -> String {
    format!("A message can have {FILES_PER_MESSAGE} files. The others were not attached.")
}

pub fn size(bytes: u64) -> String {
    let tenths = (bytes * 10 + (1 << 19)) >> 20;
    match bytes {
        ..1024 => format!("{bytes} B"),
        1024..1_000_000 => format!("{} KB", (bytes + 512) >> 10),
        _ if tenths.is_multiple_of(10) => format!("{} MB", tenths / 10),
        _ => format!("{}.{} MB", tenths / 10, tenths % 10),
    }
}

/// `limit` is the largest size that the server takes.
pub fn not_attached(cause: Option<Refusal>, limit: u64) -> String {
    match cause {
        Some(Refusal::FileTooLarge) => format!("Not attached: the limit is {}.", size(limit)),
        Some(Refusal::MessageTooLong) => "Not attached: a proxy refused its size. Tell your administrator.".into(),
        Some(Refusal::NoRoom | Refusal::StorageFailed) => "Not attached: the server has no room for it.".into(),
        Some(Refusal::BadFrame) => "Not attached: it is a folder, or could not be opened.".into(),
        Some(_) => "Not attached: the server refused it. Reload the page and try again.".into(),
        None => "Not attached: the connection was lost.".into(),
    }
}

pub fn caveat(caveat: Caveat) -> &'static str {
    match caveat {
        Caveat::Cut => "Too long to read in full. The assistant is given only the beginning.",
        Caveat::NoText => "No text was found in it. If it is a scan, attach its pages as images.",
        Caveat::PagesWithoutText => "Some pages have no readable text, so the assistant will miss them.",
        Caveat::GuessedEncoding => "Not saved as UTF-8, so accented letters may be misread.",
        Caveat::Password => "It has a password, so the assistant cannot read it. Attach a copy without one.",
        Caveat::Damaged => "It could not be read, and may be damaged.",
        Caveat::TooComplex => "Too large or complex to read. Attach a smaller part of it.",
        Caveat::Empty => "It is empty.",
        Caveat::NoImages => "This assistant cannot see images.",
        Caveat::ImageTooLarge => "Too large for the assistant to see. Attach smaller or fewer images.",
        Caveat::NoModel => "No model is connected yet, so it will not be read.",
        Caveat::Unsupported => {
            "The assistant may be unable to read this kind of file. PDF, .docx, Excel, text, PNG and JPEG work."
        }
    }
}

pub fn left_out(name: &str, cause: LeftOut) -> String {
    match cause {
        LeftOut::TooLarge => format!("The file “{name}” is too large to download here."),
        LeftOut::TooMany => "This answer has more files than can be shown. Ask for the rest.".into(),
        LeftOut::Unavailable => format!("The file “{name}” is not available for download."),
    }
}
