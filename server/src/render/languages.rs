//! The languages that are coloured: those of `hl_lite`, and the common ones that it lacks.

use hl_lite::{Kind, Lang, Span};

/// These have TypeScript's comments, strings and numbers, and most of its keywords.
const LIKE_TYPESCRIPT: &str = "c h c++ cpp cc c# cs csharp dart go golang groovy java kotlin kt php scala swift";
const SQL_NAMES: &str = "sql mysql plsql postgres postgresql psql sqlite t-sql tsql";
const SQL_KEYWORDS: &str = "add all alter and as asc begin between by case commit create cross default delete desc \
    distinct drop else end except exists false foreign from full group having in index inner insert intersect into is \
    join key left like limit not null offset on or order outer over partition primary references returning right \
    rollback select set table then top true union unique update using values view when where with";

#[derive(Clone, Copy)]
pub enum Language {
    Lexed(Lang),
    Sql,
    Diff,
}

impl Language {
    pub fn named(name: &str) -> Option<Self> {
        match Lang::from_slug(name) {
            Some(lang) => Some(Self::Lexed(lang)),
            None if lists(LIKE_TYPESCRIPT, name) => Some(Self::Lexed(Lang::TypeScript)),
            None if lists(SQL_NAMES, name) => Some(Self::Sql),
            None => lists("diff patch", name).then_some(Self::Diff),
        }
    }

    /// The spans join up to `code`.
    pub fn spans(self, mut code: &str) -> Vec<Span<'_>> {
        match self {
            Self::Lexed(lang) => hl_lite::highlight(lang, code),
            Self::Diff => code.split_inclusive('\n').map(diff_line).collect(),
            Self::Sql => std::iter::from_fn(|| {
                let (kind, length) = sql_token(code)?;
                let (text, rest) = code.split_at(length);
                code = rest;
                Some(Span { kind, text })
            })
            .collect(),
        }
    }
}

fn lists(words: &str, word: &str) -> bool {
    words.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}

/// Strings are green and keywords red.
fn diff_line(text: &str) -> Span<'_> {
    let kind = match text.as_bytes() {
        [b'+', ..] => Kind::String,
        [b'-', ..] => Kind::Keyword,
        [b'@', ..] => Kind::Constant,
        _ => Kind::Plain,
    };
    Span { kind, text }
}

/// The kind and the length of the first token.
fn sql_token(code: &str) -> Option<(Kind, usize)> {
    let first = code.chars().next()?;
    let enclosed = [("--", "\n", Kind::Comment), ("/*", "*/", Kind::Comment), ("'", "'", Kind::String)];
    for (open, close, kind) in enclosed {
        if let Some(rest) = code.strip_prefix(open) {
            return Some((kind, open.len() + rest.find(close).map_or(rest.len(), |at| at + close.len())));
        }
    }
    Some(match code.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(code.len()) {
        0 => (Kind::Plain, first.len_utf8()),
        word if first.is_ascii_digit() => (Kind::Number, word),
        word if lists(SQL_KEYWORDS, &code[..word]) => (Kind::Keyword, word),
        word if code[word..].starts_with('(') => (Kind::Function, word),
        word => (Kind::Plain, word),
    })
}
