//! The buttons on code blocks and tables. An answer can hold hundreds, so they are bare elements with one listener.

use super::{plain, sheet};
use crate::{clipboard, download, strings::answer as strings};
use leptos::prelude::{document, set_timeout, window};
use std::time::Duration;
use wasm_bindgen::{JsCast, JsValue};
use web_sys::{Element, MouseEvent};

/// How long a button says that it has copied.
pub const CONFIRMATION: Duration = Duration::from_secs(2);

/// Takes a `div` of an answer before its content is drawn.
pub fn add_buttons(block: &Element) -> Result<(), JsValue> {
    let buttons: &[_] = match block.class_name().as_str() {
        "code" => &[("copy-code", strings::COPY.text(), strings::COPY_CODE.text())],
        "sheet" => &[
            ("copy-table", strings::COPY.text(), strings::COPY_TABLE.text()),
            ("save-table", strings::DOWNLOAD_TABLE.text(), strings::DOWNLOAD_TABLE.text()),
        ],
        _ => &[],
    };
    for (class, label, title) in buttons {
        let button = document().create_element("button")?;
        button.set_class_name(class);
        button.set_attribute("title", title)?;
        // Or its label would decide the direction of the table.
        button.set_attribute("dir", "auto")?;
        button.set_text_content(Some(label));
        block.append_child(&button)?;
    }
    Ok(())
}

pub fn on_click(event: MouseEvent) {
    let Some(button) = event.target().and_then(|target| target.dyn_into::<Element>().ok()) else { return };
    let content = |css| button.parent_element()?.query_selector(css).ok()?;
    let text = match button.class_name().as_str() {
        "copy-code" => content("pre").map(|code| plain::code(&code)),
        "copy-table" => content("table").map(|table| sheet::delimited(&plain::cells(&table), "\t")),
        "save-table" => return content("table").iter().for_each(save),
        _ => None,
    };
    if let Some(text) = text {
        button.set_text_content(Some(strings::copied(clipboard::copy(text, None))));
        set_timeout(move || button.set_text_content(Some(strings::COPY.text())), CONFIRMATION);
    }
}

fn save(table: &Element) {
    // Where decimals have a comma, Excel expects semicolons between cells.
    let language = window().navigator().language().unwrap_or_else(|| "en".into());
    let has_decimal_comma = js_sys::Number::from(0.5).to_locale_string(&language).includes(",", 0);
    let csv = sheet::csv(&plain::cells(table), if has_decimal_comma { ";" } else { "," });
    if let Err(error) = download::save_text(&csv, "text/csv;charset=utf-8", strings::TABLE_FILE.text()) {
        web_sys::console::error_2(&"Chat Bridge: cannot save a table:".into(), &error);
    }
}
