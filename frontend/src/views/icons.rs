//! Line icons, each one path on a grid of 24.

use chat_bridge_protocol::{ToolKind, ToolState};
use leptos::prelude::*;

pub const CHAT: &str =
    "M7 4h10a4 4 0 0 1 4 4v5a4 4 0 0 1-4 4h-6l-4.5 3.5V17A4 4 0 0 1 3 13V8a4 4 0 0 1 4-4zM8 9h8M8 12.5h5";
pub const NEW: &str = "M11 4H7a3 3 0 0 0-3 3v10a3 3 0 0 0 3 3h10a3 3 0 0 0 3-3v-4M10 14l.7-3.4L18 3.3 20.7 6l-7.3 7.3z";
pub const CROSS: &str = "M6 6l12 12M18 6 6 18";
pub const UP: &str = "M12 19V5M6 11l6-6 6 6";
pub const DOWN: &str = "M12 5v14M6 13l6 6 6-6";
pub const SQUARE: &str = "M7.5 7.5h9v9h-9z";
pub const AGAIN: &str = "M19.5 13a7.5 7.5 0 1 1-2.2-6.3L20 9.5M20 4.5v5h-5";
pub const CHEVRON: &str = "M9 6l6 6-6 6";
pub const ALERT: &str = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM12 7.5v5.5M12 16.4v.1";
pub const INFO: &str = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM12 11v5.5M12 7.5v.1";
pub const STEPS: &str = "M10 6h10M10 12h10M10 18h10M4 6h1.5M4 12h1.5M4 18h1.5";
pub const SIDEBAR: &str = "M6 4.5h12a3 3 0 0 1 3 3v9a3 3 0 0 1-3 3H6a3 3 0 0 1-3-3v-9a3 3 0 0 1 3-3zM9.5 4.5v15";
pub const CLOCK: &str = "M4.5 13.5A8 8 0 1 0 6.3 7L4 9.5M4 5v4.5h4.5M12.3 8v4.5l3 2";
pub const BACK: &str = "M19 12H5M11 6l-6 6 6 6";
pub const DOTS: &str = "M5.5 12h.1M12 12h.1M18.5 12h.1";
const SPINNER: &str = "M12 4a8 8 0 1 1-8 8";

pub fn icon(path: &'static str) -> AnyView {
    view! { <svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d=path /></svg> }.into_any()
}

pub fn for_kind(kind: ToolKind) -> &'static str {
    match kind {
        ToolKind::Read => "M14 3H7a2 2 0 0 0-2 2v14a2 2 0 0 0 2 2h10a2 2 0 0 0 2-2V8zM14 3v5h5M9 13h6M9 17h4",
        ToolKind::Edit => "M4 20l1-5L16 4l4 4L9 19zM13.5 6.5l4 4",
        ToolKind::Delete => "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
        ToolKind::Move => "M4 8h15M15 4l4 4-4 4M20 16H5M9 12l-4 4 4 4",
        ToolKind::Search => "M10.5 4a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13zM15.5 15.5 20 20",
        ToolKind::Execute => "M5 7l5 5-5 5M13 17h6",
        ToolKind::Think => "M9 17c0-3-3-3.5-3-8a6 6 0 0 1 12 0c0 4.5-3 5-3 8zM10 21h4",
        ToolKind::Fetch => "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM3 12h18M12 3c-5 5-5 13 0 18 5-5 5-13 0-18z",
        ToolKind::Other => "M12 3l8 4.5v9L12 21l-8-4.5v-9zM4 7.5l8 4.5 8-4.5M12 12v9",
    }
}

pub fn for_state(state: ToolState) -> &'static str {
    match state {
        ToolState::Pending | ToolState::Running => SPINNER,
        ToolState::Completed => "M5 12.5l4.5 4.5L19 7.5",
        ToolState::Failed | ToolState::Refused => CROSS,
        ToolState::Stopped | ToolState::NoResult => "M6 12h12",
    }
}
