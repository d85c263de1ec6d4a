//! Groups conversations by the person's own calendar.

use crate::strings::{self, history as words};
use chat_bridge_protocol::Summary;
use js_sys::{Date, Object, Reflect};

const DAY_MS: f64 = 86_400_000.0;

/// `conversations` are in order of time. Each group comes with its heading.
pub fn group<'a>(conversations: impl Iterator<Item = &'a Summary>) -> Vec<(String, Vec<Summary>)> {
    let today = day(&Date::new_0());
    let mut groups: Vec<(String, Vec<Summary>)> = Vec::new();
    for summary in conversations {
        let date = Date::new(&(summary.updated_at as f64).into());
        let heading = match today - day(&date) {
            ..=0 => words::TODAY.text().into(),
            1 => words::YESTERDAY.text().into(),
            2..=7 => words::WEEK.text().into(),
            8..=30 => words::MONTH.text().into(),
            _ => month(&date),
        };
        match groups.last_mut().filter(|group| group.0 == heading) {
            Some(group) => group.1.push(summary.clone()),
            None => groups.push((heading, vec![summary.clone()])),
        }
    }
    groups
}

/// Days since 1970 in local time.
fn day(date: &Date) -> i32 {
    ((date.get_time() - date.get_timezone_offset() * 60_000.0) / DAY_MS) as i32
}

fn month(date: &Date) -> String {
    let options = Object::new();
    for (field, style) in [("month", "long"), ("year", "numeric")] {
        let _ = Reflect::set(&options, &field.into(), &style.into());
    }
    date.to_locale_date_string(&strings::language(), &options).into()
}
