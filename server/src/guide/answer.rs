//! Words the guide's answers.

use super::{
    manual::Section,
    search::{Hit, stems},
};

/// A second section is quoted only if it scores at least this share of the first, and both together stay short.
const RUNNER_UP: f64 = 0.8;
const MAX_PAIR_BYTES: usize = 2500;

const GREETINGS: &str = "hello hi hey good morning afternoon evening thanks ok okay help topics";

const NO_MODEL: &str = r#"**No model is behind this chat yet.** I am the built-in guide, and can only look things up in the manual. To connect a model:

1. Install OpenCode: `npm install -g opencode-ai`
2. Sign in to a provider: `opencode auth login`
3. Put `{"model": "provider/model"}` in `opencode.json`, in the folder where Chat Bridge starts. `opencode models` lists the names.
4. Restart Chat Bridge.
"#;
const NO_MODEL_IN_SHORT: &str = "*No model is behind this guide. Ask “How do I connect a model?” to add one.*\n";

/// Whether a message has no subject, as with "Hi!" or "Who are you?".
pub fn is_small_talk(message: &str) -> bool {
    let greetings = stems(GREETINGS);
    stems(message).iter().all(|stem| greetings.contains(stem))
}

/// The sections to quote, and those only to mention.
pub fn choose<'a>(hits: &[Hit<'a>]) -> (Vec<&'a Section>, Vec<&'a Section>) {
    let is_pair = matches!(hits, [first, second, ..] if second.score >= first.score * RUNNER_UP
        && first.section.body.len() + second.section.body.len() <= MAX_PAIR_BYTES);
    let mut sections = hits.iter().map(|hit| hit.section);
    (sections.by_ref().take(1 + usize::from(is_pair)).collect(), sections.take(3).collect())
}

pub fn quote(best: &[&Section], related: &[&Section], is_first: bool) -> String {
    let mut text = String::new();
    for Section { page, heading, body, .. } in best {
        text += &format!("### {heading}\n\n{body}\n\nFrom `{page}`.\n\n");
    }
    if !related.is_empty() {
        let headings: Vec<_> = related.iter().map(|section| format!("“{}”", section.heading)).collect();
        text += &format!("You can also ask about {}.\n\n", headings.join(", "));
    }
    text + "---\n\n" + if is_first { NO_MODEL } else { NO_MODEL_IN_SHORT }
}

pub fn greeting(sections: &[Section]) -> String {
    format!("Hello! I answer questions about Chat Bridge from its manual. {}", topics(sections))
}

pub fn nothing_found(sections: &[Section]) -> String {
    format!("I found nothing on that in the manual of Chat Bridge. {}", topics(sections))
}

fn topics(sections: &[Section]) -> String {
    let mut text = String::from("You can ask about:\n\n");
    for page in sections.chunk_by(|a, b| a.page == b.page) {
        let headings: Vec<_> =
            page.iter().filter(|s| s.heading != s.title).take(4).map(|s| s.heading.as_str()).collect();
        text += &format!("- **{}**: {}\n", page[0].title, headings.join(" · "));
    }
    text + "\n" + NO_MODEL
}
