//! Reads the text of an upload, in a process of its own: a parser may loop, panic or ask for all memory.

mod office;
mod pdf;
mod sheets;

use super::raster_type;
use crate::agent::own_binary;
use anyhow::Result;
use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use chat_bridge_protocol::Caveat;
use rustix::process::{Resource, Rlimit, setrlimit};
use serde::{Deserialize, Serialize};
use std::{
    fs::File,
    io::{Cursor, Read},
    process::Stdio,
    time::Duration,
};
use tokio::{process::Command, time::timeout};

/// The text of one file. A longer one keeps its start.
pub const TEXT_BYTES: usize = 200_000;
const TIME: Duration = Duration::from_secs(30);
const MEMORY_BYTES: u64 = 1 << 30;
const ZIP: &[u8] = b"PK\x03\x04";
/// Starts the files of Office before 2007, and all that it has encrypted.
const COMPOUND: &[u8] = b"\xd0\xcf\x11\xe0";

#[derive(Default, Serialize, Deserialize)]
pub struct Reading {
    pub text: String,
    pub caveats: Vec<Caveat>,
    pub is_image: bool,
}

impl Reading {
    fn is_full(&self) -> bool {
        self.text.len() > TEXT_BYTES
    }
}

impl From<Caveat> for Reading {
    fn from(caveat: Caveat) -> Self {
        Self { caveats: vec![caveat], ..Self::default() }
    }
}

pub async fn in_child(file: File) -> Result<Reading> {
    let mut command = Command::new(own_binary());
    command.arg0("chat-bridge").arg("extract").env_clear().kill_on_drop(true);
    let child = command.stdin(file).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    Ok(match timeout(TIME, child.wait_with_output()).await.ok().transpose()? {
        // A panic ends with a code, and a limit with a signal.
        Some(output) if output.status.code().is_some() => {
            serde_json::from_slice(&output.stdout).unwrap_or_else(|_| Caveat::Damaged.into())
        }
        _ => Caveat::TooComplex.into(),
    })
}

/// `chat-bridge extract`: a file on standard input, and its [`Reading`] on standard output.
pub fn run() -> Result<()> {
    // These hold even if the server is killed. Setting one fails only where a lower one is in force.
    for (resource, most) in [(Resource::As, MEMORY_BYTES), (Resource::Cpu, TIME.as_secs()), (Resource::Core, 0)] {
        let _ = setrlimit(resource, Rlimit { current: Some(most), maximum: Some(most) });
    }
    let _ = rustix::process::nice(10);
    let mut bytes = Vec::new();
    std::io::stdin().read_to_end(&mut bytes)?;
    let mut reading = read(&bytes).unwrap_or_else(Reading::from);
    if reading.is_full() {
        reading.text.truncate(start_of(&reading.text, TEXT_BYTES).len());
        reading.caveats.push(Caveat::Cut);
    }
    Ok(serde_json::to_writer(std::io::stdout().lock(), &reading)?)
}

/// At most `bytes` of `text`. It ends with a whole line where it can, since half a number would mislead.
pub fn start_of(text: &str, bytes: usize) -> &str {
    let start = &text[..text.floor_char_boundary(bytes)];
    let line_end = start.rfind('\n').filter(|at| text.len() > bytes && *at > bytes / 2);
    line_end.map_or(start, |at| &start[..=at])
}

/// The bytes say what a file is. Names and media types are often wrong.
fn read(bytes: &[u8]) -> Result<Reading, Caveat> {
    if raster_type(Cursor::new(bytes)).is_some() {
        Ok(Reading { is_image: true, ..Reading::default() })
    } else if bytes.trim_ascii_start().starts_with(b"%PDF-") {
        pdf::read(bytes)
    } else if bytes.starts_with(ZIP) {
        office::read(bytes)
    } else if bytes.starts_with(COMPOUND) {
        sheets::read_compound(bytes)
    } else {
        plain(bytes)
    }
}

fn plain(bytes: &[u8]) -> Result<Reading, Caveat> {
    // Enough to fill the limit in any encoding.
    let start = &bytes[..bytes.len().min(5 * TEXT_BYTES)];
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Allow);
    detector.feed(start, start.len() == bytes.len());
    let (text, encoding, _) = detector.guess(None, Utf8Detection::Allow).decode(start);
    if text.contains('\0') {
        return Err(Caveat::Unsupported);
    } else if text.trim().is_empty() {
        return Err(Caveat::Empty);
    }
    let caveats = Vec::from_iter((!encoding.name().starts_with("UTF")).then_some(Caveat::GuessedEncoding));
    Ok(Reading { text: text.replace("\r\n", "\n").replace('\r', "\n"), caveats, is_image: false })
}
