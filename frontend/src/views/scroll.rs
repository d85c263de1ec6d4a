//! Follows a growing answer while the reader is at the end, and holds their place when they are not.
//!
//! Sizes are read only when the browser reports a scroll or a resize, at which point it has done the layout anyway.

use leptos::prelude::*;
use wasm_bindgen::{JsCast, closure::Closure};
use web_sys::{HtmlElement, ResizeObserver};

/// This near the end counts as being there.
const END_PX: i32 = 24;
/// This near the start, earlier turns are fetched.
const START_PX: i32 = 400;

#[derive(Clone, Copy)]
pub struct Scroll {
    pub follows: RwSignal<bool>,
    pub near_start: Trigger,
    tracked: StoredValue<Option<Tracked>, LocalStorage>,
}

struct Tracked {
    viewport: HtmlElement,
    top: i32,
    /// The first turn, and where it stood. It moves only when earlier turns are put in front of it.
    anchor: Option<(HtmlElement, i32)>,
}

impl Scroll {
    pub fn new() -> Self {
        Self { follows: RwSignal::new(true), near_start: Trigger::new(), tracked: StoredValue::new_local(None) }
    }

    pub fn watch(self, viewport: HtmlElement) {
        let on_resize = Closure::<dyn Fn()>::new(move || self.settle()).into_js_value();
        if let (Ok(observer), Some(content)) =
            (ResizeObserver::new(on_resize.unchecked_ref()), viewport.first_element_child())
        {
            observer.observe(&viewport);
            observer.observe(&content);
        }
        self.tracked.set_value(Some(Tracked { viewport, top: 0, anchor: None }));
    }

    pub fn go_to_end(self) {
        self.follows.set(true);
        self.settle();
    }

    /// Lets go of the end when the reader selects something, or the words would move away under the pointer.
    pub fn hold_for_selection(self, is_growing: impl Fn() -> bool + 'static) {
        let on_change = Closure::<dyn Fn()>::new(move || {
            let anchor = super::selection::current().and_then(|selection| selection.anchor_node());
            let is_inside = self.tracked.read_value().as_ref().is_some_and(|it| it.viewport.contains(anchor.as_ref()));
            if is_inside && untrack(&is_growing) {
                self.follows.set(false);
            }
        });
        let _ =
            document().add_event_listener_with_callback("selectionchange", on_change.into_js_value().unchecked_ref());
    }

    pub fn on_scroll(self) {
        let Some(Tracked { viewport, top, .. }) = &mut *self.tracked.write_value() else { return };
        let before = std::mem::replace(top, viewport.scroll_top());
        let below = viewport.scroll_height() - viewport.client_height() - *top;
        let followed = self.follows.get_untracked();
        // Text that arrived since the last frame is no reason to let go; only moving up is.
        let follows = if *top < before { below <= 1 } else { followed || below <= END_PX };
        if follows != followed {
            self.follows.set(follows);
        }
        if *top < START_PX {
            self.near_start.notify();
        }
    }

    fn settle(self) {
        let Some(Tracked { viewport, top, anchor }) = &mut *self.tracked.write_value() else { return };
        if self.follows.get_untracked() {
            viewport.set_scroll_top(viewport.scroll_height());
        } else if let Some((turn, stood)) = anchor.as_ref().filter(|(turn, _)| turn.is_connected())
            && turn.offset_top() != *stood
        {
            viewport.set_scroll_top(viewport.scroll_top() + turn.offset_top() - stood);
        }
        *top = viewport.scroll_top();
        let first = viewport.query_selector(".turn").ok().flatten().map(JsCast::unchecked_into::<HtmlElement>);
        *anchor = first.map(|turn| (turn.clone(), turn.offset_top()));
    }
}
