//! Finds the paths that an answer or a tool's output points to. Whether one may be served is decided elsewhere.

use crate::files::names;
use percent_encoding::percent_decode_str;
use pulldown_cmark::{Event, Parser, Tag, TagEnd, TextMergeStream};

const IMAGE_EXTENSIONS: [&str; 5] = ["png", "jpg", "jpeg", "gif", "webp"];
const PATH_BYTES: usize = 4096;

/// How plainly a path is meant as a file to hand over, the weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mention {
    /// A word that looks like a file's name. It counts only for a file that changed during the turn.
    Word,
    Link,
    /// If its file cannot be had, the person is told.
    Marker,
}

pub fn in_markdown(text: &str, mut found: impl FnMut(&str, Mention)) {
    labelled(text).for_each(|path| found(path, Mention::Link));
    let mut in_code = false;
    for event in TextMergeStream::new(Parser::new(text)) {
        match event {
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                path_of(&dest_url).into_iter().for_each(|path| found(&path, Mention::Link));
            }
            Event::Start(Tag::CodeBlock(_)) => in_code = true,
            Event::End(TagEnd::CodeBlock) => in_code = false,
            Event::Code(code) if looks_like_file(&code) => found(&code, Mention::Word),
            Event::Text(text) if !in_code => {
                let words = text.split(|c: char| c.is_whitespace() || "\"“”„«»「」（）(),，、。：|".contains(c));
                let words = words.map(|word| word.trim_matches('\'').trim_end_matches(['.', ':', ';', '!', '?']));
                words.filter(|word| looks_like_file(word)).for_each(|word| found(word, Mention::Word));
            }
            _ => {}
        }
    }
}

/// The images that are named as in `Path: /srv/plan.png`.
pub fn labelled(text: &str) -> impl Iterator<Item = &str> {
    let is_label = |at: usize| text.get(at.saturating_sub(4)..at).is_some_and(|it| it.eq_ignore_ascii_case("path"));
    let rests = text.match_indices(':').filter(move |(at, _)| is_label(*at)).map(|(at, _)| &text[at + 1..]);
    let words = rests.filter_map(|rest| rest[..rest.floor_char_boundary(PATH_BYTES)].split_whitespace().next());
    let paths = words.map(|word| word.trim_end_matches(|c: char| c.is_ascii_punctuation()));
    paths.filter(|path| IMAGE_EXTENSIONS.iter().any(|image| names::extension(path).eq_ignore_ascii_case(image)))
}

/// The path in a link's address, unless that leads to the web. Some models write `sandbox:` before theirs.
pub fn path_of(address: &str) -> Option<String> {
    let path = address.strip_prefix("file://").or(address.strip_prefix("sandbox:")).unwrap_or(address);
    let is_local = !path.is_empty() && url::Url::parse(path).is_err() && !path.starts_with('#');
    is_local.then(|| percent_decode_str(path).decode_utf8_lossy().into_owned())
}

fn looks_like_file(word: &str) -> bool {
    names::extension(word).starts_with(|c: char| c.is_ascii_alphabetic()) && !word.contains("://")
}

/// Whether `text` holds `path`, and not just the start or end of a longer one.
pub fn holds(text: &str, path: &str) -> bool {
    let goes_on = |c: char| c.is_alphanumeric() || c == '_' || c == '-';
    text.match_indices(path).any(|(at, _)| {
        let after = text[at + path.len()..].trim_start_matches('.');
        !text[..at].ends_with(goes_on) && !after.starts_with(goes_on) && !after.starts_with('/')
    })
}
