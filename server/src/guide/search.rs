//! Ranks the manual's sections for a question, by BM25 over word stems.

use super::manual::Section;
use rust_stemmers::{Algorithm, Stemmer};
use std::collections::{BTreeSet, HashMap};

/// BM25's usual constants: how soon repeats of a word stop counting, and how much a section's length counts against it.
const SATURATION: f64 = 1.2;
const LENGTH_EFFECT: f64 = 0.6;
/// What a word adds for being in the heading, and in the page's title. No number of repeats in the body adds over 2.2.
const HEADING_BOOST: f64 = 1.5;
const TITLE_BOOST: f64 = 0.4;
/// A section must hold this share of the question's words, or the question is taken to be about something else.
const MIN_COVERAGE: f64 = 0.5;
/// What a synonym counts for, next to the word itself.
const SYNONYM_WEIGHT: f64 = 0.8;
const MAX_HITS: usize = 5;

/// Words that say nothing about the subject.
const FILLER: &str = "\
    about again all also am an and any are as at be been but by can could did do does doesn don explain for from get \
    give had happen has have he here how if in into is isn it its just know like ll make me mean might much must my \
    need no not of on or our please possible re she should so some tell than that the their them then there these \
    they this to up us use ve want was way we were what when where which who why will with won work would you your";

/// Words that people ask with, and the words that the manual has for the same thing.
const SYNONYMS: &[(&str, &str)] = &[
    ("color", "colour"),
    ("license", "licence"),
    ("website site webpage", "embed page"),
    ("widget popup", "bubble"),
    ("show visible", "appear"),
    ("dark style css", "theme"),
    ("bash terminal", "tool shell"),
    ("nginx apache caddy traefik", "reverse proxy"),
    ("claude codex goose copilot", "other ACP agent"),
    ("llm ollama openai anthropic gpt", "model provider"),
    ("prompt persona personality", "instructions"),
    ("secure safe", "policy denied"),
    ("authentication password sso", "login"),
    ("install build setup", "cargo rustup"),
    ("cors", "origin"),
    ("upload", "attach"),
    ("forget memory context", "remember"),
    ("save history", "stored"),
];

pub struct Hit<'a> {
    pub section: &'a Section,
    pub score: f64,
}

pub struct Index {
    sections: Vec<Section>,
    /// For each stem, the sections that hold it and what it adds to their score.
    weights: HashMap<String, Vec<(usize, f64)>>,
    synonyms: HashMap<String, Vec<String>>,
}

impl Index {
    pub fn new(sections: Vec<Section>) -> Self {
        let bodies: Vec<_> = sections.iter().map(|section| stems(&section.body)).collect();
        let mean_length = bodies.iter().map(Vec::len).sum::<usize>() as f64 / bodies.len() as f64;
        let mut weights: HashMap<_, Vec<_>> = HashMap::new();
        for (number, (section, body)) in sections.iter().zip(bodies).enumerate() {
            let damping = SATURATION * (1.0 - LENGTH_EFFECT + LENGTH_EFFECT * body.len() as f64 / mean_length);
            let mut own: HashMap<String, f64> = HashMap::new();
            body.into_iter().for_each(|stem| *own.entry(stem).or_default() += 1.0);
            own.values_mut().for_each(|count| *count = *count * (SATURATION + 1.0) / (*count + damping));
            for (text, boost) in [(&section.heading, HEADING_BOOST), (&section.title, TITLE_BOOST)] {
                stems(text).into_iter().for_each(|stem| *own.entry(stem).or_default() += boost);
            }
            own.into_iter().for_each(|(stem, weight)| weights.entry(stem).or_default().push((number, weight)));
        }
        for holders in weights.values_mut() {
            let rarity = ((sections.len() as f64 + 1.0) / (holders.len() as f64 + 0.5)).ln();
            holders.iter_mut().for_each(|(_, weight)| *weight *= rarity);
        }
        let pairs = |(asked, written): &(&str, &str)| stems(asked).into_iter().zip(std::iter::repeat(stems(written)));
        Self { sections, weights, synonyms: SYNONYMS.iter().flat_map(pairs).collect() }
    }

    pub fn sections(&self) -> &[Section] {
        &self.sections
    }

    /// The sections that match, best first.
    pub fn search(&self, question: &str) -> Vec<Hit<'_>> {
        let asked: BTreeSet<_> = stems(question).into_iter().collect();
        let mut totals = vec![(0.0, 0.0); self.sections.len()];
        for stem in &asked {
            let mut scores: HashMap<usize, f64> = HashMap::new();
            let synonyms = self.synonyms.get(stem).into_iter().flatten().map(|synonym| (synonym, SYNONYM_WEIGHT));
            for (term, share) in synonyms.chain([(stem, 1.0)]) {
                for (number, weight) in self.weights.get(term).into_iter().flatten() {
                    *scores.entry(*number).or_default() += weight * share;
                }
            }
            for (number, score) in scores {
                totals[number].0 += score;
                totals[number].1 += 1.0 / asked.len() as f64;
            }
        }
        let mut hits: Vec<_> = (self.sections.iter().zip(totals))
            .filter(|(_, (_, coverage))| *coverage >= MIN_COVERAGE)
            .map(|(section, (score, coverage))| Hit { section, score: score * coverage.sqrt() })
            .collect();
        hits.sort_by(|a, b| b.score.total_cmp(&a.score));
        hits.truncate(MAX_HITS);
        hits
    }
}

/// A name such as `allowedOrigins` or `MODEL_NOT_SET` counts as itself and as its words.
fn words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    for name in text.split(|c: char| !c.is_alphanumeric() && c != '_') {
        let mut spaced = String::new();
        for c in name.chars() {
            if c.is_uppercase() && spaced.ends_with(char::is_lowercase) {
                spaced.push('_');
            }
            spaced.push(c);
        }
        words.extend(spaced.split('_').map(str::to_lowercase));
        words.extend(spaced.contains('_').then(|| name.to_lowercase()));
    }
    words
}

pub fn stems(text: &str) -> Vec<String> {
    let stemmer = Stemmer::create(Algorithm::English);
    let telling = |word: &String| word.len() > 1 && !FILLER.split(' ').any(|filler| filler == word);
    words(text).into_iter().filter(telling).map(|word| stemmer.stem(&word).into_owned()).collect()
}
