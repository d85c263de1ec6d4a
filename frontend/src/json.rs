//! Reads JSON with the browser's own parser, which need not be downloaded.

use chat_bridge_protocol::ServerFrame;
use js_sys::{Array, JSON, Object, Reflect};
use serde::de::DeserializeOwned;
use wasm_bindgen::{JsCast, JsValue};

pub fn read<T: DeserializeOwned>(text: &str) -> Option<T> {
    serde_wasm_bindgen::from_value(JSON::parse(text).ok()?).ok()
}

pub fn read_frame(text: &str) -> Result<ServerFrame, JsValue> {
    let (frame, events) = (JSON::parse(text)?, "events".into());
    if let Ok(list) = Reflect::get(&frame, &events)?.dyn_into::<Array>() {
        Reflect::set(&frame, &events, &list.iter().map(tag_outside).collect::<Result<Array, _>>()?.into())?;
    }
    Ok(serde_wasm_bindgen::from_value(tag_outside(frame)?)?)
}

/// `{"type": "ack", …}` becomes `{"ack": {…}}`, and `{"type": "ping"}` becomes `"ping"`.
fn tag_outside(tagged: JsValue) -> Result<JsValue, JsValue> {
    let (tag, outer) = (Reflect::get(&tagged, &"type".into())?, Object::new());
    Reflect::set(&outer, &tag, &tagged)?;
    Ok(if Object::keys(tagged.unchecked_ref::<Object>()).length() == 1 { tag } else { outer.into() })
}
