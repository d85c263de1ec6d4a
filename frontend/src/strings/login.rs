//! The words about signing in.

pub const SIGN_IN: &str = "Sign in";
pub const SIGNED_OUT: &str = "Sign in to chat";
pub const SIGNED_OUT_TEXT: &str = "Sign-in opens in a new tab. This chat carries on by itself afterwards.";
pub const EXPIRED: &str = "Your sign-in has ended";
pub const EXPIRED_TEXT: &str = "Sign in again to carry on. Your conversation and what you typed are kept for you.";
pub const STILL_HERE: &str =
    "Signed in and still seeing this? Then your browser hides the sign-in from this page. Use the chat in the new tab.";
pub const NOT_ALLOWED: &str = "You do not have access to this chat";
pub const CHANGED: &str = "A different person is signed in now, so the earlier chat and its unsent text were removed.";

pub fn whom_to_ask(contact: Option<&str>) -> String {
    contact.map_or("Ask your administrator for access.".into(), |contact| format!("Ask {contact} for access."))
}

pub fn signed_in_as(name: &str) -> String {
    format!("Signed in as {name}")
}
