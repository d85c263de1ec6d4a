//! TeX to MathML, rewritten so that it holds only known elements and keeps the promises made to the browser.

use super::html::{MAX_DEPTH, escape};
use math_core::{LatexToMathML, MathCoreConfig, MathDisplay};
use roxmltree::{Document, Node};
use std::{panic::catch_unwind, sync::LazyLock};

/// The converter recurses on groups and commands. A formula with more of them open, or in all, stays text.
const MAX_BRACE_DEPTH: usize = 32;
const MAX_COMMANDS: usize = 256;

/// Any other, such as the link of `\eqref`, leaves only its content.
pub const ELEMENTS: &str = "math mi mn mo mtext mspace mrow mfrac msqrt mroot msub msup msubsup munder mover munderover \
    mmultiscripts mprescripts mpadded mphantom menclose mtable mtr mtd b i s u";
pub const ATTRIBUTES: &str = "accent accentunder display displaystyle form height largeop linethickness lspace \
    mathvariant maxsize minsize movablelimits notation rspace scriptlevel stretchy style symmetric width";
/// Commands that models use and the converter lacks. It cannot draw a box.
const MACROS: [(&str, &str); 1] = [("boxed", "{#1}")];

static CONVERTER: LazyLock<LatexToMathML> = LazyLock::new(|| {
    let macros = MACROS.map(|(name, tex)| (name.into(), tex.into())).into();
    let config = MathCoreConfig { macros, allow_unreliable_rendering: true, ..Default::default() };
    LatexToMathML::new(config).expect("the macros are valid")
});

/// `None` for TeX that cannot be converted.
pub fn mathml(tex: &str, display: MathDisplay) -> Option<String> {
    let mut depths = tex.bytes().scan(0usize, |depth, byte| {
        *depth = (*depth + usize::from(byte == b'{')).saturating_sub(usize::from(byte == b'}'));
        Some(*depth)
    });
    if depths.any(|depth| depth > MAX_BRACE_DEPTH) || tex.matches('\\').count() > MAX_COMMANDS {
        return None;
    }
    let tex = without_row_spacing(tex);
    // The converter has panics of its own, which must not end the reader's socket.
    let converted = catch_unwind(|| CONVERTER.convert_with_local_state(&tex, display).ok()).ok()??;
    let mut html = String::new();
    write(&mut html, Document::parse(&converted.mathml).ok()?.root_element(), 0)?;
    Some(html)
}

/// The converter would print the length in `\\[2pt]`.
fn without_row_spacing(tex: &str) -> String {
    fn after_length(row: &str) -> Option<&str> {
        let (length, rest) = row.strip_prefix('[')?.split_once(']')?;
        let unit = length.trim_start_matches(|c: char| c.is_ascii_digit() || ".- ".contains(c));
        ["pt", "em", "ex", "mm", "cm"].contains(&unit).then_some(rest)
    }
    tex.split(r"\\").map(|row| after_length(row).unwrap_or(row)).collect::<Vec<_>>().join(r"\\")
}

fn write(html: &mut String, node: Node, depth: usize) -> Option<()> {
    if depth > MAX_DEPTH {
        return None;
    } else if node.is_text() {
        escape(html, node.text()?);
        return Some(());
    }
    let known = |names: &'static str, name: &str| names.split(' ').find(|known| *known == name);
    let name = known(ELEMENTS, node.tag_name().name());
    if let Some(name) = name {
        html.extend(["<", name]);
        // A colour of the agent's choosing may be unreadable on the page's.
        for attribute in node.attributes().filter(|attribute| !attribute.value().contains("color:#")) {
            let Some(name) = known(ATTRIBUTES, attribute.name()) else { continue };
            html.extend([" ", name, "=\""]);
            escape(html, attribute.value());
            html.push('"');
        }
        html.push('>');
    }
    node.children().try_for_each(|child| write(html, child, depth + 1))?;
    html.extend(name.into_iter().flat_map(|name| ["</", name, ">"]));
    Some(())
}
