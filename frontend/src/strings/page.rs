//! The words around what the host page passes along.

use super::Words;

pub const GOES_ALONG: Words = Words("This goes to the assistant with your message:");
pub const WENT_ALONG: Words = Words("This went to the assistant with the message:");
pub const REMOVE: Words = Words("Do not send this along");
