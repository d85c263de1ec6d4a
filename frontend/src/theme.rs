//! Puts the page owner's colours on the page, each with a text colour that can be read on it.

use crate::options::Options;
use leptos::prelude::{document, window};
use wasm_bindgen::JsCast;
use web_sys::HtmlElement;

/// Below this WCAG ratio, the owner's text colour gives way to black or white.
const LEAST_CONTRAST: f32 = 4.5;
/// What the style sheet uses for these in the light scheme. An owner who sets only the text colour expects them.
const USER_BACKGROUND: Colour = Colour([37, 99, 235]);
const ANSWER_BACKGROUND: Colour = Colour([241, 245, 249]);

pub fn apply(options: &Options) {
    let root: HtmlElement = document().document_element().expect("the page has a root").unchecked_into();
    let set = |name: &str, value: &str| drop(root.style().set_property(name, value));
    // An empty value removes what an earlier theme set.
    set(
        "color-scheme",
        options.get("colorScheme").as_deref().filter(|it| matches!(*it, "light" | "dark")).unwrap_or(""),
    );

    let colour = |name: &str| {
        let value = options.get(name)?;
        let colour = Colour::resolve(&root, &value);
        if colour.is_none() {
            web_sys::console::warn_1(&format!("Chat Bridge: theme.{name} is not a colour: {value}").into());
        }
        colour
    };
    let (user_text, answer_text) = (colour("userText"), colour("botText"));
    for (name, background, text) in [
        ("primary", colour("primary"), None),
        ("header", colour("header"), None),
        ("user", colour("userBg").or(user_text.and(Some(USER_BACKGROUND))), user_text),
        ("answer", colour("botBg").or(answer_text.and(Some(ANSWER_BACKGROUND))), answer_text),
    ] {
        set(&format!("--{name}"), &background.map(Colour::css).unwrap_or_default());
        set(&format!("--on-{name}"), &background.map(|it| it.readable(text).css()).unwrap_or_default());
        let _ = root.class_list().toggle_with_force(&format!("own-{name}"), background.is_some());
    }
}

#[derive(Clone, Copy)]
struct Colour([u8; 3]);

impl Colour {
    const WHITE: Self = Self([255; 3]);
    const BLACK: Self = Self([0; 3]);

    /// Lets the browser parse any CSS colour: a mix in sRGB always computes to `color(srgb R G B)`.
    fn resolve(probe: &HtmlElement, value: &str) -> Option<Self> {
        probe.style().set_property("outline-color", &format!("color-mix(in srgb, {value}, {value})")).ok()?;
        let computed = window().get_computed_style(probe).ok()??.get_property_value("outline-color").ok()?;
        probe.style().remove_property("outline-color").ok()?;
        let mut channels = computed.strip_prefix("color(srgb ")?.split([' ', ')']);
        let mut channel = || channels.next().map(|text| (js_sys::parse_float(text) * 255.0).round() as u8);
        Some(Self([channel()?, channel()?, channel()?]))
    }

    fn readable(self, wanted: Option<Self>) -> Self {
        // White is preferred as long as it meets WCAG AA. Where it does not, black does.
        let fallback = if self.contrast(Self::WHITE) >= LEAST_CONTRAST { Self::WHITE } else { Self::BLACK };
        wanted.filter(|text| self.contrast(*text) >= LEAST_CONTRAST).unwrap_or(fallback)
    }

    fn contrast(self, other: Self) -> f32 {
        let ratio = (self.luminance() + 0.05) / (other.luminance() + 0.05);
        ratio.max(ratio.recip())
    }

    fn luminance(self) -> f32 {
        let [red, green, blue] = self.0.map(|channel| match f32::from(channel) / 255.0 {
            dark @ ..=0.04045 => dark / 12.92,
            light => ((light + 0.055) / 1.055).powf(2.4),
        });
        0.2126 * red + 0.7152 * green + 0.0722 * blue
    }

    fn css(self) -> String {
        let [red, green, blue] = self.0;
        format!("rgb({red} {green} {blue})")
    }
}
