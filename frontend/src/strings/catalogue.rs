//! Looks up the English words in the catalogue that `start.js` loaded for the page's language.

use js_sys::Reflect;
use leptos::prelude::{document, window};
use std::cell::RefCell;

/// A sentence with each `{name}` filled in: `say!("{count} files", count = 3)`, or just `count` for a variable.
macro_rules! say {
    (@value $name:ident) => { $name };
    (@value $name:ident $value:expr) => { $value };
    ($english:literal, $($name:ident $(= $value:expr)?),+) => {
        $crate::strings::catalogue::fill($english, &[$((stringify!($name), &say!(@value $name $($value)?))),+])
    };
}

/// English that has yet to be translated.
#[derive(Clone, Copy)]
pub struct Words(pub &'static str);

impl Words {
    pub fn text(self) -> &'static str {
        t(self.0)
    }
}

pub fn language() -> String {
    document().document_element().and_then(|root| root.get_attribute("lang")).unwrap_or_else(|| "en".into())
}

pub fn t(english: &'static str) -> &'static str {
    thread_local!(static SEEN: RefCell<Vec<(&'static str, &'static str)>> = RefCell::default());
    let look_up = || {
        let found = Reflect::get(&window(), &"catalogue".into()).and_then(|all| Reflect::get(&all, &english.into()));
        found.ok().and_then(|found| found.as_string()).map_or(english, |translated| translated.leak())
    };
    SEEN.with_borrow_mut(|seen| {
        let at = seen.binary_search_by_key(&english, |(known, _)| known).unwrap_or_else(|at| {
            seen.insert(at, (english, look_up()));
            at
        });
        seen[at].1
    })
}

/// One pass, so that braces in a value stay as they are.
pub fn fill(english: &'static str, values: &[(&str, &dyn std::fmt::Display)]) -> String {
    let value = |name: &str| values.iter().find(|(known, _)| *known == name).map(|(_, value)| value.to_string());
    let pieces = t(english).split(['{', '}']).enumerate();
    pieces.map(|(at, piece)| if at % 2 == 0 { piece.into() } else { value(piece).unwrap_or_default() }).collect()
}
