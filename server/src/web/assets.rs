//! The files that the build script made, served from memory in the encoding that the browser prefers.

use axum::{
    body::Body,
    extract::Path,
    http::{HeaderMap, HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};

/// Where this build's files are, relative to the base. The name changes with their contents.
pub const FOLDER: &str = env!("ASSETS_FOLDER");

#[derive(rust_embed::Embed)]
#[folder = "$OUT_DIR/site"]
struct Site;

/// `GET /assets/{*path}`
pub async fn asset(Path(path): Path<String>, request: HeaderMap) -> Response {
    serve(&format!("assets/{path}"), "public, max-age=31536000, immutable", &request)
}

/// The loader's address is pasted into other sites and cannot change, so browsers check it on each use.
pub fn loader(request: &HeaderMap) -> Response {
    let mut response = serve("widget.js", "no-cache", request);
    response.headers_mut().insert("cross-origin-resource-policy", HeaderValue::from_static("cross-origin"));
    response
}

/// The first language that the chat speaks: of the page's own, then of those that the browser asks for.
pub fn language(page: Option<&str>, request: &HeaderMap) -> String {
    let wanted = page.into_iter().chain(items(request, header::ACCEPT_LANGUAGE));
    let mut wanted = wanted.map(|tag| tag.split(['-', '_', ';']).next().unwrap_or(tag).trim().to_ascii_lowercase());
    let is_spoken = |code: &String| code == "en" || Site::get(&format!("{FOLDER}/{code}.json")).is_some();
    wanted.find(is_spoken).unwrap_or_else(|| "en".into())
}

fn serve(path: &str, cache_control: &'static str, request: &HeaderMap) -> Response {
    let encoding = [("br", ".br"), ("gzip", ".gz")].into_iter().find(|(name, _)| accepts(request, name));
    let suffix = encoding.map_or("", |(_, suffix)| suffix);
    let (Some(content_type), Some(file)) = (content_type(path), Site::get(&format!("{path}{suffix}"))) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let hash = file.metadata.sha256_hash().into_iter().take(8).fold(0, |hash, byte| hash << 8 | u64::from(byte));
    let etag = format!("\"{hash:016x}\"");
    let headers = [
        (header::ETAG, etag.as_str()),
        (header::CACHE_CONTROL, cache_control),
        (header::VARY, "Accept-Encoding"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    if items(request, header::IF_NONE_MATCH).any(|held| held.trim_start_matches("W/") == etag) {
        return (StatusCode::NOT_MODIFIED, headers).into_response();
    }
    let encoding = encoding.map(|(name, _)| [(header::CONTENT_ENCODING, name)]);
    (headers, [(header::CONTENT_TYPE, content_type)], encoding, Body::from(file.data)).into_response()
}

fn content_type(path: &str) -> Option<&'static str> {
    match path.rsplit_once('.')?.1 {
        "css" => Some("text/css; charset=utf-8"),
        "js" => Some("text/javascript; charset=utf-8"),
        "json" => Some("application/json"),
        "svg" => Some("image/svg+xml"),
        "wasm" => Some("application/wasm"),
        _ => None,
    }
}

fn accepts(request: &HeaderMap, encoding: &str) -> bool {
    items(request, header::ACCEPT_ENCODING).any(|item| {
        let (name, weight) = item.split_once(';').unwrap_or((item, ""));
        name.trim() == encoding && weight.trim().trim_start_matches("q=").parse() != Ok(0.0)
    })
}

/// The items of a comma-separated header.
fn items(request: &HeaderMap, name: header::HeaderName) -> impl Iterator<Item = &str> {
    let values = request.get_all(name).into_iter().filter_map(|value| value.to_str().ok());
    values.flat_map(|value| value.split(',')).map(str::trim)
}
