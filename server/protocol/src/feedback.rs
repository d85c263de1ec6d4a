//! What a person thinks of an answer.

use crate::TurnId;
use serde::{Deserialize, Serialize};

/// The longest comment, in characters.
pub const COMMENT_CHARS: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rating {
    Up,
    Down,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Feedback {
    pub turn: TurnId,
    /// `None` takes the rating back, and the comment with it.
    pub rating: Option<Rating>,
    #[serde(default)]
    pub comment: String,
}
