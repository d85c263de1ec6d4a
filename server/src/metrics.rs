//! Counts what happens, and writes it in Prometheus's text format. No label names a person.

use crate::progress::name_of;
use chat_bridge_protocol::{Outcome, Refusal};
use std::{
    collections::BTreeMap,
    fmt::{Display, Write},
    sync::{LazyLock, Mutex},
    time::Duration,
};

/// The upper bounds of the histogram of turns, in seconds.
const BUCKETS: [f64; 10] = [0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0, 900.0];

static COUNTS: LazyLock<Mutex<Counts>> = LazyLock::new(Mutex::default);

#[derive(Default)]
struct Counts {
    /// By agent and outcome.
    turns: BTreeMap<(String, String), u64>,
    /// By agent.
    times: BTreeMap<String, Histogram>,
    tokens: u64,
    /// By code.
    limits: BTreeMap<String, u64>,
}

#[derive(Default)]
struct Histogram {
    within: [u64; BUCKETS.len()],
    count: u64,
    sum: f64,
}

/// The name that the socket gives an outcome, or the code of a failure.
pub fn outcome_name(outcome: Outcome) -> String {
    match outcome {
        Outcome::Failed(code) => name_of(code),
        outcome => name_of(outcome),
    }
}

pub fn turn_ended(agent: &str, outcome: Outcome, took: Duration) {
    let counts = &mut *COUNTS.lock().unwrap();
    *counts.turns.entry((agent.into(), outcome_name(outcome))).or_default() += 1;
    let (times, seconds) = (counts.times.entry(agent.into()).or_default(), took.as_secs_f64());
    times.within.iter_mut().zip(BUCKETS).for_each(|(count, bound)| *count += u64::from(seconds <= bound));
    (times.count, times.sum) = (times.count + 1, times.sum + seconds);
}

pub fn tokens_spent(tokens: u64) {
    let counts = &mut *COUNTS.lock().unwrap();
    counts.tokens = counts.tokens.saturating_add(tokens);
}

pub fn limit_hit(code: Refusal) {
    *COUNTS.lock().unwrap().limits.entry(name_of(code)).or_default() += 1;
}

/// The text of one scrape.
#[derive(Default)]
pub struct Scrape {
    pub text: String,
    family: &'static str,
}

impl Scrape {
    /// Begins with all that was counted.
    pub fn new() -> Self {
        let (counts, mut scrape) = (COUNTS.lock().unwrap(), Self::default());
        scrape.family("chat_bridge_turns_total", "counter", "Turns that have ended.");
        for ((agent, outcome), count) in &counts.turns {
            scrape.sample(&[("agent", agent), ("outcome", outcome)], count);
        }
        scrape.family("chat_bridge_turn_seconds", "histogram", "Time from a message to the end of its turn.");
        for (agent, times) in &counts.times {
            let bounds = BUCKETS.iter().map(f64::to_string).chain(["+Inf".into()]);
            for (bound, count) in bounds.zip(times.within.iter().chain([&times.count])) {
                scrape.line("_bucket", &[("agent", agent), ("le", &bound)], count);
            }
            scrape.line("_sum", &[("agent", agent)], times.sum);
            scrape.line("_count", &[("agent", agent)], times.count);
        }
        scrape.family("chat_bridge_tokens_total", "counter", "Tokens that agents reported.").sample(&[], counts.tokens);
        scrape.family("chat_bridge_limit_hits_total", "counter", "Refusals by a limit on messages, tokens or sockets.");
        counts.limits.iter().for_each(|(code, count)| scrape.sample(&[("code", code)], count));
        scrape
    }

    /// The samples that follow belong to it.
    pub fn family(&mut self, name: &'static str, kind: &str, help: &str) -> &mut Self {
        self.family = name;
        let _ = writeln!(self.text, "# HELP {name} {help}\n# TYPE {name} {kind}");
        self
    }

    pub fn gauge(&mut self, name: &'static str, help: &str) -> &mut Self {
        self.family(name, "gauge", help)
    }

    pub fn sample(&mut self, labels: &[(&str, &str)], value: impl Display) {
        self.line("", labels, value);
    }

    fn line(&mut self, suffix: &str, labels: &[(&str, &str)], value: impl Display) {
        let escape = |text: &str| text.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n");
        let labels: Vec<_> = labels.iter().map(|(name, text)| format!("{name}=\"{}\"", escape(text))).collect();
        let labels = if labels.is_empty() { String::new() } else { format!("{{{}}}", labels.join(",")) };
        let _ = writeln!(self.text, "{}{suffix}{labels} {value}", self.family);
    }
}
