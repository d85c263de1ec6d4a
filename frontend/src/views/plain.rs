//! What has been drawn of an answer, as plain text.

use super::sheet;
use wasm_bindgen::JsCast;
use web_sys::{Element, Node};

pub fn text(node: &Node) -> String {
    let Some(element) = node.dyn_ref::<Element>() else { return node.text_content().unwrap_or_default() };
    if let Some(tex) = element.get_attribute("data-tex") {
        return if element.class_list().contains("block") { format!("\n{tex}\n") } else { tex };
    }
    match element.local_name().as_str() {
        "button" => String::new(),
        "br" => "\n".into(),
        "hr" => "---".into(),
        "input" => if element.has_attribute("checked") { "[x] " } else { "[ ] " }.into(),
        "pre" => code(element),
        "table" => sheet::delimited(&cells(element), "\t").trim_end_matches(['\r', '\n']).replace("\r\n", "\n"),
        "ul" | "ol" => list(element),
        "a" => match (content(node), element.get_attribute("href")) {
            (label, Some(target)) if target.contains(':') && !target.ends_with(&label) => format!("{label} ({target})"),
            (label, _) => label,
        },
        _ => content(node),
    }
}

/// Without the last line break, which would make a terminal run it.
pub fn code(block: &Element) -> String {
    block.text_content().unwrap_or_default().trim_end_matches('\n').into()
}

pub fn cells(table: &Element) -> Vec<Vec<String>> {
    let rows = children(table).flat_map(|section| children(&section));
    rows.map(|row| children(&row).map(|cell| content(&cell)).collect()).collect()
}

pub fn children(node: &Node) -> impl Iterator<Item = Node> + use<> {
    std::iter::successors(node.first_child(), Node::next_sibling)
}

fn content(node: &Node) -> String {
    let mut joined = String::new();
    for child in children(node) {
        let name = child.node_name();
        let is_block = matches!(&*name, "P" | "DIV" | "UL" | "OL" | "BLOCKQUOTE") || name.starts_with('H');
        if is_block && !joined.is_empty() {
            joined += if node.node_name() == "LI" { "\n" } else { "\n\n" };
        }
        joined += &text(&child);
    }
    joined
}

fn list(list: &Element) -> String {
    let first = list.get_attribute("start").and_then(|start| start.parse().ok()).unwrap_or(1usize);
    let item = |(number, item)| {
        let marker = if list.local_name() == "ol" { format!("{number}. ") } else { "- ".into() };
        format!("{marker}{}", content(&item).replace('\n', &format!("\n{}", " ".repeat(marker.len()))))
    };
    (first..).zip(children(list)).map(item).collect::<Vec<_>>().join("\n")
}
