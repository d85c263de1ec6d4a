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
const MAX_HITS: usize = 5;

const FILLER: &str = "a about again all also am an and any are as at be been but by can could d did do does doesn don \
    explain for from get give had has have he here how i if in into is isn it its just know like ll m make me might much \
    must my need no not of on or our please possible re s she should so some t tell than that the their them then there \
    these they this to up us use ve want was way we were what when where which who why will with won would you your";

pub struct Hit<'a> {
    pub section: &'a Section,
    pub score: f64,
}

pub struct Index {
    sections: Vec<Section>,
    /// For each stem, the sections that hold it and what it adds to their score.
    weights: HashMap<String, Vec<(usize, f64)>>,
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
        Self { sections, weights }
    }

    pub fn sections(&self) -> &[Section] {
        &self.sections
    }

    /// The sections that match, best first.
    pub fn search(&self, question: &str) -> Vec<Hit<'_>> {
        let asked: BTreeSet<_> = stems(question).into_iter().collect();
        let mut totals = vec![(0.0, 0.0); self.sections.len()];
        for &(number, weight) in asked.iter().filter_map(|stem| self.weights.get(stem)).flatten() {
            let (score, coverage) = &mut totals[number];
            *score += weight;
            *coverage += 1.0 / asked.len() as f64;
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

/// A name such as `allowedOrigins` counts as its words, so that it is found however it is written.
pub fn words(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    for c in text.chars() {
        if c.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(c);
    }
    spaced.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

fn stems(text: &str) -> Vec<String> {
    let stemmer = Stemmer::create(Algorithm::English);
    let telling = |word: &String| !FILLER.split(' ').any(|filler| filler == word);
    words(text).into_iter().filter(telling).map(|word| stemmer.stem(&word).into_owned()).collect()
}
