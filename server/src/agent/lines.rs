//! Sorts the lines of an agent's stdout, with a cheap path for text chunks, which are nearly all of them.

use serde::{Deserialize, de::IgnoredAny};
use serde_json::value::RawValue;
use std::borrow::Cow;

pub enum Line<'a> {
    /// `text` is a JSON string, quotes included, for [`TextJoiner`].
    Chunk {
        session: Cow<'a, str>,
        text: &'a str,
        message: Option<String>,
    },
    Update {
        session: Cow<'a, str>,
        json: &'a str,
    },
    /// A request or a response.
    Rpc,
    OtherNotification,
    /// Not JSON-RPC, such as a log line.
    Noise,
}

#[derive(Deserialize)]
struct Envelope<'a> {
    jsonrpc: Option<IgnoredAny>,
    id: Option<IgnoredAny>,
    #[serde(borrow)]
    method: Option<Cow<'a, str>>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Notification<P> {
    method: SessionUpdateMethod,
    params: P,
}

#[derive(Deserialize)]
enum SessionUpdateMethod {
    #[serde(rename = "session/update")]
    Method,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Params<'a, U> {
    #[serde(borrow)]
    session_id: Cow<'a, str>,
    update: U,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Chunk<'a> {
    session_update: ChunkKind,
    message_id: Option<String>,
    #[serde(borrow)]
    content: Text<'a>,
}

#[derive(Deserialize)]
enum ChunkKind {
    #[serde(rename = "agent_message_chunk")]
    Kind,
}

#[derive(Deserialize)]
struct Text<'a> {
    #[serde(borrow)]
    text: &'a RawValue,
}

pub fn sort(line: &str) -> Line<'_> {
    if let Ok(Notification::<Params<Chunk>> { method: SessionUpdateMethod::Method, params }) =
        serde_json::from_str(line)
    {
        let Chunk { session_update: ChunkKind::Kind, message_id, content } = params.update;
        return Line::Chunk { session: params.session_id, text: content.text.get(), message: message_id };
    }
    match serde_json::from_str(line) {
        Ok(Envelope { jsonrpc: Some(_), id: Some(_), .. }) => Line::Rpc,
        Ok(Envelope { method: Some(method), params: Some(params), .. }) if method == "session/update" => {
            match serde_json::from_str::<Params<&RawValue>>(params.get()) {
                Ok(params) => Line::Update { session: params.session_id, json: params.update.get() },
                Err(_) => Line::Noise,
            }
        }
        Ok(Envelope { jsonrpc: Some(_), method: Some(_), .. }) => Line::OtherNotification,
        _ => Line::Noise,
    }
}

/// Decodes the chunks of one session. Agents in JavaScript may cut an emoji in two between chunks.
#[derive(Default)]
pub struct TextJoiner {
    first_half: String,
}

impl TextJoiner {
    pub fn decode(&mut self, json: &str) -> String {
        if self.first_half.is_empty()
            && let Ok(text) = serde_json::from_str(json)
        {
            return text;
        }
        let Some(inner) = json.strip_prefix('"').and_then(|json| json.strip_suffix('"')) else { return String::new() };
        let mut inner = std::mem::take(&mut self.first_half) + inner;
        if let Some(&at) = lone_surrogates(&inner).last()
            && at + 6 == inner.len()
            && matches!(code_unit(&inner, at), Some(0xD800..0xDC00))
        {
            self.first_half = inner.split_off(at);
        }
        serde_json::from_str(&format!("\"{}\"", mend(&inner))).unwrap_or_default()
    }
}

/// Replaces halves of UTF-16 pairs, which cutting a string leaves in JSON and which fail the whole line.
pub fn mend(json: &str) -> Cow<'_, str> {
    let mut mended = Cow::Borrowed(json);
    for at in lone_surrogates(json) {
        mended.to_mut().replace_range(at..at + 6, "\\ufffd");
    }
    mended
}

fn lone_surrogates(json: &str) -> Vec<usize> {
    let (mut found, mut from) = (Vec::new(), 0);
    while let Some(at) = json.as_bytes().get(from..).and_then(|rest| memchr::memchr(b'\\', rest)).map(|at| from + at) {
        from = at + 2;
        match code_unit(json, at) {
            Some(0xD800..0xDC00) if matches!(code_unit(json, at + 6), Some(0xDC00..0xE000)) => from = at + 12,
            Some(0xD800..0xE000) => found.push(at),
            _ => {}
        }
    }
    found
}

fn code_unit(json: &str, at: usize) -> Option<u16> {
    u16::from_str_radix(json.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cut_at_any_code_unit_is_whole_again() {
        let mut rng = fastrand::Rng::with_seed(7);
        for _ in 0..500 {
            let text: String = (0..12).map(|_| ["a", "é", "😀", "\\", "\\ud83d", "\""][rng.usize(..6)]).collect();
            let units: Vec<u16> = text.encode_utf16().collect();
            let escape = |unit: &u16| match char::from_u32((*unit).into()) {
                Some(c) => c.to_string().replace('\\', "\\\\").replace('"', "\\\""),
                None => format!("\\u{unit:04x}"),
            };
            let mut joiner = TextJoiner::default();
            let chunks = units.chunks(rng.usize(1..5)).map(|chunk| chunk.iter().map(escape).collect::<String>());
            assert_eq!(chunks.map(|chunk| joiner.decode(&format!("\"{chunk}\""))).collect::<String>(), text);
        }
    }

    #[test]
    fn a_half_that_stays_alone_becomes_the_replacement_character() {
        assert_eq!(mend(r#""\ud83d x \ude00 \ud83d\ude00 \\ud83d""#), r#""\ufffd x \ufffd \ud83d\ude00 \\ud83d""#);
    }

    #[test]
    fn a_json_log_line_with_an_id_is_no_response() {
        assert!(matches!(sort(r#"{"id":1,"level":"info"}"#), Line::Noise));
    }
}
