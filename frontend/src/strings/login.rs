//! The words about signing in.

use super::{Words, t};

pub const SIGN_IN: Words = Words("Sign in");
pub const SIGNED_OUT: Words = Words("Sign in to chat");
pub const SIGNED_OUT_TEXT: Words = Words("Sign-in opens in a new tab. This chat carries on by itself afterwards.");
pub const EXPIRED: Words = Words("Your sign-in has ended");
pub const EXPIRED_TEXT: Words =
    Words("Sign in again to carry on. Your conversation and what you typed are kept for you.");
pub const STILL_HERE: Words = Words(
    "Signed in and still seeing this? Then your browser hides the sign-in from this page. Use the chat in the new tab.",
);
pub const NOT_ALLOWED: Words = Words("You do not have access to this chat");
pub const CHANGED: Words =
    Words("A different person is signed in now, so the earlier chat and its unsent text were removed.");

pub fn whom_to_ask(contact: Option<&str>) -> String {
    contact.map_or(t("Ask your administrator for access.").into(), |contact| say!("Ask {contact} for access.", contact))
}

pub fn signed_in_as(name: &str) -> String {
    say!("Signed in as {name}", name)
}
