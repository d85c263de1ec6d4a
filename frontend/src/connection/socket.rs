//! One WebSocket, which closes and falls silent when it is dropped.

use crate::options::Options;
use chat_bridge_protocol::{ClientFrame, RECONNECT, SUBPROTOCOL, ServerFrame};
use leptos::prelude::window;
use wasm_bindgen::{JsCast, JsValue, closure::Closure};
use web_sys::{CloseEvent, Event, MessageEvent, Url, WebSocket};

pub enum SocketEvent {
    Open,
    Frame(ServerFrame),
    /// The server wants a new socket at once, so that its proxy checks the login again.
    Expired,
    Closed,
}

pub struct Socket {
    socket: WebSocket,
    _listener: Closure<dyn Fn(Event)>,
}

impl Socket {
    pub fn connect(token: Option<&str>, report: impl Fn(SocketEvent) + 'static) -> Result<Self, JsValue> {
        let url = Url::new_with_base("ws", &window().location().href()?)?;
        url.set_protocol(if url.protocol() == "https:" { "wss:" } else { "ws:" });
        if let Some(name) = Options::chat_name() {
            url.search_params().set("chat", &name);
        }
        let protocols: js_sys::Array = [SUBPROTOCOL].into_iter().chain(token).map(JsValue::from).collect();
        let socket = WebSocket::new_with_str_sequence(&url.href(), &protocols)?;

        let listener = Closure::<dyn Fn(Event)>::new(move |event: Event| match event.dyn_into::<MessageEvent>() {
            Ok(message) => match crate::json::read(&message.data().as_string().unwrap_or_default()) {
                Some(frame) => report(SocketEvent::Frame(frame)),
                None => web_sys::console::error_2(&"Chat Bridge: unreadable frame:".into(), &message.data()),
            },
            Err(event) if event.type_() == "open" => report(SocketEvent::Open),
            Err(event) if event.unchecked_ref::<CloseEvent>().code() == RECONNECT => report(SocketEvent::Expired),
            Err(_) => report(SocketEvent::Closed),
        });
        listen(&socket, Some(listener.as_ref().unchecked_ref()));
        Ok(Self { socket, _listener: listener })
    }

    /// A frame that cannot be sent is dropped. `Closed` follows, and the state resends what matters.
    pub fn send(&self, frame: &ClientFrame) {
        let _ = self.socket.send_with_str(&serde_json::to_string(frame).expect("frames are plain data"));
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        listen(&self.socket, None);
        let _ = self.socket.close();
    }
}

fn listen(socket: &WebSocket, listener: Option<&js_sys::Function>) {
    socket.set_onopen(listener);
    socket.set_onmessage(listener);
    socket.set_onclose(listener);
}
