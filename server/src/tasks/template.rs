//! `{{id.result}}` in a step's prompt. Any other text in braces is left alone.

use crate::{conversation::as_plain_text, refused::Refused};
use std::ops::Range;

/// Where each result goes, and whose it is.
pub fn slots(prompt: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    let mut next = 0;
    prompt.match_indices("}}").filter_map(move |(close, _)| {
        let from = std::mem::replace(&mut next, close + 2);
        let open = from + prompt[from..close].rfind("{{")?;
        Some((open..next, prompt[open + 2..close].trim().strip_suffix(".result")?))
    })
}

/// Results are put in once and not read again, and none can make the prompt a command.
pub fn fill<'a>(prompt: &str, result: impl Fn(&str) -> &'a str, limit: u32) -> Result<String, Refused> {
    let (mut filled, mut from) = (String::new(), 0);
    for (slot, id) in slots(prompt) {
        filled.extend([&prompt[from..slot.start], result(id)]);
        from = slot.end;
        if filled.len() > limit as usize {
            return Err(Refused::too_long(limit));
        }
    }
    Ok(if from == 0 { prompt.to_owned() } else { as_plain_text(&(filled + &prompt[from..])) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_slots_are_filled() {
        let filled = |prompt| fill(prompt, |_| "é", 40).map_err(|refused| refused.message);
        assert_eq!(filled("{{a.result}}{{ a.result }}").unwrap(), "éé");
        assert_eq!(filled("{{{a.result}}} {{name}} }} {{a.result").unwrap(), "{é} {{name}} }} {{a.result");
        assert!(filled(&"{{a.result}}".repeat(21)).unwrap_err().contains("limits.messageBytes"));
    }
}
