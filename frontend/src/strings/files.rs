//! The words about attached and returned files.

use super::{Words, t};
use chat_bridge_protocol::{Caveat, FILES_PER_MESSAGE, LeftOut, Refusal};

pub const ATTACH: Words = Words("Attach files");
pub const ATTACHMENTS: Words = Words("Attachments");
pub const DROP_HERE: Words = Words("Drop files to attach them");
pub const READING: Words = Words("Reading…");
pub const FILES: Words = Words("Files");
pub const NONE_YET: Words = Words("Files that you attach and files that the assistant makes will be listed here.");
pub const ATTACHED: Words = Words("Attached by you");
pub const MADE: Words = Words("From the assistant");
pub const LIST_FAILED: Words = Words("The files could not be listed. Try again in a moment.");
pub const DOWNLOADING: Words = Words("Downloading…");
pub const DOWNLOAD_FAILED: Words = Words("The download failed. Select the file to try again.");
pub const GONE: Words = Words("An attached file is no longer available. Remove it and attach it again.");
pub const SENDS_WHEN_READY: Words = Words("Your message will be sent when its files are ready.");
pub const CHECK_FIRST: Words = Words("Not sent yet. Check the notes on your files, then send again.");
pub const REMOVE_FAILED: Words = Words("Not sent yet. Remove the files that could not be attached.");

pub fn remove(name: &str) -> String {
    say!("Remove {name}", name)
}

pub fn download(name: &str) -> String {
    say!("Download {name}", name)
}

pub fn uploading(percent: u64) -> String {
    say!("Uploading… {percent}%", percent)
}

pub fn too_many() -> String {
    say!("A message can have {count} files. The others were not attached.", count = FILES_PER_MESSAGE)
}

pub fn size(bytes: u64) -> String {
    match bytes {
        ..1024 => say!("{bytes} B", bytes),
        1024..1_000_000 => say!("{size} KB", size = (bytes + 512) >> 10),
        _ => say!("{size} MB", size = super::tenths((bytes * 10 + (1 << 19)) >> 20)),
    }
}

/// `limit` is the largest size that the server takes.
pub fn not_attached(cause: Option<Refusal>, limit: u64) -> String {
    match cause {
        Some(Refusal::FileTooLarge) => say!("Not attached: the limit is {size}.", size = size(limit)),
        Some(Refusal::MessageTooLong) => t("Not attached: a proxy refused its size. Tell your administrator.").into(),
        Some(Refusal::NoRoom | Refusal::StorageFailed) => t("Not attached: the server has no room for it.").into(),
        Some(Refusal::BadFrame) => t("Not attached: it is a folder, or could not be opened.").into(),
        Some(_) => t("Not attached: the server refused it. Reload the page and try again.").into(),
        None => t("Not attached: the connection was lost.").into(),
    }
}

pub fn caveat(caveat: Caveat) -> &'static str {
    match caveat {
        Caveat::Cut => t("Too long to read in full. The assistant is given only the beginning."),
        Caveat::NoText => t("No text was found in it. If it is a scan, attach its pages as images."),
        Caveat::PagesWithoutText => t("Some pages have no readable text, so the assistant will miss them."),
        Caveat::GuessedEncoding => t("Not saved as UTF-8, so accented letters may be misread."),
        Caveat::HiddenSheets => t("It has hidden sheets, which the assistant will read too."),
        Caveat::Password => t("It has a password, so the assistant cannot read it. Attach a copy without one."),
        Caveat::Damaged => t("It could not be read, and may be damaged."),
        Caveat::TooComplex => t("Too large or complex to read. Attach a smaller part of it."),
        Caveat::Empty => t("It is empty."),
        Caveat::NoImages => t("This assistant cannot see images."),
        Caveat::ImageTooLarge => t("Too large for the assistant to see. Attach smaller or fewer images."),
        Caveat::NoModel => t("No model is connected yet, so it will not be read."),
        Caveat::Unsupported => {
            t("The assistant may be unable to read this kind of file. PDF, .docx, Excel, text, PNG and JPEG work.")
        }
    }
}

pub fn left_out(name: &str, cause: LeftOut) -> String {
    match cause {
        LeftOut::TooLarge => say!("The file “{name}” is too large to download here.", name),
        LeftOut::TooMany => t("This answer has more files than can be shown. Ask for the rest.").into(),
        LeftOut::Unavailable => say!("The file “{name}” is not available for download.", name),
    }
}
