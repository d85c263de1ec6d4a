//! Decides what becomes a link.

use linkify::{LinkFinder, LinkKind};
use pulldown_cmark::LinkType;
use std::ops::Range;

/// Where a Markdown link or image leads, or `None` if only its text may be shown.
pub fn target(kind: LinkType, destination: &str) -> Option<String> {
    if kind == LinkType::Email {
        return Some(format!("mailto:{destination}"));
    }
    (is_web(destination) || has_prefix(destination, "mailto:")).then(|| destination.to_owned())
}

/// The http and https addresses in plain text.
pub fn bare_addresses(text: &str) -> Vec<Range<usize>> {
    if !text.contains("://") {
        return Vec::new();
    }
    let mut finder = LinkFinder::new();
    finder.kinds(&[LinkKind::Url]);
    let (mut found, mut offset) = (Vec::new(), 0);
    for piece in text.split_inclusive(ends_address) {
        let links = finder.links(piece.trim_end_matches(ends_address)).filter(|link| is_web(link.as_str()));
        found.extend(links.map(|link| offset + link.start()..offset + link.end()));
        offset += piece.len();
    }
    found
}

/// Typographic and East Asian punctuation follows an address without a space.
fn ends_address(c: char) -> bool {
    matches!(c, '\u{2014}'..='\u{2026}' | '«' | '»' | '\u{3000}'..='\u{3002}' | '\u{3008}'..='\u{3011}')
        || "！（），：；？".contains(c)
}

fn is_web(address: &str) -> bool {
    has_prefix(address, "http://") || has_prefix(address, "https://")
}

fn has_prefix(text: &str, prefix: &str) -> bool {
    text.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix))
}
