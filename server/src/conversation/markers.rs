//! Takes file markers, and the workspace's own path, out of text that arrives in pieces.
//!
//! A marker is `[DOCLIBRARY_IMAGE]path[/DOCLIBRARY_IMAGE]` or the same with `DOC`, in any letter case.

const TAGS: [(&str, &str); 2] =
    [("[DOCLIBRARY_IMAGE]", "[/DOCLIBRARY_IMAGE]"), ("[DOCLIBRARY_DOC]", "[/DOCLIBRARY_DOC]")];
/// With more between its tags, a marker is ordinary text.
const PATH_BYTES: usize = 4096;

#[derive(Default)]
pub struct Markers {
    /// With its final slash.
    folder: Option<String>,
    /// The end of the text so far, if it may still become something to hide.
    held: String,
}

#[derive(Clone, Copy)]
enum Match<'a> {
    /// Its length, and a marker's path.
    Whole(usize, Option<&'a str>),
    SoFar,
    No,
}

impl Markers {
    pub fn new(folder: &str) -> Self {
        Self { folder: (!folder.is_empty()).then(|| format!("{folder}/")), held: String::new() }
    }

    /// Gives the text that may be shown now, and tells `found` the path of each marker.
    pub fn push(&mut self, more: String, found: impl FnMut(&str)) -> String {
        if self.held.is_empty() && !more.contains(['[', '/']) {
            return more;
        }
        let text = std::mem::take(&mut self.held) + &more;
        self.filter(&text, false, found)
    }

    pub fn holds_text(&self) -> bool {
        !self.held.is_empty()
    }

    /// Gives what was held back, since no more will follow.
    pub fn finish(&mut self) -> String {
        let text = std::mem::take(&mut self.held);
        self.filter(&text, true, |_| {})
    }

    fn filter(&mut self, mut text: &str, is_last: bool, mut found: impl FnMut(&str)) -> String {
        let mut shown = String::with_capacity(text.len());
        while let Some(at) = text.find(['[', '/']) {
            shown += &text[..at];
            text = &text[at..];
            match self.match_at(text) {
                Match::Whole(length, path) => {
                    path.into_iter().for_each(&mut found);
                    text = &text[length..];
                }
                Match::SoFar if !is_last => {
                    self.held = text.into();
                    return shown;
                }
                Match::SoFar | Match::No => {
                    shown += &text[..1];
                    text = &text[1..];
                }
            }
        }
        shown + text
    }

    fn match_at<'a>(&self, text: &'a str) -> Match<'a> {
        if text.starts_with('/') {
            return self.folder.as_ref().map_or(Match::No, |folder| start(text, folder));
        }
        let mut matches = TAGS.iter().map(|(opening, closing)| marker(text, opening, closing));
        matches.find(|found| !matches!(found, Match::No)).unwrap_or(Match::No)
    }
}

/// A whole text without its markers. `found` is told the path of each.
pub fn without(text: &str, found: impl FnMut(&str)) -> String {
    Markers::default().filter(text, true, found)
}

fn marker<'a>(text: &'a str, opening: &str, closing: &str) -> Match<'a> {
    let opened = start(text, opening);
    let Match::Whole(from, _) = opened else { return opened };
    match text[from..].bytes().take(PATH_BYTES + 1).position(|byte| byte == b'[') {
        Some(length) => match start(&text[from + length..], closing) {
            Match::Whole(end, _) => Match::Whole(from + length + end, Some(text[from..from + length].trim())),
            other => other,
        },
        None if text.len() - from <= PATH_BYTES => Match::SoFar,
        None => Match::No,
    }
}

fn start(text: &str, wanted: &str) -> Match<'static> {
    let length = text.len().min(wanted.len());
    match text.as_bytes()[..length].eq_ignore_ascii_case(&wanted.as_bytes()[..length]) {
        true if length == wanted.len() => Match::Whole(length, None),
        true => Match::SoFar,
        false => Match::No,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What arrives, what is shown of it, and the path that it gives.
    const PIECES: [(&str, &str, Option<&str>); 10] = [
        ("[DOCLIBRARY_IMAGE]/srv/a.png[/DOCLIBRARY_IMAGE]", "", Some("/srv/a.png")),
        ("[doclibrary_doc] /data/ws/報告 1.pdf\n[/DocLibrary_Doc]", "", Some("/data/ws/報告 1.pdf")),
        ("[DOCLIBRARY_DOC]x[y] ", "[DOCLIBRARY_DOC]x[y] ", None),
        ("[DOCLIB", "[DOCLIB", None),
        ("[a](/data/ws/a.csv)", "[a](a.csv)", None),
        ("/data/wsx/", "/data/wsx/", None),
        ("[", "[", None),
        ("/", "/", None),
        ("é😀 ", "é😀 ", None),
        ("\n", "\n", None),
    ];

    #[test]
    fn where_a_text_is_cut_changes_nothing() {
        let mut rng = fastrand::Rng::with_seed(11);
        for _ in 0..2000 {
            let pieces: Vec<_> = (0..rng.usize(..8)).map(|_| PIECES[rng.usize(..PIECES.len())]).collect();
            let letters: Vec<char> = pieces.iter().flat_map(|piece| piece.0.chars()).collect();
            let (mut markers, mut shown, mut paths) = (Markers::new("/data/ws"), String::new(), Vec::new());
            for chunk in letters.chunks(rng.usize(1..30)) {
                shown += &markers.push(chunk.iter().collect(), |path| paths.push(path.to_owned()));
            }
            assert_eq!(shown + &markers.finish(), pieces.iter().map(|piece| piece.1).collect::<String>());
            assert_eq!(paths, pieces.iter().filter_map(|piece| piece.2).collect::<Vec<_>>());
        }
    }

    #[test]
    fn a_marker_that_never_closes_holds_back_only_so_much() {
        let (mut markers, text) = (Markers::default(), format!("[DOCLIBRARY_DOC]{}", "x".repeat(PATH_BYTES)));
        assert_eq!(markers.push(text.clone(), |_| unreachable!()), "");
        assert_eq!(markers.push("x".into(), |_| unreachable!()), text + "x");
    }
}
