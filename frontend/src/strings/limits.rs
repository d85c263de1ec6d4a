//! The words about limits.

use chat_bridge_protocol::Refusal;
use js_sys::{Date, JSON};

pub fn in_line(place: u32) -> String {
    say!("The assistant is busy. You are number {place} in line.", place)
}

/// When to try again: in `seconds`, which is at `until` in Unix milliseconds.
pub fn try_again(refusal: Refusal, seconds: u32, until: u64) -> String {
    match refusal {
        Refusal::TooManyMessages => say!("Try again in {seconds} s.", seconds),
        Refusal::OutOfTokens => say!("Try again at {time}.", time = time_of_day(until)),
        _ => String::new(),
    }
}

fn time_of_day(time: u64) -> String {
    let style = JSON::parse(r#"{"timeStyle":"short"}"#).expect("the text is JSON");
    Date::new(&(time as f64).into()).to_locale_time_string_with_options(&super::language(), &style).into()
}
