//! The manual as it was when the binary was built, split at its headings.

use pulldown_cmark::{Event, Parser, Tag};
use rust_embed::Embed;

#[derive(Embed)]
#[folder = "../docs"]
#[include = "*.md"]
struct Docs;

/// A heading and the Markdown under it, up to the next heading.
pub struct Section {
    /// The file's path in the repository.
    pub page: String,
    /// The page's first heading.
    pub title: String,
    pub heading: String,
    pub body: String,
}

pub fn sections() -> Vec<Section> {
    let mut sections = split("README.md", include_str!("../../../README.md"));
    for name in Docs::iter() {
        let file = Docs::get(&name).expect("the name came from the same folder");
        sections.extend(split(&format!("docs/{name}"), &String::from_utf8_lossy(&file.data)));
    }
    sections
}

pub fn split(page: &str, markdown: &str) -> Vec<Section> {
    let headings: Vec<_> = Parser::new(markdown)
        .into_offset_iter()
        .filter_map(|(event, range)| matches!(event, Event::Start(Tag::Heading { .. })).then_some(range))
        .collect();
    let name = |index: usize| markdown[headings[index].clone()].trim_start_matches('#').trim().to_owned();
    let section = |index: usize| {
        let end = headings.get(index + 1).map_or(markdown.len(), |next| next.start);
        // The chat cannot show the repository's pictures.
        let is_text = |line: &&str| !line.starts_with("![") && !line.starts_with("<img ");
        let lines: Vec<_> = markdown[headings[index].end..end].lines().filter(is_text).collect();
        let body = lines.join("\n").trim_matches('\n').to_owned();
        Section { page: page.to_owned(), title: name(0), heading: name(index), body }
    };
    (0..headings.len()).map(section).filter(|section| !section.body.is_empty()).collect()
}
