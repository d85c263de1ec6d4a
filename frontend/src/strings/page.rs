//! The words around what the host page passes along.

pub const GOES_ALONG: &str = "This goes to the assistant with your message:";
pub const WENT_ALONG: &str = "This went to the assistant with the message:";
pub const REMOVE: &str = "Do not send this along";
