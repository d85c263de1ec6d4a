//! What the server and its clients say to each other, and the fold that turns it into a transcript.
//!
//! `docs/protocol.md` describes the same frames for people who write scripts.

mod activity;
mod approval;
mod choice;
mod feedback;
mod file;
mod frames;
mod history;
mod page;
mod transcript;
mod turn;

pub use activity::*;
pub use approval::*;
pub use choice::*;
pub use feedback::*;
pub use file::*;
pub use frames::*;
pub use history::*;
pub use page::*;
pub use transcript::*;
pub use turn::*;
