//! Lets the browser pass over the finished pieces of a long answer while they are out of sight.
//!
//! A piece is first laid out once at the present width, so that it keeps its true height and scrolling never jumps.

use leptos::prelude::request_animation_frame;
use wasm_bindgen::{JsCast, closure::Closure};
use web_sys::{Element, HtmlElement, ResizeObserver, ResizeObserverEntry};

/// The class of each piece but the first, which is all that most answers have.
pub const PIECE: &str = "later";
/// The width at which a piece was measured. The style sheet goes by it.
const WIDTH: &str = "data-width";

thread_local! {
    static OBSERVER: Option<ResizeObserver> = {
        let on_resize = Closure::<dyn Fn(js_sys::Array, ResizeObserver)>::new(|entries: js_sys::Array, observer| {
            entries.iter().for_each(|entry| measure(&entry.unchecked_into(), &observer));
        });
        ResizeObserver::new(on_resize.into_js_value().unchecked_ref()).ok()
    };
}

/// Takes a new piece, after which the one before it is finished.
pub fn begins(piece: &Element) {
    if let Some(finished) = piece.previous_element_sibling().filter(|it| it.class_name() == PIECE) {
        measure_anew(&finished);
    }
}

/// Takes an element that grows, perhaps inside a piece that was taken to be finished.
pub fn changes(element: &Element) {
    element.closest("[data-width]").ok().flatten().iter().for_each(measure_anew);
}

fn measure_anew(piece: &Element) {
    let _ = piece.remove_attribute(WIDTH);
    OBSERVER.with(|observer| {
        if let Some(observer) = observer {
            observer.unobserve(piece);
            observer.observe(piece);
        }
    });
}

fn measure(entry: &ResizeObserverEntry, observer: &ResizeObserver) {
    let (piece, size) = (entry.target().unchecked_into::<HtmlElement>(), entry.content_rect());
    let pixels = |length: f64| String::from(js_sys::JsString::from("").concat(&length.into())) + "px";
    let width = pixels(size.width());
    match piece.get_attribute(WIDTH) {
        _ if !piece.is_connected() => observer.unobserve(&piece),
        // The chat is closed.
        _ if size.width() == 0.0 => {}
        None => {
            let both = format!("auto {width} auto {}", pixels(size.height()));
            let _ = piece.style().set_property("contain-intrinsic-size", &both);
            let _ = piece.set_attribute(WIDTH, &width);
        }
        Some(measured) if measured != width => request_animation_frame(move || measure_anew(&piece)),
        Some(_) => {}
    }
}
