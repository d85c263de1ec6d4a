//! The words about limits.

use chat_bridge_protocol::Refusal;
use js_sys::{Date, JSON};

pub fn in_line(place: u32) -> String {
    format!("The assistant is busy. You are number {place} in line.")
}

/// When to try again: in `seconds`, which is at `until` in Unix milliseconds.
pub fn try_again(refusal: Refusal, seconds: u32, until: u64) -> String {
    match refusal {
        Refusal::TooManyMessages => format!("Try again in {seconds} s."),
        Refusal::OutOfTokens => format!("Try again at {}.", time_of_day(until)),
        _ => String::new(),
    }
}

fn time_of_day(time: u64) -> String {
    let style = JSON::parse(r#"{"timeStyle":"short"}"#).expect("the text is JSON");
    Date::new(&(time as f64).into()).to_locale_time_string_with_options("default", &style).into()
}
