//! `api/files`. A cross-site frame has no cookie, so even a download is a request that carries the token.

use chat_bridge_protocol::{
    Choice, ConversationId, Denial, FileId, FileInfo, FileList, NewFile, Refusal, TOKEN_HEADER,
};
use js_sys::Promise;
use leptos::prelude::window;
use serde::de::DeserializeOwned;
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{AbortSignal, Blob, Headers, RequestInit, Response};

/// Small enough for a slow line to send within a proxy's minute.
const PIECE_BYTES: u64 = 512 * 1024;
const PIECE_TIMEOUT_MS: u32 = 120_000;
/// The pauses between the attempts at one piece. Together they outlast a restart of the server.
const PAUSES_MS: [i32; 6] = [500, 1000, 2000, 4000, 8000, 15_000];

/// `None` where the server was out of reach.
pub type Failure = Option<Refusal>;

#[derive(Clone)]
pub struct FileApi {
    pub token: Option<String>,
}

impl FileApi {
    /// `goes_on` hears how many bytes have arrived, and can end the upload.
    pub async fn upload(
        &self,
        file: &web_sys::File,
        reader: &Choice,
        goes_on: impl Fn(u64) -> bool,
    ) -> Result<FileInfo, Failure> {
        let reader = query(reader);
        let new = NewFile { name: file.name(), size: file.size() as u64 };
        let body = serde_json::to_string(&new).map_err(|_| None)?;
        let FileInfo { id, .. } = json(self.insist("POST", "", &body.into()).await?).await?;
        let mut offset = 0;
        loop {
            let end = new.size.min(offset + PIECE_BYTES);
            // The reply to the last piece comes only once the file has been read.
            if !goes_on(if end == new.size { end } else { offset }) {
                self.withdraw(&id).await;
                return Err(None);
            }
            // Reading it first tells a folder, or a file that has changed, from a lost connection.
            let piece = file.slice_with_f64_and_f64(offset as f64, end as f64).map_err(|_| None)?;
            let piece = JsFuture::from(piece.array_buffer()).await.map_err(|_| Refusal::BadFrame)?;
            let reply = self.insist("PUT", &format!("/{}?offset={offset}&{reader}", id.0), &piece).await?;
            if end == new.size {
                return json(reply).await;
            }
            offset = end;
        }
    }

    /// An upload that is whole takes no more, and is only described again.
    pub async fn recheck(&self, id: &FileId, reader: &Choice) -> Result<FileInfo, Failure> {
        json(self.call("PUT", &format!("/{}?{}", id.0, query(reader)), &JsValue::NULL).await?).await
    }

    pub async fn withdraw(&self, id: &FileId) {
        // What is left behind, the server removes after a day.
        let _ = self.call("DELETE", &format!("/{}", id.0), &JsValue::NULL).await;
    }

    pub async fn download(&self, id: &FileId) -> Option<Blob> {
        let reply = self.call("GET", &format!("/{}", id.0), &JsValue::NULL).await.ok()?;
        // A login proxy may answer with its own page, which is not the file.
        reply.headers().get("content-disposition").ok()??;
        Some(JsFuture::from(reply.blob().ok()?).await.ok()?.unchecked_into())
    }

    pub async fn list(&self, conversation: &ConversationId) -> Result<FileList, Failure> {
        json(self.call("GET", &format!("?conversation={}", conversation.0), &JsValue::NULL).await?).await
    }

    async fn insist(&self, method: &str, rest: &str, body: &JsValue) -> Result<Response, Failure> {
        for pause in PAUSES_MS {
            match self.call(method, rest, body).await {
                Err(None) => sleep(pause).await,
                settled => return settled,
            }
        }
        self.call(method, rest, body).await
    }

    async fn call(&self, method: &str, rest: &str, body: &JsValue) -> Result<Response, Failure> {
        let (request, headers) = (RequestInit::new(), Headers::new().map_err(|_| None)?);
        if let Some(token) = &self.token {
            headers.set(TOKEN_HEADER, token).map_err(|_| None)?;
        }
        request.set_method(method);
        request.set_headers(&headers);
        request.set_body(body);
        if method != "GET" {
            request.set_signal(Some(&AbortSignal::timeout_with_u32(PIECE_TIMEOUT_MS)));
        }
        let reply = JsFuture::from(window().fetch_with_str_and_init(&format!("api/files{rest}"), &request));
        let reply: Response = reply.await.map_err(|_| None)?.unchecked_into();
        let by_proxy = match reply.status() {
            200..300 => return Ok(reply),
            413 => Some(Refusal::MessageTooLong),
            408 | 429 | 500.. => None,
            _ => Some(Refusal::Unknown),
        };
        Err(json::<Denial>(reply).await.map(|denial| denial.code).ok().or(by_proxy))
    }
}

fn query(reader: &Choice) -> String {
    let model = reader.model.as_deref().map(|model| format!("&model={}", js_sys::encode_uri_component(model)));
    format!("agent={}{}", reader.agent, model.unwrap_or_default())
}

async fn json<T: DeserializeOwned>(reply: Response) -> Result<T, Failure> {
    let text = JsFuture::from(reply.text().map_err(|_| None)?).await.map_err(|_| None)?;
    crate::json::read(&text.as_string().unwrap_or_default()).ok_or(Some(Refusal::Unknown))
}

async fn sleep(milliseconds: i32) {
    let mut start = |done, _| _ = window().set_timeout_with_callback_and_timeout_and_arguments_0(&done, milliseconds);
    let _ = JsFuture::from(Promise::new(&mut start)).await;
}
