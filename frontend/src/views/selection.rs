//! Keeps the reader's selection on the same words when they are drawn again, as when a list turns out to be loose.

use leptos::prelude::window;
use web_sys::{Node, Selection, Text};

/// The reader's selection, unless it is empty.
pub fn current() -> Option<Selection> {
    window().get_selection().ok()?.filter(|selection| !selection.is_collapsed())
}

/// A selection's anchor and focus, each as its distance from the start of some texts if it lies in them.
pub struct Held(Selection, [Option<u32>; 2]);

impl Held {
    pub fn within<'a>(texts: impl Iterator<Item = &'a Text> + Clone) -> Option<Self> {
        // Asking for the selection lays the page out, and a text that is about to be drawn anew would have no height.
        let selection = texts.clone().next().and_then(|_| current())?;
        let distances = ends(&selection)?.map(|(node, offset)| {
            starts(texts.clone()).find(|(text, _)| node.is_same_node(Some(text))).map(|(_, start)| start + offset)
        });
        distances.iter().any(Option::is_some).then_some(Self(selection, distances))
    }

    /// `texts` begin where the earlier ones did.
    pub fn restore<'a>(self, texts: impl Iterator<Item = &'a Text> + Clone) {
        let Self(selection, distances) = self;
        let Some(now) = ends(&selection) else { return };
        let [anchor, focus] = [0, 1].map(|end| {
            let place = distances[end].and_then(|distance| {
                let (text, start) = starts(texts.clone()).find(|(text, start)| distance <= start + text.length())?;
                Some((text.clone().into(), distance - start))
            });
            place.unwrap_or_else(|| now[end].clone())
        });
        if anchor != now[0] || focus != now[1] {
            let _ = selection.set_base_and_extent(&anchor.0, anchor.1, &focus.0, focus.1);
        }
    }
}

fn ends(selection: &Selection) -> Option<[(Node, u32); 2]> {
    Some([(selection.anchor_node()?, selection.anchor_offset()), (selection.focus_node()?, selection.focus_offset())])
}

fn starts<'a>(texts: impl Iterator<Item = &'a Text>) -> impl Iterator<Item = (&'a Text, u32)> {
    texts.scan(0, |end, text| Some((text, std::mem::replace(end, *end + text.length()))))
}
