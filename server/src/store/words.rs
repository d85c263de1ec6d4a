//! Splits text into the words that are indexed and searched for, whatever their case, accents or script.

use super::Owner;
use std::ops::Range;
use unicode_normalization::char::{decompose_compatible, is_combining_mark};

/// A longer word is known by its start.
const WORD_BYTES: usize = 64;
/// A snippet shows about this many bytes before the first match, and this many in all.
const LEAD_BYTES: usize = 30;
const SNIPPET_BYTES: usize = 200;

struct Word {
    folded: String,
    source: Range<usize>,
    /// One character of a script without spaces. A longer word is found as a run of them.
    single: bool,
}

fn words(text: &str) -> Vec<Word> {
    let mut words: Vec<Word> = Vec::new();
    let mut within = false;
    for (at, source) in text.char_indices() {
        let end = at + source.len_utf8();
        fold(source, |c| {
            let (mark, single) = (is_combining_mark(c) || is_accent(c), is_unspaced(c));
            match words.last_mut().filter(|_| within) {
                Some(word) if mark || c.is_alphanumeric() && !single && !word.single => {
                    word.source.end = end;
                    word.folded.extend(Some(c).filter(|c| !is_accent(*c) && word.folded.len() < WORD_BYTES));
                }
                _ => {
                    within = c.is_alphanumeric() && !mark;
                    words.extend(within.then(|| Word { folded: c.into(), source: at..end, single }));
                }
            }
        });
    }
    words
}

fn fold(c: char, mut emit: impl FnMut(char)) {
    if c.is_ascii() {
        return emit(c.to_ascii_lowercase());
    }
    decompose_compatible(c, |c| {
        // By way of the capitals, ß meets ss and ς meets σ.
        for c in c.to_lowercase().flat_map(char::to_uppercase).flat_map(char::to_lowercase) {
            // Unicode does not take these apart.
            match c {
                'ø' => emit('o'),
                'ł' => emit('l'),
                'đ' => emit('d'),
                'æ' => "ae".chars().for_each(&mut emit),
                'œ' => "oe".chars().for_each(&mut emit),
                c => emit(c),
            }
        }
    });
}

/// Marks that people leave out when they type: Latin, Greek and Cyrillic accents, Hebrew and Arabic vowels, soft
/// hyphens and variation selectors. Others, such as those of Japanese and Hindi, make a different word.
fn is_accent(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{300}'..='\u{36f}' | '\u{640}' | '\u{fe00}'..='\u{fe0f}')
        || matches!(c, '\u{591}'..='\u{6ff}') && is_combining_mark(c)
}

/// Thai, Lao, Burmese, Khmer, kana and Han.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{3005}'..='\u{9fff}'
        | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}')
}

/// Each term starts with a few characters that stand for the owner, so that a search reads one person's share of
/// the index however many others there are. That only saves time: the queries check the owner.
fn spell(owner: &Owner, words: &[Word]) -> String {
    let key = owner.key();
    words.iter().flat_map(|word| [&key[..4], &word.folded, " "]).collect()
}

/// What the index holds for a text.
pub fn terms(owner: &Owner, text: &str) -> String {
    spell(owner, &words(text))
}

/// What a person searches for. Each run without blanks is a phrase, whose last word may be unfinished.
pub struct Query(Vec<Vec<Word>>);

impl Query {
    pub fn new(text: &str) -> Self {
        let mut phrases: Vec<_> = text.split_whitespace().map(words).filter(|words| !words.is_empty()).collect();
        // The longest is likely to be the most telling, and the snippet goes by the first.
        phrases.sort_by_key(|words| std::cmp::Reverse(words.iter().map(|word| word.folded.len()).sum::<usize>()));
        Self(phrases)
    }

    /// An FTS5 expression for each phrase. Terms hold no quotes, so nothing that was typed is syntax.
    pub fn expressions(&self, owner: &Owner) -> Vec<String> {
        let open_end = |phrase: &[Word]| if phrase.last().is_some_and(|word| word.single) { "" } else { "*" };
        self.0.iter().map(|phrase| format!("\"{}\"{}", spell(owner, phrase), open_end(phrase))).collect()
    }

    /// The text around the first match, in pieces of which every second is a match.
    pub fn snippet(&self, text: &str) -> Vec<String> {
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        let words = words(&text);
        let from = |at: usize| &words[at..];
        let first = self.0.iter().find_map(|phrase| (0..words.len()).find_map(|at| matched(phrase, from(at))));
        let Some(first) = first else { return Vec::new() };
        let lead = words.partition_point(|word| word.source.start + LEAD_BYTES < first.start);
        let start = if lead == 0 && first.start <= LEAD_BYTES { 0 } else { words[lead].source.start };
        let end = text.floor_char_boundary(start + SNIPPET_BYTES);

        let (mut pieces, mut done) = (Vec::new(), start);
        for at in (lead..words.len()).take_while(|at| words[*at].source.start < end) {
            let found = self.0.iter().find_map(|phrase| matched(phrase, from(at)));
            if let Some(found) = found.filter(|found| found.start >= done) {
                pieces.push(text[done..found.start].to_owned());
                done = found.end.min(end);
                pieces.push(text[found.start..done].to_owned());
            }
        }
        pieces.push(format!("{}{}", &text[done..end], if end < text.len() { "…" } else { "" }));
        if start > 0 {
            pieces[0].insert(0, '…');
        }
        pieces
    }
}

/// Where `phrase` stands in the source, if `words` begin with it.
fn matched(phrase: &[Word], words: &[Word]) -> Option<Range<usize>> {
    let (last, before) = phrase.split_last()?;
    let end = words.get(before.len())?;
    let ends = if last.single { end.folded == last.folded } else { end.folded.starts_with(&last.folded) };
    (ends && before.iter().zip(words).all(|(wanted, word)| wanted.folded == word.folded))
        .then(|| words[0].source.start..end.source.end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_snippet_is_a_piece_of_its_text_and_marks_a_match() {
        let alphabet: Vec<char> = "abÉß½ﬁ東京がｶﾞก้ ,\"*\u{301}\u{640}😀".chars().collect();
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let text: String = (0..random.usize(..300)).filter_map(|_| random.choice(&alphabet)).collect();
            let runs: Vec<_> = text.split_whitespace().collect();
            let Some(wanted) = random.choice(&runs).filter(|run| !words(run).is_empty()) else { continue };
            let pieces = Query::new(wanted).snippet(&text);
            assert!(pieces.len() >= 3 && pieces.len() % 2 == 1, "{wanted:?} in {text:?} gave {pieces:?}");
            assert!(runs.join(" ").contains(pieces.concat().trim_matches('…')), "{pieces:?} is not in {text:?}");
        }
    }
}
